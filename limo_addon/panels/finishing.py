"""The panels that follow an estimate: seeing it, adjusting it, the shot, and delivery."""

import bpy

from .. import previews
from ..scene import controls, key_lights
from ..scene.maps import WHOLE_MAPS
from ..scene.world import find_node, with_probes
from ..shot.colour import PLAIN_VIEWS
from ..shot.edits import RECORD
from .sidebar import Sidebar, paragraph

_UNIT = 20  # Pixels, of an icon at scale 1.


class _Lit(Sidebar):
    bl_parent_id = "LIMO_PT_lighting"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return find_node(context.scene.world, "TEX_ENVIRONMENT") is not None


class LIMO_PT_preview(_Lit):
    bl_label = "Preview"

    def draw(self, context: bpy.types.Context) -> None:
        icon, complaint = previews.current(context)
        if complaint:
            paragraph(self.layout, context, complaint, "ERROR")
        elif icon:
            width = context.region.width / context.preferences.system.ui_scale
            self.layout.template_icon(icon, scale=min(width / _UNIT - 2.5, 24))
        self.layout.operator("limo.review", icon="RENDER_ANIMATION")


class LIMO_PT_adjust(_Lit):
    bl_label = "Adjust and Key Lights"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        world, column = context.scene.world, self.column()
        if controls.has_controls(world):
            for name in controls.SLIDERS:
                column.prop(world, f'["limo_{name}"]', text=name.title())
            column.prop(controls.rotation_socket(world), "default_value", index=2, text="Rotation")
        self.column().prop(context.scene.limo, "key_count")
        row = self.layout.row(align=True)
        row.operator("limo.key_lights", icon="LIGHT_SUN")
        if WHOLE_MAPS in world:
            row.operator("limo.merge_key_lights", text="", icon="X")
        lamps = [lamp for each in with_probes(world) for lamp in key_lights.key_lamps(each)]
        if any(lamp.name not in context.scene.objects for lamp in lamps):
            text = "This world's key lights are not in the scene: extract them again"
            paragraph(self.layout, context, text, "ERROR")
        for lamp in lamps:
            box = self.layout.box().column(align=True)
            box.label(text=lamp.name, icon="LIGHT_SUN", translate=False)
            for name in key_lights.SLIDERS:
                box.prop(lamp, f'["limo_{name}"]', text=name.title())
            box.prop(lamp, "rotation_euler", index=1, text="Swing")
            box.prop(lamp, "rotation_euler", index=0, text="Lower")
        self.layout.label(text="Set the sun by clicking:")
        row = self.layout.row(align=True)
        row.operator("limo.set_sun", text="Point, Shadow")
        row.operator("limo.set_sun", text="Top, Foot, Shadow").upright = True


class LIMO_PT_shot(_Lit):
    bl_label = "Shot"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        scene, column = context.scene, self.column()
        for name in ("catcher", "add_balls", "view_on_cg"):
            column.prop(scene.limo, name)
        column.prop(scene.render, "filepath", text="Render To")
        if RECORD in scene and scene.view_settings.view_transform not in PLAIN_VIEWS:
            text = "The view transform changes the plate on screen. Saved renders are not affected"
            paragraph(self.layout, context, text, "INFO")
        if scene.render.engine != "CYCLES" and RECORD in scene:
            paragraph(self.layout, context, "Only Cycles can catch shadows", "INFO")


class LIMO_PT_deliver(_Lit):
    bl_label = "Deliver"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        column = self.column()
        for name in ("orientation", "file_format", "gamut", "width", "usd", "directory"):
            column.prop(context.scene.limo.export, name)
        self.layout.operator("limo.export", icon="EXPORT")

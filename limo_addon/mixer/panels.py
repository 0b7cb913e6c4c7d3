"""The Light Mixer, in the LiMo tab."""

import bpy

from ..panels.sidebar import Sidebar
from ..panels.status import draw_running_job
from . import controls, preview


class LIMO_PT_mixer(Sidebar):
    bl_label = "Light Mixer"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        mixer, layout = context.scene.limo_mixer, self.layout
        self.column().prop(mixer, "footage")
        main = layout.column()
        main.scale_y = 1.4
        if not draw_running_job(main):
            row = main.row(align=True)
            row.operator("limo.decompose_lights", icon="OUTLINER_OB_LIGHT")
            row.operator("limo.load_lights", text="", icon="FILE_FOLDER")
        layout.operator("limo.render_light_passes", icon="RENDERLAYERS")
        if not mixer.lights:
            return
        layout.use_property_split = False
        if mixer.preview and not mixer.world:
            layout.template_icon(mixer.preview.preview_ensure().icon_id, scale=9)
            row = layout.row(align=True)
            views = row.row(align=True)
            views.enabled = preview.has_reference(mixer)
            views.prop(mixer, "view", expand=True)
            if mixer.source:
                row.operator("limo.show_residual", text="", icon="SELECT_DIFFERENCE")
            row.operator("limo.show_mix", text="", icon="WINDOW")
        column = layout.column(align=True)
        for index, light in enumerate(mixer.lights):
            row = column.row()
            row.template_icon(light.image.preview_ensure().icon_id if light.image else 0, scale=2.2)
            level, colour = controls.controls(mixer, index)
            sliders = row.column(align=True)
            sliders.prop(*level, text=light.name, slider=True, translate=False)
            below = sliders.row(align=True)
            below.prop(*colour, text="")
            below.prop(light, "solo", text="", icon="SOLO_ON" if light.solo else "SOLO_OFF")
        row = layout.row(align=True)
        row.prop(mixer, "animated", toggle=True)
        row.operator("limo.key_levels", icon="KEYINGSET").filepath = f"{mixer.folder}/levels.csv"
        if any(light.sources for light in mixer.lights):
            layout.operator("limo.write_mix", icon="LIGHT")


class LIMO_PT_match(Sidebar):
    bl_label = "Match Target"
    bl_parent_id = "LIMO_PT_mixer"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.scene.limo_mixer.lights)

    def draw(self, context: bpy.types.Context) -> None:
        mixer, column = context.scene.limo_mixer, self.column()
        for name in ("target", "mask", "target_mask", *["use_daylight"] * bool(mixer.daylight)):
            column.prop(mixer, name)
        self.layout.operator("limo.match_target", icon="EYEDROPPER")


class LIMO_PT_mixer_options(Sidebar):
    bl_label = "Options"
    bl_parent_id = "LIMO_PT_mixer"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        column = self.column()
        for name in ("directory", "count", "method", "colorspace", "auto_exposure"):
            column.prop(context.scene.limo_mixer, name)

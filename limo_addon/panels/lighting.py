"""The LiMo tab of the 3D Viewport's sidebar."""

import bpy

from .. import preferences
from ..scene.lighting import WARNINGS
from ..scene.world import find_node
from ..shot.edits import RECORD
from .sidebar import Sidebar, paragraph
from .status import draw_running_job

_OPTIONS = (
    "directory",
    "time",
    "solver",
    "width",
    "frame_offset",
    "colorspace",
    "sequence",
    "save_spheres",
)
_UNTRIED = (
    "The two diffusion predictors have never been run with the released weights. "
    "They need a checkpoint and a large GPU"
)


class LIMO_PT_lighting(Sidebar):
    bl_label = "Lighting from Footage"

    def draw(self, context: bpy.types.Context) -> None:
        scene, column = context.scene, self.column()
        column.prop(scene.limo, "footage")
        if scene.camera:
            column.row(heading="Camera").prop(scene.limo, "solve_camera")
        if not (scene.camera and scene.limo.solve_camera):
            column.prop(scene, "camera", text=" " if scene.camera else "Camera")
        row = column.row(align=True)
        row.prop(scene.limo, "probe")
        row.operator("limo.place_probe", text="", icon="RESTRICT_SELECT_OFF")
        main = self.layout.column()
        main.scale_y = 1.4
        if not (preferences.own_interpreter() or preferences.environment_is_ready()):
            if not draw_running_job(main):
                preferences.draw_set_up(main)
            return
        if not draw_running_job(main):
            row = main.row(align=True)
            row.operator("limo.estimate", icon="LIGHT_SUN")
            row.operator("limo.quick_look", text="", icon="HIDE_OFF")
        lit = find_node(scene.world, "TEX_ENVIRONMENT") is not None
        second, third = main.row(), main.row(align=True)
        second.enabled, third.enabled = lit, RECORD in scene
        second.operator("limo.set_up_shot", icon="CAMERA_DATA")
        third.operator("limo.render", text="Render Frame", icon="RENDER_STILL").animation = False
        third.operator("limo.render", text="Render Shot", icon="RENDER_ANIMATION")
        for warning in scene.world.get(WARNINGS, "").splitlines() if lit else ():
            paragraph(self.layout, context, warning, "ERROR")


class LIMO_PT_place(Sidebar):
    bl_label = "Probes and Depth"
    bl_parent_id = "LIMO_PT_lighting"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings, column = context.scene.limo, self.column()
        for index, entry in enumerate(settings.own_probes):
            row = column.row(align=True)
            row.prop(entry, "object", text="Own Probe")
            row.operator("limo.remove_own_probe", text="", icon="X").index = index
        self.layout.operator("limo.add_own_probes", icon="ADD")
        self.column().prop(settings, "depth")
        column = self.column()
        column.active = not settings.depth
        column.prop(settings, "proxy")
        column.prop(settings, "depth_model")


class LIMO_PT_sources(Sidebar):
    bl_label = "Other Sources"
    bl_parent_id = "LIMO_PT_lighting"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings, column = context.scene.limo, self.column()
        column.prop(settings, "on_set")
        if settings.on_set:
            row = column.row(heading="Heading")
            row.prop(settings, "set_heading", text="")
            value = row.row()
            value.active = settings.set_heading
            value.prop(settings, "heading", text="")
        self.layout.operator("limo.import_hdris", icon="WORLD")
        self.layout.separator()
        self.layout.operator("limo.render_and_estimate", icon="SCENE")
        column = self.column()
        column.prop(settings, "render_all")
        column.prop(settings, "compare")
        self.layout.separator()
        self.column().prop(context.scene, "world")


class LIMO_PT_balls(Sidebar):
    bl_label = "Reference Balls"
    bl_parent_id = "LIMO_PT_lighting"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = context.scene.limo
        for ball, finish in (("chrome", "reflectance"), ("grey", "albedo")):
            column = self.column()
            row = column.row(align=True)
            row.prop(settings, ball)
            row.operator("limo.mark_ball", text="", icon="SPHERE").ball = ball
            if getattr(settings, ball) == "MARKED":
                column.prop(settings, f"{ball}_mark")
            if getattr(settings, ball) != "NONE":
                column.prop(settings, finish)
        self.layout.operator("limo.measure_balls", icon="MATSPHERE")


class LIMO_PT_options(Sidebar):
    bl_label = "Options"
    bl_parent_id = "LIMO_PT_lighting"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings, column = context.scene.limo, self.column()
        column.prop(settings, "predictor")
        column.prop(settings, "checkpoint")
        if settings.predictor != "BUILTIN":
            paragraph(column, context, _UNTRIED, "ERROR")
        for name in _OPTIONS:
            column.prop(settings, name)

"""The LiMo tab of the 3D Viewport's sidebar."""

import bpy

from .. import preferences
from .sidebar import Sidebar
from .status import draw_running_job

_OPTIONS = ("directory", "time", "solver", "frame_offset", "colorspace", "sequence", "save_spheres")


class LIMO_PT_lighting(Sidebar):
    bl_label = "Lighting from Footage"

    def draw(self, context: bpy.types.Context) -> None:
        scene, column = context.scene, self.column()
        column.prop(scene.limo, "footage")
        column.prop(scene, "camera")
        column.prop(scene.limo, "probe")
        column.prop(scene.limo, "depth")
        if scene.limo.probe and not scene.limo.depth:
            column.label(text="Local light needs a depth pass", icon="INFO")
        main = self.layout.column()
        main.scale_y = 1.4
        if not draw_running_job(main):
            if preferences.own_interpreter() or preferences.environment_is_ready():
                main.operator("limo.estimate", icon="LIGHT_SUN")
            else:
                preferences.draw_set_up(main)
        self.layout.operator("limo.import_hdris", icon="WORLD")
        self.column().prop(scene, "world")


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
        column = self.column()
        for name in _OPTIONS:
            column.prop(context.scene.limo, name)

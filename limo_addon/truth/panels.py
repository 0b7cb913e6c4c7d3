import bpy

from ..panels.sidebar import Sidebar
from ..panels.status import draw_running_job

_DATA_SET = ("probes", "width", "height", "samples", "map_width", "map_samples", "light_passes")


def _draw_button(layout: bpy.types.UILayout, operator: str, icon: str) -> None:
    main = layout.column()
    main.scale_y = 1.4
    if not draw_running_job(main):
        main.operator(operator, icon=icon)


class LIMO_PT_dataset(Sidebar):
    bl_label = "Data Set"
    bl_parent_id = "LIMO_PT_generate"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = context.scene.limo_truth
        self.layout.row().prop(settings, "source", expand=True)
        column = self.column()
        for name in ("directory", "count", "motions", *_DATA_SET, "scheduler"):
            column.prop(settings, name)
        _draw_button(self.layout, "limo.generate_dataset", "RENDER_ANIMATION")


class LIMO_PT_bake(Sidebar):
    bl_label = "Bake Probe"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        column = self.column()
        for name in ("probe", "bake_directory", "bake_width", "bake_samples", "animation"):
            column.prop(context.scene.limo_truth, name)
        _draw_button(self.layout, "limo.bake_probe", "LIGHTPROBE_SPHERE")

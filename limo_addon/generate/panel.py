import bpy

from ..panels.sidebar import Sidebar


class LIMO_PT_generate(Sidebar):
    bl_label = "Generate"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = context.scene.limo_generate
        self.layout.row().prop(settings, "kind", expand=True)
        if settings.kind == "INDOOR":
            names = ["style", settings.style, "time", "lights"]
        else:
            names = ["centre", "sky", "time" if settings.sky == "SKY" else "panoramas"]
        column = self.column()
        for name in (*names, "assets", "seed", "cameras"):
            column.prop(settings, name)
        main = self.layout.column()
        main.scale_y = 1.4
        main.operator("limo.generate_scene", icon="HOME")
        self.layout.separator()
        self.column().prop(settings, "subject", text="Aim At")
        self.layout.operator("limo.add_cameras", icon="CAMERA_DATA")

import textwrap

import bpy


class Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "LiMo"

    def column(self) -> bpy.types.UILayout:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        return self.layout.column()


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str) -> None:
    """A label cannot wrap by itself."""
    letters = (context.region.width / context.preferences.system.ui_scale - 70) / 6
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(int(letters), 12))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)

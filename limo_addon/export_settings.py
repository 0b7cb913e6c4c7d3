"""The Deliver panel's settings, as `scene.limo.export`. Saved files hold the enums' numbers."""

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from .compat import path_options


class LimoExportSettings(bpy.types.PropertyGroup):
    directory: StringProperty(
        name="Folder",
        description="Empty means a new one for each export, in limo/",
        subtype="DIR_PATH",
        options=path_options(),
    )
    orientation: EnumProperty(
        name="For",
        items=[
            ("BLENDER", "Blender", "Z up, with +X at the map's center", 0),
            ("USD", "USD, OpenEXR", "Y up, with +Z at the map's center", 1),
            ("UNITY", "Unity", "Y up and left-handed, for a Panoramic skybox", 2),
            ("GODOT", "Godot", "Y up, for a panorama sky", 3),
            ("THREE", "three.js", "Y up, with +X at the map's center", 4),
            ("MITSUBA", "Mitsuba", "Y up, for an envmap emitter", 5),
        ],
        options=set(),
    )
    file_format: EnumProperty(
        name="Format",
        items=[("EXR", "OpenEXR", "32-bit float", 0), ("HDR", "Radiance HDR", "Smaller", 1)],
        options=set(),
    )
    gamut: EnumProperty(
        name="Color",
        items=[("REC709", "Linear Rec.709", "", 0), ("ACESCG", "ACEScg", "", 1)],
        options=set(),
    )
    width: IntProperty(
        name="Width",
        description="Any even number. 0 means the maps' own",
        subtype="PIXEL",
        min=0,
        max=16384,
        step=2,
        options=set(),
    )
    usd: BoolProperty(
        name="USD Lights",
        description="Also write a stage with a dome light, and a distant light for each key light",
        options=set(),
    )

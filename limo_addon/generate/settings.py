"""What the Generate panel stores in each scene, as `scene.limo_generate`.

Saved files hold these names and the enums' numbers: changing one needs a migration.
"""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import bpy
from bpy.props import EnumProperty, IntProperty, PointerProperty, StringProperty

from ..compat import path_options
from .indoor import STYLES, TIMES
from .outdoor import SUBJECTS

KINDS = [
    ("INDOOR", "Indoor", "A furnished room, with lamps and daylight", 0),
    ("OUTDOOR", "Outdoor", "A building, vehicle or plant, among others, under a sky", 1),
]


def _choice(name: str, values: Iterable[str]) -> Any:
    """Numbered by name, so that a new choice changes no saved one."""
    items = [(value, value.capitalize(), "", crc32(value.encode()) >> 9) for value in values]
    return EnumProperty(
        name=name, items=[("ANY", "Any", "The seed picks", 0), *items], options=set()
    )


def _folder(name: str, description: str) -> Any:
    return StringProperty(
        name=name, description=description, subtype="DIR_PATH", options=path_options()
    )


class GenerateSettings(bpy.types.PropertyGroup):
    # A file that stores no version has this one, so the default must never change.
    version: IntProperty(default=1, options={"HIDDEN"})
    kind: EnumProperty(name="Kind", items=KINDS, options=set())
    seed: IntProperty(
        name="Seed", description="The same seed gives the same result", default=1, options=set()
    )
    cameras: IntProperty(name="Cameras", default=4, min=1, soft_max=16, options=set())
    style: EnumProperty(
        name="Style",
        items=[
            ("home", "Home", "Ordinary rooms, of varied plan", 0),
            ("hall", "Hall", "Large halls with columns and skylights", 1),
        ],
        options=set(),
    )
    home: _choice("Room", STYLES["home"])
    hall: _choice("Room", STYLES["hall"])
    centre: _choice("Subject", SUBJECTS)
    time: _choice("Time", TIMES)
    lights: IntProperty(
        name="Switches",
        description="The number of independent lights, daylight included. With 0, the seed picks",
        min=0,
        soft_max=10,
        options=set(),
    )
    sky: EnumProperty(
        name="Light",
        items=[
            ("PANORAMA", "Panorama", "One from the folder, turned at random", 0),
            ("SKY", "Sky", "Blender's physical sky with a sun lamp, or an overcast one", 1),
        ],
        options=set(),
    )
    panoramas: _folder("Panoramas", "A folder of .exr or .hdr files. Empty means Blender's own")
    assets: _folder(
        "Assets",
        "A folder of models, or the name of an asset library. Empty means procedural stand-ins",
    )
    subject: PointerProperty(
        name="Subject",
        description="What new cameras aim at. Empty means whatever the existing cameras show",
        type=bpy.types.Object,
    )

    def scene_options(self, kind: str) -> dict[str, Any]:
        """Keyword arguments for `generate_scene`."""
        room = getattr(self, self.style) if kind == "INDOOR" else self.centre
        options = {"style": self.style, "cameras": self.cameras, "sky": self.sky == "SKY"}
        chosen = {"room": room, "time": self.time, "lights": self.lights}
        chosen |= {"assets": self.assets, "panoramas": self.panoramas}
        return options | {
            name: value for name, value in chosen.items() if value not in ("ANY", "", 0)
        }

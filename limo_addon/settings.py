"""What the panel stores in each scene, as `scene.limo`.

Saved files hold these names and the enums' numbers: changing one needs a migration.
"""

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .compat import path_options


def _ball_choice(name: str) -> object:
    items = [
        ("AUTO", "If Found", "Use this ball if the footage shows one", 0),
        ("MARKED", "Marked", "Use the ball that an object covers on the first frame", 1),
        ("NONE", "None", "Do not look for this ball", 2),
    ]
    return EnumProperty(name=name, items=items, options=set())


def _ball_mark() -> object:
    description = "An Empty or a sphere that roughly covers the ball, seen through the camera"
    return PointerProperty(name="Mark", description=description, type=bpy.types.Object)


class LimoSettings(bpy.types.PropertyGroup):
    # A file that stores no version has this one, so the default must never change.
    version: IntProperty(default=1, options={"HIDDEN"})
    footage: StringProperty(
        name="Footage",
        description="A photo, a movie, or any frame of a numbered sequence",
        subtype="FILE_PATH",
        options=path_options(),
    )
    probe: PointerProperty(
        name="Probe",
        description="The object at which the light is measured. Empty means at the camera",
        type=bpy.types.Object,
    )
    depth: StringProperty(
        name="Depth",
        description="An EXR depth pass in the scene's units. Without one, the surroundings count "
        "as far away, and the light is the same wherever the probe is",
        subtype="FILE_PATH",
        options=path_options(),
    )
    directory: StringProperty(
        name="Output",
        description="The folder for the HDRIs. Empty means a new one for each run, in limo/ beside "
        "the .blend file, or beside the footage until the file is saved",
        subtype="DIR_PATH",
        options=path_options(),
    )
    time: EnumProperty(
        name="Time",
        items=[
            ("ANIMATED", "Animated", "Follow the light from frame to frame", 0),
            ("STATIC", "Static", "One map for the whole shot", 1),
            ("INDEPENDENT", "Independent", "Take the frames as unrelated stills", 2),
        ],
        options=set(),
    )
    solver: EnumProperty(
        name="Solver",
        items=[
            ("FAST", "Fast", "Milliseconds per frame", 0),
            ("PAPER", "Paper", "The LiMo paper's optimiser, for comparison. Very slow", 1),
        ],
        options=set(),
    )
    chrome: _ball_choice("Chrome Ball")
    chrome_mark: _ball_mark()
    reflectance: FloatProperty(
        name="Reflectance",
        description="Of the chrome ball. Polished steel is about 0.6",
        default=0.6,
        min=0.01,
        max=1,
        options=set(),
    )
    grey: _ball_choice("Grey Ball")
    grey_mark: _ball_mark()
    albedo: FloatProperty(
        name="Albedo", description="Of the grey ball", default=0.18, min=0.01, max=1, options=set()
    )
    sequence: BoolProperty(
        name="Whole Sequence",
        description="Take a numbered file to mean all the frames of its sequence. Turn this off "
        "for one photo among others",
        default=True,
        options=set(),
    )
    frame_offset: IntProperty(
        name="Frame Offset",
        description="Added to the footage's frame numbers to give the scene's. Footage that is "
        "loaded as a Movie Clip follows that clip's timing instead",
        options=set(),
    )
    colorspace: StringProperty(
        name="Color Space",
        description="Of the footage, such as ACEScg or ARRI LogC4. Empty means by its tags",
    )
    save_spheres: BoolProperty(
        name="Save Spheres",
        description="Also write the mirror and diffuse balls, alone and set into the plate",
        options=set(),
    )

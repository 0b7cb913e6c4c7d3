"""Images and sequences as Blender data, under any OpenColorIO configuration."""

import re
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import LimoError
from .animating import bake
from .paths import relative, resolve

# Each configuration has names of its own for them.
LINEAR = ("linear Rec.709", r"\blin(ear)?[\W_]+((rec|bt)\W?709|srgb)", r"^linear$")
SRGB = ("sRGB", r"^srgb$", r"srgb\W+(texture|encoded rec\W?709)")


def load_image(file: Path, space: tuple[str, ...]) -> bpy.types.Image:
    try:
        image = bpy.data.images.load(str(file))
    except RuntimeError as error:
        raise LimoError(f"{file}: Blender cannot read it") from error
    try:
        image.colorspace_settings.name = colour_space(space)
        if image.size[0] == 0:
            raise LimoError(f"{file}: not an image, or cut off")
    except LimoError:
        bpy.data.images.remove(image)
        raise
    image.filepath_raw = relative(file)
    return image


def file_of(image: bpy.types.Image) -> Path:
    return resolve(bpy.path.abspath(image.filepath_raw, library=image.library))


def colour_space(space: tuple[str, ...]) -> str:
    """`space` is what to call it, and then patterns for its name, best first."""
    names = bpy.types.ColorManagedInputColorspaceSettings.bl_rna.properties[
        "name"
    ].enum_items.keys()
    for pattern in space[1:]:
        if found := [name for name in names if re.search(pattern, name, re.IGNORECASE)]:
            return min(found, key=len)
    raise LimoError(f"The OpenColorIO configuration has no {space[0]} color space")


def play(user: Any, numbers: list[int], frame_offset: int) -> None:
    """Show the file numbered N on scene frame N + `frame_offset`, and the ends beyond the range."""
    # Blender shows file clamp(frame - start + 1, 0, duration) + offset. Making the first file
    # that 0 holds it on earlier frames, which would otherwise render magenta.
    first = numbers[0]
    user.frame_start = first + frame_offset + 1
    user.frame_duration = numbers[-1] - first
    user.use_auto_refresh = True  # Else a render with persistent data keeps its first map.
    user.frame_offset = first


def hold_across_gaps(user: Any, numbers: list[int], frame_offset: int) -> None:
    """After `play`: step the offset back across each gap, to hold the file before it."""
    first = numbers[0]
    span = np.arange(first, numbers[-1] + 1)
    held = np.array(numbers)[np.searchsorted(numbers, span, "right") - 1]
    bake(user, "frame_offset", (span + frame_offset).tolist(), first + held - span)

"""Keeping the maps' paths relative, so that a project folder can move."""

import os
from pathlib import Path

import bpy
from bpy.app.handlers import persistent

from .. import LimoError

MARK = "limo_version"  # A custom property on the worlds and images that LiMo made.

_absolute: dict[str, str] = {}  # Paths to put back if a first save is only a copy, or fails.


def resolve(path: str | Path) -> Path:
    """An absolute path, from one that may start with Blender's `//`."""
    text = os.fspath(path)
    if text.startswith("//") and not bpy.data.filepath:
        raise LimoError(f"{text}: save the .blend file first, or give a full path")
    return Path(os.path.normpath(Path(bpy.path.abspath(text)).expanduser().absolute()))


def relative(path: Path, blend_file: str) -> str:
    if not blend_file:
        return str(path)
    try:
        return bpy.path.relpath(str(path), start=str(Path(blend_file).absolute().parent))
    except ValueError:  # Another drive.
        return str(path)


@persistent
def before_save(blend_file: str) -> None:
    """A file that was never saved had nothing for its paths to be relative to, until now."""
    if bpy.data.filepath:
        return
    for image in bpy.data.images:
        if MARK in image and not image.filepath_raw.startswith("//"):
            _absolute[image.name] = image.filepath_raw
            image.filepath_raw = relative(Path(image.filepath_raw), blend_file)


@persistent
def after_save(blend_file: str) -> None:
    while _absolute:
        name, path = _absolute.popitem()
        if not bpy.data.filepath:
            bpy.data.images[name].filepath_raw = path

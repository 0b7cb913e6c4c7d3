"""Keeping the maps' paths relative, so that a project folder can move."""

import os
from pathlib import Path

import bpy

from .. import LimoError


def resolve(path: str | Path) -> Path:
    """An absolute path, from one that may start with Blender's `//`."""
    text = os.fspath(path)
    if text.startswith("//") and not bpy.data.filepath:
        raise LimoError(f"{text}: save the .blend file first, or give a full path")
    return Path(os.path.normpath(Path(bpy.path.abspath(text)).expanduser().absolute()))


def relative(path: Path) -> str:
    """A file that was never saved keeps full paths, which Blender makes relative when it is."""
    try:
        return bpy.path.relpath(str(path)) if bpy.data.filepath else str(path)
    except ValueError:  # Another drive.
        return str(path)

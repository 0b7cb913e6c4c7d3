"""Keeping the maps' paths relative, so that a project folder can move."""

import os
from itertools import count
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


def project_folder(source: Path) -> Path:
    """Where LiMo puts what it makes: beside the .blend, or beside `source` until that is saved."""
    if bpy.data.filepath:
        return Path(bpy.data.filepath).parent / "limo"
    return next((p for p in source.parents[:4] if p.name == "limo"), source.parent / "limo")


def new_folder(source: Path, name: str) -> Path:
    """A folder per run, so that undo and saved versions of the scene keep their own maps."""
    return next_version(project_folder(source), name)


def next_version(parent: Path, name: str) -> Path:
    return next(path for n in count(1) if not (path := parent / f"{name}_v{n:03d}").exists())

"""What scripts call. Each button is a thin shell over a function here.

Paths may start with `//`. Bad input raises `LimoError`, and leaves the scene as it was.
"""

import json
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import bpy

from . import BackendError, LimoError, environment, preferences
from .jobs import Job, Status, finish
from .scene import cameras
from .scene.hdri_files import find_hdris
from .scene.paths import resolve
from .scene.world import make_world, use_world

__all__ = [
    "BackendError",
    "Lighting",
    "LimoError",
    "estimate",
    "estimate_job",
    "import_hdris",
    "resolve",
    "set_up_backend",
    "set_up_backend_job",
]


@dataclass
class Lighting:
    world: bpy.types.World
    directory: Path
    frames: list[int]  # The scene frames that have a map of their own.
    warnings: list[str]

    def __str__(self) -> str:
        span = f"frames {self.frames[0]}-{self.frames[-1]}" if self.frames[1:] else "every frame"
        return f"{self.world.name} lights {span}, from {self.directory}"


def estimate(
    footage: str | Path,
    directory: str | Path | None = None,
    *,
    report: Callable[[Status], None] | None = None,
    **options: Any,
) -> Lighting:
    """Estimate the footage's light and make it the scene's world. See `estimate_job`."""
    return finish(estimate_job(footage, directory, **options), report)


def estimate_job(
    footage: str | Path,
    directory: str | Path | None = None,
    *,
    scene: bpy.types.Scene | None = None,
    probe: bpy.types.Object | None = None,
    depth: str | Path | None = None,
    time: str = "animated",
    sequence: bool = True,
    frame_offset: int = 0,
    colorspace: str | None = None,
    save_spheres: bool = False,
) -> Job[Lighting]:
    """The maps are in the scene's world space, through its camera if it has one."""
    scene = scene or bpy.context.scene
    if probe and not scene.camera:
        raise LimoError("A probe needs a scene camera to place it in the footage")
    find_scene = cameras.keep_track(scene, "scenes")
    find_probe = cameras.keep_track(probe, "objects") if probe else lambda: None
    backend, source = preferences.find_backend(), resolve(footage)
    reading = [str(source), f"--time={time}", *["--sequence"] * sequence]
    (about,) = yield from backend.run("Opening the footage", "info", *reading)
    numbers = about["frames"]
    timed = cameras.clip_offset(Path(about["first"]), numbers[0])
    offset = frame_offset if timed is None else timed

    name = _shot_name(source)
    folder = resolve(directory) if directory else _new_folder(source, name)
    arguments = [
        *reading,
        f"--output={folder}",
        "--progress=json",
        *["--save-spheres"] * save_spheres,
    ]
    if depth:
        arguments.append(f"--depth={resolve(depth)}")
    if colorspace:
        arguments.append(f"--colorspace={colorspace}")
    with tempfile.TemporaryDirectory() as scratch:
        if find_scene().camera:
            shot = yield from cameras.export_shot(
                find_scene, find_probe, numbers, offset, about["aspect"]
            )
            shot_file = Path(scratch) / "shot.json"
            shot_file.write_text(json.dumps(shot), encoding="utf-8")
            arguments.append(f"--shot={shot_file}")
        events = yield from backend.run("Starting", "estimate", *arguments)
    lighting = _light(find_scene(), folder, name, offset)
    lighting.warnings += [event["warning"] for event in events if "warning" in event]
    return lighting


def import_hdris(
    path: str | Path, *, scene: bpy.types.Scene | None = None, frame_offset: int = 0
) -> Lighting:
    """Make a folder of maps, or the sequence that one file belongs to, the scene's world."""
    source = resolve(path)
    name = source.name if source.is_dir() else source.parent.name
    return _light(scene or bpy.context.scene, source, name, frame_offset)


def set_up_backend(report: Callable[[Status], None] | None = None) -> Path:
    """Make the backend ready to work offline. Returns its interpreter."""
    return finish(set_up_backend_job(), report)


def set_up_backend_job() -> Job[Path]:
    """An interpreter of the user's own is left as it is, and only fetches the model."""
    if not bpy.app.online_access:
        raise LimoError("Allow online access in Preferences > System, or start with --online-mode")
    if python := preferences.own_interpreter():
        yield from preferences.find_backend().run("Downloading the model", "download")
        return python
    try:
        folder = preferences.environment_folder()
        return (yield from environment.set_up_backend(folder, Path(sys.executable)))
    finally:
        preferences.environment_is_ready.cache_clear()


def _light(scene: bpy.types.Scene, source: Path, name: str, offset: int) -> Lighting:
    files = find_hdris(source)
    world = make_world(f"LiMo {name}", files, offset)
    use_world(scene, world)
    frames, warnings = [number + offset for number in files], []
    if frames[1:] and (frames[0] > scene.frame_end or frames[-1] < scene.frame_start):
        warnings.append(
            f"The maps are for frames {frames[0]}-{frames[-1]}, outside the scene's "
            f"{scene.frame_start}-{scene.frame_end}: change the range, or set Frame Offset"
        )
    return Lighting(world, next(iter(files.values())).parent, frames, warnings)


def _shot_name(footage: Path) -> str:
    return re.sub(r"[._ -]*(#+|(?<=[.])\d+)$", "", footage.stem) or footage.parent.name


def _new_folder(footage: Path, name: str) -> Path:
    """A folder per run, so that undo and saved versions of the scene keep their own maps."""
    parent = Path(bpy.data.filepath or footage).parent / "limo"
    return next(path for n in count(1) if not (path := parent / f"{name}_v{n:03d}").exists())

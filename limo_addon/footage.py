"""Running one of the backend's commands on footage, through the scene's camera."""

import json
import re
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import bpy

from . import LimoError, preferences
from .jobs import Job
from .scene import cameras
from .scene.lighting import Lighting, light_scene
from .scene.marks import circle_of
from .scene.paths import resolve


@dataclass(frozen=True, kw_only=True)
class ShotOptions:
    """As in the panel's Options."""

    scene: bpy.types.Scene | None = None  # Else the current one.
    time: str = "animated"
    solver: str = "fast"
    sequence: bool = True
    frame_offset: int = 0
    colorspace: str | None = None
    save_spheres: bool = False


def run_on_footage(
    command: str,
    footage: str | Path,
    directory: str | Path | None,
    options: ShotOptions,
    arguments: list[str],
    probe: bpy.types.Object | None = None,
    marks: dict[str, bpy.types.Object] | None = None,
) -> Job[Lighting]:
    """The maps are in the scene's world space, through its camera if it has one."""
    scene = options.scene or bpy.context.scene
    if (probe or marks) and not scene.camera:
        raise LimoError("The scene needs a camera, to place its objects in the footage")
    find_scene = cameras.keep_track(scene, "scenes")
    find_probe = cameras.keep_track(probe, "objects") if probe else lambda: None
    find_marks = {name: cameras.keep_track(mark, "objects") for name, mark in (marks or {}).items()}
    backend, source = preferences.find_backend(), resolve(footage)
    reading = [str(source), f"--time={options.time}", *["--sequence"] * options.sequence]
    brackets = ["--brackets"] * (command == "balls")
    (about,) = yield from backend.run("Opening the footage", "info", *reading, *brackets)
    numbers, aspect = about["frames"], about["aspect"]
    timed = cameras.clip_offset(Path(about["first"]), numbers[0])
    offset = options.frame_offset if timed is None else timed

    name = _shot_name(source)
    folder = resolve(directory) if directory else _new_folder(source, name)
    arguments = [*reading, *arguments, f"--output={folder}", f"--solver={options.solver}"]
    arguments += ["--progress=json", *["--save-spheres"] * options.save_spheres]
    if options.colorspace:
        arguments.append(f"--colorspace={options.colorspace}")
    for ball, find_mark in find_marks.items():
        frame = numbers[0] + offset if numbers[1:] else None
        arguments.append(f"--{ball}={circle_of(find_scene(), find_mark(), frame, aspect)}")
    with tempfile.TemporaryDirectory() as scratch:
        if find_scene().camera:
            shot = yield from cameras.export_shot(find_scene, find_probe, numbers, offset, aspect)
            shot_file = Path(scratch) / "shot.json"
            shot_file.write_text(json.dumps(shot), encoding="utf-8")
            arguments.append(f"--shot={shot_file}")
        events = yield from backend.run("Starting", command, *arguments)
    lighting = light_scene(find_scene(), folder, name, offset)
    lighting.warnings += [event["warning"] for event in events if "warning" in event]
    return lighting


def _shot_name(footage: Path) -> str:
    return re.sub(r"[._ -]*(#+|(?<=[.])\d+)$", "", footage.stem) or footage.parent.name


def _new_folder(footage: Path, name: str) -> Path:
    """A folder per run, so that undo and saved versions of the scene keep their own maps."""
    parent = Path(bpy.data.filepath or footage).parent / "limo"
    return next(path for n in count(1) if not (path := parent / f"{name}_v{n:03d}").exists())

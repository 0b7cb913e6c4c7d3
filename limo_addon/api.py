"""What scripts call. Each button is a thin shell over a function here.

Paths may start with `//`. Bad input raises `LimoError`, and leaves the scene as it was.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

from . import BackendError, LimoError, environment, preferences
from .footage import ShotOptions, run_on_footage
from .jobs import Job, Status, finish
from .scene.lighting import Lighting, light_scene
from .scene.marks import add_mark
from .scene.paths import resolve

__all__ = [
    "BackendError",
    "Lighting",
    "LimoError",
    "ShotOptions",
    "add_ball_mark",
    "estimate",
    "estimate_job",
    "import_hdris",
    "measure_balls",
    "measure_balls_job",
    "resolve",
    "set_up_backend",
    "set_up_backend_job",
]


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
    probe: bpy.types.Object | None = None,
    depth: str | Path | None = None,
    **options: Any,
) -> Job[Lighting]:
    """`options` are those of `ShotOptions`."""
    arguments = [f"--depth={resolve(depth)}"] if depth else []
    return run_on_footage("estimate", footage, directory, ShotOptions(**options), arguments, probe)


def measure_balls(
    footage: str | Path,
    directory: str | Path | None = None,
    *,
    report: Callable[[Status], None] | None = None,
    **options: Any,
) -> Lighting:
    """Make the light that filmed chrome and grey balls show the world. See `measure_balls_job`."""
    return finish(measure_balls_job(footage, directory, **options), report)


def measure_balls_job(
    footage: str | Path,
    directory: str | Path | None = None,
    *,
    chrome: bpy.types.Object | str = "auto",
    grey: bpy.types.Object | str = "auto",
    reflectance: float = 0.6,
    albedo: float = 0.18,
    **options: Any,
) -> Job[Lighting]:
    """Each ball is an object that covers it on the first frame, "U,V,R", "auto" or "none".

    `options` are those of `ShotOptions`.
    """
    balls = {"chrome": chrome, "grey": grey}
    arguments = [f"--reflectance={reflectance:g}", f"--albedo={albedo:g}"]
    arguments += [f"--{name}={ball}" for name, ball in balls.items() if isinstance(ball, str)]
    marks = {name: ball for name, ball in balls.items() if not isinstance(ball, str)}
    return run_on_footage(
        "balls", footage, directory, ShotOptions(**options), arguments, marks=marks
    )


def add_ball_mark(name: str, *, scene: bpy.types.Scene | None = None) -> bpy.types.Object:
    """A sphere Empty in front of the camera, to be moved and scaled over a ball in the footage."""
    return add_mark(scene or bpy.context.scene, name)


def import_hdris(
    path: str | Path, *, scene: bpy.types.Scene | None = None, frame_offset: int = 0
) -> Lighting:
    """Make a folder of maps, or the sequence that one file belongs to, the scene's world."""
    source = resolve(path)
    name = source.name if source.is_dir() else source.parent.name
    return light_scene(scene or bpy.context.scene, source, name, frame_offset)


def set_up_backend(report: Callable[[Status], None] | None = None) -> Path:
    """Make the backend ready to work offline. Returns its interpreter."""
    return finish(set_up_backend_job(), report)


def set_up_backend_job() -> Job[Path]:
    """An interpreter of the user's own is left as it is, and only fetches the model."""
    if not bpy.app.online_access:
        raise LimoError("Allow online access in Preferences > System, or start with --online-mode")
    if python := preferences.own_interpreter():
        yield from preferences.find_backend().run("Getting the model", "download")
        return python
    try:
        folder = preferences.environment_folder()
        return (yield from environment.set_up_backend(folder, Path(sys.executable)))
    finally:
        preferences.environment_is_ready.cache_clear()

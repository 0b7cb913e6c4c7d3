"""Asking the backend what footage holds, and for a plate that Blender can show."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from . import preferences
from .jobs import Job
from .scene import cameras
from .scene.paths import project_folder


@dataclass(frozen=True, kw_only=True)
class FootageOptions:
    """How to read the footage, as in the panel's Options."""

    scene: bpy.types.Scene | None = None  # Else the current one.
    time: str = "animated"
    sequence: bool = True
    frame_offset: int = 0
    colorspace: str | None = None

    @property
    def arguments(self) -> list[str]:
        space = [f"--colorspace={self.colorspace}"] if self.colorspace else []
        return [f"--time={self.time}", *["--sequence"] * self.sequence, *space]

    def offset(self, first_file: Path, first_number: int) -> int:
        """Scene frame less footage frame."""
        timed = cameras.clip_offset(first_file, first_number)
        return self.frame_offset if timed is None else timed


@dataclass(frozen=True)
class Opened:
    name: str
    numbers: list[int]
    aspect: float
    offset: int


def open_footage(source: Path, options: FootageOptions, *extra: str) -> Job[Opened]:
    reading = [f"--time={options.time}", *["--sequence"] * options.sequence, *extra]
    (about,) = yield from preferences.find_backend().run(
        "Opening the footage", "info", source, *reading
    )
    offset = options.offset(Path(about["first"]), about["frames"][0])
    return Opened(_shot_name(source), about["frames"], about["aspect"], offset)


def conform_plate(source: Path, options: FootageOptions, *extra: str) -> Job[dict[str, Any]]:
    """The backend's description of a plate that Blender can show. A conversion is kept."""
    key = hashlib.sha256(repr((source, options.arguments)).encode()).hexdigest()[:6]
    folder = project_folder(source) / f"{_shot_name(source)}_plate_{key}"
    events = yield from preferences.find_backend().run(
        "Opening the plate", "plate", source, f"--output={folder}", *options.arguments, *extra
    )
    return events[-1]


def _shot_name(footage: Path) -> str:
    return re.sub(r"[._ -]*(#+|(?<=[.])\d+)$", "", footage.stem) or footage.parent.name

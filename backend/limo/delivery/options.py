"""The choices that the delivery commands take. Importing this is instant."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from limo.errors import InputError

_WIDEST = 16384


class Orientation(StrEnum):
    BLENDER = "blender"
    USD = "usd"
    THREE = "three"
    UNITY = "unity"
    GODOT = "godot"
    MITSUBA = "mitsuba"


class Format(StrEnum):
    EXR = "exr"
    HDR = "hdr"


class Gamut(StrEnum):
    REC709 = "rec709"
    ACESCG = "acescg"


@dataclass(frozen=True, kw_only=True)
class KeyLightOptions:
    count: int = 4

    def __post_init__(self) -> None:
        if not 1 <= self.count <= 12:
            raise InputError("--count", "must be from 1 to 12")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    orientation: Orientation | None = None  # Else USD's with `usd`, and Blender's without.
    format: Format = Format.EXR
    gamut: Gamut = Gamut.REC709
    width: int | None = None
    usd: bool = False
    rate: float = 24
    lights: Path | None = None
    look: Path | None = None

    def __post_init__(self) -> None:
        _check_width(self.width)
        if not 0 < self.rate < math.inf:
            raise InputError("--rate", "must be above 0")


@dataclass(frozen=True, kw_only=True)
class AlignOptions:
    heading: float | None = None
    width: int | None = None

    def __post_init__(self) -> None:
        _check_width(self.width)
        if self.heading is not None and not math.isfinite(self.heading):
            raise InputError("--heading", "must be a number of degrees")


def _check_width(width: int | None) -> None:
    if width is not None and (width % 2 or not 2 <= width <= _WIDEST):
        raise InputError("--width", f"must be even, and from 2 to {_WIDEST}")

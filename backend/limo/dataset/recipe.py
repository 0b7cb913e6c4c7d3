"""The choices that `limo generate` and `limo bake` take. Importing this is instant."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from limo.errors import InputError


class Kind(StrEnum):
    INDOOR = "indoor"
    OUTDOOR = "outdoor"


class CyclesDevice(StrEnum):
    CPU = "CPU"
    CUDA = "CUDA"
    OPTIX = "OPTIX"
    HIP = "HIP"
    METAL = "METAL"
    ONEAPI = "ONEAPI"


class Motion(StrEnum):
    STILL = "still"
    PROBE = "probe"
    CAMERA = "camera"
    LIGHT = "light"
    ALL = "all"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One series of scenes, which differ only by seed."""

    kind: Kind | None = None  # Else the scene is `blend`.
    blend: Path | None = None
    style: str | None = None
    room: str | None = None
    time: str | None = None
    switches: int | None = None
    sky: bool = False
    assets: Path | None = None
    panoramas: tuple[Path, ...] = ()
    views: int = 4
    motions: tuple[Motion, ...] = (Motion.STILL,)
    frames: int = 21
    probes: int = 24
    targeted: float = 0
    size: tuple[int, int] = (512, 512)
    samples: int = 32
    denoise: bool = True
    map_width: int = 256
    map_samples: int = 8
    denoise_maps: bool = True
    balls: int = 128
    light_passes: bool = True

    def __post_init__(self) -> None:
        check_width("--map-width", self.map_width)
        if 0 < self.balls < 8:
            raise InputError("--balls", "must be 0, or 8 pixels or more")

    @property
    def series(self) -> str:
        words = [self.blend.stem] if self.blend else [self.kind, self.style, self.room, self.time]
        words += ["sky"] * self.sky
        return re.sub(r"[^\w-]+", "_", "-".join(word.lower() for word in words if word))


@dataclass(frozen=True, kw_only=True)
class BakeOptions:
    probe: str
    scene: str | None = None
    frames: tuple[int, int] | None = None
    width: int = 512
    samples: int = 32
    denoise: bool = True

    def __post_init__(self) -> None:
        check_width("--width", self.width)


def check_width(option: str, width: int) -> None:
    if width % 32 or not 32 <= width <= 4096:
        raise InputError(option, "must be a multiple of 32, up to 4096")

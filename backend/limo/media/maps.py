"""Equirectangular maps on disk."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from limo.errors import InputError
from limo.media.sequences import find_frames
from limo.media.stills import read_linear

HDR_FILES = {".exr", ".hdr"}


def find_maps(path: Path) -> dict[int, Path]:
    """One map, a `name.####.exr` pattern, or a folder, whose pictures are passed over."""
    return find_frames(path, kinds=HDR_FILES)


def read_map(path: Path) -> NDArray[np.float32]:
    """[3, H, W] linear radiance."""
    pixels = read_linear(path)
    _, height, width = pixels.shape
    if width != 2 * height:
        raise InputError(path, f"is {width}x{height}, but a map is twice as wide as it is high")
    return pixels

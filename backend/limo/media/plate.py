"""From a decoded picture to the small scene-linear plate that the estimator works on."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from limo.media.clipping import clipping
from limo.media.colour import to_linear

_BRIGHTEST = 1e9  # Beyond any light, yet sums of squares stay finite in single precision.


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[Any]  # [H, W, 3] and upright: integer codes, or floats.
    space: str
    aspect: float  # Width over height, as displayed.
    fov: float | None = None  # Horizontal degrees, if the metadata tells.


@dataclass(frozen=True)
class Plate:
    number: int
    pixels: NDArray[np.float32]  # [4, H, W]: linear Rec.709, then how clipped each pixel is.
    aspect: float
    fov: float | None = None


def plate_size(aspect: float, side: int) -> tuple[int, int]:
    """Width and height with square pixels and `side` of them on the longer edge."""
    return max(round(side * min(aspect, 1)), 8), max(round(side / max(aspect, 1)), 8)


def finite(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place: NaN and negative values become black, and infinity the brightest real value."""
    if not (values.min() >= 0 and values.max() <= _BRIGHTEST):
        peak = values.max(where=np.isfinite(values), initial=1)
        np.nan_to_num(values, copy=False, nan=0, posinf=peak)
        values.clip(0, _BRIGHTEST, out=values)
    return values


def codes_if_clipped(pixels: NDArray[Any]) -> NDArray[np.uint8] | None:
    """The pixels as 8-bit codes, or None for floats that go past white and so are not clipped."""
    if pixels.dtype.kind == "u":
        return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)
    if not pixels.max() <= 1.001:
        return None
    return (pixels.clip(0, 1).astype(np.float32) * 255 + 0.5).astype(np.uint8)


def develop(picture: Picture, number: int, side: int) -> Plate:
    """Shrink in linear light, so that the plate keeps the picture's energy."""
    width, height = plate_size(picture.aspect, side)
    pixels = picture.pixels
    if pixels.dtype.kind == "u" and pixels.shape[1] > 2 * width:
        # Codes span so little range that four samples per pixel give its mean. Floats may
        # hold a one-pixel sun, so all of those count.
        pixels = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
    codes = codes_if_clipped(pixels)
    linear = to_linear(pixels, picture.space)
    if codes is None:
        linear = finite(linear)
    shrink = cv2.INTER_AREA if width <= pixels.shape[1] else cv2.INTER_LINEAR
    result = np.zeros((4, height, width), np.float32)
    result[:3] = cv2.resize(linear, (width, height), interpolation=shrink).transpose(2, 0, 1)
    if codes is not None:
        result[3] = cv2.resize(clipping(codes), (width, height), interpolation=shrink)
    return Plate(number, finite(result), picture.aspect, picture.fov)

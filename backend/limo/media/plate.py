"""From a decoded picture to the small scene-linear plate that the estimator works on."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from limo.media.clipping import WELL_PAST_WHITE, clipping, codes_near_white
from limo.media.colour import LINEAR, SRGB, Space, is_linear, to_linear
from limo.media.mending import BRIGHTEST, filled

_FAINTEST = 1e-7  # A frame with nothing brighter is black: its light cannot be compared.
# By EXIF's orientation: whether to mirror the stored pixels, and then the quarter turns left.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[Any]  # [H, W, 3] and upright: integer codes, or finite floats.
    space: Space
    aspect: float  # Width over height, as displayed.
    fov: float | None = None  # Horizontal degrees, if the metadata tells.
    blank: NDArray[np.bool_] | None = None  # [H, W]: where it is transparent, if anywhere.


@dataclass(frozen=True)
class Plate:
    number: int
    pixels: NDArray[np.float32]  # [4, H, W]: linear Rec.709, then how clipped each pixel is.
    aspect: float
    fov: float | None = None


def plate_size(aspect: float, side: int) -> tuple[int, int]:
    """Width and height with square pixels and `side` of them on the longer edge."""
    return max(round(side * min(aspect, 1)), 8), max(round(side / max(aspect, 1)), 8)


def upright(picture: Picture, orientation: int) -> Picture:
    """A picture as it was stored, turned as EXIF's `orientation` says."""
    mirrored, turns = _UPRIGHT.get(orientation, (0, 0))

    def turned(image: NDArray[Any]) -> NDArray[Any]:
        image = image[:, ::-1] if mirrored else image
        image = np.rot90(image, turns)
        return np.ascontiguousarray(image)

    blank = None if picture.blank is None else turned(picture.blank)
    aspect = 1 / picture.aspect if turns % 2 else picture.aspect
    return Picture(turned(picture.pixels), picture.space, aspect, blank=blank)


def finite(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place: NaN and negative values become black, and infinity the brightest real value."""
    if not (values.min() >= 0 and values.max() <= BRIGHTEST):
        peak = values.max(where=np.isfinite(values), initial=1)
        np.nan_to_num(values, copy=False, nan=0, posinf=peak)
        values.clip(0, BRIGHTEST, out=values)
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
    pixels, space, integers = picture.pixels, picture.space, picture.pixels.dtype.kind == "u"
    if integers and pixels.shape[1] > 2 * width:
        # Codes span so little range that four samples per pixel give its mean. Floats may
        # hold a one-pixel sun, so all of those count.
        pixels = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
    shrink = cv2.INTER_AREA if width <= pixels.shape[1] else cv2.INTER_LINEAR

    def small(image: NDArray[Any]) -> NDArray[Any]:
        return cv2.resize(image, (width, height), interpolation=shrink)

    if not integers and is_linear(space) and pixels.max() > WELL_PAST_WHITE:
        colours, codes = to_linear(small(pixels), space), None  # The cheaper order.
    else:
        linear = to_linear(pixels, space) if integers or space != LINEAR else pixels
        colours = small(linear)
        codes = None if integers and space == SRGB else codes_near_white(linear)
    if codes is None and integers:
        codes = codes_if_clipped(pixels)
    result = np.zeros((4, height, width), np.float32)
    result[:3] = colours.transpose(2, 0, 1)
    if codes is not None:
        result[3] = small(clipping(codes))
    if picture.blank is not None:
        known = small(picture.blank.astype(np.float32)) == 0
        result[:3] = filled(finite(result[:3]).transpose(1, 2, 0), known).transpose(2, 0, 1)
        result[3] *= known
    if result[:3].max() < _FAINTEST:
        result[:] = 0
    return Plate(number, finite(result), picture.aspect, picture.fov)

"""Cutting a ball out of a picture, as a camera looking straight at it would have taken it."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from limo.balls.spot import Spot
from limo.geometry.camera import Lens
from limo.media.colour import to_linear
from limo.media.plate import Picture, codes_if_clipped, finite

Image = NDArray[np.float32]


def cut_out(picture: Picture, lens: Lens, spot: Spot, size: int, reach: float = 1) -> Image:
    """A [size, size, 3] linear crop, which extends `reach` radii each way."""
    region, resample = _window(picture, lens, spot, size, reach)
    return resample(finite(to_linear(region, picture.space)))


def cut_exposure(picture: Picture, lens: Lens, spot: Spot, size: int) -> Image:
    """[size, size, 6]: the crop over `white`, and the share of each value that was clipped."""
    region, resample = _window(picture, lens, spot, size, 1)
    crop = resample(finite(to_linear(region, picture.space))) / white(picture)
    codes = codes_if_clipped(region) if region.dtype.kind == "u" else None
    if codes is None:
        return np.dstack([crop, np.zeros_like(crop)])
    # Compression tints a small highlight, and so pulls some of its channels off white.
    glare = cv2.cvtColor(codes, cv2.COLOR_RGB2GRAY)[..., None] >= 240
    return np.dstack([crop, resample(((codes >= 253) | glare).astype(np.float32))])


def reconcile(exposures: list[Image], evs: tuple[float, ...]) -> list[Image]:
    """[S, S, 3] crops from `cut_exposure`'s, brightest first, that say truly what is clipped.

    Resampling blends a clipped pixel into values that look sound but lack its light. Those are
    taken from the next darker exposure; in the darkest, the worst of them are marked as white.
    """
    crops = [np.where(exposures[-1][..., 3:] > 0.2, 1, exposures[-1][..., :3])]
    for exposure, stops in zip(exposures[-2::-1], -np.diff(evs)[::-1], strict=True):
        brightened = np.maximum(crops[-1] * np.float32(2**stops), exposure[..., :3])
        crops.append(np.where(exposure[..., 3:] > 0, brightened, exposure[..., :3]))
    return crops[::-1]


def white(picture: Picture) -> float:
    """The linear value at which the picture clips: far above 1 in log and HDR video."""
    if picture.pixels.dtype.kind == "f":
        return 1
    return float(to_linear(np.ones((1, 1, 3), np.float32), picture.space).min())


def crop_size(spot: Spot, lens: Lens, picture: Picture) -> int:
    """About the ball's own size in pixels."""
    return int(np.clip(round(2 * spot.mark(lens).radius * picture.pixels.shape[1]), 32, 768))


def _window(
    picture: Picture, lens: Lens, spot: Spot, size: int, reach: float
) -> tuple[NDArray[Any], Callable[[NDArray[Any]], NDArray[Any]]]:
    """The pixels around the ball, and what takes an image of that shape to the crop."""
    height, width = picture.pixels.shape[:2]
    where = spot.positions(lens, size, reach).transpose(1, 2, 0) * [width, height]
    low = np.clip(where.min((0, 1)) - 2, 0, [width - 2, height - 2]).astype(int)
    high = np.clip(where.max((0, 1)) + 3, low + 2, [width, height]).astype(int)
    step = float(np.linalg.norm(where[size // 2, size // 2] - where[size // 2, size // 2 - 1]))
    shape = np.maximum(np.round((high - low) / (step if step > 1.2 else 1)), 2).astype(int)
    x, y = ((where - low) * shape / (high - low) - 0.5).astype(np.float32).transpose(2, 0, 1)

    def resample(image: NDArray[Any]) -> NDArray[Any]:
        small = cv2.resize(image, shape.tolist(), interpolation=cv2.INTER_AREA)
        return cv2.remap(small, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    return np.ascontiguousarray(picture.pixels[low[1] : high[1], low[0] : high[0]]), resample

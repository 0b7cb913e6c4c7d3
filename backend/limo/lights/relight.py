"""RE-LIT: the levels that best reproduce a target, or a region of it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from limo.errors import InputError
from limo.lights.identify import Model, identify
from limo.lights.sketch import clipped_pixels, gather, linear, sketch_frame
from limo.lights.solving import Array, bounded
from limo.lights.store import Lights
from limo.media.plate import Picture
from limo.media.stills import read_picture

_MOST_PIXELS = 2**17
_PATCHES = 8  # Across a region that is matched to another scene's, whose detail differs.


@dataclass(frozen=True)
class Target:
    picture: Picture
    mask: Array | None = None  # [H, W] weights, at the lights' size.
    own_mask: Array | None = None  # At the target's size, if it shows another scene.


def read_mask(text: str, size: tuple[int, ...]) -> Array:
    """[H, W] weights, from a picture that is white where it counts, or from `X0,Y0,X1,Y1`."""
    if text.count(",") == 3 and not Path(text).exists():
        try:
            left, top, right, bottom = map(float, text.split(","))
        except ValueError:
            raise InputError(text, "a box is four numbers, X0,Y0,X1,Y1") from None
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise InputError(text, "a box runs from its top left to its bottom right, within 0..1")
        y, x = ((np.arange(length) + 0.5) / length for length in size[:2])
        mask = np.outer((top <= y) & (y <= bottom), (left <= x) & (x <= right)).astype(np.float32)
    else:
        mask = _resized(linear(read_picture(Path(text))).max(2).clip(0, 1), size)
    if mask.max() < 0.02:
        raise InputError(text, "the mask is empty")
    return mask


def match(lights: Lights, target: Target, off: set[str]) -> Array:
    """[K] levels in 0..1. The lights named in `off` stay at 0."""
    highs = np.array([float(name not in off) for name in lights.images])
    wanted, white = linear(target.picture), clipped_pixels(target.picture).astype(np.float32)
    images = [
        *lights.images.values(),
        0 * wanted[:1, :1] if lights.ambient is None else lights.ambient,
    ]
    if target.own_mask is not None:
        mask = np.ones(lights.size, np.float32) if target.mask is None else target.mask
        (wanted, own), patches = (
            _patches(wanted, target.own_mask),
            [_patches(_resized(x, lights.size), mask) for x in images],
        )
        weights = (own * patches[0][1])[..., None]
        return _solve([image for image, _ in patches], wanted, weights, 0 * wanted, highs)

    if target.mask is None and not off and wanted.shape[:2] == lights.size:
        # A frame of the same lights is best read as LIT-ID reads it, past any people in it.
        plain = Lights(lights.images, lights.ambient, None, lights.about)
        reading = identify(Model.of(plain), gather([sketch_frame(target.picture)], 1))
        if reading.misfit[0] < 1:
            return reading.lamps[0]
    scale = min(1, (_MOST_PIXELS / np.prod(lights.size)) ** 0.5)
    size = tuple(max(round(length * scale), 1) for length in lights.size)
    weights = np.ones(size, np.float32) if target.mask is None else _resized(target.mask, size)
    images = [_resized(image, size) for image in images]
    return _solve(images, _resized(wanted, size), weights[..., None], _resized(white, size), highs)


def mix(lights: Lights, levels: Array) -> Array:
    image = np.zeros((*lights.size, 3), np.float32) if lights.ambient is None else lights.ambient
    for light, level in zip(lights.images.values(), levels.tolist(), strict=True):
        image = cv2.scaleAdd(light, level, image)
    return image


def shortfall(target: Picture, relit: Array) -> Array:
    """The target less the relit image, at that image's size."""
    return _resized(linear(target), relit.shape) - relit


def _solve(images: list[Array], wanted: Array, weights: Array, white: Array, highs: Array) -> Array:
    """The last image is always on. Clipped pixels count only if there are no others.

    An error counts for less where the target is bright, or a patch of sun would decide all.
    """
    columns = np.array([image.ravel() for image in images[:-1]], float)
    grey = wanted.clip(0).mean(2, keepdims=True)
    spread = grey + 0.1 * np.average(grey, weights=weights + 1e-20) + 1e-12
    weighted = columns * (weights / spread * np.where(white > 0, 1e-6, 1)).ravel()
    aim = weighted @ (wanted - images[-1]).ravel()
    return bounded(weighted @ columns.T, aim[None], 0, highs)[0]


def _patches(image: Array, mask: Array) -> tuple[Array, Array]:
    """Means over a grid on the mask's bounding box, and how much of each patch it covers."""
    left, top, width, height = cv2.boundingRect((mask > mask.max() / 2).astype(np.uint8))
    box, size = np.s_[top : top + height, left : left + width], (_PATCHES, _PATCHES)
    cover = _resized(mask[box], size)
    return _resized(image[box] * mask[box][..., None], size) / (cover[..., None] + 1e-9), cover


def _resized(image: Array, size: tuple[int, ...]) -> Array:
    return cv2.resize(image, (size[1], size[0]), interpolation=cv2.INTER_AREA)

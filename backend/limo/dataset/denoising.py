"""After Blender's denoiser: splitting its picture by light, and putting back what it lost."""

import cv2
import numpy as np
from numpy.typing import NDArray

from limo.dataset.layers import Pixels

_ZONES = 12  # Around a map. Within each, the denoiser's light is scaled to the render's.
_REACH = 15  # Of `smooth_shares`, in pixels.


def clean_map(noisy: Pixels, clean: Pixels, split: NDArray[np.bool_]) -> Pixels:
    """[L, 3, h, w] parts with the detail of `clean` [3, h, w] and the irradiance of `noisy`.

    Texels that are `split` [h, w] hold lights, and stay as they were rendered.
    """
    parts = np.where(split, noisy.sum(0), clean)[None]
    height, width = split.shape
    if len(noisy) > 1:
        around = np.arange(-_REACH, width + _REACH) % width
        shares = smooth_shares(noisy[..., around], parts[0][..., around])
        parts = parts * shares[..., _REACH:-_REACH]
    areas = ~split * np.sin((np.arange(height, dtype="f4") + 0.5) * np.pi / height)[:, None]
    down, across = _zones(height, _ZONES // 2, False), _zones(width, _ZONES, True)
    wanted = down @ (noisy * areas) @ across.T
    for _ in range(3):  # Richardson-Lucy steps, each of which keeps the total exactly.
        gains = wanted / (down @ (parts * areas) @ across.T + 1e-20)
        parts = parts * (down.T @ gains @ across)
    return np.where(split, noisy, parts)


def _zones(size: int, count: int, wrap: bool) -> Pixels:
    """[count, size] overlapping bells, which sum to one."""
    offsets = (np.arange(size) + 0.5) * count / size - np.arange(count)[:, None] - 0.5
    bells = np.exp(-2 * ((offsets + count / 2) % count - count / 2 if wrap else offsets) ** 2)
    return np.asarray(np.where(bells > 1e-3, bells, 0) / bells.sum(0, where=bells > 1e-3), "f4")


def lost_energy(noisy: Pixels, clean: Pixels) -> Pixels:
    """The denoiser takes rare bright samples for noise. This smooth gain puts their light back."""

    def blurred(image: Pixels) -> Pixels:
        height, width = image.shape[1:]
        small = cv2.resize(image.transpose(1, 2, 0), (24, 16), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.5), (width, height)))

    # Relative to the picture, so that a lamp in view does not outweigh the wall around it.
    scale = 1 / (clean.mean(0) + np.median(clean) + 1e-12)
    gain = (blurred(noisy * scale) + 1e-6) / (blurred(clean * scale) + 1e-6)
    return gain.clip(0.8, 1.25).transpose(2, 0, 1)


def smooth_shares(noisy: Pixels, clean: Pixels, *geometry: Pixels) -> Pixels:
    """Each light's share of each pixel. Denoising every pass would cost as much as the render.

    Shares hold no texture, so they are averaged widely, up to edges of geometry and of the light.
    """
    guide = np.concatenate([*geometry, 1.5 * np.log(clean + 0.05 * np.median(clean) + 1e-12)])
    parts = noisy / (clean + 1e-3 * clean.mean() + 1e-12)
    for step in (1, 2, 4, 8):
        for axis in (-1, -2):
            size = guide.shape[axis]
            total, weights = parts.copy(), np.ones_like(clean[0])
            for offset in (-step, step):
                beside = (np.arange(size) + offset).clip(0, size - 1)
                weight = np.exp(-np.square(guide.take(beside, axis) - guide).sum(0)) / 2
                total += parts.take(beside, axis) * weight
                weights += weight
            parts = total / weights
    parts += 1e-9
    return parts / parts.sum(0)

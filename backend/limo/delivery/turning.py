"""Turning and resizing maps, without changing any light's power."""

import math

import torch
from torch import Tensor

from limo.geometry.equirect import Equirect, enlarge, resize
from limo.geometry.resample import reproject
from limo.geometry.rotation import Array


def turned(hdri: Tensor, rotation: Array) -> Tensor:
    """A [3, H, W] map in which what lay along d lies along `rotation @ d`."""
    if rotation[2, 2] < 1 - 1e-7:
        grid = Equirect.of(hdri)
        return reproject(hdri[None], grid, grid, rotation[None])[0]
    turns = math.atan2(rotation[1, 0], rotation[0, 0]) / math.tau
    whole, part = divmod(round(-turns * hdri.shape[2], 3), 1)
    rolled = hdri.roll(int(whole), 2)
    return torch.lerp(rolled, rolled.roll(1, 2), part) if part else rolled


def sized(hdri: Tensor, width: int) -> Tensor:
    """Enlarging interpolates, so that a mirror shows no blocks."""
    if width < 2 * hdri.shape[2]:
        return resize(hdri, width)
    large = enlarge(hdri, width)
    return large.mul_(_flux(hdri) / _flux(large).clamp_min(1e-30))


def _flux(hdri: Tensor) -> Tensor:
    """[3, 1, 1], without the table of every pixel's direction that a 16k map cannot afford."""
    return (hdri.mean(2, keepdim=True) * Equirect(1, hdri.shape[1]).solid_angles()).sum(1, True)

"""The spots of one map that a distant lamp can stand in for."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from limo import tone
from limo.geometry.equirect import Equirect, resize
from limo.geometry.rotation import Array
from limo.geometry.shading import light_vectors
from limo.keylights.spots import (
    Excess,
    Spot,
    excess_within,
    grazing_errors,
    patch_around,
    pixel_direction,
)

_WIDTH, _COARSE = 512, 128
_RADII = np.radians([1.5, 2.2, 3.3, 5, 7.5, 11, 16])
_MOST_PEAKS = 12
_LEAST_PEAK = 3  # Times the map's mean radiance.
_LEAST_SHARE = 0.015  # Of the map's flux.
_MOST_MISMATCH = 0.01  # Of the irradiance on a surface that the light grazes.
_SUN_MISMATCH = 5e-4  # Of its own, as well, for a small light: a lens may have blurred it.
_ENOUGH = 0.98  # A tight spot with this much of a wide one's light casts the crisper shadow.


@dataclass(frozen=True, eq=False)
class Sighting:
    spot: Spot
    share: float  # Of the map's flux.


def find_spots(pixels: NDArray[np.float32]) -> list[Sighting]:
    """In a [3, H, W] map, brightest first."""
    hdri = resize(torch.from_numpy(pixels), min(pixels.shape[2], _WIDTH))
    coarse = resize(tone.grey(hdri), _COARSE)[0]
    flux = float((coarse * Equirect.of(coarse).solid_angles()).sum())
    vectors = light_vectors(coarse).double().numpy()
    remaining, found = hdri.numpy().copy(), list[Sighting]()
    for direction in _peaks(coarse, _LEAST_PEAK * flux / (4 * math.pi)):
        if any(direction @ seen.spot.direction > math.cos(seen.spot.radius) for seen in found):
            continue
        best = _best_fit(remaining, direction, vectors)
        if best and best[1] > _LEAST_SHARE * flux:
            take_light(remaining, best[0])
            found.append(Sighting(best[0], best[1] / flux))
    return sorted(found, key=lambda seen: -seen.share)


def take_light(pixels: NDArray[np.float32], spot: Spot) -> Excess | None:
    """Remove the spot's light from a [3, H, W] map, in place."""
    patch = patch_around(pixels, spot)
    if light := excess_within(patch, spot.radius):
        count = len(light.radiance)
        left = patch.radiance[:count] - light.radiance
        pixels[:, patch.rows[:count], patch.columns[:count]] = left.T
    return light


def _peaks(coarse: torch.Tensor, least: float) -> list[Array]:
    wrapped = torch.cat([coarse[:, -2:], coarse, coarse[:, :2]], 1)
    highest = F.max_pool2d(wrapped[None], 5, 1, (2, 0))[0]
    rows, columns = ((coarse == highest) & (coarse > least)).nonzero(as_tuple=True)
    peaks: list[Array] = []
    for index in coarse[rows, columns].argsort(descending=True, stable=True):
        direction = pixel_direction(_COARSE, int(rows[index]), int(columns[index]))
        # A lamp of even brightness has a peak in every pixel.
        if all(direction @ peak < math.cos(_RADII[4]) for peak in peaks):
            peaks.append(direction)
        if len(peaks) == _MOST_PEAKS:
            break
    return peaks


def _best_fit(
    pixels: NDArray[np.float32], peak: Array, vectors: Array
) -> tuple[Spot, float] | None:
    """The best spot near a peak, and its strength. `vectors` are the map's [3, K]."""
    pixel = math.pi / pixels.shape[1]
    fits = []
    # A peak is only roughly placed, and may lie at a wide lamp's edge: tight and wide spots
    # each move to the middle of their own light.
    for start, radii in ((_RADII[2], _RADII[:3]), (_RADII[-1], _RADII[3:])):
        radii, start = np.unique(radii.clip(2 * pixel)), max(start, 2 * pixel)
        if not (rough := excess_within(patch_around(pixels, Spot(peak, start)), start)):
            continue
        patch = patch_around(pixels, Spot(rough.direction, radii[-1]))
        for radius in radii:
            if light := excess_within(patch, radius):
                normals, errors = grazing_errors(patch, light)
                allowed = _MOST_MISMATCH * (normals @ vectors).clip(0).sum(1)
                allowed += _SUN_MISMATCH * light.strength * (radius <= _RADII[3])
                if (errors <= allowed).all() or radius <= max(_RADII[0], 2 * pixel):
                    fits.append((Spot(rough.direction, float(radius)), light.strength))
    most = max((strength for _, strength in fits), default=0)
    return next((fit for fit in fits if fit[1] >= _ENOUGH * most), None)

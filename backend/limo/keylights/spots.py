"""A spot is a round window on a map. The light in it is whatever outshines the ring around it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

from limo.geometry.equirect import Equirect
from limo.geometry.rotation import Array

LUMA = np.array([0.2126, 0.7152, 0.0722])
_RING = 1.35  # Its outer radius, in spot radii.
_FAINT, _CLEAR = 2.0, 4.0  # Times the ring's brightness: between them, a light fades in.
_SUN = math.radians(0.53) / 2
_TURNS = np.arange(12) * math.pi / 6
_TILTS = np.array([0, 0.4, 0.8, 1.3, 2])  # Of a surface, away from a light, in its half-angles.


@dataclass(frozen=True, eq=False)
class Spot:
    direction: Array
    radius: float  # Radians.


@dataclass(frozen=True, eq=False)
class Patch:
    """The pixels around a direction, nearest first."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    angles: Array  # From that direction, in radians.
    directions: Array  # [N, 3]
    solid_angles: Array
    radiance: Array  # [N, 3]
    pixel: float  # The map's pitch, in radians.


@dataclass(frozen=True, eq=False)
class Excess:
    """A spot's light, and the disc of even radiance that stands in for it."""

    radiance: Array  # [N, 3], on the patch's first N pixels.
    direction: Array
    irradiance: Array  # RGB, facing it.
    half_angle: float

    @property
    def strength(self) -> float:
        return float(self.irradiance @ LUMA)


def patch_around(pixels: NDArray[np.float32], spot: Spot) -> Patch:
    """Of a [3, H, W] map: the spot and its ring."""
    meridian, equator, bands = _axes(pixels.shape[2])
    pixel = math.pi / len(bands)
    reach = _ring_end(spot.radius, pixel)
    level, height = math.hypot(*spot.direction[:2]), spot.direction[2]
    (rows,) = np.nonzero(meridian @ (level, height) > math.cos(reach))
    widest = math.sqrt(level**2 - math.sin(reach) ** 2) if level > math.sin(reach) else -1
    (columns,) = np.nonzero(equator @ spot.direction[:2] >= widest)
    cosines = np.outer(meridian[rows, 0], equator[columns] @ spot.direction[:2])
    cosines += meridian[rows, 1:] * height
    down, across = np.nonzero(cosines > math.cos(reach))
    order = np.argsort(-cosines[down, across])
    down, across = down[order], across[order]
    rows, columns = rows[down], columns[across]
    return Patch(
        rows,
        columns,
        np.arccos(cosines[down, across].clip(max=1)),
        np.column_stack([equator[columns] * meridian[rows, :1], meridian[rows, 1]]),
        bands[rows],
        pixels[:, rows, columns].T.astype(np.float64),
        pixel,
    )


def excess_within(patch: Patch, radius: float) -> Excess | None:
    inner, outer = np.searchsorted(patch.angles, (radius, _ring_end(radius, patch.pixel)))
    if not 0 < inner < outer:
        return None
    # The upper quartile, so that a corner of something larger, such as a window, is no light.
    quartile = (outer - inner) * 3 // 4
    level = np.partition(patch.radiance[inner:outer], quartile, 0)[quartile]
    above = (patch.radiance[:inner] - level).clip(0)
    brightness, solid_angles = above @ LUMA, patch.solid_angles[:inner]
    flux = brightness * solid_angles
    if not (total := flux.sum()) > 0:
        return None
    contrast = 1 + flux @ brightness / total / max(level @ LUMA, 1e-30)
    if (fade := min((contrast - _FAINT) / (_CLEAR - _FAINT), 1)) <= 0:
        return None
    directions, flux = patch.directions[:inner], flux * fade
    vector = flux @ directions
    strength = np.linalg.norm(vector)
    direction = vector / strength
    irradiance = (solid_angles * (directions @ direction)) @ above * fade
    grazed = flux @ (directions @ _normals_across(direction).T).clip(0)
    # A small disc of half-angle a gives a surface that it grazes 2a / 3pi of its irradiance.
    half_angle = max(1.5 * math.pi * grazed.mean() / strength, _SUN)
    return Excess(above * fade, direction, irradiance, half_angle)


def grazing_errors(patch: Patch, light: Excess) -> tuple[Array, Array]:
    """[K, 3] normals that a light only grazes, and how far off its disc's irradiance is on each.

    On any other normal the light's shape does not matter.
    """
    count, tilts = len(light.radiance), _TILTS * light.half_angle
    normals = np.cos(tilts)[:, None, None] * _normals_across(light.direction)
    normals = (normals - np.sin(tilts)[:, None, None] * light.direction).reshape(-1, 3)
    flux = light.radiance @ LUMA * patch.solid_angles[:count]
    true = flux @ (patch.directions[:count] @ normals.T).clip(0)
    cut = _TILTS.clip(max=1)
    chord = np.sqrt(1 - cut**2)
    shown = (2 / 3 * chord**3 - cut * (np.arccos(cut) - cut * chord)) / math.pi
    return normals, np.abs(true - light.strength * light.half_angle * shown.repeat(len(_TURNS)))


def pixel_direction(width: int, row: int, column: int) -> Array:
    meridian, equator, _ = _axes(width)
    return np.append(equator[column] * meridian[row, 0], meridian[row, 1])


def _ring_end(radius: float, pixel: float) -> float:
    return max(_RING * radius, radius + 1.5 * pixel)


def _normals_across(direction: Array) -> Array:
    x, y, z = direction
    azimuth = math.atan2(y, x)
    cos, sin = math.cos(azimuth), math.sin(azimuth)
    east, north = (-sin, cos, 0), (-z * cos, -z * sin, math.hypot(x, y))
    return np.outer(np.cos(_TURNS), east) + np.outer(np.sin(_TURNS), north)


@lru_cache(maxsize=8)
def _axes(width: int) -> tuple[Array, Array, Array]:
    """A map's directions are separable, which spares a 16k one a table of them all.

    By row, [H, 2] distance from the axis and height; by column, [W, 2] x and y; by row, steradians.
    """
    meridian, equator = Equirect(1, width // 2), Equirect(width, 1)
    down = meridian.pixel_directions()[[0, 2], :, 0].T
    around = equator.pixel_directions()[:2, 0].T
    bands = meridian.solid_angles()[:, 0] / width
    unit = [torch.nn.functional.normalize(part.double()).numpy() for part in (down, around)]
    return unit[0], unit[1], bands.double().numpy()

"""Which directions a probe's rays take: every texel of its map, and finer cells on small lights.

A sun covers a fortieth of a small map's texel, so that a few samples would miss it, or count it
many times over. Texels are therefore quartered until each known light covers enough cells. The
cells still tile the sphere, so their weighted sum is an unbiased map, whatever is in the way.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_COARSE, _FINEST = -4, 12  # Each level halves a cell's sides. Texels are level 0.


@dataclass(frozen=True)
class Sources:
    """Boxes around lights, in the world."""

    centres: Floats  # [N, 3]
    axes: Floats  # [N, 3, 3] unit rows.
    halves: Floats  # [N, 3] half of each side.
    quotas: Floats  # [N] cells that the box should cover, at least.


@dataclass(frozen=True)
class Cells:
    """Cells of one size, on the grid of a map `2 ** level` times as wide as the probe's."""

    width: int
    level: int
    index: Integers  # [N] row by row.

    def angles(self) -> tuple[Floats, Floats, float]:
        """Each cell's azimuth on the left and polar angle at the top, and the side of all."""
        across = int(self.width * 2.0**self.level)
        row, column = np.divmod(self.index, across)
        side = math.tau / across
        return math.pi - column * side, row * side, side

    def directions(self) -> Floats:
        azimuth, polar, side = self.angles()
        azimuth, polar = azimuth - side / 2, polar + side / 2
        ring = np.sin(polar)
        return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), np.cos(polar)], 1)

    def solid_angles(self) -> Floats:
        _, polar, side = self.angles()
        return 2 * side * math.sin(side / 2) * np.sin(polar + side / 2)

    def texels(self) -> Integers:
        row, column = np.divmod(self.index, self.width << self.level)
        return (row >> self.level) * self.width + (column >> self.level)

    def where(self, chosen: NDArray[np.bool_]) -> "Cells":
        return Cells(self.width, self.level, self.index[chosen])

    def quartered(self) -> "Cells":
        across = int(self.width * 2.0**self.level)
        row, column = np.divmod(self.index, across)
        corners = np.array([0, 1, 2 * across, 2 * across + 1])
        index = (4 * across * row + 2 * column)[:, None] + corners
        return Cells(self.width, self.level + 1, index.ravel())


def whole_map(width: int) -> Cells:
    return Cells(width, 0, np.arange(width * width // 2))


def tile_sphere(position: Floats, sources: Sources, width: int, large_too: bool) -> list[Cells]:
    """Cells that cover each direction once, by level. `width` is a multiple of 32.

    With `large_too`, no light shows in a cell of level 0, however large it is.
    """
    offsets = np.einsum("nij,nj->ni", sources.axes, sources.centres - position)
    distances = np.linalg.norm(offsets, axis=1).clip(1e-9)
    faces = 4 * np.roll(sources.halves, 1, 1) * np.roll(sources.halves, 2, 1)
    facing = (np.abs(offsets) / distances[:, None]).clip(0.05)
    wanted = (faces * facing).sum(1) / distances**2 / sources.quotas
    reach = distances + np.linalg.norm(sources.halves, axis=1)

    # Pairs of a cell and a light that may show in it.
    start = np.arange((width >> -_COARSE) ** 2 // 2)
    small = np.flatnonzero(((wanted < (math.tau / width) ** 2) | large_too) & (wanted > 0))
    cells, light = Cells(width, _COARSE, np.tile(start, len(small))), small.repeat(len(start))
    levels, remaining = [], whole_map(width)
    while len(light) and cells.level < _FINEST:
        rays = np.einsum("nij,nj->ni", sources.axes[light], cells.directions())
        margin = cells.angles()[2] * math.sqrt(0.5) * reach[light]
        split = _hits(rays, offsets[light], sources.halves[light] + margin[:, None])
        if cells.level >= 0:
            # At a pole, cells are slivers, which must also become short.
            size = cells.solid_angles().clip(cells.angles()[2] ** 2 / 64)
            split &= (size > wanted[light]) | (large_too and cells.level == 0)
            finer = np.isin(remaining.index, cells.index[split])
            levels.append(remaining.where(~finer))
            remaining = remaining.where(finer).quartered()
        cells, light = cells.where(split).quartered(), light[split].repeat(4)
    return [*levels, remaining]


def _hits(rays: Floats, centres: Floats, halves: Floats) -> NDArray[np.bool_]:
    """Whether rays from the origin meet axis-aligned boxes."""
    inverse = 1 / np.where(np.abs(rays) < 1e-12, 1e-12, rays)
    middle, spread = centres * inverse, halves * np.abs(inverse)
    return (middle - spread).max(1).clip(0) <= (middle + spread).min(1)

"""Which pixel of an atlas looks along which cell: first each map as a picture, then finer cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, Floats

_LEAST_ROWS = 4  # Blender renders no fewer.
_MARGIN = 4  # Texels around a picture, so that the denoiser sees across its seam and its poles.

_Part = tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.float32]]


@dataclass(frozen=True)
class Layout:
    """Rows go from the bottom."""

    rays: NDArray[np.float32]  # [3, H, W, 3] the probe, the cell's corner, and its extent.
    texels: NDArray[np.int32]  # [H, W] among all the maps'.
    weights: NDArray[np.float32]  # [H, W] solid angles; 0 where a pixel only fills a gap.
    coarse: int  # The rows of the pictures. Above them are the finer cells.


def lay_out(tilings: list[list[Cells]], positions: Floats, margins: bool = False) -> Layout:
    """Each level starts new rows, so that a ray which rounding gives to the next pixel cannot
    carry a tiny lamp's radiance into a large cell.
    """
    margin = _MARGIN * margins
    columns = tilings[0][0].width + 2 * margin
    parts: list[_Part] = []
    for level in range(max(map(len, tilings))):
        row = [
            _describe(tiling[level], positions[probe], probe)
            if level
            else _picture(tiling[0], positions[probe], probe, margin)
            for probe, tiling in enumerate(tilings)
            if level < len(tiling) and len(tiling[level].index)
        ]
        if row:
            spare = -sum(len(part[1]) for part in row) % (_LEAST_ROWS * columns)
            rays, texels, _ = row[-1]
            last = np.full(spare, -1)
            parts += [*row, (rays[:, last], texels[last], np.zeros(spare, np.float32))]
        if level == 0:
            coarse = sum(len(part[1]) for part in parts) // columns
    all_rays, all_texels, weights = zip(*parts, strict=True)
    return Layout(
        np.concatenate(all_rays, 1).reshape(3, -1, columns, 3),
        np.concatenate(all_texels).reshape(-1, columns),
        np.concatenate(weights).reshape(-1, columns),
        coarse,
    )


def _picture(whole: Cells, position: Floats, probe: int, margin: int) -> _Part:
    """The texels that were not split, each in its place. Its two ends overlap and cross-fade."""
    width, height = whole.width, whole.width // 2
    rows, columns = np.ogrid[-margin : height + margin, -margin : width + margin]
    inside = rows.clip(0, height - 1)
    wanted = (inside * width + columns % width).ravel()
    # The next whole texel stands in for a split one, whose lamp the denoiser would smear.
    shown = whole.index.take(np.searchsorted(whole.index, wanted), mode="clip")
    rays, texels, weights = _describe(Cells(width, 0, shown), position, probe)
    from_end = np.minimum(columns, width - 1 - columns) + margin + 0.5
    fade = (from_end / max(2 * margin, 0.5)).clip(max=1) * (rows == inside)
    return rays, texels, (weights * fade.ravel() * (shown == wanted)).astype(np.float32)


def _describe(cells: Cells, position: Floats, probe: int) -> _Part:
    azimuth, polar, side = cells.angles()
    upper = polar + side / 2 < np.pi / 2
    # Height is measured from the nearer pole, where single precision would lose a cosine.
    top, bottom = (
        2 * np.where(upper, np.sin(edge / 2), np.cos(edge / 2)) ** 2
        for edge in (polar, polar + side)
    )
    rays = np.zeros((3, len(polar), 3), np.float32)
    rays[0] = position
    rays[1] = np.stack([azimuth, top, np.where(upper, 1, -1)], 1)
    rays[2, :, 0], rays[2, :, 1] = -side, bottom - top
    texels = cells.texels() + probe * cells.width**2 // 2
    return rays, texels.astype(np.int32), cells.solid_angles().astype(np.float32)

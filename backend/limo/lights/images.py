"""Full-size images of the lights, in one pass over the frames.

Within a cell of the sketch, weighted least squares makes each image a fixed sum of the frames.
"""

import cv2
import numpy as np

from limo.lights.solving import Array, grams, solve
from limo.media.colour import to_linear
from limo.media.plate import Picture, finite

_BATCH_BYTES = 2**29


def sums(design: Array, weights: Array, outputs: Array) -> Array:
    """[C, N, T] each frame's share in [N, R] mixes of the images of [T, R] levels.

    `weights` are [T, C].
    """
    rows = solve(grams(weights.T, design), outputs.T.astype(np.float32)).swapaxes(1, 2)
    shares = rows.reshape(-1, design.shape[1]) @ design.T.astype(np.float32)
    shares = shares.reshape(*rows.shape[:2], -1)
    shares *= weights.T[:, None].astype(np.float32)
    return shares


class ImageSums:
    """Adds frames up by [h, w, R, T] shares, one set for each cell of `side` pixels.

    The images come out `shrink` times smaller than the frames.
    """

    def __init__(self, shares: Array, size: tuple[int, ...], side: int, shrink: int = 1) -> None:
        self._size = (max(size[0] // shrink, 1), max(size[1] // shrink, 1))
        self._side, self._shrink = side // shrink, shrink
        self._grid = rows, columns = [-(-length // self._side) for length in self._size]
        self._shares = shares
        self._totals = np.zeros((rows, columns, shares.shape[2], 3 * self._side**2), np.float32)
        frame = self._totals[:, :, 0].nbytes
        batch = max(min(_BATCH_BYTES // frame, 32), min(2**25 // frame, 150), 2)
        self._batch = np.empty((batch, *self._totals[:, :, 0].shape), np.float32)
        self._added = 0

    def cut(self, picture: Picture) -> Array:
        """A frame as linear cells, for `add`. Any thread may call this."""
        pixels, (rows, columns), side = picture.pixels, self._grid, self._side
        if self._shrink > 1:
            whole = pixels[: self._size[0] * self._shrink, : self._size[1] * self._shrink]
            pixels = cv2.resize(whole, self._size[::-1], interpolation=cv2.INTER_AREA)
        below, right = rows * side - self._size[0], columns * side - self._size[1]
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
        cells = pixels.reshape(rows, side, columns, -1).swapaxes(1, 2).reshape(rows, -1, 3)
        values = to_linear(cells, picture.space).reshape(rows, columns, -1)
        return values if pixels.dtype.kind == "u" else finite(values)

    def add(self, cells: Array) -> None:
        self._batch[self._added % len(self._batch)] = cells
        self._added += 1
        if self._added % len(self._batch) == 0 or self._added == self._shares.shape[3]:
            count = (self._added - 1) % len(self._batch) + 1
            shares = self._shares[..., self._added - count : self._added]
            # Pixels past the last whole cell go by that cell's shares.
            columns = np.arange(self._grid[1]).clip(max=shares.shape[1] - 1)
            for row, total in enumerate(self._totals):
                frames = self._batch[:count, row].swapaxes(0, 1)
                total += shares[min(row, len(shares) - 1), columns] @ frames

    def images(self) -> list[Array]:
        """[H, W, 3] each."""
        (rows, columns), side, (height, width) = self._grid, self._side, self._size
        cells = self._totals.reshape(rows, columns, -1, side, 3 * side).transpose(2, 0, 3, 1, 4)
        return [image.reshape(rows * side, -1, 3)[:height, :width] for image in cells]


class Denoiser:
    """Wiener's filter on what a light's image has beyond the texture of a clean `guide`."""

    def __init__(self, guide: Array) -> None:
        # Evened out first, or a bulb's own ratio would spread over what is around it.
        self._even = 1 / (guide.mean(2, keepdims=True) + 0.1 * np.median(guide[::4, ::4]) + 1e-12)
        self._texture = guide / (self._smooth(guide) + 1e-12)

    def __call__(self, image: Array, noise: Array) -> Array:
        """`noise` is the most that a pixel may have: [h, w] standard deviations, on any grid."""
        detail = image - self._smooth(image) * self._texture
        energy = cv2.blur(cv2.transform(detail * detail, np.full((1, 3), 1 / 3)), (5, 5)) + 1e-30
        share = cv2.resize(noise**2, image.shape[1::-1]) / energy
        # Detail cannot be less than its noise.
        share *= 1.5 / max(float(np.median(share[::4, ::4])), 1)
        detail *= np.minimum(share, 1)[..., None]
        return np.maximum(image - detail, 0)

    def _smooth(self, image: Array) -> Array:
        return cv2.GaussianBlur(image * self._even, (7, 7), 1.2)

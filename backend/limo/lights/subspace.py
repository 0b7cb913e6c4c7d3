"""The few images that all frames are mixes of, found without heeding passers-by or clipping.

What a fit leaves beyond the noise gets little weight in the next.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from limo.lights.sketch import Sketch
from limo.lights.solving import Array, grams, outers, solve, summed

TOLERANCE = 0.012  # Misfits below this share of a cell's light are not worth explaining.
_BREADTH = 0.7  # The quantile of a frame's misfits that counts as the frame's.
_MURK = 0.004  # Light below this is mostly noise, in footage that is exposed for it.
_CLIPPED_WEIGHT = 1e-4
_AROUND = np.ones((9, 9), np.uint8)  # Cells.


@dataclass(frozen=True)
class Samples:
    """A sketch, scaled so that noise is about as large everywhere."""

    values: Array  # [T, 3, C]
    trust: Array  # [T, C] 1, or next to nothing where clipped.
    exposure: Array  # [T] what each frame was divided by.
    brightness: Array  # [3, C] what each cell was divided by.
    grid: tuple[int, ...]  # The rows and columns of the C cells.

    @property
    def clear(self) -> Array:
        """[C] 1, or little for a cell that is often clipped: a fit can put anything there."""
        return np.where((self.trust < 0.5).mean(0) > 0.05, np.float32(0.05), np.float32(1))


@dataclass(frozen=True)
class Fit:
    levels: Array  # [T, R]
    images: Array  # [R, 3, C]
    residual: Array  # [T, 3, C]
    misfit: Array  # [T, C] the residual's size, and 0 where clipped.
    typical: Array  # [T] each frame's misfit.
    noise: float

    @property
    def limit(self) -> float:
        """The misfit that noise accounts for."""
        return max(2.5 * self.noise, TOLERANCE)


def scaled(sketch: Sketch, usual: Array | None = None) -> Samples:
    """`usual` is the [3, C] light that each cell gets; else its mean over these frames."""
    values = sketch.values.reshape(len(sketch), 3, -1)
    usual = values.mean(0) if usual is None else usual
    grey = usual.mean(0)
    murk = min(_MURK, grey.mean() / 3)
    brightness = (usual + grey) / 2 + max(0.2 * np.median(grey), murk, 1e-12)
    values = values / brightness
    exposure = np.sqrt(values.mean((1, 2)) + 0.1)
    values /= exposure[:, None, None]
    clipped = sketch.clipped.reshape(len(sketch), -1)
    trust = 1 / (1 + (clipped / 0.008) ** 2) ** 2 + _CLIPPED_WEIGHT
    return Samples(values, trust, exposure, brightness, sketch.values.shape[2:])


def level_equations(samples: Samples, weights: Array, images: Array) -> tuple[Array, Array]:
    """Each frame's normal equations: [T, R, R] and [T, R]."""
    products = sum(outers(images[:, channel].T) for channel in range(3))
    weighted = (samples.values * weights[:, None]).reshape(len(weights), -1)
    return summed(weights, np.asarray(products)), weighted @ images.reshape(len(images), -1).T


def fit_images(values: Array, weights: Array, levels: Array) -> Array:
    """[R, 3, C] from [T, 3, C] values, [T, C] weights and [T, R] levels."""
    levels = levels.astype(np.float32)
    weighted = (values * weights[:, None]).reshape(len(weights), -1)
    target = (levels.T @ weighted).reshape(levels.shape[1], 3, -1)
    return solve(grams(weights.T, levels), target.transpose(2, 0, 1)).transpose(1, 2, 0).copy()


def assess(samples: Samples, levels: Array, images: Array) -> Fit:
    model = levels.astype(np.float32) @ images.reshape(len(images), -1)
    residual = model.reshape(samples.values.shape)
    np.subtract(samples.values, residual, out=residual)
    misfit = np.sqrt(np.einsum("tkc,tkc->tc", residual, residual) / 3) * (samples.trust > 0.05)
    place = int(_BREADTH * (misfit.shape[1] - 1))
    typical = np.partition(misfit, place, axis=1)[:, place]
    # Missing light is smooth across cells, and noise is not.
    steps = np.abs(np.diff(residual[:: len(residual) // 12 + 1]))
    return Fit(levels, images, residual, misfit, typical, 1.05 * float(np.median(steps)))


def misfit_beside(samples: Samples, fit: Fit) -> Array:
    """[R] what goes unexplained when and where each image adds light, as a share of that light."""
    sizes = np.abs(fit.images).reshape(len(fit.images), 3, -1).mean(1) * samples.clear
    near, levels = sizes + 0.3 * sizes.mean(1, keepdims=True), fit.levels.clip(0)
    excess = levels.T.astype(np.float32) @ (fit.misfit - fit.limit).clip(0)
    return (excess * near).sum(1) / ((levels**2).sum(0) * (sizes * near).sum(1) + 1e-12)


def weigh(samples: Samples, fit: Fit, strict: bool = True) -> Array:
    """[T, C] weights. Huber's let a new light pull the fit in; strict ones drop outliers."""
    ratio = fit.misfit / np.maximum(1.5 * fit.typical, fit.limit)[:, None]
    robust = 1 / (1 + (ratio / 2) ** 2) ** 2 + 1e-5 if strict else 1 / np.maximum(ratio, 1)
    return (samples.trust * robust).astype(np.float32)


def calm_around(samples: Samples, weights: Array) -> Array:
    """[T, C] little near an outlier, as a person shades and tints far more than stands out."""
    robust = (weights / samples.trust).reshape(-1, *samples.grid)
    return np.array([cv2.erode(frame, _AROUND) for frame in robust]).reshape(weights.shape) + 0.01


def refit(samples: Samples, weights: Array, levels: Array) -> Fit:
    """One round of alternating least squares. The images come out orthonormal."""
    images = fit_images(samples.values, weights, np.linalg.qr(levels)[0])
    flat = np.linalg.qr(images.reshape(len(images), -1).T)[0].T
    images = flat.reshape(images.shape)
    gram, target = level_equations(samples, weights, images)
    return assess(samples, solve(gram, target[..., None])[..., 0], images)


def settle(samples: Samples, fit: Fit, levels: Array) -> Fit:
    """From an earlier fit to a robust one with about these levels."""
    fit = refit(samples, weigh(samples, fit, strict=False), levels)
    return refit(samples, weigh(samples, fit), fit.levels)

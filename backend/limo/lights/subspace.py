"""The few images that all frames are mixes of, found without heeding passers-by or clipping.

Light changes much of the picture at once, and a person a small part. So the rank grows only while
most of some frame is unexplained, and what is left beyond the noise gets little weight.
"""

from dataclasses import dataclass

import numpy as np

from limo.lights.sketch import Sketch
from limo.lights.solving import Array, grams, solve

MOST_RANK = 16
TOLERANCE = 0.012  # Misfits below this share of a cell's light are not worth explaining.
_BREADTH = 0.7  # The quantile of a frame's misfits that counts as the frame's.
_CLIPPED_WEIGHT = 1e-4


@dataclass(frozen=True)
class Samples:
    """A sketch, scaled so that noise is about as large everywhere."""

    values: Array  # [T, 3, C]
    trust: Array  # [T, C] 1, or next to nothing where clipped.
    exposure: Array  # [T] what each frame was divided by.
    brightness: Array  # [3, C] what each cell was divided by.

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
    brightness = (usual + grey) / 2 + 0.2 * max(np.median(grey), 1e-3 * grey.mean(), 1e-12)
    values = values / brightness
    exposure = np.sqrt(values.mean((1, 2)) + 0.1)
    values /= exposure[:, None, None]
    clipped = sketch.clipped.reshape(len(sketch), -1)
    trust = 1 / (1 + (clipped / 0.008) ** 2) ** 2 + _CLIPPED_WEIGHT
    return Samples(values, trust, exposure, brightness)


def level_equations(samples: Samples, weights: Array, images: Array) -> tuple[Array, Array]:
    """Each frame's normal equations: [T, R, R] and [T, R]."""
    rank, cells = len(images), images.transpose(2, 0, 1).copy()
    outer = (cells @ cells.transpose(0, 2, 1)).reshape(len(cells), -1)
    weighted = (samples.values * weights[:, None]).reshape(len(weights), -1)
    return (weights @ outer).reshape(-1, rank, rank), weighted @ images.reshape(rank, -1).T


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


def weigh(samples: Samples, fit: Fit, strict: bool = True) -> Array:
    """[T, C] weights. Huber's let a new light pull the fit in; strict ones drop outliers."""
    ratio = fit.misfit / np.maximum(1.5 * fit.typical, fit.limit)[:, None]
    robust = 1 / (1 + (ratio / 2) ** 2) ** 2 + 1e-5 if strict else 1 / np.maximum(ratio, 1)
    return (samples.trust * robust).astype(np.float32)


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


def read_levels(samples: Samples, weights: Array, images: Array) -> Fit:
    """A robust fit to these images, starting from these weights."""
    for strict in (False, True, True):
        gram, target = level_equations(samples, weights, images)
        fit = assess(samples, solve(gram, target[..., None])[..., 0], images)
        weights = weigh(samples, fit, strict)
    return fit


def broad_subspace(samples: Samples) -> Fit:
    """Everything that changes much of the picture."""
    count = len(samples.values)
    fit = refit(samples, samples.trust, samples.values.mean((1, 2))[:, None])
    while (room := min(MOST_RANK, count) - fit.levels.shape[1]) > 0:
        open_ = fit.typical > fit.limit
        if open_.sum() <= count // 100:
            break
        weights = weigh(samples, fit, strict=False)
        emphasis = np.sqrt(weights * weigh(samples, fit)) * open_[:, None]
        strengths, patterns = _leading(fit.residual * emphasis[:, None], min(room, 4))
        patterns = patterns[strengths > 0.6 * strengths[0]]
        found = (fit.residual * weights[:, None]).reshape(count, -1) @ patterns.T
        fit = refit(samples, weights, np.hstack([fit.levels, found]))
        fit = refit(samples, weigh(samples, fit, strict=False), fit.levels)
    return settle(samples, fit, fit.levels)


def widened(samples: Samples, fit: Fit) -> Fit:
    """With small and faint changes too: small lamps and patches of sun, but also people."""
    for find in (_local_changes, _faint_changes):
        if fit.levels.shape[1] < len(fit.levels) and (more := find(samples, fit)).size:
            # Unweighted first, as the fit so far has taken a small lamp's pool for an outlier.
            fit = refit(samples, samples.trust, np.hstack([fit.levels, more]))
            fit = settle(samples, fit, fit.levels)
    seen = fit.images * samples.clear
    left, strengths, _ = np.linalg.svd(
        fit.levels @ np.linalg.qr(seen.reshape(len(seen), -1).T)[1].T, False
    )
    strong = strengths > min(
        1.5 * _noise_edge(fit.residual * weigh(samples, fit)[:, None]), strengths[0] / 2
    )
    return fit if strong.all() else refit(samples, weigh(samples, fit), left[:, strong])


def _noise_edge(residual: Array) -> float:
    """The largest singular value that noise alone would have."""
    count, cells = len(residual), residual[0].size
    return max(float(residual.std()), TOLERANCE / 10) * (count**0.5 + cells**0.5)


def _faint_changes(samples: Samples, fit: Fit, most: int = 8) -> Array:
    """[T, N] curves of what is under the noise in each cell, but not over all cells and frames."""
    count = len(samples.values)
    residual = fit.residual * weigh(samples, fit)[:, None]
    strengths, patterns = _leading(residual, min(most, count - fit.levels.shape[1]))
    return residual.reshape(count, -1) @ patterns[strengths > 1.5 * _noise_edge(residual)].T


def _local_changes(samples: Samples, fit: Fit, most: int = 8) -> Array:
    """[T, N] curves of what recurs in small parts of the picture: small lamps, sun, or people."""
    count = len(samples.values)
    beyond = (fit.misfit - fit.limit).clip(0, 4 * fit.limit) / np.maximum(fit.misfit, 1e-9)
    excess = fit.residual * beyond[:, None]
    strengths, patterns = _leading(excess, min(most, count - fit.levels.shape[1]))
    patterns = patterns[strengths > 3 * fit.limit * count**0.5]
    return (fit.residual * samples.trust[:, None]).reshape(count, -1) @ patterns.T


def _leading(residual: Array, count: int) -> tuple[Array, Array]:
    """The first singular values and right vectors, by subspace iteration."""
    matrix = residual.reshape(len(residual), -1)
    basis = np.random.default_rng(0).standard_normal((len(matrix), count + 4), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(matrix @ (basis.T @ matrix).T)[0]
    _, strengths, patterns = np.linalg.svd(basis.T @ matrix, full_matrices=False)
    return strengths[:count], patterns[:count]

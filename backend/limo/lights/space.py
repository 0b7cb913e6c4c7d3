"""The frames as points in a space of few dimensions."""

from dataclasses import dataclass

import numpy as np

from limo.lights.solving import Array, regress
from limo.lights.subspace import Fit, Samples


@dataclass(frozen=True)
class Space:
    span: Array  # [T, R] each frame's coordinates.
    images: Array  # [R, 3 C] orthonormal, in units of each cell's usual light.
    weights: Array  # [T] under which a state that is held for many frames counts once.
    noise: float
    clear: Array  # [3 C] `Samples.clear`
    metered: (
        bool  # Whether the frames change much, but hardly in brightness, as under auto-exposure.
    )

    @classmethod
    def of(cls, samples: Samples, fit: Fit) -> "Space":
        span = (fit.levels * samples.exposure[:, None]).astype(float)
        squares, rank = (span**2).sum(1), span.shape[1]
        distances = squares[:, None] + squares - 2 * span @ span.T
        alike = distances <= np.maximum(8 * rank * fit.noise**2, 2e-4 * squares)
        images = fit.images.reshape(rank, -1)
        brightness = span @ (images @ samples.brightness.ravel())
        change = np.sqrt(span.var(0).sum() / squares.mean())
        metered = change > 0.15 and brightness.std() < 0.25 * change * brightness.mean()
        return cls(span, images, 1 / alike.sum(1), fit.noise, np.tile(samples.clear, 3), metered)

    def pictures(self, curves: Array) -> Array:
        """[K, 3 C] what each of [T, K] curves multiplies."""
        return regress(curves, self.span) @ self.images


def negativity(pictures: Array) -> Array:
    """0 for a picture that only adds light, and 1 for one that only takes it away."""
    return (-pictures).clip(0).sum(-1) / (np.abs(pictures).sum(-1) + 1e-12)

"""Non-negative matrix under-approximation with priors (Casalino and Gillis, 2017)."""

import numpy as np

from limo.lights.solving import Array

_ROUNDS, _INNER_ROUNDS = 60, 5
_SMOOTHNESS, _SPARSITY = 0.1, 0.2  # Both as shares of the data's pull on an image.


def pnmu(matrix: Array, shape: tuple[int, ...], count: int, sparse: bool) -> tuple[Array, Array]:
    """[T, K] levels and [K, P] images: one light at a time, each under what the others left."""
    rest, found = matrix.copy(), []
    for _ in range(count):
        found.append(factor := _under(rest, shape, _SPARSITY * sparse))
        rest = (rest - np.outer(*factor)).clip(0)
    levels, images = zip(*found, strict=True)
    return np.array(levels).T, np.array(images)


def _under(rest: Array, shape: tuple[int, ...], sparsity: float) -> tuple[Array, Array]:
    """A rank-one factor, which Lagrange multipliers push under `rest`."""
    levels = _unit(rest.sum(1))
    for _ in range(10):
        levels = _unit(rest @ (levels @ rest))
    image = levels @ rest
    multipliers = (np.outer(levels, image) - rest).clip(0)
    for step in range(1, _ROUNDS + 1):
        pull = levels @ rest - levels @ multipliers
        direction = _unit(_smoothed((pull - sparsity * np.quantile(pull, 0.99)).reshape(shape)))
        along = (rest @ direction - multipliers @ direction).clip(0)
        if not along.any():  # The multipliers overshot.
            multipliers *= 0.5
            continue
        levels, image = _unit(along), direction * np.linalg.norm(along)
        multipliers += (np.outer(levels, image) - rest) / (step + 1)
        multipliers.clip(0, out=multipliers)
    return levels, image


def _smoothed(pull: Array) -> Array:
    """The image nearest to `pull` under an l1 prior on its differences, by projected descent."""
    image = pull.clip(0)
    weight = _SMOOTHNESS * float(image.mean())
    for _ in range(_INNER_ROUNDS):
        gradient = image - pull
        for axis in (0, 1):
            steps = np.diff(image, axis=axis)
            signs = steps / (np.abs(steps) + weight + 1e-12)
            gradient -= weight * np.diff(signs, axis=axis, prepend=0, append=0).astype(np.float32)
        image = (image - gradient / 9).clip(0)  # 9 bounds the curvature.
    return image.ravel()


def _unit(vector: Array) -> Array:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)

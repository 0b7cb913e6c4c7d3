"""Choosing, from many candidate curves, the likeliest set that spans a space."""

import numpy as np

from limo.lights.curves import OFF, peaked
from limo.lights.solving import Array, regress
from limo.lights.space import Space, negativity

_FEW_STATES = 8  # Per dimension. With fewer, the pictures must help to decide.
_NEGATIVITY_COST, _TRIED = 8, 40


def choose(space: Space, pool: Array, given: Array) -> Array:
    """The curves that minimise their costs less the log of the volume that they span.

    The pool's first curves, with the `given` ones, must span the space. Swaps improve on them.
    """
    pool, rank, states = peaked(pool), space.span.shape[1], space.weights.sum()
    cost = _cost(pool, space.weights / states, (rank - 1) / states)
    chosen = np.arange(count := rank - given.shape[1])
    mixes = regress(np.hstack([pool[:, chosen], given]), pool)[:count]
    for by_pictures in (False, True)[: 1 + (states < _FEW_STATES * rank and rank <= 12)]:
        for _ in range(4 * count):
            # Putting curve j in place of curve k multiplies the volume by its share of k.
            gain = cost[chosen, None] - cost + np.log(np.abs(mixes) + 1e-12)
            gain[np.abs(mixes) < 0.05] = -np.inf
            if by_pictures:
                pictures = space.pictures(np.hstack([pool[:, chosen], given]))[:count, ::11]
                gain = _with_pictures(gain, mixes, pictures, bool(given.size))
            old, new = np.unravel_index(gain.argmax(), gain.shape)
            if gain[old, new] < 1e-3:
                break
            chosen[old], pivot = new, mixes[old] / mixes[old, new]
            mixes -= np.outer(mixes[:, new], pivot)
            mixes[old] = pivot
    return pool[:, chosen]


def _with_pictures(gain: Array, mixes: Array, pictures: Array, floating: bool) -> Array:
    """The gains of the most promising distinct swaps, if negative pictures have a cost too."""

    def wrongness(images: Array) -> Array:
        shares = negativity(images)  # Beside a constant, a curve may be upside down.
        return (np.minimum(shares, 1 - shares) if floating else shares).sum(-1)

    result = np.full_like(gain, -np.inf)
    for old, row in enumerate(gain):
        tried = np.unique(-row.round(2), return_index=True)[1][:_TRIED]
        tried = tried[np.isfinite(row[tried])]
        own = pictures[old] / mixes[old, tried, None]
        after = pictures - mixes[:, tried].T[..., None] * own[:, None]
        after[:, old] = own
        change = wrongness(after) - wrongness(pictures)
        result[old, tried] = row[tried] - _NEGATIVITY_COST * change
    return result


def _cost(curves: Array, weights: Array, free: float) -> Array:
    """Minus the log-likelihood of being a light: often exactly off or full, and seldom changed.

    Any curve can be made zero in a `free` share of the frames, so that many do not count.
    """
    curves, weights = curves.astype(np.float32), weights.astype(np.float32)
    cost = 20 * weights @ (-curves - OFF).clip(0)
    for width in (0.001, 0.004, 0.014, 0.045):
        off = (weights @ _bell(curves / width) - 0.8 * free).clip(0)
        full = (weights @ _bell(0.7 * (curves - 1) / width + 1) - 0.8 * free).clip(0, 4 * off)
        for share in (off, full):
            cost -= 0.45 * share * np.log(np.maximum(share / (2.5 * width * np.e), 1))
    even = curves / (2.5 * np.sqrt(weights @ (curves - weights @ curves) ** 2) + OFF)
    for lag in (1, min(3, len(curves) - 1)):
        cost += 0.3 * np.log(np.abs(even[lag:] - even[:-lag]) + OFF / 5).mean(0)
    return cost


def _bell(values: Array) -> Array:
    return np.exp(-0.5 * np.minimum(values**2, 50))

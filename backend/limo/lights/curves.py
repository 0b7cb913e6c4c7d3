"""What a curve of levels looks like over time. Curves are [T, K], and peak at about 1."""

import numpy as np

from limo.lights.solving import Array

OFF = 0.04  # Levels nearer to zero than this may be noise.
ON = 0.15


def peaked(curves: Array) -> Array:
    return curves / np.maximum(np.abs(curves).max(0), 1e-12)


def tops(curves: Array) -> Array:
    """Each curve's highest level: the middle of the frames that noise scatters around it."""
    peaks = np.maximum(curves.max(0), 1e-12)
    sizes = np.abs(curves / peaks)
    off = sizes < 2 * OFF
    scatter = 2 * (sizes * off).sum(0) / np.maximum(off.sum(0), 1)
    near = np.maximum((curves >= peaks * (1 - 4 * scatter)).sum(0), 1)
    return np.maximum(np.sort(curves, axis=0)[-((near + 1) // 2), np.arange(len(peaks))], 1e-12)


def duty(curves: Array) -> Array:
    return (curves > ON).mean(0)


def stretches(curves: Array) -> Array:
    """How many times each curve comes on."""
    return (np.diff((curves > ON).astype(int), axis=0, prepend=0) > 0).sum(0)


def spread(curves: Array) -> Array:
    """How widely the times at which each is on are spread: 0.29 for all through the footage."""
    mass = np.cumsum(curves**2 * (np.abs(curves) > ON) + 1e-12, axis=0)
    return ((0.1 * mass[-1] < mass) & (mass < 0.9 * mass[-1])).mean(0) / 2.77


def is_abrupt(curves: Array) -> Array:
    """Whether most of a curve's change comes in large steps, as a switch makes them."""
    steps = np.abs(np.diff(curves, axis=0))
    steps = (steps - 2 * np.median(steps, axis=0).clip(0, OFF / 2)).clip(0)  # Less the noise.
    steps /= np.maximum(np.ptp(curves, axis=0), 1e-12)
    large = (steps * (steps > ON)).sum(0) > 0.5 * steps.sum(0)
    return large & ((steps**3).sum(0) > 0.36 * (steps**2).sum(0))


def is_crisp(curves: Array) -> Array:
    """Whether a curve is clearly on or clearly off, and jumps between the two."""
    steps = np.abs(np.diff(curves, axis=0))
    murky = ((np.abs(curves) > 1.5 * OFF) & (curves < ON)).sum(0)
    return (murky <= 0.25 * (curves > ON).sum(0)) & (
        (steps * (steps > ON)).sum(0) > steps.sum(0) / 2
    )


def blur(curves: Array) -> Array:
    """How far a curve strays from zero while it is off, and from its setting while it is held."""
    low = curves < ON
    stray = (np.abs(curves) * low).sum(0) / np.maximum(low.sum(0), 1)
    steps = np.abs(np.diff(curves, axis=0))
    held = ((steps < 2 * OFF).mean(0) > 0.6) & is_abrupt(curves)
    drift = np.abs(curves[4:] - curves[:-4])
    calm = np.maximum.reduce([steps[i : len(steps) - 3 + i] for i in range(4)]) < ON
    return stray + held * (drift * calm).sum(0) / np.maximum(calm.sum(0), 1)


def is_pinned(curves: Array, weights: Array, rank: int) -> Array:
    """Whether more distinct frames have each curve at rest than any mix could be made to."""
    off, full = (weights @ (np.abs(curves - level) < OFF) for level in (0, 1))
    by_chance = rank - 1 + 1.5 * OFF * weights.sum()
    two_valued = (off + full > 0.98 * weights.sum()) & (off + full > rank + 0.5)
    exactly = weights @ (np.abs(curves) < OFF / 4) > rank - 0.5 + OFF * weights.sum()
    return ((off > 1.15 * by_chance) | exactly | two_valued) & (
        weights @ (curves < -ON) <= 0.1 * off
    )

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
    plateau = (curves > peaks * (1 - 2 * OFF)).sum(0)  # A lamp with no dimmer has only one level.
    near = np.where(plateau > 0.9 * (curves > peaks * ON).sum(0), plateau, near)
    return np.maximum(np.sort(curves, axis=0)[-((near + 1) // 2), np.arange(len(peaks))], 1e-12)


def duty(curves: Array) -> Array:
    return (curves > ON).mean(0)


def stretches(curves: Array) -> Array:
    """How many times each curve goes from off to well on."""
    states = np.vstack([np.full(curves.shape[1], -1), (curves > 2 * ON) * 1 - (curves < ON / 2)])
    return np.array([np.sum(np.diff(state[state != 0]) > 0) for state in states.T], int)


def without_strays(curves: Array) -> Array:
    """Less a lone frame or two that are out of order. Curves with more stay as they are."""
    padded = np.pad(curves, ((1, 1), (0, 0)), "reflect")
    medians = np.median([padded[:-2], curves, padded[2:]], axis=0)
    few = (np.abs(medians - curves) > ON).sum(0) <= np.minimum((curves > ON).sum(0) // 10, 2)
    return np.where(few, medians, curves)


def is_constant(curves: Array) -> Array:
    return (curves.std(0) < 1.5 * OFF) & (curves.mean(0) > 0.75)


def is_brief(curves: Array) -> Array:
    """Whether nearly all of a curve's light falls within a short part of the footage."""
    mass = np.cumsum(curves**2 * (np.abs(curves) > ON) + 1e-12, axis=0)
    window = ((0.04 * mass[-1] < mass) & (mass < 0.96 * mass[-1])).mean(0)
    return (window < 0.4) & (duty(curves) < 0.42)


def is_smooth(curves: Array) -> Array:
    """Whether a curve changes mostly by small steps, or by steps that go on, unlike a switch's."""
    climbs, bends = (np.abs(np.diff(curves, order, axis=0)) for order in (1, 2))
    steps, lag = np.diff(curves, axis=0, prepend=0), min(8, len(curves) - 1)
    creep = np.cumsum(steps * (np.abs(steps) < ON), axis=0)
    crept, changed = (((x[lag:] - x[:-lag]) ** 2).sum(0) for x in (creep, curves))
    gradual = crept > 0.4 * changed
    return gradual | ((bends**2 * bends).sum(0) < 1.3 * (climbs**2 * climbs).sum(0))


def is_held(curves: Array) -> Array:
    """Whether a curve mostly keeps its level while it is on."""
    on = (curves[1:] > ON) & (curves[:-1] > ON)
    return (on & (np.abs(np.diff(curves, axis=0)) < OFF / 2)).sum(0) >= 0.75 * on.sum(0)


def is_pinned(curves: Array, weights: Array, rank: int) -> Array:
    """Whether more distinct frames have each curve at rest than any mix could be made to."""
    off, full = (weights @ (np.abs(curves - level) < OFF) for level in (0, 1))
    by_chance = rank - 1 + 1.5 * OFF * weights.sum()
    two_valued = (off + full > 0.98 * weights.sum()) & (off + full > rank + 0.5)
    exactly = weights @ (np.abs(curves) < OFF / 4) > rank - 0.5 + OFF * weights.sum()
    return ((off > 1.15 * by_chance) | exactly | two_valued) & (
        weights @ (curves < -ON) <= 0.1 * off
    )

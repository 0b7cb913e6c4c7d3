"""Daylight: one source whose shape changes, and so takes several curves to describe."""

from dataclasses import dataclass

import numpy as np

from limo.lights.curves import OFF, ON, is_abrupt, is_crisp, peaked, spread, stretches
from limo.lights.solving import Array, regress

_POSITIVE = 0.15  # The most `negativity` that a picture of light has.


@dataclass(frozen=True)
class Daylight:
    mixes: Array  # [T, J] of its shapes.
    night: Array  # [T] the frames without it.


def belongs(curves: Array, negative: Array, pinned: Array, exact: bool) -> Array:
    """Which of these [T, K] curves are parts of daylight. `exact` if they explain everything.

    The sun is in one place at a time, so its curves follow each other, while lamps carry on
    regardless. The sky fades in and out, and is lit whenever the sun is.
    """
    on, abrupt = (curves > ON).astype(float), is_abrupt(curves)
    both, times = on.T @ on, on.sum(0)
    positive = negative < _POSITIVE
    parts = sun_parts(curves, negative, exact) | (~pinned & ~abrupt & positive)
    inside = (both > 0.97 * times[:, None]) & ~np.eye(len(times), dtype=bool)
    inside &= ~abrupt & positive & positive[:, None] & (times < 0.93 * len(on))
    inside &= (~abrupt | (spread(curves) < 0.13))[:, None] | (both > 0.85 * times)
    # A lamp on a dimmer fades too, but more than once, and to exactly nothing.
    dimmer = positive & (stretches(curves) > 1) & (times > 0.25 * len(on))
    dimmer &= (np.abs(curves) < OFF / 2).mean(0) > 0.12
    inside &= ~dimmer[:, None] & (~dimmer | (inside.sum(0) > 2))
    parts |= inside.any(0) | inside.any(1)
    if not parts.any():
        return parts
    night = curves[:, parts].max(1) < 2 * OFF
    day = np.convolve(~night, np.ones(len(on) // 10 + 1), "same") > 0
    same_night = (night @ (1 - on)) > 0.75 * ((on < 1) | night[:, None]).sum(0)
    by_day = day @ curves**2 > 0.8 * (curves**2).sum(0)
    dimmer &= day.all() | (~day @ on > 0.03 * times)
    return parts | same_night | (by_day & ~np.where(abrupt, is_crisp(curves), dimmer))


def sun_parts(curves: Array, negative: Array, exact: bool = False) -> Array:
    """The curves of a sun that moves on: brief ones, each of which rises as another falls."""
    on, abrupt = (curves > ON).astype(float), is_abrupt(curves)
    positive = negative < _POSITIVE
    brief = (spread(curves) < 0.13) & np.where(abrupt, positive, negative < 0.45)
    fading = ~abrupt & (brief | positive & (stretches(curves) <= 4) & (on.mean(0) < 0.3))
    steps = np.diff(curves, axis=0)
    steps = steps / (np.linalg.norm(steps, axis=0) + 1e-12)
    follows = (steps.T @ steps < -0.2) & brief & brief[:, None] & (abrupt | abrupt[:, None])
    parts = follows.any(0) & (follows.any(0).sum() >= 3)
    parts |= fading & (fading.sum() >= (5 if exact else 2))
    parts |= brief & (parts.sum() >= 3) & (~is_crisp(curves) | (on.mean(0) < 0.08))
    parts |= _exclusive(on.T @ on, (stretches(curves) > 0.5 * on.sum(0)) & positive, len(on))
    # With nothing else going on, they are lamps that were shown one after another.
    return parts & ~(parts.all() and abrupt.mean() > 0.5)


def _exclusive(both: Array, scattered: Array, frames: int) -> Array:
    """Curves that come on at random, but never together: the sun, in photos out of order."""
    times = both.diagonal()
    apart = (both <= 0.1 * np.minimum(times, times[:, None])) & scattered & scattered[:, None]
    found = (apart & (np.outer(times, times) > 0.7 * frames)).sum(1) >= 2
    return found


def without_lamps(changes: Array, lamps: Array, noise: float) -> Array:
    """[T, R] changes of the picture, less whatever share of the lamps' curves makes them jumpy.

    Frames cannot tell a lamp from that lamp plus some daylight. But daylight does not jump when
    a switch is thrown.
    """
    if not lamps.size or not changes.size:
        return changes
    steps, switches = np.diff(changes, axis=0), np.diff(lamps, axis=0)
    rest = steps
    for power in (0, 0.5, 0.5, 1, 1, 1, 1, 1):
        root = ((rest**2).sum(1, keepdims=True) + changes.shape[1] * noise**2) ** (-power / 2)
        leak = regress(switches * root, steps * root)
        rest = steps - switches @ leak
    return changes - lamps @ leak


def shapes(changes: Array, energies: Array, scale: float) -> Daylight:
    """From [T, R] coordinates in orthonormal images of [R] energies. `scale` is a frame's norm."""
    dark = changes[np.argsort(changes @ energies)[: max(len(changes) // 25, 3)]]
    distances = np.linalg.norm(changes - np.median(dark, axis=0), axis=1)
    night = distances < min(0.04 * scale, 0.06 * distances.max())
    # The darkest hour of a day passes. A night stays, much more exactly than the bound above.
    if night.mean() > 0.06 and np.median(distances[night]) < 0.025 * distances.max():
        changes = (changes - np.median(changes[night], axis=0)) * ~night[:, None]
    else:
        night[:] = False
    mixes, strengths, _ = np.linalg.svd(changes, full_matrices=False)
    kept = strengths >= min(0.002 * scale * len(changes) ** 0.5, strengths[0])
    return Daylight(peaked(mixes[:, kept]), night)

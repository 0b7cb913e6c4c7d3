"""Sorting parts into lamps, daylight, and what is not light: people, mostly."""

import numpy as np

from limo.lights.curves import (
    OFF,
    ON,
    duty,
    is_brief,
    is_constant,
    is_held,
    is_smooth,
    stretches,
    without_strays,
)
from limo.lights.parts import Parts
from limo.lights.solving import Array, solve
from limo.lights.space import is_local, negativity

_FAINTEST = 0.007  # Of the usual light.
_POSITIVE = 0.15  # The most `negativity` that a picture of light has.
_OFTEN = 0.24  # Of the frames.
_FEWEST_FOR_DAYLIGHT = 16


def sort(parts: Parts, count: int | None) -> tuple[Array, Array]:
    """Which parts are lamps, and which are daylight. A `count` of lights settles doubts."""
    curves, lamps = parts.curves, _is_lamp(parts)
    own = ~_is_variant(parts, lamps & ~_is_daylight(parts, np.ones_like(lamps)))
    lamps, natural, changing = lamps & own, _is_daylight(parts, own), ~is_constant(curves)
    # With nothing else going on, they are lamps that were shown one after another.
    in_turn = natural[changing].all() and (changing.sum() < 6 or is_smooth(curves).mean() < 0.5)
    told = count == changing.sum() and natural.sum() > 1
    if len(curves) < _FEWEST_FOR_DAYLIGHT or (lamps[changing].all() and (in_turn or told)):
        return lamps, np.zeros_like(natural)
    # Daylight reaches much of the room. Somebody who strolls by or sits down does not.
    added = (curves - curves.min(0))[:, natural] @ parts.pictures[natural]
    sunny = np.sum(natural & (negativity(parts.pictures) < 2 * _POSITIVE)) > 3
    reach = np.abs(added).mean(1) if sunny else np.quantile(added, 0.7, axis=1)
    return lamps & ~natural, natural & (reach.max() > 4 * _FAINTEST)


def is_person(parts: Parts, kept: Array, misfits: Array) -> Array:
    """Somebody bright adds light too, but also hides other lights, and so leaves misfits behind."""
    curves, often = parts.curves, duty(parts.curves)
    visited, mass = (np.abs(curves[:, ~kept]) > ON).any(1), curves**2
    local, busy = is_local(parts.pictures), (often > 1.5 * _OFTEN) & _recurs(curves)
    accompanied = (visited @ mass > 0.9 * mass.sum(0)) & (visited.mean() < 0.8)
    accompanied &= (often < _OFTEN / 2) | local & ~_recurs(curves)
    fleeting = _is_crowded(parts) & (often < np.where(local, 0.8, 0.25) * _OFTEN)
    # A patch that takes several pictures to describe is reflecting several lights.
    shared = (_cosines(np.abs(parts.pictures).T) > 0.6) & (_cosines(np.abs(curves)) > 0.6)
    shared = local & ((shared & local).sum(1) > 1)
    misfitting = misfits > 0.25 + np.quantile(misfits[kept], 0.25)  # Others leave some beside all.
    return ~busy & (accompanied | fleeting | shared | misfitting)


def folded(parts: Parts, kept: Array) -> Array:
    """The kept curves, with whatever the other parts hold of their pictures given back to them."""
    curves = parts.curves.copy()
    for index in np.flatnonzero(~kept).tolist():
        shares = _shares(parts, index, kept & _dependent(parts, index))
        curves += np.outer(parts.curves[:, index], shares)
    return curves[:, kept]


def _is_lamp(parts: Parts) -> Array:
    """A part that is often on is one. Any other must be plainly nothing else."""
    curves, pictures = parts.curves, parts.pictures
    size, negative, low = np.abs(pictures).mean(1), negativity(pictures), curves < ON
    spot, broad = pictures.max(1) > 0.25, ~is_local(pictures) & (size > 5 * _FAINTEST)
    positive = (negative < _POSITIVE) & (spot | (size > 2 * _FAINTEST))
    busy = (duty(curves) > _OFTEN) & (np.sum([_recurs(curves), positive, broad], axis=0) > 1)
    plain = (negative < (0.02 if _is_crowded(parts) else 0.08)) & (spot | (size > _FAINTEST))
    plain &= (np.abs(curves) * low).sum(0) <= OFF / 2 * low.sum(0)
    plain &= (~low).sum(0) >= min(2, len(curves) / 20)
    return (busy | plain) & ~is_constant(curves)


def _is_crowded(parts: Parts) -> bool:
    """Whether something comes and goes that darkens a patch."""
    dark = is_local(parts.pictures) & (negativity(parts.pictures) > _POSITIVE)
    return bool((dark & ~is_smooth(parts.curves)).any())


def _recurs(curves: Array) -> Array:
    return (stretches(curves) > 2) & ~is_brief(curves)


def _is_daylight(parts: Parts, among: Array) -> Array:
    """The sun's parts come once and pass. The sky is lit whenever they are."""
    curves, negative = parts.curves, negativity(parts.pictures)
    steady = without_strays(curves)
    smooth, brief = is_smooth(curves) | is_smooth(steady), is_brief(curves) | is_brief(steady)
    held = is_held(curves)
    among = among & ~is_constant(curves) & ~((negative > 0.5) & is_local(parts.pictures))
    positive, dark = among & (negative < _POSITIVE), curves < OFF / 2
    sun = positive & brief & (smooth | ~held)
    sun &= smooth | (sun.sum() > 2)
    sun |= _hand_over(curves, brief & positive & ~smooth) | _exclude(curves, positive)
    # A lamp on a dimmer fades too, but again and again, and to nothing even while the sun is out.
    out = np.flatnonzero((curves[:, sun] > ON).any(1)) if sun.sum() > 1 else np.arange(len(dark))
    sunny, times = sun.sum() > 1, stretches(curves)
    dimmer = (dark[out].mean(0) > (0.2 if sunny else 0.03)) & (negative < 2 * _POSITIVE)
    dimmer &= times > 1 + (sunny & (negative > 0.01))
    by_day = sunny & ((curves[out] ** 2).sum(0) > 0.9 * (curves**2).sum(0))
    gentle = np.abs(np.diff(curves, axis=0)).max(0, initial=0) < 0.6
    drifts = by_day & (gentle | ~held) & (times < duty(curves) * len(curves) / 8)
    sun |= among & (smooth | drifts) & ~dimmer
    sun |= among & smooth & ~held & _stand_ins(parts)[:, sun].any(1)
    # [i, j] whether part i is only ever lit while part j is.
    within = (curves**2).T @ dark < 0.005 * (curves**2).sum(0)[:, None]
    within &= (dark.mean(0) > 0.1) & positive & (smooth | ~held)
    within &= ((sun | smooth) & positive)[:, None] & ~np.eye(len(sun), dtype=bool)
    skies = within.sum(0) >= max(0.8 * np.sum(sun & positive) - 1, 2)
    return sun | skies | within[:, skies].any(1)


def _hand_over(curves: Array, among: Array) -> Array:
    """Three or more curves, each of which goes off as another comes on: a sun that jumps."""
    follows = (_cosines(np.diff(curves, axis=0)) < -0.25) & among & among[:, None]
    links = follows.sum(0) >= 2
    return links | follows[links].any(0)


def _exclude(curves: Array, among: Array) -> Array:
    """Curves that come on at random, but never together: the sun, in photos out of order."""
    on = (curves > ON).astype(float)
    both, times = on.T @ on, on.sum(0)
    scattered = among & (stretches(curves) > 0.5 * times)
    apart = (both <= 0.1 * np.minimum(times, times[:, None])) & scattered & scattered[:, None]
    return (apart & (np.outer(times, times) > 0.7 * len(on))).sum(1) >= 2


def _is_variant(parts: Parts, lamps: Array) -> Array:
    """Lamps with somebody in their light: their picture, but for a patch."""

    def rest_of(index: int, among: Array, tolerance: float) -> Array | None:
        picture = parts.pictures[index]
        rest = picture - _shares(parts, index, among) @ parts.pictures
        alike = np.abs(rest) < tolerance * np.abs(picture)
        return rest if np.sqrt(np.abs(picture)) @ (alike - 0.5) > 0 else None

    often, variants = duty(parts.curves), np.zeros(len(lamps), bool)
    crowded = _is_crowded(parts)
    for index in np.flatnonzero(negativity(parts.pictures) < 0.5).tolist():
        busier = lamps & (often > often[index])
        variants[index] = (
            rest_of(index, busier & _dependent(parts, index), 0.1 if crowded else 0.05) is not None
        )
        if (
            crowded
            and often[index] < 1.5 * _OFTEN
            and (rest := rest_of(index, busier, 0.25)) is not None
        ):
            variants[index] |= is_local(rest) and negativity(rest) > 2 * _POSITIVE
    # Somebody beside a lamp can change all of its bounce, but the two still take turns.
    if ((negativity(parts.pictures) > 0.3) & ~is_smooth(parts.curves)).any():
        standing = _stand_ins(parts) & lamps & (often > 2 * often[:, None])
        variants |= standing.any(1) & (often < _OFTEN) & (stretches(parts.curves) > 2)
    return variants


def _stand_ins(parts: Parts) -> Array:
    """[K, K] pairs that light the room much alike, where one often takes over from the other."""
    alike = _cosines(np.sqrt(np.abs(parts.pictures)).T) > 0.94
    return alike & (_cosines(np.diff(parts.curves, axis=0)) < -0.3)


def _cosines(columns: Array) -> Array:
    units = columns / (np.linalg.norm(columns, axis=0) + 1e-12)
    return units.T @ units


def _dependent(parts: Parts, index: int) -> Array:
    """Which parts look just like this one, are unusually low while it is on, or never off then."""
    curves, mass, off = parts.curves.clip(0), parts.curves[:, index] ** 2, parts.curves < OFF
    twins = _cosines(parts.pictures.T)[index] > 0.995
    nested = (mass @ off < 0.005 * mass.sum()) & (off.mean(0) * duty(curves)[index] > 0.05)
    return twins | nested | (mass @ curves < 0.6 * mass.sum() * curves.mean(0))


def _shares(parts: Parts, index: int, among: Array) -> Array:
    """[K] how much of some pictures a part's picture holds, by least absolute error."""
    picture, known, shares = parts.pictures[index], parts.pictures[among], np.zeros(len(among))
    for _ in range(5 * among.any()):
        rest = picture - shares[among] @ known
        weighted = known / (np.abs(rest) + 0.02 * np.abs(picture).mean() + 1e-12)
        shares[among] = solve(weighted @ known.T, weighted @ picture)
    return shares

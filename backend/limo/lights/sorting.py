"""Telling curves apart by what they do to the picture: lamps, other light, and people."""

import numpy as np

from limo.lights.curves import OFF, ON, blur, duty, is_abrupt, is_crisp, spread, stretches
from limo.lights.daylight import sun_parts
from limo.lights.solving import Array, solve
from limo.lights.space import Space, negativity
from limo.lights.splitting import Parts, is_sure

_WEAKEST, _FAINTEST = 0.003, 0.007  # Of the usual light: what only a part explains, and all of it.


def adds_light(space: Space, parts: Parts, final: bool) -> Array:
    """Which parts may be light, and not people. Doubtful ones pass, unless this is `final`."""
    parts = Parts(parts.curves, parts.pictures * space.clear, parts.constant * space.clear)
    curves, pictures, order = parts.curves, parts.pictures, np.arange(len(parts.pictures))
    gradual, often, negative = ~is_abrupt(curves), duty(curves) > 0.25, negativity(pictures)
    sunny, lamps = sun_parts(curves, negative), often & ~gradual & (spread(curves) > 0.13)
    for index in np.flatnonzero(sunny & ~gradual & lamps.any()):
        rest = _novel(pictures[index], parts[lamps])[1]
        sunny[index] = _share(rest, pictures[index]) > 0.3 or not _is_local(rest)
    natural = gradual | sunny
    kept = natural | (negative < (0.1 if final else 0.2))
    kept |= often & (negative < 0.45) | often & ~_is_local(pictures)
    visible = (np.abs(pictures).mean(1) > _FAINTEST) | (np.sort(pictures)[:, -3] > 0.5)
    kept &= visible
    taking_turns = np.mean((curves > ON).sum(1) > 1) < 0.1
    # Daylight's many pictures can mimic any lamp's, so only a rare curve is held against them.
    rare = (duty(curves) < 0.15) | (spread(curves) < 0.1) | ~is_crisp(curves)
    spotless = (
        is_sure(curves) & (blur(curves) < OFF / 4) & (negative < 0.06) & (spread(curves) > 0.1)
    )
    for index in np.flatnonzero(kept & ~natural):
        before = parts[kept & np.where(natural, rare[index], order < index)]
        kept[index] = not _is_variant(curves[:, index], pictures[index], before, taking_turns)
    # With no sign of anybody, a clean curve that is seldom on is a lamp that is seldom on.
    if (negative[visible] < 0.02).all() and (blur(curves)[visible] < OFF / 3).all():
        kept |= visible & (duty(curves) < 0.04) & ((curves > ON).sum(0) > 1)
    people = (np.abs(curves[:, ~kept & visible]) > ON).T
    for index in np.flatnonzero(kept & ~natural & ~spotless):
        kept[index] = not _is_visitor(curves[:, index], pictures[index], people)
    # Compression and tone curves make faint changes of their own, which follow no switch.
    weakest = np.where(
        natural & (negative < 0.45) | (blur(curves) < OFF / 2), _WEAKEST, 3 * _WEAKEST
    )
    plain = is_sure(curves) & (negative < 0.05)
    if natural.sum() > 2:  # Daylight's pictures leave little that is a lamp's alone.
        weakest[plain & (np.abs(pictures).mean(1) > 4 * _FAINTEST)] = _WEAKEST
    weakest[plain & (blur(curves) < OFF / 2)] = 0
    while kept.any() and (faint := order[kept][_strengths(parts[kept]) < weakest[kept]]).size:
        kept[faint[-1]] = False
    return kept


def _is_local(pictures: Array) -> Array:
    return np.median(np.abs(pictures), axis=-1) < 0.3 * np.abs(pictures).mean(-1)


def _share(rest: Array, picture: Array) -> float:
    return float(np.abs(rest).mean() / np.abs(picture).mean())


def _novel(picture: Array, others: Parts) -> tuple[Array, Array]:
    """How much of each of the other pictures this one holds, and what it has beyond them."""
    known = np.vstack([others.pictures, others.constant])
    mix = _mix_of(known, picture)
    return (mix * known.mean(1))[: len(others.pictures)], picture - mix @ known


def _strengths(parts: Parts) -> Array:
    """How much of the frames would go unexplained without each part, as a root mean square."""
    ones = np.ones((len(parts.curves), len(parts.constant)))
    factors = np.hstack([parts.curves, ones]).T, np.vstack([parts.pictures, parts.constant])
    in_time, in_space = (
        np.diag(np.linalg.pinv(x @ x.T / x.shape[1], hermitian=True)) for x in factors
    )
    return ((in_time * in_space) ** -0.5)[: len(parts.pictures)]


def folded(parts: Parts, kept: Array) -> Array:
    """The kept curves, with whatever the other parts hold of their pictures given back to them."""
    known = np.vstack([parts.pictures[kept], parts.constant])
    variants = ~kept & is_crisp(parts.curves) & (negativity(parts.pictures) < 0.3)
    mixes = np.array([_mix_of(known, picture) for picture in parts.pictures[variants]])
    mixes = mixes.reshape(-1, len(known))[:, : kept.sum()]
    return parts.curves[:, kept] + parts.curves[:, variants] @ mixes


def _mix_of(known: Array, picture: Array) -> Array:
    """The mix of known pictures with the least absolute error."""
    known, picture = known[:, ::2], picture[::2]
    rest, floor = picture, 0.02 * np.abs(picture).mean() + 1e-12
    for _ in range(5):
        weighted = known / (np.abs(rest) + floor)
        mix = solve(weighted @ known.T, weighted @ picture)
        rest = picture - mix @ known
    return mix


def _is_variant(curve: Array, picture: Array, lamps: Parts, taking_turns: bool) -> bool:
    """Lamps with somebody in their light: nearly their pictures, and in their place."""
    if not lamps.curves.size:
        return False
    held, rest = _novel(picture, lamps)
    share, local, main = (
        _share(rest, picture),
        _is_local(rest),
        lamps.curves[:, np.abs(held).argmax()],
    )
    displaces = (
        main[curve >= 0.4 * curve.max()].mean()
        < (0.65 if stretches(curve) > 15 else 0.3) * main.mean()
    )
    if taking_turns:
        return bool(share < 0.03 or (share < 0.3 and local))
    if local and duty(curve) < 0.2 and negativity(picture) > 0.04:
        return True
    if duty(curve) > 0.2 and (share > 0.4 and negativity(rest) < 0.3 if local else share > 0.2):
        return False  # Often on, with much light of its own: the two take turns by chance.
    return bool(
        share < 0.6
        and (displaces or duty(curve) < (0.2 if local and negativity(rest) > 0.3 else 0.04))
    )


def _is_visitor(curve: Array, picture: Array, people: Array) -> bool:
    """A bright person also adds light to a few cells, but briefly, or along with shadows."""
    there = curve > ON
    company = people[(people & there).sum(1) > 0.8 * people.sum(1)][:, there].any(0).sum()
    if np.median(picture) > 0.3 * np.abs(picture).mean():
        return bool(there.mean() < 0.4 and company > 0.9 * there.sum())
    if there.sum() < min(2, len(curve) / 20) or (people.size and there.mean() < 0.12):
        return True
    return bool(there.mean() < 0.5 and company > 0.6 * there.sum())

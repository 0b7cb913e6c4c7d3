"""Telling curves apart by what they do to the picture: lamps, other light, and people."""

from dataclasses import dataclass

import numpy as np

from limo.lights.curves import OFF, ON, blur, duty, is_abrupt, is_crisp, peaked, spread, stretches
from limo.lights.daylight import without_lamps
from limo.lights.solving import Array, regress, solve, unexplained
from limo.lights.subspace import Fit, Samples
from limo.lights.switches import novelty, separate, sharpen

_FAINTEST = 0.007  # Of the usual light.


@dataclass(frozen=True)
class Space:
    """A fit, in the units of the frames."""

    span: Array  # [T, R]
    images: Array  # [R, 3 C] orthonormal, in units of each cell's usual light.
    weights: Array  # [T] `novelty`
    noise: float

    @classmethod
    def of(cls, samples: Samples, fit: Fit) -> "Space":
        span = (fit.levels * samples.exposure[:, None]).astype(float)
        return cls(span, fit.images.reshape(span.shape[1], -1), novelty(span, fit.noise), fit.noise)

    @property
    def constant(self) -> Array:
        """A column of ones if some light may never change, else no column."""
        ones = np.ones((len(self.span), 1))
        return ones[:, : int(np.abs(unexplained(self.span, ones)).mean() < 0.03)]

    def pictures(self, curves: Array) -> Array:
        """[K, 3 C] what each curve multiplies."""
        return regress(curves, self.span) @ self.images


@dataclass(frozen=True)
class Parts:
    curves: Array  # [T, K]
    pictures: Array  # [K, 3 C]
    constant: Array  # [0 or 1, 3 C] the picture that is in every frame.

    def __getitem__(self, chosen: Array) -> "Parts":
        return Parts(self.curves[:, chosen], self.pictures[chosen], self.constant)


def negativity(pictures: Array) -> Array:
    return (-pictures).clip(0).sum(-1) / (np.abs(pictures).sum(-1) + 1e-12)


def is_sure(curves: Array) -> Array:
    """Whether a curve is plainly that of a switch."""
    return is_abrupt(curves) & is_crisp(curves) & (duty(curves) > 0.2) & (blur(curves) < OFF)


def split(space: Space, hints: Array) -> Parts:
    """The space as simple curves, most often lit first."""
    options = [_split(space, space.constant, hints)]
    if space.constant.size and _wrongs(options[0]):
        # The levels may merely add up to a constant, as when lamps take turns.
        options.append(_split(space, space.constant[:, :0], hints))
    parts = min(options, key=_wrongs)
    return parts[np.argsort(-duty(parts.curves), kind="stable")]


def _split(space: Space, given: Array, hints: Array) -> Parts:
    curves, count = given[:, :0], given.shape[1]
    if count < space.span.shape[1]:
        curves = separate(space.span, space.weights, given, hints)
    if count:  # A light's curve upside down has a floor too, but a negative picture.
        upside_down = negativity(space.pictures(np.hstack([given, curves]))[count:]) > 0.8
        flipped = np.quantile(curves, 0.98, axis=0) - curves
        curves = peaked(np.where(upside_down & (duty(curves) > 0.15), flipped, curves))
    lamps = is_abrupt(curves) & (duty(curves) > 0.15) & (np.mean(curves < ON, axis=0) > 0.1)
    curves[:, lamps] = sharpen(space.span, curves[:, lamps])
    # A share of a lamp's curve in a muddled one would show in that lamp's picture.
    sure = is_sure(curves)
    muddled = ~sure & ~is_crisp(curves) & is_abrupt(curves)
    curves[:, muddled] = peaked(without_lamps(curves[:, muddled], curves[:, sure], OFF / 4))
    pictures = space.pictures(np.hstack([given, curves]))
    return Parts(curves, pictures[count:], pictures[:count])


def _wrongs(parts: Parts) -> bool:
    """Whether the constant picture, or that of a light that is often on, is widely negative."""
    often = parts.pictures[is_abrupt(parts.curves) & (duty(parts.curves) > 0.2)]
    return bool((negativity(np.vstack([parts.constant, often])) > 0.35).any())


def adds_light(parts: Parts, weights: Array, final: bool) -> Array:
    """Which parts may be light, and not people. Doubtful ones pass, unless this is `final`."""
    curves, pictures = parts.curves, parts.pictures
    gradual, often, negative = ~is_abrupt(curves), duty(curves) > 0.25, negativity(pictures)
    brief = spread(curves) < 0.08
    gradual |= brief & ~is_crisp(curves) & ((gradual & brief).sum() >= 3)  # A fast sun.
    kept = gradual | (negative < np.where(often, 0.3 if final else 0.45, 0.1 if final else 0.2))
    kept &= np.abs(pictures).mean(1) > _FAINTEST
    taking_turns = np.mean((curves > ON).sum(1) > 1) < 0.1
    for index in np.flatnonzero(kept & ~gradual):
        before = parts[kept & (gradual | (np.arange(len(kept)) < index))]
        kept[index] = not (
            _is_variant(curves[:, index], pictures[index], before, taking_turns)
            or _is_visitor(curves[:, index], pictures[index], before, weights)
        )
    return kept


def folded(parts: Parts, kept: Array) -> Array:
    """The kept curves, with whatever the other parts hold of their pictures given back to them."""
    known = np.vstack([parts.pictures[kept], parts.constant])
    mixes = np.array([_mix_of(known, picture) for picture in parts.pictures[~kept]])
    mixes = mixes.reshape(-1, len(known))[:, : kept.sum()]
    return parts.curves[:, kept] + parts.curves[:, ~kept] @ mixes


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
    known = np.vstack([lamps.pictures, lamps.constant])
    mix = _mix_of(known, picture)
    rest = picture - mix @ known
    share = np.abs(rest).mean() / np.abs(picture).mean()
    main = lamps.curves[:, np.argmax(np.abs(mix * known.mean(1))[: len(lamps.pictures)])]
    displaces = (
        main[curve >= 0.4 * curve.max()].mean()
        < (0.65 if stretches(curve) > 15 else 0.3) * main.mean()
    )
    local = np.median(np.abs(rest)) < 0.3 * np.abs(rest).mean()
    if taking_turns:
        return bool(share < 0.03 or (share < 0.3 and local))
    return bool(share < 0.6 and (displaces or (local and np.mean(curve > ON) < 0.2)))


def _is_visitor(curve: Array, picture: Array, lamps: Parts, weights: Array) -> bool:
    """A bright person also adds light to a few cells, but seldom, and only while lit."""
    if np.median(picture) > 0.3 * np.abs(picture).mean():
        return False
    there = curve > ON
    if there.sum() < min(3, len(curve) / 20) or (there.mean() < 0.05 and stretches(curve) < 4):
        return True
    if not lamps.curves.size or weights[there].sum() < 1.5 * lamps.curves.shape[1]:
        return False
    return bool(unexplained(lamps.curves[there], curve[there]).std() < 0.5 * curve[there].std())

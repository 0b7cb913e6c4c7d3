"""LiMo's own decomposition: how many lights there are, and their levels in each frame."""

from dataclasses import dataclass, replace

import numpy as np

from limo.lights import daylight, subspace
from limo.lights.curves import OFF, blur, duty, is_abrupt, is_crisp, is_pinned, peaked, spread, tops
from limo.lights.daylight import Daylight
from limo.lights.photos import states_as_lights
from limo.lights.sketch import Sketch
from limo.lights.solving import Array, regress, unexplained
from limo.lights.sorting import adds_light, folded
from limo.lights.space import Space, negativity
from limo.lights.splitting import Parts, is_sure, split
from limo.lights.subspace import Fit, Samples
from limo.lights.switches import independent, sharpen

_MANY = 10  # With this many dimensions, a few frames beyond them may be alike by chance.
_FEWEST_FOR_DAYLIGHT = 16
_BOUND_WEIGHT = 0.003
_FAINTEST_AMBIENT = 0.01  # Of a cell's usual light.


@dataclass(frozen=True)
class Levels:
    lamps: Array  # [T, K] in 0..1.
    daylight: Array  # [T, J] mixes of its shapes.
    ambient: bool
    weights: Array  # [T, C] how much each cell of each frame says about the lights.
    unexplained: float  # The share of frames that are mostly not a mix of these lights.
    noise: float  # What the lights leave of each cell, as a share of its light.
    never_off: int = 0  # How many of the lamps were never seen off, and so are less certain.
    all_new: bool = False  # No frame is a mix of others, so that nothing confirms the count.

    @property
    def design(self) -> Array:
        """[T, K + J + A] what the images are multiplied by."""
        return np.hstack([self.lamps, self.daylight, np.ones((len(self.lamps), int(self.ambient)))])

    @property
    def count(self) -> int:
        return self.lamps.shape[1] + bool(self.daylight.size)


def find_levels(sketch: Sketch, count: int | None = None) -> Levels:
    """`count` is an upper bound, and settles doubts about what is daylight."""
    samples, nothing = subspace.scaled(sketch), np.zeros((len(sketch), 0))
    if not sketch.values.any():
        return Levels(nothing, nothing, False, samples.trust, 0, 0)
    broad = subspace.broad_subspace(samples)
    fit = subspace.widened(samples, broad)
    space = Space.of(samples, fit)
    states, rank = space.weights.sum(), fit.levels.shape[1]
    found = None if states < rank + 0.5 else _by_switches(samples, broad, fit, count)
    # Photos that each have a light of their own leave texture behind in any smaller set of lights.
    if found and (states > 2 * rank or rank < _MANY or found.noise < 2.2 * fit.noise):
        return found
    if (shown := states_as_lights(space)) is None:
        return _conclude(samples, broad, nothing, nothing, True)
    found = _conclude(samples, fit, _strongest(shown[0], space, count), nothing, shown[1])
    return replace(found, all_new=True)


def _by_switches(samples: Samples, broad: Fit, fit: Fit, count: int | None) -> Levels:
    space, nothing = Space.of(samples, fit), np.zeros((len(fit.levels), 0))
    parts, exact = split(space, nothing), True
    for final in (False, True):
        kept = adds_light(space, parts, final)
        if not kept.any():
            return _conclude(samples, broad, nothing, nothing, True)
        if not final:
            sure = is_sure(parts.curves) & (negativity(parts.pictures * space.clear) < 0.3)
            first = peaked(folded(parts, kept)[:, sure[kept]])
        kept[_matches(first, parts.curves)] = True
        if kept.all():
            continue
        parts, exact = parts[kept], False
        pictures = np.vstack([parts.pictures, parts.constant]).astype(np.float32)
        weights = subspace.weigh(samples, broad)
        fit = subspace.read_levels(samples, weights, pictures.reshape(len(pictures), 3, -1))
        fit = broad = subspace.refit(samples, subspace.weigh(samples, fit), fit.levels)
        space = Space.of(samples, fit)
        parts = split(space, parts.curves)
    lamps, never_off, has_daylight = _group(space, parts, first, count, exact)
    lamps = _strongest(lamps, space, count and count - has_daylight)
    day = _daylight(space, lamps) if has_daylight else None
    by_night = None if day is None or day.night.any() else False
    found = _conclude(samples, fit, lamps, day.mixes if day else nothing, by_night)
    return replace(found, never_off=never_off)


def _group(
    space: Space, parts: Parts, first: Array, count: int | None, exact: bool
) -> tuple[Array, int, bool]:
    """The lamps' curves, how many of them never go off, and whether there is daylight."""
    curves = parts.curves
    pinned = is_pinned(curves, space.weights, space.span.shape[1])
    natural = daylight.belongs(curves, negativity(parts.pictures), pinned, exact)
    same = _matches(first, curves)
    natural[same] &= is_sure(curves[:, same])
    if len(curves) < _FEWEST_FOR_DAYLIGHT or count == len(natural):
        natural[:] = False
    if exact and natural.all() and not pinned.any():
        natural[:] = False
    lit, negative = ~natural & adds_light(space, parts, True), negativity(parts.pictures)
    abrupt = is_abrupt(curves)
    if not exact:  # Leftovers of people and of daylight are about, so a lamp must look like one.
        switched = abrupt & (is_crisp(curves) | (negative < 0.03)) & (negative < 0.3)
        lit &= (switched | ~abrupt & pinned & (negative < 0.1)) & (duty(curves) < 0.9)
    lit[same] = ~natural[same]
    if count and lit.sum() + natural.any() < count:  # Strong sun may have blurred a lamp's curve.
        doubtful = np.flatnonzero(~lit & abrupt & (negative < 0.3) & (spread(curves) > 0.13))
        rescued = doubtful[: count - lit.sum() - natural.any()]
        lit[rescued], natural[rescued] = True, False
    loose = ~pinned & ~natural & exact & lit
    # The widest fit explained most, but it may have cut people's frames out of a lamp's curve.
    better = 1.5 * blur(first) < blur(curves[:, same])
    curves = curves.copy()
    curves[:, same[better]] = first[:, better]
    fresh = lit & ~loose & ~np.isin(np.arange(len(lit)), same[better])
    curves[:, fresh] = sharpen(space.span, curves[:, fresh])
    lamps = curves[:, lit & ~loose]
    if loose.any():
        lamps = np.hstack([lamps, _dimmers(space, lamps, curves[:, loose])])
    added = (curves - curves.min(0))[:, natural] @ parts.pictures[natural].mean(1)
    typical = np.mean(space.span @ space.images.mean(1))
    return lamps, int(loose.sum()), bool(np.quantile(added, 0.98) > 0.03 * typical)


def _matches(first: Array, curves: Array) -> Array:
    """For each of the first curves, a different one of the others: the most alike."""
    steps = [np.diff(c, axis=0) for c in (first, curves)]
    alike = steps[0].T @ steps[1] / np.outer(*(np.linalg.norm(s, axis=0) + 1e-9 for s in steps))
    matches = np.zeros(len(alike), int)
    for _ in matches:
        row, column = np.unravel_index(alike.argmax(), alike.shape)
        matches[row], alike[row], alike[:, column] = column, -2, -2
    return matches


def _dimmers(space: Space, lamps: Array, curves: Array) -> Array:
    """Lights that never go off can only be told apart by varying independently."""
    if space.weights.sum() < 10 * space.span.shape[1]:
        return curves
    curves = daylight.without_lamps(curves, lamps, OFF / 10)
    if curves.shape[1] == 1:
        return peaked(curves)
    centred = curves - curves.mean(0)
    curves = curves @ regress(centred, independent(curves, np.full(len(curves), 1 / len(curves))))
    signs = np.sign(space.pictures(np.hstack([curves, lamps]))[: curves.shape[1]].sum(1))
    return peaked(curves * signs)


def _strongest(lamps: Array, space: Space, count: int | None) -> Array:
    if count is None or lamps.shape[1] <= count:
        return lamps
    energies = space.pictures(lamps).mean(1) * lamps.std(0)
    return lamps[:, np.sort(np.argsort(-energies)[:count])]


def _lacks_constant(curves: Array) -> bool:
    return not curves.size or unexplained(curves, np.ones(len(curves))).std() > 0.03


def _daylight(space: Space, lamps: Array) -> Daylight:
    changes = daylight.without_lamps(unexplained(lamps, space.span), lamps, space.noise)
    scale = float(np.sqrt((space.span**2).sum(1).mean()))
    return daylight.shapes(changes, space.images.sum(1), scale)


def _conclude(
    samples: Samples, fit: Fit, lamps: Array, mixes: Array, ambient: bool | None
) -> Levels:
    """`ambient` None means if the frames show some."""
    if lamps.size:
        lamps = lamps / tops(lamps)
        lamps = np.where(lamps < OFF / 2, 0, lamps)
    weights, exposure = subspace.weigh(samples, fit), samples.exposure[:, None]
    design = np.hstack([lamps, mixes])
    if ambient is None:
        with_it = np.hstack([design, np.ones((len(design), 1))]) / exposure
        level = np.median(subspace.fit_images(samples.values, weights, with_it)[-1])
        ambient = _lacks_constant(design) and bool(level > _FAINTEST_AMBIENT)
    design = np.hstack([design, np.ones((len(design), int(ambient)))]) / exposure
    for _ in range(2):
        fit = subspace.assess(samples, design, subspace.fit_images(samples.values, weights, design))
        weights = subspace.weigh(samples, fit)
    # A clipped cell is at least as bright as it looks, so it counts where the fit is darker.
    too_dark = (samples.trust < 0.5) & (fit.residual.mean(1) > -fit.limit)
    weights = (weights + np.float32(_BOUND_WEIGHT) * too_dark) / exposure**2
    return Levels(
        lamps, mixes, ambient, weights, float(np.mean(fit.typical > 5 * fit.limit)), fit.noise
    )

"""LiMo's own decomposition: how many lights there are, and their levels in each frame."""

from dataclasses import dataclass, replace

import numpy as np

from limo.lights import daylight, subspace
from limo.lights.curves import (
    OFF,
    is_constant,
    is_pinned,
    is_smooth,
    peaked,
    tops,
)
from limo.lights.growing import despeckled, grow
from limo.lights.parts import Parts, split
from limo.lights.photos import states_as_lights
from limo.lights.sketch import Sketch
from limo.lights.solving import Array, regress, unexplained
from limo.lights.sorting import folded, is_person, sort
from limo.lights.space import Space, negativity
from limo.lights.subspace import Fit, Samples
from limo.lights.switches import independent

_MANY = 6  # With this many dimensions, a few frames beyond them may be alike by chance.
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
    grain: Array  # [T, C] that in the frames' units.
    doubtful: int = 0  # How many lamps were off in too few settings of the others to be sure of.
    fading: bool = False  # Lamps fade while the sun moves, which can look alike.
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
    samples = subspace.scaled(sketch)
    if not sketch.values.any():
        nothing = np.zeros((len(sketch), 0))
        return Levels(nothing, nothing, False, samples.trust, 0, 0, 0 * samples.trust)
    found = _explain(samples, fit := grow(samples, count or 0), count)
    # Like lights differ by speckle too, so a codec is blamed only if that helps. The sun's own
    # patterns cannot be told from a codec's at all.
    unsure = (found.doubtful or found.all_new) and not found.daylight.size
    if unsure and (plainer := despeckled(samples, fit)):
        other = _explain(samples, plainer, count)
        if not other.all_new and other.doubtful <= found.doubtful // 2:
            return other
    return found


def _explain(samples: Samples, fit: Fit, count: int | None) -> Levels:
    nothing = np.zeros((len(fit.levels), 0))
    space = Space.of(samples, fit)
    states, rank = space.weights.sum(), fit.levels.shape[1]
    found = None if states < rank + 0.5 else _by_switches(samples, fit, space, count)
    # Photos that each have a light of their own leave texture behind in any smaller set of lights.
    if found and (
        states > 2 * rank or rank < _MANY or found.noise < max(2.2 * fit.noise, subspace.TOLERANCE)
    ):
        return found
    if (shown := states_as_lights(space)) is None:
        return _conclude(samples, fit, nothing, nothing, True)
    found = _conclude(samples, fit, _strongest(shown[0], space, count), nothing, shown[1])
    return replace(found, all_new=True)


def _by_switches(samples: Samples, fit: Fit, space: Space, count: int | None) -> Levels:
    parts = split(space)
    lamps, natural = sort(parts, count)
    # Compression and noise make faint changes of their own, which follow no switch.
    plain = is_pinned(parts.curves, space.weights, len(lamps)) | (parts.pictures.max(1) > 0.5)
    lamps &= plain | (parts.pictures.mean(1) > 0.02) | natural.any()
    if space.is_calm:  # Then what seems to switch the whole room is the room, with people in it.
        lamps &= np.median(parts.pictures, axis=1) * parts.curves.std(0) < 0.08
    constant, mixes = is_constant(parts.curves), parts.curves[:, :0]
    for _ in range(3):
        if not (lamps | natural).any():
            return _conclude(samples, fit, mixes, mixes, True)
        kept, curves = lamps | natural | constant, parts.curves.copy()
        curves[:, kept] = folded(parts, kept)
        # Beside the lights alone, the people are outliers again.
        images = (parts.mixes[kept] @ space.images).astype(np.float32)
        fit = subspace.assess(samples, curves[:, kept] / samples.exposure[:, None], images)
        misfits = np.zeros(len(kept))
        misfits[kept] = subspace.misfit_beside(samples, fit)
        if not (people := lamps & is_person(parts, kept, misfits)).any():
            break
        lamps &= ~people
    ambient: bool | None = None
    if natural.any():
        changes = curves[:, natural | constant] @ parts.mixes[natural | constant]
        scale = float(np.sqrt((space.span**2).sum(1).mean()))
        day = daylight.shapes(changes, space.images.sum(1), scale)
        mixes, ambient = day.mixes, None if day.night.any() else False
    loose = lamps & ~is_pinned(peaked(curves), space.weights, int(kept.sum()))
    doubtful = loose | lamps & (negativity(parts.pictures) > 0.1)
    fading = natural.sum() > 2 and (lamps & is_smooth(curves)).any()
    if loose.any() and not natural.any():
        curves[:, loose] = _dimmers(space, curves[:, lamps & ~loose], curves[:, loose])
    curves = _strongest(curves[:, lamps], space, count and count - bool(natural.any()))
    found = _conclude(samples, fit, curves, mixes, ambient)
    return replace(found, doubtful=int(doubtful.sum()), fading=bool(fading))


def _dimmers(space: Space, lamps: Array, curves: Array) -> Array:
    """Lights that never go off can only be told apart by varying independently."""
    if space.weights.sum() < 10 * space.span.shape[1]:
        return curves
    curves = daylight.without_lamps(curves, lamps, OFF / 10)
    if curves.shape[1] == 1:
        return peaked(curves)
    weights = np.full((len(curves), 1), 1 / len(curves))
    curves = curves @ regress(curves - curves.mean(0), independent(curves, weights))
    pictures = Parts.of(space, np.hstack([curves, lamps])).pictures[: curves.shape[1]]
    return peaked(curves * np.sign(pictures.sum(1)))


def _strongest(lamps: Array, space: Space, count: int | None) -> Array:
    if count is None or lamps.shape[1] <= count:
        return lamps
    energies = Parts.of(space, lamps).pictures.mean(1) * lamps.std(0)
    return lamps[:, np.sort(np.argsort(-energies)[:count])]


def _lacks_constant(curves: Array) -> bool:
    return not curves.size or bool(unexplained(curves, np.ones(len(curves))).std() > 0.03)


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
        image = subspace.fit_images(samples.values, weights, with_it)[-1]
        # Noise that is cut off at black adds a little light, but only to the darkest cells.
        level = min(np.median(image), np.average(image, weights=samples.brightness) / 2)
        ambient = _lacks_constant(design) and bool(level > _FAINTEST_AMBIENT)
    design = np.hstack([design, np.ones((len(design), int(ambient)))]) / exposure
    for _ in range(2):
        fit = subspace.assess(samples, design, subspace.fit_images(samples.values, weights, design))
        weights = subspace.weigh(samples, fit)
    # A clipped cell is at least as bright as it looks, so it counts where the fit is darker.
    too_dark = (samples.trust < 0.5) & (fit.residual.mean(1) > -fit.limit)
    calm = subspace.calm_around(samples, weights)
    weights = (weights + np.float32(_BOUND_WEIGHT) * too_dark) * calm / exposure**2
    strays, grain = np.mean(fit.typical > 5 * fit.limit), exposure * samples.brightness.mean(0)
    return Levels(lamps, mixes, ambient, weights, float(strays), fit.noise, fit.noise * grain)

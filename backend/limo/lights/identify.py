"""LIT-ID: each frame's levels, by bounded least squares that ignores clipping and passers-by."""

from dataclasses import dataclass

import numpy as np

from limo.lights import subspace
from limo.lights.sketch import Sketch, cell_side, shrink, shrinkage
from limo.lights.solving import Array, bounded
from limo.lights.store import Lights

BATCH = 512


@dataclass(frozen=True)
class Model:
    """Lights on the sketch's grid, each [N, 3, h, w]."""

    lamps: Array
    shapes: Array  # Daylight's, if there is any.
    ambient: Array  # N is 0 or 1.
    noon: Array  # [3, h, w] daylight at level 1, or black.

    @classmethod
    def of(cls, lights: Lights) -> "Model":
        side = cell_side(*lights.size)
        small = {name: shrink(image, side) for name, image in lights.images.items()}
        shapes = ambient = np.zeros((0, *next(iter(small.values())).shape), np.float32)
        noon = shapes.sum(0)
        if lights.shapes is not None:
            noon, side_of_shapes = (
                small.pop(str(lights.about.daylight)),
                side // shrinkage(*lights.size),
            )
            shapes = np.array([shrink(shape, side_of_shapes) for shape in lights.shapes])
        if lights.ambient is not None:
            ambient = shrink(lights.ambient, side)[None]
        return cls(
            np.array([*small.values()], np.float32).reshape(-1, *noon.shape), shapes, ambient, noon
        )


@dataclass(frozen=True)
class Reading:
    lamps: Array  # [T, K]
    mixes: Array  # [T, J] of daylight's shapes.
    misfit: Array  # [T] of most of the frame, over what noise accounts for.

    @property
    def explained(self) -> Array:
        return self.misfit < 5


def identify(model: Model, sketch: Sketch, high: float = 1, free_ambient: bool = False) -> Reading:
    """Lamps are held within 0..`high`. Ambient light is 1, unless the exposure is unknown."""
    images = np.concatenate([model.lamps, model.shapes, model.ambient])
    counts = [len(model.lamps), len(model.shapes), len(model.ambient)]
    lows = np.repeat([0, -np.inf, 0 if free_ambient else 1], counts)
    highs = np.repeat([high, np.inf, np.inf if free_ambient else 1], counts)
    usual = (model.lamps.clip(0).sum(0) + model.noon.clip(0)) / 2 + model.ambient.sum(0)
    found, misfits = [], []
    for start in range(0, len(sketch), BATCH):
        samples = subspace.scaled(sketch[start : start + BATCH], usual.reshape(3, -1))
        scaled = images.reshape(len(images), 3, -1) / samples.brightness
        exposure, weights = samples.exposure[:, None], samples.trust
        for strict in (False, True, True, True):
            gram, target = subspace.level_equations(samples, weights, scaled)
            levels = bounded(gram, target * exposure, lows, highs)
            fit = subspace.assess(samples, levels / exposure, scaled)
            weights = subspace.weigh(samples, fit, strict)
        found.append(levels)
        misfits.append(fit.typical / min(fit.limit, 3 * subspace.TOLERANCE))
    lamps, mixes, _ = np.split(np.vstack(found), np.cumsum(counts[:2]), axis=1)
    return Reading(lamps, mixes, np.concatenate(misfits))


def daylight_energy(mixes: Array, shapes: Array) -> Array:
    """[T] the mean of each frame's daylight, in the frames' units."""
    return (mixes @ shapes.mean((1, 2, 3))).clip(0)


def levels_of(lights: Lights, model: Model, reading: Reading) -> Array:
    """[T, K] in the order of the lights."""
    if lights.shapes is None:
        return reading.lamps.clip(0, 1)
    day = daylight_energy(reading.mixes, model.shapes) / max(model.noon.mean(), 1e-12)
    place = list(lights.images).index(str(lights.about.daylight))
    return np.insert(reading.lamps, place, day, axis=1).clip(0, 1)

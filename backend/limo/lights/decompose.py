"""LIT-EST: from footage to one image per light, in two streaming passes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from limo.errors import InputError
from limo.lights import doubts, motion
from limo.lights.curves import tops
from limo.lights.exposure import find_gains
from limo.lights.identify import Model, daylight_energy, identify
from limo.lights.images import Denoiser, ImageSums, sums
from limo.lights.levels import Levels, find_levels
from limo.lights.options import DecomposeOptions, Exposure, Method
from limo.lights.sketch import Sketch, cell_side, gather, linear, shrink, shrinkage, sketch_frame
from limo.lights.solving import Array
from limo.lights.store import About, Lights, light_name
from limo.lights.subspace import fit_images
from limo.media.plate import Picture
from limo.progress import Progress
from limo.threads import mapped

_MOST_FRAMES = 600  # To solve on. More would hardly lower the noise.
_PAPER_PIXELS = 160 * 120  # The paper's methods hold all frames at once, at about this size.


@dataclass(frozen=True)
class Source:
    path: Path
    numbers: list[int]
    size: tuple[int, ...]  # Height and width.
    each: Callable[[Sequence[int], Callable[[int, Picture], Any]], Iterator[Any]]
    exposures: Array | None = None  # [T] by EXIF.


def decompose(
    source: Source, options: DecomposeOptions, progress: Progress
) -> tuple[Lights, Array]:
    """The lights, and their [T, K] levels."""
    doubts.require_frames(source.path, len(source.numbers), options.lights)
    if min(source.size) < 4:
        raise InputError(source.path, "is too small: frames must be 4x4 pixels or more")
    sketch, about, gains = _survey(source, progress), About(), np.ones(len(source.numbers))
    if source.exposures is not None and options.exposure == Exposure.AUTO:
        about.exposure = float(np.median(source.exposures))
        gains = source.exposures / about.exposure
        sketch.divide(gains)
    if len(chosen := _telling_frames(sketch)) < 2:
        raise InputError(source.path, "is blown out, so its light cannot be read")
    found = find_levels(sketch[chosen], options.lights if options.method == Method.LIMO else None)
    doubts.require_lights(source.path, found)
    if options.method != Method.LIMO:
        return _by_paper(source, sketch, chosen, options.lights or found.count, options, progress)

    if options.exposure == Exposure.AUTO and about.exposure is None:
        apparent = found.lamps
        if len(chosen) < len(sketch) and find_gains(apparent) is not None:
            apparent = identify(_model(sketch[chosen], found), sketch, np.inf, True).lamps
        if (seen := find_gains(apparent)) is not None and len(seen) == len(sketch):
            about.auto_exposure, gains = True, seen
            sketch.divide(gains)
            found = find_levels(sketch[chosen], options.lights)
    if gains.max() > 1.05 * gains.min():
        progress.note(f"Evened out {np.log2(gains.max() / gains.min()):.1f} stops of auto-exposure")

    model = _model(sketch[chosen], found)
    reading = identify(model, sketch, np.inf)
    trusted = ~sketch.blown  # Those may read as anything, so they do not set the scale.
    peaks, energy = (
        tops(reading.lamps[trusted]),
        daylight_energy(reading.mixes, model.shapes) * trusted,
    )
    levels = reading.lamps / peaks
    # Each output is a mix of the design's columns: a lamp at its peak, or daylight at noon.
    lamps, shapes, identity = len(peaks), len(model.shapes), np.eye(found.design.shape[1])
    order = np.argsort(-model.lamps.mean((1, 2, 3)) * peaks, kind="stable")
    outputs, levels = [*(identity[:lamps] * peaks[:, None])[order]], levels[:, order]
    if shapes:
        outputs.append(reading.mixes[energy.argmax()] @ identity[lamps : lamps + shapes])
        levels = np.column_stack([levels, energy / max(energy.max(), 1e-12)])
        about.daylight = light_name(lamps)
        about.names = {about.daylight: "Daylight"}
    outputs += [*identity[lamps + shapes :]]
    images, forms = _images(source, chosen, found, np.array(outputs), gains[chosen], progress)
    ambient = images.pop() if found.ambient else None
    lights = Lights({light_name(i): image for i, image in enumerate(images)}, ambient, forms, about)
    doubts.voice(found, model.lamps, order, options.lights, progress)
    doubts.voice_strays(source.numbers, sketch, reading.explained, progress)
    return lights, levels.clip(0, 1)


def _survey(source: Source, progress: Progress) -> Sketch:
    watched, textures = set(motion.watched(source.numbers)), {}

    def work(number: int, picture: Picture) -> tuple[Array, Array]:
        if number in watched:
            textures[number] = motion.texture(picture)
        return sketch_frame(picture)

    count = len(source.numbers)
    sketch = gather(progress.track(source.each(source.numbers, work), "Reading", count), count)
    if (number := motion.first_move(textures)) is not None:
        raise InputError(source.path, f"the camera moves, by frame {number}; it must be fixed")
    return sketch


def _telling_frames(sketch: Sketch) -> Array:
    """Half spread evenly, and half by leverage, so that a lamp that is seldom on is among them."""
    telling = sketch.telling
    if telling.sum() <= _MOST_FRAMES:
        return np.flatnonzero(telling)
    flat = sketch.values.reshape(len(sketch), -1)
    scale = flat[::10].mean(0) + 0.2 * flat[::10].mean() + 1e-12
    probes = np.random.default_rng(0).standard_normal((len(scale), 24), np.float32) / scale[:, None]
    leverage = (np.linalg.qr((flat @ probes)[telling])[0] ** 2).sum(1) ** 2
    odds = np.cumsum(leverage / leverage.sum() + 1 / len(leverage)) / 2
    picks = np.searchsorted(odds, (np.arange(_MOST_FRAMES) + 0.5) / _MOST_FRAMES)
    return np.flatnonzero(telling)[np.unique(picks)]


def _model(sketch: Sketch, found: Levels) -> Model:
    images = fit_images(sketch.values.reshape(len(sketch), 3, -1), found.weights, found.design)
    images = images.reshape(len(images), *sketch.values.shape[1:])
    ends = np.cumsum([found.lamps.shape[1], found.daylight.shape[1]])
    lamps, shapes, ambient = np.split(images, ends)
    noon = found.daylight[daylight_energy(found.daylight, shapes).argmax()]
    return Model(lamps, shapes, ambient, np.tensordot(noon.astype(np.float32), shapes, 1))


def _images(
    source: Source, chosen: Array, found: Levels, outputs: Array, gains: Array, progress: Progress
) -> tuple[list[Array], Array | None]:
    """Full-size images of these mixes of the design's columns, and daylight's shapes."""
    design, count, side = found.design, len(outputs), cell_side(*source.size)
    shapes = np.eye(found.daylight.shape[1], design.shape[1], found.lamps.shape[1])
    gains = gains.astype(np.float32)
    # The mean frame has the least noise, so it guides the denoising.
    shares = sums(design, found.weights, np.vstack([outputs, design.mean(0), shapes]))
    grain = (side * found.grain.T[..., None]).astype(np.float32)
    noises = np.sqrt(shares[:, :count] ** 2 @ grain**2).reshape(*_grid(source), count)
    shares /= gains
    images = _develop(source, chosen, shares, count + 1, progress)
    denoised, forms = Denoiser(images[count].clip(0)), images[count + 1 :]
    cleaned = mapped(lambda i: denoised(images[i], noises[..., i]), range(count))
    return list(cleaned), np.array(forms) if forms else None


def _grid(source: Source) -> list[int]:
    return [length // cell_side(*source.size) for length in source.size]


def _develop(
    source: Source, chosen: Array, shares: Array, large: int, progress: Progress
) -> list[Array]:
    """The second pass, by [C, N, T] shares. Images past the `large` first ones may be smaller."""
    side, smaller = cell_side(*source.size), shrinkage(*source.size)
    shares = shares.reshape(*_grid(source), *shares.shape[1:])
    adders = [ImageSums(shares if smaller == 1 else shares[:, :, :large], source.size, side)]
    if smaller > 1 and large < shares.shape[2]:
        adders.append(ImageSums(shares[:, :, large:], source.size, side, smaller))
    numbers = [source.numbers[index] for index in chosen]
    frames = source.each(numbers, lambda _, picture: [adder.cut(picture) for adder in adders])
    for cuts in progress.track(frames, "Developing the lights", len(numbers)):
        for adder, cells in zip(adders, cuts, strict=True):
            adder.add(cells)
    return [image for adder in adders for image in adder.images()]


def _by_paper(
    source: Source,
    sketch: Sketch,
    chosen: Array,
    count: int,
    options: DecomposeOptions,
    progress: Progress,
) -> tuple[Lights, Array]:
    from limo.lights.paper import factorise

    side, numbers = (
        cell_side(source.size[0], source.size[1], _PAPER_PIXELS),
        [source.numbers[i] for i in chosen],
    )
    small = source.each(numbers, lambda _, p: shrink(linear(p), side).transpose(1, 2, 0))
    frames = np.array(list(progress.track(small, "Factorising", len(numbers))))
    levels, found = factorise(frames, count, options.method)
    images = list(found.clip(0))
    if side > 1:
        shares = np.linalg.pinv(levels).astype(np.float32)
        shares = np.broadcast_to(shares, (sketch.clipped[0].size, *shares.shape))
        images = [image.clip(0) for image in _develop(source, chosen, shares, count, progress)]
    lights = Lights({light_name(i): image for i, image in enumerate(images)}, None, None, About())
    return lights, identify(Model.of(lights), sketch).lamps

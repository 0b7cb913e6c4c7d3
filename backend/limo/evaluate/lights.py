"""The LIT benchmark, on time-lapses composed from `scripts/light_fixtures.py`'s renders."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from limo.evaluate.light_errors import dissimilarity, estimation_error, identification_error
from limo.evaluate.tables import Table
from limo.evaluate.time_lapse import SUBSETS, Plan, Stage, TimeLapse, compose, read_stage
from limo.lights import relight
from limo.lights.decompose import Source, decompose
from limo.lights.identify import Model, identify, levels_of
from limo.lights.options import DecomposeOptions, Method
from limo.lights.paper import factorise
from limo.lights.sketch import gather, linear, shrink, sketch_frame
from limo.lights.solving import Array, grams, solve
from limo.lights.store import About, Lights, light_name
from limo.media.colour import SRGB
from limo.media.plate import Picture
from limo.media.stills import read_linear
from limo.progress import SILENT, Progress

SEED = 2000  # Nothing was tuned on this, nor on the next few.
RIVALS = (Method.NMF, Method.BPP_NMF_SPARSE)
_DAYS = 10
_FLASHES, _FLASH_FRAMES, _FLASH_TRIALS = 6, 120, 5


def measure_lights(data: Path | None, progress: Progress) -> dict[str, Table]:
    """Needs `data/lights/office-*`. Real photos, `data/kitchen/dir_*.jpg`, add a table."""
    tables: dict[str, Table] = {}
    offices = sorted(data.glob("lights/office-*")) if data else []
    if not offices:
        progress.warn(f"Skipped lights: no offices in {data / 'lights' if data else '--data DIR'}")
    for index, office in enumerate(offices):
        stage, title = read_stage(office), f"Lights, {office.name}"
        for name in progress.track(SUBSETS, title, len(SUBSETS)):
            for measure, row in _compare(stage, SUBSETS[name], SEED + 2 * index, RIVALS).items():
                tables.setdefault(f"{title}: {measure}", {})[name] = row
            tables[f"{title}: lights found"][name] |= _count_on_other_days(stage, SUBSETS[name])
    if photos := sorted(data.glob("kitchen/dir_*.jpg")) if data else []:
        tables["Lights, real photos"] = _flashes(photos, progress)
    else:
        progress.warn("Skipped real lights: no flash photos in DIR/kitchen")
    return tables


def measure_lit_methods(data: Path | None, progress: Progress) -> dict[str, Table]:
    """Every method of the paper, on the first office at half size, as some are slow."""
    tables: dict[str, Table] = {}
    for office in sorted(data.glob("lights/office-*"))[:1] if data else []:
        whole = read_stage(office)
        stage = Stage(*(_halved(renders) for renders in (whole.lamps, whole.sky, whole.sun)))
        for name in progress.track(SUBSETS, "The paper's methods", len(SUBSETS)):
            rows = _compare(stage, SUBSETS[name], SEED, [*Method][1:])
            for measure in ("e_EST", "e_ID"):
                tables.setdefault(f"The paper's methods: {measure}", {})[name] = rows[measure]
    if not tables:
        progress.warn("Skipped the paper's light methods: no offices in DIR/lights")
    return tables


def pictures(frames: Array) -> list[Picture]:
    return [Picture(frame, SRGB, frame.shape[1] / frame.shape[0]) for frame in frames]


def estimate(frames: Array, method: Method = Method.LIMO, count: int = 0) -> Lights:
    """From sRGB bytes in memory. Only the other methods are told the `count`."""
    held = pictures(frames)
    if method != Method.LIMO:
        return _plain(factorise(np.array([*map(linear, held)]), count, method)[1].clip(0))

    def each(numbers: Sequence[int], work: Callable[[int, Picture], Any]) -> Iterator[Any]:
        return (work(number, held[number]) for number in numbers)

    source = Source(Path("frames"), list(range(len(held))), frames.shape[1:3], each)
    return decompose(source, DecomposeOptions(), SILENT)[0]


def _compare(stage: Stage, plan: Plan, seed: int, rivals: Sequence[Method]) -> Table:
    """Lights come from one time-lapse. Levels and relighting are judged on another day's."""
    first, second = compose(stage, plan, seed), compose(stage, replace(plan, alone=False), seed + 1)
    sketch = gather(map(sketch_frame, pictures(second.frames)), len(second.frames))
    levels = (second.levels * second.lights.mean((1, 2, 3)) / first.lights.mean((1, 2, 3))).clip(
        0, 1
    )
    sunny = compose(stage, Plan(frames=16, daylight=True, hold=0), seed + 1)
    targets = pictures(sunny.frames[sunny.levels[:, -1] > 0])
    count, lamps = len(first.lights), stage.lamps.shape[1]
    truth = _plain(first.lights)
    if plan.daylight:
        shapes = np.concatenate([stage.sky[0], stage.sun[0]])
        truth = replace(truth, shapes=shapes, about=About(daylight=light_name(lamps)))

    rows: Table = {"e_EST": {}, "e_ID": {}, "e_RE": {}, "lights found": {"truth": count}}
    entries = {
        str(method): estimate(first.frames, method, count) for method in (Method.LIMO, *rivals)
    }
    rows["lights found"]["limo"] = len(entries["limo"].images)
    for name, lights in (entries | {"oracle": truth}).items():
        names, model = list(lights.images), Model.of(lights)
        error, matches = estimation_error(np.array([*lights.images.values()]), first.lights)
        rows["e_EST"][name] = error
        found = levels_of(lights, model, identify(model, sketch))
        rows["e_ID"][name] = identification_error(found, levels, matches)
        if name not in (
            "limo",
            "oracle",
        ):  # Their lamps hold some daylight, which would flatter them.
            continue
        off = {names[matches[lamps]]} if lamps in matches else set()
        mixes = (relight.match(lights, relight.Target(target), off) for target in targets)
        errors = (
            dissimilarity(relight.mix(lights, mix), linear(target))
            for mix, target in zip(mixes, targets, strict=True)
        )
        rows["e_RE"][name] = float(np.mean(list(errors)))
    rows["e_EST"]["oracle"] = estimation_error(_from_true_levels(first), first.lights)[0]
    return rows


def _count_on_other_days(stage: Stage, plan: Plan) -> dict[str, float]:
    lapses = (compose(stage, plan, SEED + 10 + day) for day in range(_DAYS))
    right = sum(len(estimate(lapse.frames).images) == len(lapse.lights) for lapse in lapses)
    return {f"right on {_DAYS} more days": right}


def _from_true_levels(lapse: TimeLapse) -> Array:
    """Least squares on unclipped pixels, knowing also the sun's place and when people are in."""
    natural = bool(lapse.daylight.any())
    lamps = lapse.levels.shape[1] - natural
    design = np.hstack([lapse.levels[:, :lamps], lapse.daylight[:, lapse.daylight.any(0)]])
    frames = np.array([*map(linear, pictures(lapse.frames))]).reshape(len(design), -1, 3)
    clipped = (lapse.frames.max(-1) > 250).reshape(len(design), -1)
    weights = np.where(lapse.placements == 0, 1, 0.02)[:, None] * np.where(clipped, 1e-3, 1)
    weighted = frames * weights[..., None]
    target = np.tensordot(weighted, design, (0, 0)).swapaxes(1, 2)
    outputs = np.eye(lamps, design.shape[1])
    if natural:
        noon = lapse.daylight[lapse.levels[:, -1].argmax(), lapse.daylight.any(0)]
        outputs = np.vstack([outputs, np.pad(noon, (lamps, 0))])
    images = outputs @ solve(grams(weights.T, design), target)
    return images.swapaxes(0, 1).reshape(lapse.lights.shape).clip(0)


def _flashes(photos: list[Path], progress: Progress) -> Table:
    """Six photos at a time, mixed at known levels and photographed again, with noise."""
    table: Table = {}
    for trial in progress.track(range(_FLASH_TRIALS), "Real photos", _FLASH_TRIALS):
        chosen = np.random.default_rng(SEED + trial).choice(len(photos), _FLASHES, replace=False)
        lamps = np.array([[read_linear(photos[i]).transpose(1, 2, 0) / 3 for i in chosen]] * 2)
        stage = Stage(lamps, 0 * lamps[:, :1], 0 * lamps[:, :2])
        lapse = compose(stage, Plan(frames=_FLASH_FRAMES, hold=0), SEED + trial)
        found = {str(m): estimate(lapse.frames, m, _FLASHES) for m in (Method.LIMO, *RIVALS)}
        row = {
            f"e_EST {name}": estimation_error(np.array([*lights.images.values()]), lapse.lights)[0]
            for name, lights in found.items()
        }
        row["e_EST oracle"] = estimation_error(_from_true_levels(lapse), lapse.lights)[0]
        table[f"set {trial + 1}"] = row | {"lights found": len(found["limo"].images)}
    return table


def _plain(images: Array) -> Lights:
    return Lights({light_name(i): image for i, image in enumerate(images)}, None, None, About())


def _halved(renders: Array) -> Array:
    return np.array([[shrink(image, 2).transpose(1, 2, 0) for image in row] for row in renders])

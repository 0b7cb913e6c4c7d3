"""True maps against balls that Cycles renders in the scene, and the speed of `limo generate`."""

import math
import os
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.dataset.assembling import assemble_maps
from limo.dataset.blender import Blender
from limo.dataset.generating import generate, task_of
from limo.dataset.reading import open_dataset
from limo.dataset.recipe import Kind, Recipe
from limo.evaluate.tables import Table
from limo.geometry.balls import Ball, outline
from limo.geometry.shading import render_diffuse, render_mirror
from limo.media.stills import read_linear
from limo.progress import Progress

LIGHTS = ("sun", "point", "spot", "area", "emissive bulb", "emissive strip")
_REFERENCE, _SEED = "scripts/reference_balls.py", 900_001
_SIZE, _FINER = 8, 6  # Few pixels, so that each has little noise.
_SHADERS = {"mirror": render_mirror, "diffuse": render_diffuse}
_FEW, _MANY = 4, 32  # Samples of the trial balls.


def measure_data_sets(data: Path | None, progress: Progress) -> dict[str, Table]:
    """It renders its own data, with the Blender that `LIMO_BLENDER` names. About ten minutes."""
    if not (executable := os.environ.get("LIMO_BLENDER")):
        progress.warn("Skipped data sets: set LIMO_BLENDER to a Blender executable")
        return {}
    blender = Blender(executable, threads=1)
    recipes = [Recipe(kind=kind, style="home", views=1) for kind in Kind]
    cases: list[tuple[str, Recipe, tuple[str, ...]]]
    cases = [(name, Recipe(), (name,)) for name in LIGHTS] + [("all six", Recipe(), LIGHTS)]
    cases += [(f"generated {r.kind}", replace(r, probes=1), ()) for r in recipes]
    errors = {
        name: irradiance_error(blender, replace(recipe, samples=16384), lights)
        for name, recipe, lights in progress.track(cases, "Rendering balls", len(cases))
    }
    speeds = {r.series: throughput(blender, r) for r in progress.track(recipes, "Timing", 2)}
    return {
        "Irradiance from true maps": errors,
        "Data-set throughput": {
            row: {series: found[row] for series, found in speeds.items()}
            for row in speeds[recipes[0].series]
        },
    }


def irradiance_error(blender: Blender, recipe: Recipe, lights: tuple[str, ...]) -> dict[str, float]:
    """In percent, over a white ball 1 cm wide: the mean difference, and that of the means.

    A recipe without a kind takes a test room with these `LIGHTS`. The ball is rendered twice
    with its `samples`, and the noise of their mean counts against the maps.
    """
    task = {**task_of(replace(recipe, balls=_SIZE), _SEED), "task": "check", "lights": lights}
    inside = F.avg_pool2d(outline(_SIZE * _FINER)[None], _FINER)[0] > 0.999
    pairs = []
    with tempfile.TemporaryDirectory() as scratch:
        for found in replace(blender, script=_REFERENCE).run(task, folder := Path(scratch)):
            ours = _shade("diffuse", folder, found, recipe, found["rotation"], _SIZE * _FINER)
            theirs = [torch.from_numpy(read_linear(folder / name)) for name in found["balls"]]
            pairs.append(torch.stack([F.avg_pool2d(ours, _FINER), *theirs])[..., inside])
    guess, first, second = torch.stack(pairs, 1)
    truth = (first + second) / 2
    return {
        "error %": 100 * ((guess - truth).abs().sum() / truth.sum()).item(),
        "bias %": 100 * (guess.sum() / truth.sum() - 1).item(),
        "the ball's own noise %": 50 * ((first - second).abs().sum() / truth.sum()).item(),
    }


def throughput(blender: Blender, recipe: Recipe) -> dict[str, float]:
    """A sample is a plate with one probe's mirror and diffuse balls. Times are CPU seconds."""
    trials = list(product(_SHADERS, (False, True), (_FEW, _MANY)))
    with tempfile.TemporaryDirectory() as scratch:
        folder, start = Path(scratch), _cpu_seconds()
        generate(folder / "ours", [recipe], range(_SEED, _SEED + 1), blender)
        seconds, views = _cpu_seconds() - start, open_dataset(folder / "ours").views
        count, start = sum(len(view.probes) for view in views), _cpu_seconds()
        for view in views:  # One remix for each light gives linearly independent samples.
            mixes = np.random.default_rng(0).random((len(view.lights),) * 2, np.float32)
            np.tensordot(mixes, view.light_plates(1), 1)
            for probe, shader in product(view.probes, _SHADERS.values()):
                mixed = torch.from_numpy(np.tensordot(mixes, view.light_hdris(probe, 1), 1))
                shader(mixed, Ball(recipe.balls, recipe.balls), np.array([np.eye(3)] * len(mixes)))
        remixed = (seconds + _cpu_seconds() - start) / (count * len(views[0].lights))

        task = {**task_of(recipe, _SEED), "task": "plain", "trials": trials}
        (plain,) = replace(blender, script=_REFERENCE).run(task, folder)
        exposure, measured, row = views[0].record.exposure, {}, {}
        for index, trial in enumerate(trials):
            pair = [torch.from_numpy(read_linear(folder / f"ball-{index}-{n}.exr")) for n in (0, 1)]
            measured[trial] = _noise(pair, exposure), plain["balls"][index]
        for name in _SHADERS:
            pair = [
                _shade(name, folder, m, recipe, plain["rotation"], recipe.balls)
                for m in plain["maps"]
            ]
            row[f"{name} noise %"] = noise = _noise(pair, exposure)
            row[f"plain {name} ball, s"] = min(
                _seconds_at(noise, measured[name, denoise, _FEW], measured[name, denoise, _MANY])
                for denoise in (False, True)
            )
    balls, each = sum(row[f"plain {name} ball, s"] for name in _SHADERS), seconds / count
    return row | {
        "plain plate, s": plain["plate"],
        "plain samples per CPU hour": 3600 / (plain["plate"] + balls),
        "LiMo's samples per CPU hour": 3600 / each,
        "ratio, without remixing": (plain["plate"] + balls) / each,
        # The balls' times are extrapolated, often far. This bound needs none of them.
        "ratio, if plain's balls were free": plain["plate"] / each,
        "ratio, one remix per light": (plain["plate"] + balls) / min(remixed, each),
        "ratio, if plain shared its plates": (plain["plate"] * len(views) / count + balls) / each,
    }


def _shade(
    material: str, folder: Path, place: dict[str, Any], recipe: Recipe, rotation: Any, size: int
) -> Tensor:
    maps = assemble_maps(folder / place["file"], recipe.map_width, [])[place["index"]]
    return _SHADERS[material](torch.from_numpy(maps), Ball(size, size), np.array([rotation]))[0]


def _noise(pair: list[Tensor], exposure: float) -> float:
    """The RMS noise of a ball as an sRGB picture, in percent of white, from two renders of it."""
    first, second = (tone.encode(exposure * ball) for ball in pair)
    inside = outline(first.shape[-1]) == 1
    return 100 * math.sqrt((first - second)[:, inside].square().mean().item() / 2)


def _seconds_at(noise: float, few: tuple[float, float], many: tuple[float, float]) -> float:
    """From the noise and time of two trials. Noise is a power of the samples, and time a line.

    The power is taken to be at least a half, as it is without a denoiser.
    """
    power = max(math.log(few[0] / many[0], _MANY / _FEW), 0.5)
    nearest, samples = (many, _MANY) if noise < math.sqrt(few[0] * many[0]) else (few, _FEW)
    needed = max(samples * (nearest[0] / noise) ** (1 / power), 1)
    return few[1] + (needed - _FEW) * (many[1] - few[1]) / (_MANY - _FEW)


def _cpu_seconds() -> float:
    """Of this process, and of the children that have ended."""
    return sum(os.times()[:4])

"""How well the true maps light a ball, against a ball that Cycles renders inside the scene."""

import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from limo.dataset.assembling import assemble_maps
from limo.dataset.blender import Blender
from limo.dataset.generating import task_of
from limo.dataset.layers import layer, read_channels
from limo.dataset.recipe import Recipe
from limo.evaluate.tables import Table
from limo.geometry.balls import Ball, outline
from limo.geometry.shading import render_diffuse

REFERENCE = "scripts/reference_balls.py"
_SIZE, _FINER = 8, 6


def irradiance_errors(blender: Blender, recipe: Recipe, seed: int = 0) -> Table:
    """By light, in percent of its irradiance: the mean difference, and that of the means.

    A recipe without a kind takes a test room with a light of every type. Its `samples` are the
    ball's, whose noise counts against the maps.
    """
    task = {**task_of(replace(recipe, balls=_SIZE), seed), "task": "check"}
    inside = F.avg_pool2d(outline(_SIZE * _FINER)[None], _FINER)[0].numpy() > 0.999
    pairs = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for found in replace(blender, script=REFERENCE).run(task, folder := Path(scratch)):
            lights, planes = found["lights"], read_channels(folder / found["ball"])
            maps = assemble_maps(folder / found["file"], recipe.map_width, lights)[found["index"]]
            rotations = np.array([found["rotation"]] * len(maps))
            ball = Ball(_SIZE * _FINER, _SIZE * _FINER)
            shaded = F.avg_pool2d(render_diffuse(torch.from_numpy(maps), ball, rotations), _FINER)
            ours = dict(zip(lights, shaded.numpy(), strict=True)) | {"": shaded.sum(0).numpy()}
            for name, image in ours.items():
                theirs = layer(planes, f"Combined_{name}" if name else "Combined")
                pairs[name.replace("_", " ") or "all lights"].append(
                    (image[:, inside], theirs[:, inside])
                )
    table = {}
    for name, images in pairs.items():
        guess, truth = np.array(images, np.float64).swapaxes(0, 1)
        table[name] = {
            "error %": 100 * np.abs(guess - truth).sum() / truth.sum(),
            "bias %": 100 * (guess.sum() / truth.sum() - 1),
        }
    return table

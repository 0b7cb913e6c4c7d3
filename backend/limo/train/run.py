"""`limo train`: from panoramas and data sets to a checkpoint."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from torch import nn

from limo import __version__
from limo.devices import choose_device
from limo.errors import InputError
from limo.files import require_folder, tidying
from limo.media.footage import fingerprint
from limo.options import Device, TrainOptions
from limo.placing import keeping_earlier
from limo.predict.checkpoint import BUILTIN, load_network, save_network
from limo.predict.network import Network
from limo.progress import SILENT, Progress
from limo.results import sole_use
from limo.threads import batched
from limo.train.cache import Kinds, load_shards, training_recipes, validation_recipes
from limo.train.fit import BATCH, Course, fit
from limo.train.objectives import CAMERA, DEPTH, LIGHTING, Objective, on_device
from limo.train.samples import stacked
from limo.train.sources import Sources, gather

_RATE, _FINE_RATE = 2e-3, 1e-3


def train(
    sources: Sequence[Path],
    folder: Path,
    options: TrainOptions,
    device_name: Device = Device.AUTO,
    progress: Progress = SILENT,
) -> Path:
    """Writes `builtin.safetensors`. Examples and progress stay in `cache/`, to resume from."""
    require_folder(folder)
    accelerator = Accelerator(cpu=choose_device(device_name).type == "cpu", mixed_precision="no")
    progress = progress if accelerator.is_main_process else SILENT
    start = None if options.from_scratch else options.start or BUILTIN
    with torch.random.fork_rng():
        torch.manual_seed(options.seed)
        network = load_network(start) if start else Network(options.members)
    network.members = network.members[: options.members]
    training, validation = gather(sources, options, progress)
    if not (start or training.scenes):
        raise InputError("--from-scratch", "needs a data set too, to learn depth and local light")
    with sole_use(folder, accelerator.is_main_process):
        _fit_heads(network, start, training, folder / "cache", options, accelerator, progress)
        recipes = validation_recipes(validation)
        kinds = load_shards(recipes, folder / "cache", PartialState(), progress)
    target = folder / "builtin.safetensors"
    if accelerator.is_main_process:
        record: dict[str, Any] = {
            "limo": __version__,
            "options": json.loads(json.dumps(asdict(options), default=lambda path: path.name)),
            "trained_on": [panorama.path.stem for panorama in training.panoramas],
            "validated_on": [panorama.path.stem for panorama in validation.panoramas],
            "scenes": {"training": len(training.scenes), "validation": len(validation.scenes)},
            "validation": validate(network.to(accelerator.device).eval(), kinds),
        }
        with tidying(folder), tidying(folder / "cache"), keeping_earlier(target, progress):
            save_network(target, network, record)
        for kind, errors in record["validation"].items():
            figures = ", ".join(f"{name} {value:.3f}" for name, value in errors.items())
            progress.note(f"Validation errors, {kind}: {figures}")
        progress.note(f"Wrote {target}")
    accelerator.wait_for_everyone()
    return target


def _fit_heads(
    network: Network,
    start: Path | None,
    training: Sources,
    cache: Path,
    options: TrainOptions,
    accelerator: Accelerator,
    progress: Progress,
) -> None:
    recipes = training_recipes(training, options)
    kinds = load_shards(recipes, cache, PartialState(), progress)

    heads = {f"lighting head {n}": (head, LIGHTING) for n, head in enumerate(network.members, 1)}
    heads["the camera head"] = (network.camera, CAMERA)
    if training.scenes:
        heads["the depth head"] = (network.depth, DEPTH)
    origin = fingerprint([start]) if start else options.members
    plan = (__version__, [recipe.key for recipe in recipes], origin, options.steps, options.seed)
    for name, (head, objective) in heads.items():
        digest = hashlib.sha256(repr((name, plan)).encode()).hexdigest()[:20]
        rate, state = _FINE_RATE if start else _RATE, cache / f"{digest}.pt"
        if draw := objective.sampler(kinds, BATCH):
            with torch.random.fork_rng():
                course = Course(name, options.steps, rate, options.seed, state)
                fit(head, objective, draw, course, accelerator, progress)


def validate(network: Network, kinds: Kinds) -> dict[str, dict[str, float]]:
    return {
        kind: _mean_errors(network, LIGHTING, kinds, kind)
        | _mean_errors(network.depth, DEPTH, kinds, kind)
        for kind in kinds
    }


@torch.no_grad()
def _mean_errors(
    head: nn.Module, objective: Objective, kinds: Kinds, kind: str
) -> dict[str, float]:
    device = next(head.parameters()).device
    rows = (objective.row(shard, row) for shard in kinds[kind] for row in objective.rows(shard))
    found = [
        objective.errors(head, on_device(stacked(part), device)) for part in batched(rows, BATCH)
    ]
    return {name: round(float(torch.cat([f[name] for f in found]).mean()), 4) for name in found[0]}

"""`limo train`: from a folder of panoramas to a checkpoint."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from limo import __version__
from limo.devices import choose_device
from limo.files import atomic
from limo.options import Device, TrainOptions
from limo.predict.checkpoint import save_network
from limo.predict.network import CameraHead, LightingHead, Network
from limo.progress import SILENT, Progress
from limo.train import fit, loss
from limo.train.cache import ViewCache
from limo.train.panoramas import find_panoramas, refuse_test_panorama, split
from limo.train.samples import Batch


def train(
    panoramas: Path,
    folder: Path,
    options: TrainOptions,
    device_name: Device = Device.AUTO,
    progress: Progress = SILENT,
) -> Path:
    """Writes `builtin.safetensors`. Views and finished heads stay in `cache/`, to resume from."""
    device = choose_device(device_name)
    training, validation = split(find_panoramas(panoramas), options.validation, options.hold_out)
    everything = training + validation
    for panorama in progress.track(everything, "Checking the panoramas", len(everything)):
        refuse_test_panorama(panorama.path, panorama.load())
    cache = ViewCache(folder / "cache", device, progress)
    shards = cache.training(training, options.views, options.seed)
    record: dict[str, Any] = {
        "limo": __version__,
        "options": asdict(options),
        "trained_on": [panorama.path.stem for panorama in training],
        "validated_on": [panorama.path.stem for panorama in validation],
    }

    def fitted(name: str, make: Callable[[], nn.Module], learn: Callable[[Any], None]) -> Any:
        recipe = (name, cache.identity(training), options.views, options.steps, options.seed)
        digest = hashlib.sha256(repr((__version__, recipe)).encode()).hexdigest()
        path = folder / "cache" / f"{name}-{digest[:12]}.safetensors"
        with torch.random.fork_rng():
            torch.manual_seed(
                int(hashlib.sha256(f"{name}{options.seed}".encode()).hexdigest()[:8], 16)
            )
            head = make().to(device)
            if not path.exists():
                learn(head)
                with atomic(path) as scratch:
                    save_file(head.state_dict(), scratch)
        head.load_state_dict(load_file(path))
        return head

    network = Network(options.members)
    for index in range(options.members):
        stage = f"Training head {index + 1} of {options.members}"
        learn = partial(
            fit.fit_lighting, shards=shards, steps=options.steps, stage=stage, progress=progress
        )
        network.members[index] = fitted(f"head{index}", LightingHead, learn)
    learn = partial(fit.fit_camera, shards=shards, steps=options.steps, progress=progress)
    network.camera = fitted("camera", CameraHead, learn)

    record["validation"] = _validate(network.cpu().eval(), cache.validation(validation))
    target = folder / "builtin.safetensors"
    save_network(target, network, record)
    figures = ", ".join(f"{name} {value:.3f}" for name, value in record["validation"].items())
    progress.note(f"Errors on {len(validation)} validation panoramas: {figures}")
    progress.note(f"Wrote {target}")
    return target


@torch.no_grad()
def _validate(network: Network, batch: Batch) -> dict[str, float]:
    errors = loss.lighting_errors(fit.predict(network, batch, torch.float32), batch)
    return {name: round(float(error.mean()), 4) for name, error in errors.items()}

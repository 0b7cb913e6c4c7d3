"""The examples on disk, and batches drawn from them."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import save_file

from limo.dataset.reading import View
from limo.diffusion.base import Base
from limo.diffusion.examples import Example, make_example
from limo.files import atomic
from limo.progress import Progress


def prepare_pool(
    places: list[tuple[View, str]],
    files: list[Path],
    base: Base,
    size: int,
    seed: int,
    accelerator: Accelerator,
    progress: Progress,
) -> None:
    """Fills the files that are missing. The processes share the work."""
    order = np.random.default_rng(seed).permutation(len(places))
    own = range(accelerator.process_index, len(files), accelerator.num_processes)
    if todo := [index for index in own if not files[index].exists()]:
        vae = base.vae(accelerator.device)
        for index in progress.track(todo, "Encoding examples", len(todo)):
            view, probe = places[order[index % len(places)]]
            random = np.random.default_rng([seed, index])
            with atomic(files[index]) as scratch:
                save_file(make_example(view, probe, base.family, vae, size, random), scratch)
    accelerator.wait_for_everyone()


def sampler(files: list[Path], batch: int) -> Callable[[np.random.Generator], Example]:
    """Each row of a batch is one query of one example, and all have one shape."""
    alike: dict[tuple[int, ...], list[Path]] = defaultdict(list)
    for path in files:
        with safe_open(path, "pt") as file:
            alike[tuple(file.get_slice("ball").get_shape())].append(path)
    groups = list(alike.values())

    def draw(random: np.random.Generator) -> Example:
        group = groups[random.choice(len(groups), p=[len(g) / len(files) for g in groups])]
        rows = [_row(group[index], random) for index in random.integers(len(group), size=batch)]
        return {name: torch.stack([row[name] for row in rows]) for name in rows[0]}

    return draw


def _row(path: Path, random: np.random.Generator) -> Example:
    with safe_open(path, "pt") as file:
        queries = file.get_tensor("queries")
        which = int(random.integers(len(queries)))
        whole = {name: file.get_tensor(name) for name in ("conditions", "ball")}
        return whole | {"queries": queries[which], "targets": file.get_slice("targets")[which]}

"""Views and their backbone features, made once and kept on disk in shards."""

import hashlib
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from limo.files import atomic
from limo.predict.backbone import Backbone
from limo.progress import Progress
from limo.threads import batched
from limo.train import samples
from limo.train.panoramas import Panorama
from limo.train.samples import Batch, Source

VERSION = 1
_SHARD, _BATCH = 512, 16
_VALIDATION_HEADINGS = 16


class ViewCache:
    def __init__(self, folder: Path, device: torch.device, progress: Progress) -> None:
        self._folder, self._device, self._progress = folder, device, progress
        self._backbone = cache(lambda: Backbone(device, fast_dtype(device)))
        self._source = cache(lambda panorama: Source.of(panorama.load()))

    def training(self, panoramas: list[Panorama], count: int, seed: int) -> list[Batch]:
        """Shards of `count` random views. A much-photographed place counts for a little more."""
        sizes = Counter(panorama.place for panorama in panoramas)
        chances = np.array([sizes[panorama.place] ** -0.5 for panorama in panoramas])
        shards, starts = [], range(0, count, _SHARD)
        for start in self._progress.track(starts, "Photographing", len(starts)):
            size = min(_SHARD, count - start)
            path = self._path(panoramas, f"{seed}:{start}:{size}")
            if not path.exists():
                random = np.random.default_rng([seed, start])
                chosen = random.choice(len(panoramas), size, p=chances / chances.sum())
                groups = [
                    list(zip(group, samples.random_views(len(group), random), strict=True))
                    for group in batched(chosen.tolist(), _BATCH)
                ]
                self._write(path, panoramas, groups, [seed, start])
            shards.append(load_file(path))
        return shards

    def validation(self, panoramas: list[Panorama]) -> Batch:
        path = self._path(panoramas, "level")
        if not path.exists():
            views = samples.level_views(_VALIDATION_HEADINGS)
            groups = [[(index, view) for view in views] for index in range(len(panoramas))]
            self._write(path, panoramas, groups, [])
        return load_file(path)

    @staticmethod
    def identity(panoramas: list[Panorama]) -> list[tuple[str, str, int]]:
        return [(p.path.name, p.place, p.path.stat().st_size) for p in panoramas]

    def _path(self, panoramas: list[Panorama], recipe: str) -> Path:
        key = (VERSION, self.identity(panoramas), recipe)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return self._folder / f"{digest[:20]}.safetensors"

    def _write(
        self,
        path: Path,
        panoramas: list[Panorama],
        groups: list[list[tuple[int, samples.View]]],
        seed: list[int],
    ) -> None:
        batches = []
        for index, group in enumerate(groups):
            pairs = [(self._source(panoramas[which]), view) for which, view in group]
            batch = samples.make_batch(pairs, self._backbone(), self._device, [*seed, index, 1])
            batches.append(batch | {"panorama": torch.tensor([which for which, _ in group])})
        with atomic(path) as scratch:
            save_file({name: torch.cat([b[name] for b in batches]) for name in batches[0]}, scratch)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it, which is four times as fast."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32

"""The loaded model: from a clip's condition maps to the clip with a ball painted in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from limo.diffusion import memory
from limo.diffusion.base import DTYPES, filled, open_model
from limo.diffusion.canvas import SIZE, canvas_shape, to_linear
from limo.diffusion.family import MAPS, QUERIES, Family, Query, Text, shifted
from limo.errors import InputError
from limo.options import EstimateOptions
from limo.progress import Progress

ADVICE = "Try --offload, --batch 1 or a smaller --size"
_USUAL_ASPECT = 16 / 9


@dataclass(frozen=True)
class Painter:
    family: Family
    path: Path
    transformer: Any
    vae: Any
    text: Text
    device: torch.device
    dtype: torch.dtype
    size: int
    steps: int
    batch: int
    seed: int
    progress: Progress

    def shape(self, aspect: float) -> tuple[int, int]:
        return canvas_shape(aspect, self.size, self.family.cell(self.vae))

    @torch.no_grad()
    def encode(self, maps: Tensor) -> Tensor:
        """[5, 3, T, H, W] to [5 C, T, h, w], which serves every query."""
        return self.family.encode(self.vae, maps.to(self.device)).flatten(0, 1)

    @torch.no_grad()
    def paint(self, conditions: Tensor, queries: list[Query]) -> list[Tensor]:
        """A linear [T, 3, H, W] clip for each query, by Euler steps along the flow.

        All start from the same noise, on every frame, so that they show the same surroundings.
        """
        shape = (len(conditions) // MAPS, *conditions.shape[1:])
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(self.seed))
        latents, conditions = (
            one.to(self.device).expand(len(queries), -1, -1, -1, -1) for one in (noise, conditions)
        )
        rows = [QUERIES.index(query) for query in queries]
        text = {name: value[rows] for name, value in self.text.items()}
        levels = shifted(torch.linspace(1, 0, self.steps + 1), self.family.shift).to(self.device)
        for step in self.progress.track(range(self.steps), "Painting the balls", self.steps):
            joined = torch.cat([conditions, latents], 1).to(self.dtype)
            level = levels[step].expand(len(queries))
            velocity = self.family.velocity(self.transformer, joined, level, text)
            latents = latents + (levels[step + 1] - levels[step]) * velocity.float()
        if not latents.isfinite().all():
            raise InputError(self.path, "these weights paint only NaN; the file is damaged")
        clips = (self.family.decode(self.vae, one)[0].cpu() for one in latents.split(1))
        return [to_linear(clip).transpose(0, 1) for clip in clips]


def load_painter(options: EstimateOptions, device: torch.device, progress: Progress) -> Painter:
    base, checkpoint = open_model(options.predictor, options.checkpoint, options.base)
    assert checkpoint
    family, dtype = base.family, DTYPES[options.precision]
    size = options.size or (checkpoint.record.size if checkpoint.record else SIZE)
    needs = memory.Needs.of(base, (size, round(size * _USUAL_ASPECT)), dtype)
    batch, offload = memory.plan(family.name, needs, device, options.batch, options.offload)
    if not checkpoint.record:
        progress.warn(f"{family.name} has never been run with the released weights; check its maps")
    if offload and not options.offload:
        progress.warn("The model does not fit the GPU, so it is offloaded, which is slower")
    home = memory.CPU if offload else device
    with memory.out_of_memory(family.name, ADVICE):
        text = {name: value.to(device) for name, value in base.text(home, dtype).items()}
        transformer = filled(base.empty_transformer(), checkpoint.weights, dtype, home)
        if offload:
            transformer.enable_group_offload(device, num_blocks_per_group=1)
        vae = base.vae(device)
    settings = (size, options.steps or family.steps, batch, options.seed)
    return Painter(
        family, checkpoint.path, transformer, vae, text, device, dtype, *settings, progress
    )

"""The optimisation loop that every head shares."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from limo.predict.network import CameraHead, Lighting, LightingHead, Network
from limo.predict.tokens import Tokens
from limo.progress import Progress
from limo.train import loss
from limo.train.cache import fast_dtype
from limo.train.samples import Batch

_BATCH = 64


def read_tokens(batch: Batch, dtype: torch.dtype = torch.float32) -> Tokens:
    return Tokens(batch["features"].to(dtype), batch["cues"], batch["colour"], batch["valid"])


def predict(head: LightingHead | Network, batch: Batch, dtype: torch.dtype) -> Lighting:
    with torch.autocast(batch["cues"].device.type, torch.bfloat16, dtype != torch.float32):
        return head(read_tokens(batch, dtype), batch["directions"])


def fit_lighting(
    head: LightingHead, shards: list[Batch], steps: int, stage: str, progress: Progress
) -> None:
    dtype = fast_dtype(head.basis.device)
    rows = [(s, r) for s, shard in enumerate(shards) for r in range(len(shard["soft"]))]

    def objective(batch: Batch) -> Tensor:
        return loss.lighting_loss(predict(head, batch, dtype), batch)

    _fit(head, objective, _batches(shards, rows, steps), steps, stage, progress)


def fit_camera(head: CameraHead, shards: list[Batch], steps: int, progress: Progress) -> None:
    """On softened views alone, whose sharpness cannot give the field of view away."""
    rows = [
        (s, r) for s, shard in enumerate(shards) for r in shard["soft"].nonzero()[:, 0].tolist()
    ]

    def objective(batch: Batch) -> Tensor:
        device = batch["cues"].device
        dtype = fast_dtype(device)
        with torch.autocast(device.type, torch.bfloat16, dtype != torch.float32):
            guess = head(read_tokens(batch, dtype))
        return loss.camera_loss(guess, batch)

    _fit(head, objective, _batches(shards, rows, steps), steps, "Training the camera", progress)


def _batches(shards: list[Batch], rows: list[tuple[int, int]], steps: int) -> Iterator[Batch]:
    order: list[int] = []
    for _ in range(steps):
        while len(order) < _BATCH:
            order += torch.randperm(len(rows)).tolist()
        chosen, order = [rows[index] for index in order[:_BATCH]], order[_BATCH:]
        yield {name: torch.stack([shards[s][name][r] for s, r in chosen]) for name in shards[0]}


def _fit(
    head: nn.Module,
    objective: Callable[[Batch], Tensor],
    batches: Iterator[Batch],
    steps: int,
    stage: str,
    progress: Progress,
    rate: float = 2e-3,
    decay: float = 0.1,
) -> None:
    device = next(head.parameters()).device
    optimiser = torch.optim.AdamW(head.parameters(), rate, (0.9, 0.98), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1) * (1 - step / steps)
    )
    head.train()
    for batch in progress.track(batches, stage, steps):
        optimiser.zero_grad()
        objective({name: value.to(device) for name, value in batch.items()}).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
    head.eval()

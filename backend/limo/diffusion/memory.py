"""Whether a model will fit, from its shapes alone. The weights are exact; the rest is a guess."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil  # type: ignore[import-untyped]
import torch

from limo.diffusion.base import Base
from limo.errors import InputError

CPU = torch.device("cpu")
_LIVE = 48  # Values for each token and channel at the peak of one block.
_RESIDENT = 0.1  # The share of an offloaded transformer that is on the GPU at once.


@dataclass(frozen=True)
class Needs:
    parameters: int
    blocks: int
    weights: int  # This and the rest are in bytes.
    encoders: int
    vae: int
    decoding: int
    query: int  # Working memory for each in a batch.

    @classmethod
    def of(cls, base: Base, shape: tuple[int, int], dtype: torch.dtype) -> "Needs":
        family, model, vae = base.family, base.empty_transformer(), base.empty_vae()
        pixels = shape[0] * shape[1]
        tokens = pixels // family.cell(vae) ** 2 * (family.frames // 4 + 1)
        width = model.config.num_attention_heads * model.config.attention_head_dim
        return cls(
            _count(model),
            model.config.num_layers + model.config.get("num_single_layers", 0),
            _count(model) * dtype.itemsize,
            sum(map(_count, base.empty_encoders())) * dtype.itemsize,
            _count(vae) * 4,
            pixels * family.decoding_bytes,
            tokens * width * _LIVE * dtype.itemsize,
        )

    def on_device(self, batch: int, offload: bool) -> int:
        """The encoders come and go before the rest, on the CPU if the model is offloaded."""
        working = self.vae + max(self.decoding, batch * self.query)
        if offload:
            return round(_RESIDENT * self.weights) + working
        return max(self.encoders, self.weights + working)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()  # A worker that stays alive still holds its last run's.
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)  # Apple's GPUs share it.


def require(subject: str, needed: int, device: torch.device, advice: str) -> None:
    if needed > (free := free_bytes(device)):
        kind = "GPU memory" if device.type == "cuda" else "memory"
        sizes = f"about {needed / 1e9:.1f} GB of {kind}, and {free / 1e9:.1f} GB is free"
        raise InputError(subject, f"will not fit: it needs {sizes}. {advice}")


def plan(
    name: str, needs: Needs, device: torch.device, batch: int | None, offload: bool | None
) -> tuple[int, bool]:
    """The batch and whether to offload, where the user left them open."""
    free = free_bytes(device)
    if offload is None:
        offload = device.type == "cuda" and needs.on_device(1, False) > free
    apart = offload and device.type == "cuda"  # Elsewhere, offloading frees nothing.
    advice = "Try a smaller --size, --precision bf16, a larger GPU or --predictor builtin"
    require(name, needs.on_device(1, apart), device, advice)
    if apart:
        require(name, max(needs.weights, needs.encoders), CPU, "Offloading keeps the model there")
    # A small batch leaves more dark exposures to skip; a large one moves the weights less often.
    most = batch or (10 if offload else 4)
    return max(n for n in range(1, most + 1) if needs.on_device(n, apart) <= free), offload


@contextmanager
def out_of_memory(subject: str, advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(subject, f"ran out of GPU memory. {advice}") from error


def _count(model: Any) -> int:
    return sum(parameter.numel() for parameter in model.parameters())

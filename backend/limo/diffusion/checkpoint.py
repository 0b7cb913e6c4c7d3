"""The transformer's weights: the released files, and ours. No file gets to run code."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from limo.diffusion.family import Family, Weights
from limo.errors import InputError
from limo.files import atomic, require_file
from limo.options import PredictorName
from limo.schemas import Schema

_KEY = "limo-diffusion"


class Record(Schema):
    """What our own files say of themselves."""

    version: Literal[1] = 1
    predictor: PredictorName
    base: str
    size: PositiveInt


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    weights: Weights  # Mapped, so that nothing is read until it is used.
    record: Record | None


def read_checkpoint(path: Path, family: Family) -> Checkpoint:
    require_file(path)
    with path.open("rb") as file:
        zipped = file.read(4) == b"PK\x03\x04"
    weights, record = (_read_torch(path), None) if zipped else _read_safetensors(path)
    if f"{family.input_layer}.weight" not in weights:
        makers = {"x_embedder.weight": "limo-image", "patch_embedding.weight": "limo-video"}
        hint = "".join(f"; try --predictor {makers[name]}" for name in makers if name in weights)
        raise InputError(path, f"these are not weights for {family.name}{hint}")
    return Checkpoint(path, family.renamed(weights), record)


def check_fit(checkpoint: Checkpoint, model: nn.Module, base: str) -> None:
    """`model` may be on the meta device."""
    wanted, found = (
        {name: list(value.shape) for name, value in weights.items()}
        for weights in (model.state_dict(), checkpoint.weights)
    )
    for name in (*wanted, *found):
        if name not in found:
            fault = f"{name} is missing"
        elif name not in wanted:
            fault = f"{name} has no place"
        elif found[name] != wanted[name]:
            fault = f"{name} is {found[name]}, not {wanted[name]}"
        else:
            continue
        raise InputError(checkpoint.path, f"these are not LiMo's weights for {base}: {fault}")


def write_checkpoint(path: Path, weights: Weights, record: Record) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in weights.items()}
    with atomic(path) as scratch:
        save_file(tensors, scratch, {_KEY: record.model_dump_json()})


def _read_safetensors(path: Path) -> tuple[Weights, Record | None]:
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_KEY)
        return load_file(path), Record.model_validate_json(text) if text else None
    except SafetensorError as error:
        raise InputError(path, f"not a checkpoint, or cut off ({error})") from error
    except ValidationError as error:
        raise InputError(path, "these weights are from another version of LiMo") from error


class _Ignored:
    """Stands in for DeepSpeed's own objects, which lie beside the weights."""

    def __init__(self, *arguments: Any) -> None:
        pass


def _read_torch(path: Path) -> Weights:
    if not zipfile.is_zipfile(path):
        raise InputError(path, "the file is cut off; download it again")
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        if unsafe := sorted(name for name in foreign if not name.startswith("deepspeed.")):
            raise InputError(path, f"unsafe: loading it would run {unsafe[0]}")
        with torch.serialization.safe_globals([(_Ignored, name) for name in foreign]):
            content = torch.load(path, "cpu", weights_only=True, mmap=True)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle fails in any number of ways.
        cause = "damaged, unsafe, or an archive to unpack: torch's weights-only loader refuses it"
        raise InputError(path, cause) from error
    weights = content.get("module", content) if isinstance(content, dict) else None
    if not (isinstance(weights, dict) and all(isinstance(v, Tensor) for v in weights.values())):
        raise InputError(path, "holds no model's weights")
    return weights

"""Choosing where tensors live."""

import torch

from limo.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
    if not available[name]:
        raise InputError("--device", f"this installation of torch finds no {name} device")
    return torch.device(name)

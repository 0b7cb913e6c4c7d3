"""Reading what `limo estimate` wrote beside its maps."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from limo.files import read_document
from limo.media.stills import read_picture
from limo.schemas import ShotFile, ShotFrame


def read_estimated_cameras(folder: Path) -> dict[int, ShotFrame]:
    """None, for maps from elsewhere."""
    path = folder / "cameras.json"
    frames = read_document(path, ShotFile).frames if path.exists() else []
    return {entry.frame: entry for entry in frames}


def confidence_file(folder: Path, number: int) -> Path:
    return folder / "confidence" / f"confidence.{number:04d}.png"


def read_confidence(path: Path) -> Tensor:
    """[3, H, W] in 0..1: red where the plate was clipped, and green where it was seen."""
    pixels = read_picture(path).pixels
    return torch.from_numpy(pixels / np.iinfo(pixels.dtype).max).permute(2, 0, 1).float()

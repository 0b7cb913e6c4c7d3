"""Photographing a panorama, for training, measuring and the demo."""

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Lens, Pinhole
from limo.geometry.equirect import Equirect
from limo.geometry.rotation import Array


def photograph(panorama: Tensor, lens: Lens, rotation: Array, width: int, height: int) -> Tensor:
    """The [3, height, width] linear picture that a camera takes of a [3, H, W] panorama."""
    source = Equirect.of(panorama)
    oversample = int(lens.span * source.width / 6.3 / width) + 1
    local = Pinhole(width * oversample, height * oversample, lens).pixel_directions()
    directions = (torch.from_numpy(rotation).float() @ local.flatten(1)).view(local.shape)
    return F.avg_pool2d(source.sample(panorama[None], source.locate(directions)[None]), oversample)[
        0
    ]

"""What the network reads of a plate: one token per 14-pixel patch."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.camera import Lens, Pinhole
from limo.geometry.projection import pixel_centres
from limo.geometry.rotation import Array
from limo.predict.backbone import PATCH, Backbone

MOST_TOKENS = 130
CUES = 9
_SOFT_PIXELS = 8  # Per patch. A 1024-wide panorama resolves this much even in a 40-degree view.


@dataclass(frozen=True)
class Tokens:
    """[B, N, ...] tensors. Only `colour` changes with the plate's exposure."""

    features: Tensor  # [B, N, FEATURES], from the backbone.
    cues: Tensor  # [B, N, CUES]: relative colour, contrast, clipping, place in the picture.
    colour: Tensor  # [B, N, 3], the log of linear colour.
    valid: Tensor  # [B, N]; false for padding.


def token_grid(aspect: float) -> tuple[int, int]:
    """Rows and columns of patches."""
    rows = min(max(round(math.sqrt(MOST_TOKENS / aspect)), 3), MOST_TOKENS // 3)
    return rows, max(min(round(rows * aspect), MOST_TOKENS // rows), 3)


def token_directions(lens: Lens, rotation: Array) -> Tensor:
    """[N, 3] directions of the patches, for a camera with this orientation."""
    rows, columns = token_grid(lens.aspect)
    local = Pinhole(columns, rows, lens).pixel_directions().flatten(1)
    return (torch.from_numpy(rotation).float() @ local).T


def fit_to_patches(images: Tensor, aspect: float) -> Tensor:
    """Resize [B, C, H, W] images to a whole number of patches."""
    rows, columns = token_grid(aspect)
    return _resized(images, (rows * PATCH, columns * PATCH))


def soften(images: Tensor) -> Tensor:
    """Blur fitted images, so that their sharpness says nothing about the field of view."""
    height, width = images.shape[-2:]
    small = _resized(images, (height * _SOFT_PIXELS // PATCH, width * _SOFT_PIXELS // PATCH))
    return _resized(small, (height, width))


def patch_means(images: Tensor) -> Tensor:
    """Fitted [B, C, H, W] images to [B, N, C]."""
    return F.avg_pool2d(images, PATCH).flatten(2).mT


def tokenize(plates: Tensor, backbone: Backbone) -> Tokens:
    """`plates` are fitted [B, 4, H, W] images: linear RGB, and how clipped each pixel is."""
    exposure = tone.auto_exposure(plates[:, :3], floor=0.01)
    linear = plates[:, :3] * exposure
    colour = (patch_means(linear) + 2e-3).log()
    log_grey = (tone.grey(linear) + 2e-3).log()
    mean = patch_means(log_grey)
    contrast = (patch_means(log_grey.square()) - mean.square()).clamp_min(0).sqrt()
    peak = F.max_pool2d(log_grey, PATCH).flatten(2).mT - mean
    clipped = patch_means(plates[:, 3:]).clamp(0, 1)
    rows, columns = (side // PATCH for side in plates.shape[-2:])
    place = (pixel_centres(columns, rows) - 0.5).flatten(1).T * torch.tensor([columns, rows]) / 6
    place = place.to(plates.device).expand(len(plates), -1, -1)
    relative = (colour - math.log(tone.KEY)).clamp_max(4)
    cues = torch.cat([relative, contrast, peak.clamp_max(5), clipped, clipped**0.3, place], -1)
    return Tokens(
        backbone(tone.encode(linear)),
        cues,
        colour - exposure.log()[..., 0],
        torch.ones_like(mean[..., 0], dtype=torch.bool),
    )


def _resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    # On the CPU, because MPS lacks the filter in some versions of torch.
    return F.interpolate(images.cpu(), size, mode="bilinear", antialias=True).to(images.device)

"""Texture for the unseen, so that a mirror shows a place and not a blur."""

import math

import torch
from torch import Tensor

from limo.geometry.equirect import Equirect, blur, enlarge, resize
from limo.geometry.rotation import heading_of, pitch_and_roll
from limo.predict.viewpoint import Viewpoint

_STRENGTH = 0.5
_SCALE = 8.0  # Degrees: whatever is coarser is the network's to say.
_BAND = 10 / 180  # In map heights, as are the distances over which detail fades, up and down.
_FADES = 5 / 180, 20 / 180


def borrowed_detail(shown: Tensor, seen: Tensor, viewpoint: Viewpoint) -> Tensor:
    """[3, H, W] gains about 1: the fine detail of the seen, mirrored over and over at its edges.

    Each line of latitude borrows from itself, so that a skyline runs on, and ground stays ground.
    """
    grid, lens = Equirect.of(shown), viewpoint.camera.lens
    known = seen.sum()
    if known < 1:
        return torch.ones_like(shown)
    logs = (shown + 0.05 * (shown * seen).sum() / known / 3 + 1e-20).log()
    smooth, support = _smoothed(torch.cat([logs * seen, seen])).split(3)
    detail = (logs - smooth / support.clamp_min(1e-3)).clamp(-1.5, 1.5) * seen

    rotation = viewpoint.camera.rotation
    middle, half = 0.5 - heading_of(rotation) / 360, 0.47 * lens.fov / 360
    u = (torch.arange(grid.width) + 0.5) / grid.width
    u = middle + _folded((u - middle + 0.5) % 1 - 0.5 + half, 2 * half) - half
    horizon = 0.5 - pitch_and_roll(rotation)[0] / 180
    reach = 0.85 * math.atan(lens.span / lens.aspect / 2) / math.pi
    v = (torch.arange(grid.height) + 0.5) / grid.height - horizon
    beyond = (v.abs() - reach).clamp_min(0)
    fade = torch.where(v < 0, *_FADES)
    v = horizon + v.clamp(-reach, reach) - v.sign() * _folded(beyond, min(_BAND, reach))
    uv = torch.stack(torch.meshgrid(u % 1, v, indexing="xy"))
    strength = _STRENGTH * (-beyond / fade).exp()[:, None]
    gains = (grid.sample(detail[None], uv[None])[0] * strength).exp()
    return gains / _smoothed(gains)


def _smoothed(maps: Tensor) -> Tensor:
    return enlarge(blur(resize(maps, 128), _SCALE), maps.shape[-1])


def _folded(values: Tensor, length: float) -> Tensor:
    """Back and forth between 0 and `length`."""
    return length - (values % (2 * length) - length).abs()

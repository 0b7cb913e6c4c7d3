"""Finding passers-by from depth: other frames see through the place where they stood.

Colour cannot find them where they are all that a probe's ray ever meets in the picture.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Camera, inset
from limo.geometry.projection import pixel_centres, sample_clamped
from limo.geometry.rotation import Array

_POINTS = (64, 96)  # Rows and columns that are tested.
_ALIKE = 0.88  # Inverse depths in a larger ratio than this are of one surface.


def find_passers(cameras: Sequence[Camera], nearness: Sequence[Tensor]) -> list[Tensor]:
    """From each frame's [H, W] inverse depth, a [1, H, W] mask of what half the frames lack."""
    near = torch.cat([_fitted(own[None], _POINTS) for own in nearness])
    uv = pixel_centres(*_POINTS[::-1])
    rays = torch.stack([_turned(camera.rotation, camera.lens.points(uv)) for camera in cameras], 1)
    votes = torch.zeros_like(near)
    for witness, own in zip(cameras, nearness, strict=True):
        offsets = torch.stack([near.new_tensor(witness.to_local(c.position)) for c in cameras], 1)
        points = _turned(witness.rotation.T, rays) + offsets[..., None, None] * near
        where = witness.lens.project(points).flatten(1, 2)[None]
        # The nearest thing around, so that an edge or a thin object is never seen through.
        found = sample_clamped(F.max_pool2d(own[None, None], 7, 2, 3), where)
        ratio = found.view(near.shape) * -points[2] / near
        shown = inset(where, witness.lens.aspect).view(near.shape) > 0
        # A tie goes against the surface: each frame still lays its own pixels over the map.
        votes += shown * torch.where(ratio < _ALIKE, 1.01, -1 * (ratio < 1 / _ALIKE))
    masks = F.max_pool2d((votes > 0).float()[:, None], 5, 1, 2)
    return [_fitted(mask, own.shape) for mask, own in zip(masks, nearness, strict=True)]


def _fitted(image: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(image[None], size, mode="nearest-exact")[0]


def _turned(rotation: Array, points: Tensor) -> Tensor:
    return torch.tensordot(points.new_tensor(rotation), points, 1)

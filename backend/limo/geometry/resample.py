"""Moving images between projections."""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.projection import Projection, pixel_centres
from limo.geometry.rotation import Array

_HOT = 32.0  # Radiance beyond this many times the mean is moved as energy, not interpolated.
_LEAN = 0.2  # A straight line through the logs would give 1/8.


def positions(
    source: Projection, target: Projection, rotations: Array, device: torch.device
) -> Tensor:
    """Where each target pixel lies in the source: [T, 2, h, w], or [1, ...] if no frame differs.

    `rotations` [T, 3, 3] take the source's axes to the target's.
    """
    find = _few_kept if target.width * target.height > 2**20 else _many_kept
    if (rotations == rotations[0]).all():
        return find(source, target, tuple(rotations[0].flat), device)[None]
    return torch.stack([find(source, target, tuple(r.flat), device) for r in rotations])


def look_up(images: Tensor, source: Projection, target: Projection, rotations: Array) -> Tensor:
    """Interpolate [T, C, H, W] images of any quantity at the target's pixels."""
    return source.sample(images, positions(source, target, rotations, images.device))


def reproject(images: Tensor, source: Projection, target: Projection, rotations: Array) -> Tensor:
    """Like `look_up` for radiance, but small bright lights keep their power.

    Interpolation can miss a sun or count it twice, so the brightest pixels are instead cut into
    pieces whose energy is dropped where each lands. The target must see what the source does.
    """
    device = images.device
    solid_angles = source.solid_angles(device)
    mean = images.flatten(2) @ solid_angles.flatten() / solid_angles.sum()
    level = _HOT * mean[..., None, None]
    if not (images.amax((2, 3), keepdim=True) > level).any():
        return look_up(images, source, target, rotations)
    smooth = torch.minimum(images, level)
    result = look_up(smooth, source, target, rotations)

    excess = torch.sub(images, smooth, out=smooth)
    frame, row, column = excess.sum(1).mul_(solid_angles).nonzero(as_tuple=True)
    coarseness = solid_angles.max() / target.solid_angles(device).mean()
    cuts = min(max(math.ceil(2 * math.sqrt(coarseness)), 2), 16)
    corner = torch.stack([column, row])[..., None]
    size = images.new_tensor([source.width, source.height]).view(2, 1, 1)
    pieces = source.directions(
        (corner + pixel_centres(cuts, cuts).to(device).view(2, 1, -1)) / size
    )
    turn = torch.from_numpy(np.array(rotations, np.float32)).to(device)[frame]
    uv = target.locate(torch.einsum("nij,jnp->inp", turn, pieces))
    energy = excess[frame, :, row, column] * (solid_angles[row, column] / cuts**2)[:, None]
    drop(result, target, frame, uv, energy)
    return result


def subdivide(images: Tensor) -> Tensor:
    """Double [T, C, H, W] radiance, leaning each pixel's light toward its brighter neighbours.

    Each pixel keeps its energy. Plain interpolation would bloat a lamp over the pixels beside it.
    """
    logs = F.pad(images.sum(1, keepdim=True).add_(1e-6).log_(), (1, 1, 1, 1), "replicate")
    right = (logs[..., 1:-1, 2:] - logs[..., 1:-1, :-2]).mul_(_LEAN).tanh_()
    down = (logs[..., 2:, 1:-1] - logs[..., :-2, 1:-1]).mul_(_LEAN).tanh_()
    result = images.new_empty(*images.shape[:3], 2, images.shape[3], 2)
    for row, sign in enumerate((-1, 1)):
        half = torch.addcmul(images, images, down, value=sign)
        for column, side in enumerate((-1, 1)):
            result[..., row, :, column] = torch.addcmul(half, half, right, value=side)
    return result.flatten(4).flatten(2, 3)


def drop(images: Tensor, target: Projection, frame: Tensor, uv: Tensor, energy: Tensor) -> None:
    """Add each [N, C] energy at each of its [2, N, P] positions, over the four nearest pixels."""
    x, y = uv[0] * target.width - 0.5, uv[1] * target.height - 0.5
    right, down = torch.tensor([[0, 1, 0, 1], [0, 0, 1, 1]], device=uv.device)
    column, row = x.floor().long()[..., None] + right, y.floor().long()[..., None] + down
    share = (1 - (column - x[..., None]).abs()) * (1 - (row - y[..., None]).abs())
    pixel = target.pixel_index(column, row).flatten(1)
    gain = share.flatten(1) / target.solid_angles(uv.device).flatten()[pixel]
    channels, count = images.shape[1], target.width * target.height
    plane = frame[:, None] * channels + torch.arange(channels, device=uv.device)
    index = plane[..., None] * count + pixel[:, None]
    images.view(-1).index_add_(0, index.flatten(), (energy[..., None] * gain[:, None]).flatten())


def _positions(
    source: Projection, target: Projection, rotation: tuple[float, ...], device: torch.device
) -> Tensor:
    directions = target.pixel_directions(device)
    inverse = directions.new_tensor(rotation).view(3, 3).T
    return source.locate((inverse @ directions.flatten(1)).view(directions.shape))


_few_kept, _many_kept = lru_cache(2)(_positions), lru_cache(16)(_positions)

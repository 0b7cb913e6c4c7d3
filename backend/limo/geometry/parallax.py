"""Seeing a picture with depth from another point, by marching rays across it."""

import torch
from torch import Tensor

from limo.geometry.camera import Lens
from limo.geometry.projection import sample_clamped

_STEPS, _HALVINGS = 28, 3
_THICKNESS = 0.15  # A ray that is further behind a surface than this has passed behind an edge.


def trace(
    nearness: Tensor, lens: Lens, origin: Tensor, directions: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Follow [3, N] camera-space rays from a point, through [H, W] inverse depth.

    Returns [2, N] image positions, and [N] masks of the rays that meet a surface there and of
    those that reach the distance unblocked. The rest end where the camera cannot see.
    """
    scale = float(origin.norm())
    enter, leave = _within_view(lens, origin, directions, scale)
    uv = directions.new_zeros(2, directions.shape[1])
    hit, escaped = (torch.zeros_like(enter, dtype=torch.bool) for _ in range(2))
    rays = (leave > enter).nonzero()[:, 0]
    if len(rays) == 0:
        return uv, hit, escaped

    def on_screen(distance: Tensor) -> Tensor:
        points = origin[:, None] + directions[:, rays] * distance[rays]
        return torch.cat([lens.project(points), -1 / points[2:]])

    def lead(points: Tensor) -> Tensor:
        """How far [3, N, S] points are in front of the surface, in inverse depth."""
        return points[2] - sample_clamped(nearness[None, None], points[None, :2])[0, 0]

    # Position and inverse depth are both linear along a ray's image, and so is a plane's lead.
    start, end = on_screen(enter)[..., None], on_screen(leave)[..., None]
    # Steps start short, as a small thing beside the origin fills much of its view.
    shares = torch.linspace(0, 1, _STEPS + 1, device=uv.device) ** 2
    gap = lead(torch.lerp(start, end, shares))
    blocked, step = ((gap[:, :-1] > 0) & (gap[:, 1:] <= 0)).max(1, keepdim=True)
    before, after = (torch.stack([shares[at], gap.gather(1, at)]) for at in (step, step + 1))
    for _ in range(_HALVINGS):
        share = (before[0] + after[0]) / 2
        middle = torch.stack([share, lead(torch.lerp(start, end, share))])
        ahead = middle[1] > 0
        before, after = torch.where(ahead, middle, before), torch.where(ahead, after, middle)
    crossing = (before[1] / (before[1] - after[1])).nan_to_num().clamp(0, 1)
    point = torch.lerp(start, end, torch.lerp(before[0], after[0], crossing))
    uv[:, rays] = point[:2, :, 0]
    hit[rays] = (blocked & (lead(point).abs() < _THICKNESS * point[2]))[:, 0]
    escaped[rays] = ~blocked[:, 0] & (gap[:, -1] > 0) & (leave[rays] >= 1e3 * scale)
    return uv, hit, escaped


def _within_view(
    lens: Lens, origin: Tensor, directions: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The distances between which each ray is inside the camera's frustum."""
    (left, right), (top, bottom), _ = lens.points(torch.tensor([[0.0, 1], [0, 1]])).tolist()
    planes = origin.new_tensor(
        [[1, 0, left], [-1, 0, -right], [0, 1, bottom], [0, -1, -top], [0, 0, -1]]
    )
    clearance = planes @ origin - origin.new_tensor([0, 0, 0, 0, 0.02 * scale])
    approach = planes @ directions
    crossing = -clearance[:, None] / torch.where(approach == 0, 1e-12, approach)
    enter = torch.where(approach >= 0, crossing, 0).amax(0).clamp_min(0)
    return enter, torch.where(approach < 0, crossing, torch.inf).amin(0).clamp_max(1e3 * scale)

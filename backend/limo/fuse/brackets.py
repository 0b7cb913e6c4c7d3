"""Merging a ball's exposures, which may disagree in level, in place and in content."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.fuse.rim import MARGIN
from limo.geometry.balls import centre_distance
from limo.media.align import displacement
from limo.spheres import Brackets

# Linear values. The hand-over starts well under white, which noise and generators both dim.
_HAND_OVER = (0.6, 0.8)
_CLIPPED = (0.85, 0.95)
_DIMMEST = 0.01  # Below this, one 8-bit code is over 6%.
_ROUNDING = (0.02, 0.04)  # Exposures that differ in level by less than this agree.


@dataclass(frozen=True, eq=False)
class Merged:
    radiance: Tensor  # [T, 3, S, S], at the level of the brightest exposure.
    unsure: Tensor | None  # [T, 3, S, S] in 0..1, where that is only a lower bound.
    offsets: Tensor  # [T, 3, E] log levels of the exposures against it; NaN where unknown.


def merge(brackets: Brackets) -> Merged:
    """Each value comes from the brightest exposure that holds it.

    A darker one can only add to what was clipped, so its ghosts never show. One whose
    lights are out of place is first moved onto the brighter ones.
    """
    images, evs = brackets.images, brackets.evs
    size = brackets.ball.width
    inside = (centre_distance(size) < size / 2 + MARGIN).to(images.device)
    offsets = _offsets(brackets)
    stops = images.new_tensor(evs).view(1, 1, -1)
    scales = (2**-stops / offsets.nan_to_num().exp() / brackets.albedo)[..., None, None]
    brighter = images[:, 0]
    radiance = brighter * scales[:, :, 0]
    pending = _ramp(brighter, _HAND_OVER if len(evs) > 1 else _CLIPPED).mul_(inside)
    # Few pixels stay clipped for long, so the rest is done on a list of them.
    where = pending.view(-1).nonzero()[:, 0]
    share, plane = pending.view(-1)[where], where // inside.numel()
    unsure = pending.zero_()
    for index in range(1, len(evs)):
        if len(where) == 0:
            break
        image, scale = images[:, index], scales[:, :, index].flatten()[plane]
        bound = radiance.view(-1)[where]
        values = image.take(where)
        denied = share * (values * scale < 0.5 * bound)
        if denied.any():
            frames = plane // 3
            doubted = _per_frame(denied, frames, len(image)) > 0.002 * _per_frame(
                share, frames, len(image)
            )
            image = _aligned(brighter, image, evs[index - 1] - evs[index], doubted)
            values = image.take(where)
            denied = share * (values * scale < 0.5 * bound)
        radiance.view(-1)[where] = bound + share * (values * scale - bound).clamp_min(0)
        unsure.view(-1).index_add_(0, where, denied)
        share = share * _ramp(values, _HAND_OVER if index < len(evs) - 1 else _CLIPPED)
        where, plane, share, brighter = where[share > 0], plane[share > 0], share[share > 0], image
    unsure.view(-1).index_add_(0, where, share)
    return Merged(radiance, unsure.clamp_max_(1) if unsure.max() > 0 else None, offsets)


def _offsets(brackets: Brackets) -> Tensor:
    """From blocks that two exposures both hold. Blocks forgive shifts, and the median ghosts."""
    ball, images = brackets.ball, brackets.images
    stride = max(ball.width // 64, 1)
    sparse = images[..., ::stride, ::stride].flatten(0, 1)
    outside = (~ball.inside(images.device)[None, ::stride, ::stride]).float()
    block = min(4, sparse.shape[-1] // 8)
    means = F.avg_pool2d(sparse, block).flatten(2).unflatten(0, images.shape[:2])
    tops = F.avg_pool2d(torch.maximum((sparse > _HAND_OVER[1]).float(), outside), block)
    usable = (tops.flatten(2).view(means.shape) == 0) & (means > _DIMMEST)
    both = usable[:, 1:] & usable[:, :-1]
    expected = images.new_tensor(brackets.evs).diff().view(-1, 1, 1) * math.log(2)
    ratios = torch.where(both, (means[:, 1:] / means[:, :-1]).log() - expected, torch.nan)
    steps = torch.where(
        both.sum(-1) >= 4, ratios.cpu().nanmedian(-1).values.to(both.device), torch.nan
    )
    steps = steps * _ramp(steps.abs(), _ROUNDING)
    return F.pad(steps.cumsum(1), (0, 0, 1, 0)).mT


def _aligned(brighter: Tensor, darker: Tensor, stops: float, wanted: Tensor) -> Tensor:
    moved = darker.clone()
    for frame in wanted.nonzero()[:, 0].tolist():
        bright, dark = (image[frame].mean(0).cpu().numpy() for image in (brighter, darker))
        right, down = displacement(bright, dark, stops, max(darker.shape[-1] // 24, 2))
        moved[frame] = darker[frame].roll((-round(down), -round(right)), (1, 2))
    return moved


def _per_frame(values: Tensor, frames: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add_(0, frames, values)


def _ramp(values: Tensor, span: tuple[float, float]) -> Tensor:
    return (values - span[0]).mul_(1 / (span[1] - span[0])).clamp_(0, 1)

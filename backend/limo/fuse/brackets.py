"""Merging a ball's exposures."""

import torch
from torch import Tensor

from limo.spheres import Brackets

# Linear values. The hand-over starts well under white, which noise and generators both dim.
_HAND_OVER = (0.6, 0.8)
_CLIPPED = (0.85, 0.95)


def merge(brackets: Brackets) -> tuple[Tensor, Tensor]:
    """[T, 3, S, S] radiance, and in 0..1 where it is only a lower bound.

    Each value comes from the brightest exposure that holds it, and a darker one can only add
    to what was clipped. So exposures that disagree leave no ghosts.
    """
    images, evs = brackets.images, brackets.evs
    radiance = images[:, 0] * (2 ** -evs[0] / brackets.albedo)
    pending = _ramp(images[:, 0], _HAND_OVER if len(evs) > 1 else _CLIPPED)
    for index, ev in enumerate(evs[1:], 1):
        if pending.max() == 0:
            break
        gain = torch.add(-radiance, images[:, index], alpha=2**-ev / brackets.albedo)
        radiance.addcmul_(gain.clamp_min_(0), pending)
        pending *= _ramp(images[:, index], _HAND_OVER if ev != evs[-1] else _CLIPPED)
    return radiance, pending


def _ramp(values: Tensor, span: tuple[float, float]) -> Tensor:
    return (values - span[0]).mul_(1 / (span[1] - span[0])).clamp_(0, 1)

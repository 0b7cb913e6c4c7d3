"""Turning a probability of key light into a few definite lights, which cast real shadows."""

import math

import torch
from torch import Tensor

from limo.geometry.equirect import Equirect, blur, enlarge, flux, resize
from limo.geometry.shading import CELLS

_CANDIDATES = Equirect(128, 64)
_MOST_LIGHTS = 4
_SOFT_RADIUS = math.radians(5)


def draw_lights(
    share: Tensor, shape: Tensor, hidden: Tensor, unseen: Tensor, least: float
) -> Tensor:
    """A [1, H, W] map of about unit flux, lit only where `hidden` [1, H, W] allows.

    `share` [cells] is the chance of key light in each cell, and `shape` is as in `Lighting`.
    Each light gathers the chances around the likeliest direction left, which barely changes
    diffuse shading. The surer it is that one light dominates, the further the first one reaches,
    so that a sunny day has one sun. Shares under `least` are too weak to cast a shadow, and
    stay a glow.
    """
    grid = Equirect.of(hidden)
    cells, candidates = (g.pixel_directions().flatten(1) for g in (CELLS, _CANDIDATES))
    cosines = candidates.T @ cells
    closeness = (4 * (cosines - 1)).exp()
    allowed = resize(hidden, _CANDIDATES.width).flatten() > 0.99
    dominance = float(((shape[0].sigmoid() - 0.5) / 0.25).clamp(0, 1))
    reach, radius = math.radians(45 + 135 * dominance), float(shape[1].exp())
    radius = min(radius, 0.12) ** (1 + 0.4 * dominance)
    result = torch.zeros_like(hidden)
    for _ in range(_MOST_LIGHTS):
        score = closeness @ share * allowed
        best = score.argmax()
        taken = share * ((reach - cosines[best].clamp(-1, 1).acos()) / 0.3 + 0.5).clamp(0, 1)
        if taken.sum() < least or score.max() == 0:
            break
        power = (taken * (0.6 + 0.4 * cosines[best])).sum()
        lobe = _disc(grid, candidates[:, best], radius) * hidden
        result += lobe * (power / flux(lobe).clamp_min(1e-12))
        share = share - taken
        reach, radius = math.radians(55), _SOFT_RADIUS
    glow = blur(share.view(1, CELLS.height, -1) / CELLS.solid_angles(), 15).clamp_min(0)
    return result + enlarge(glow, grid.width) * unseen


def _disc(grid: Equirect, direction: Tensor, radius: float) -> Tensor:
    """[H, W] values in 0..1, with a soft rim, and never narrower than a pixel."""
    chord = (grid.pixel_directions() - direction[:, None, None]).square().sum(0).sqrt()
    return (2 - 1.5 * chord / max(radius, math.tau / grid.width)).clamp(0, 1)

"""Steadying maps over time, in bounded memory."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.equirect import resize
from limo.geometry.shading import light_vectors, shade, spread_normals
from limo.spheres import GENERATED_FLICKER

Frames = Iterable[tuple[int, Tensor]]  # Frame numbers with their [3, H, W] maps.

_REACH = 6  # Frames averaged on each side.
_HISTORY = 25  # Frames that the noise is measured over.
_REGIONS = 16
_NORMALS = spread_normals(12)


def steady(frames: Frames, flicker: float = GENERATED_FLICKER) -> Iterator[tuple[int, Tensor]]:
    """Average each map with those neighbours that differ from it by no more than the noise.

    That is judged both for the whole map and region by region, so a switch stays on its own
    frame, even a small lamp's. Clean input has no noise, and passes through. No change in log
    irradiance beyond `flicker` is put down to noise.
    """
    window: deque[tuple[int, Tensor]] = deque(maxlen=2 * _REACH + 1)
    wholes: deque[Tensor] = deque(maxlen=_HISTORY)
    regions: deque[Tensor] = deque(maxlen=_HISTORY)

    def blend(later: int) -> tuple[int, Tensor]:
        """The frame that has `later` frames after it in the window."""
        own = len(window) - 1 - later
        number, own_map = window[own]
        if len(window) < 3:
            return number, own_map
        weights = _likeness(wholes, later, flicker) * _likeness(regions, later, math.inf)
        offsets = torch.arange(len(window)) - own
        nearness = (-0.5 * (offsets / (0.6 * _REACH)) ** 2).exp() * (offsets.abs() <= _REACH)
        weights = weights[-len(window) :] * nearness[:, None]
        weights = (weights / weights.sum(0)).view(-1, 1, _REGIONS // 2, _REGIONS)
        spread = F.interpolate(weights, (_REGIONS // 2, own_map.shape[2]))[:, 0, :, None]
        total = torch.zeros_like(own_map).unflatten(1, (_REGIONS // 2, -1))
        for (_, other), weight in zip(window, spread, strict=True):
            if weight.max() > 0:
                total.addcmul_(other.view(total.shape), weight.to(other.device))
        return number, total.flatten(1, 2)

    for number, hdri in frames:
        window.append((number, hdri.contiguous()))
        lit = shade(light_vectors(hdri[None]).cpu(), _NORMALS[None])
        wholes.append(_logs(lit.view(-1, 1)))
        regions.append(_logs(resize(hdri, _REGIONS).flatten(1).cpu()))
        if len(window) > _REACH:
            yield blend(_REACH)
    for later in reversed(range(min(_REACH, len(window)))):
        yield blend(later)


def average(frames: Frames) -> Tensor:
    """One map for the whole shot."""
    total, count = torch.zeros((), dtype=torch.float64), 0
    for _, hdri in frames:
        total, count = total + hdri.cpu().double(), count + 1
    return (total / count).float()


def _logs(values: Tensor) -> Tensor:
    return (values + 0.02 * values.median() + 1e-12).log()


def _likeness(history: deque[Tensor], later: int, limit: float) -> Tensor:
    """[T, parts] weights in 0..1 for a history of [values, parts] logs."""
    series = torch.stack(list(history))
    # White noise grows by a known factor with each order of difference, while a switch, a fade
    # and a smooth flicker each all but vanish from the median of one of them.
    estimates = [
        _rms(series.diff(order, 0)).median(0).values / math.sqrt(math.comb(2 * order, order) / 2)
        for order in (1, 2, 4)
        if order < len(series)
    ]
    tolerance = (6 * torch.stack(estimates).amin(0)).clamp(1e-6, limit)
    return (3 - 2 * _rms(series - series[-1 - later]) / tolerance).clamp(0, 1)


def _rms(values: Tensor) -> Tensor:
    return values.square().mean(1).sqrt()

"""From painted clips to bracketed balls. Stacks are [T, E, 3, S, S], linear and clipped."""

from collections.abc import Callable

import torch
from torch import Tensor

from limo.balls.crops import reconcile
from limo.balls.spot import Spot
from limo.diffusion.family import QUERIES, Query
from limo.geometry.balls import Ball, centre_distance
from limo.geometry.projection import pixel_centres, sample_clamped
from limo.predict.viewpoint import Viewpoint
from limo.spheres import EXPOSURES, MATERIALS

_NEAR_WHITE = 0.6  # Where the solver starts to lean on the next exposure.
_WHITE = 0.9
_RIM = 1.5  # Of the model's pixels, each of which is `margin` of the crop's.


def bracket(
    paint: Callable[[list[Query]], list[Tensor]],
    views: list[Viewpoint],
    ball: Ball,
    margin: float,
    batch: int,
) -> dict[str, Tensor]:
    """Asks for `batch` queries at a time, brightest first, until a ball clips nowhere.

    Its darker exposures then follow from that one, even any that were painted along with it, so
    that the batch's size does not change the result.
    """
    places = torch.stack([_crop_places(view, ball) for view in views])
    # The rim holds some of the plate, which no exposure dims: a window there would be a sun.
    pull = (max(ball.width / 2 - _RIM * margin, 1) / centre_distance(ball.width)).clamp_max(1)
    inner = sample_clamped(places, 0.5 + (pixel_centres(ball.width, ball.width)[None] - 0.5) * pull)
    crops: dict[str, list[Tensor]] = {material: [] for material in MATERIALS}
    waiting = list(QUERIES)
    while asked := waiting[:batch]:
        for query, clip in zip(asked, paint(asked), strict=True):
            if query not in waiting:
                continue
            waiting.remove(query)
            clip = clip[: len(views)]
            marked = torch.cat([clip, (clip > _WHITE).float()], 1)
            crops[query.material].append(sample_clamped(marked, inner if query.ev else places))
            if sample_clamped(clip, inner).max() < _NEAR_WHITE:
                waiting = [other for other in waiting if other.material != query.material]
    return {material: _completed(found) for material, found in crops.items()}


def blend(stacks: list[Tensor], weights: list[int]) -> Tensor:
    """A weighted mean that keeps the energy of a light which only some of the stacks show."""
    if len(stacks) == 1:
        return stacks[0]
    marked = (torch.cat([stack, (stack > _NEAR_WHITE).float()], 2) for stack in stacks)
    mean = torch.stack([w * one for w, one in zip(weights, marked, strict=True)]).sum(0)
    return _reconciled(list((mean / sum(weights)).unbind(1)))


def _crop_places(view: Viewpoint, ball: Ball) -> Tensor:
    spot = Spot(view.origin, ball.angle)
    return torch.from_numpy(spot.positions(view.camera.lens, ball.width)).float()


def _completed(crops: list[Tensor]) -> Tensor:
    last = len(crops) - 1
    darker = [crops[last] * 2 ** (ev - EXPOSURES[last]) for ev in EXPOSURES[last + 1 :]]
    return _reconciled(crops + darker)


def _reconciled(crops: list[Tensor]) -> Tensor:
    """From [T, 6, S, S] mixtures at each exposure: their values, then their clipped shares."""
    images = reconcile([crop.movedim(1, -1).numpy() for crop in crops], EXPOSURES)
    return torch.stack([torch.from_numpy(image).movedim(-1, 1) for image in images], 1).clamp(0, 1)

"""One picture with all that is known of it, whether from a panorama or a rendered scene."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.camera import Camera
from limo.geometry.rotation import Array
from limo.predict import tokens
from limo.predict.network import SKY

ASPECTS = (3 / 2, 3 / 2, 3 / 2, 3 / 2, 16 / 9, 16 / 9, 4 / 3, 1.0, 2.39, 3 / 4, 9 / 16)
FARTHEST = math.log(SKY / 2)  # Log inverse metres, as are the bounds below.
NEAREST = 3.0


@dataclass(frozen=True, eq=False)
class Example:
    """The world is turned so that the camera heads along +X."""

    scene: Tensor  # [3, h, w] linear and unclipped, fitted to patches.
    camera: Camera
    lights: list[tuple[Array, Tensor]]  # Probes, each with its true map on `RAYS`.
    bounds: Tensor  # [2, N, POINTS] between which the log of inverse depth lies.
    nearness: Tensor | None = None  # [h, w] inverse depth, as the lighting heads are given it.
    height: float = math.nan  # Of the camera over the ground, in metres.
    faults: bool = False
    soft: bool = False  # Blurred, to teach the field of view.


def at_points(maps: Tensor, aspect: float, mode: str = "area") -> Tensor:
    """[C, h, w] maps to [C, N, POINTS]."""
    size = [side * math.isqrt(tokens.POINTS) for side in tokens.token_grid(aspect)]
    return tokens.to_points(F.interpolate(maps[None], size, mode=mode)[0])


def vague_bounds(scene: Tensor, camera: Camera, indoor: bool | None) -> Tensor:
    """What is known of the depth in a photograph: it was taken from a tripod, over a floor.

    Without this, a head would learn that whatever looks real is a rendered scene's far backdrop.
    """
    rays = tokens.token_rays(camera.lens, camera.rotation)
    drop, length = -rays[..., 2], rays.norm(dim=-1)
    least = (drop / 2.2).clamp_min(math.exp(FARTHEST)).log()
    if indoor is None:
        return torch.stack([least, torch.full_like(least, NEAREST)])
    most = torch.maximum(drop / (0.7 if indoor else 1.1), length / (1.0 if indoor else 3.0)).log()
    if indoor:
        return torch.stack([torch.maximum(least, (length / 20).log()), most])
    red, green, blue = at_points(scene * tone.auto_exposure(scene), camera.lens.aspect)
    skylike = (blue > 0.3) & ((blue > 1.15 * red) & (blue > green) | (blue > 0.8))
    solid = torch.stack([least.clamp_min(math.log(1.5 * SKY)), most])
    return solid.masked_fill(skylike & (drop < -0.03 * length), FARTHEST)


def random_look(random: np.random.Generator, may_soften: bool) -> dict[str, Any]:
    return {"faults": random.random() < 0.7, "soft": may_soften and random.random() < 0.35}

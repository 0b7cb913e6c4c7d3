"""The five maps that ground "Lighting in Motion" in space, before any model's own scaling."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Lens
from limo.geometry.projection import pixel_centres
from limo.predict.viewpoint import Viewpoint

_SKY = 1e4  # Times the ball's distance.


@dataclass(frozen=True)
class Conditions:
    """[C, H, W] maps in the camera's space and the scene's units, with the ball in front."""

    image: Tensor  # Black on the ball.
    depth: Tensor  # Along the camera's axis.
    normals: Tensor  # Of the ball, and zero off it.
    direction: Tensor  # From the probe to each point; on the ball, the reflected line of sight.
    distance: Tensor  # From the probe.

    @property
    def ball(self) -> Tensor:
        return self.normals.any(0, keepdim=True)


def from_probe(lens: Lens, uv: Tensor, nearness: Tensor, origin: Tensor) -> tuple[Tensor, Tensor]:
    """For [2, ...] image positions with [...] inverse depth: their directions from a camera-space
    point, and their closeness, which is the log of how much nearer it is than the camera.

    Neither depends on the scene's units, and both hold for the sky.
    """
    rays = lens.points(uv)
    offsets = rays - origin.view(3, *[1] * nearness.ndim) * nearness
    squares = offsets.square().sum(0).clamp_min(1e-8)
    return offsets * squares.rsqrt(), 0.5 * (rays.square().sum(0) / squares).log()


def condition_maps(
    image: Tensor, nearness: Tensor, viewpoint: Viewpoint, angle: float
) -> Conditions:
    """From a [3, H, W] image and its [H, W] inverse depth, for a ball `angle` degrees across."""
    lens, centre = viewpoint.camera.lens, image.new_tensor(viewpoint.origin).view(3, 1, 1)
    uv = pixel_centres(image.shape[2], image.shape[1]).to(image.device)
    rays, reach = lens.points(uv), float(centre.norm())
    sight = F.normalize(rays, dim=0)
    along, radius = (sight * centre).sum(0), reach * math.sin(math.radians(angle) / 2)
    chord = along.square() - reach**2 + radius**2
    ball = (chord > 0) & (along > 0)
    surface = sight * (along - chord.clamp_min(0).sqrt())
    normals = F.normalize(surface - centre, dim=0) * ball
    nearness = nearness.clamp_min(1 / (_SKY * (reach or 1)))
    nearness = torch.where(ball, -1 / surface[2], nearness)
    direction, closeness = from_probe(lens, uv, nearness, centre.flatten())
    reflected = sight - 2 * (sight * normals).sum(0) * normals
    distance = rays.square().sum(0).sqrt() / nearness / closeness.exp()
    return Conditions(
        image * ~ball,
        1 / nearness[None],
        normals,
        torch.where(ball, reflected, direction),
        distance[None],
    )

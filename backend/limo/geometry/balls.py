"""Balls under perspective, in square crops that they just fill.

A crop's camera looks straight at the ball's centre, along -Z. With s = radius / distance, a ray
b off that axis meets the ball at incidence i, where sin b = s sin i. The normal is then i - b
from +Z, and the reflection 2i - b. An orthographic view has s = 0.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from limo.geometry.projection import CPU, Projection, pixel_centres


@dataclass(frozen=True)
class Ball(Projection):
    """As a `Projection`, a mirror ball: each pixel shows the direction that it reflects."""

    angle: float = 0.0  # Apparent diameter in degrees; 0 is orthographic.

    @property
    def _sine(self) -> float:
        return math.sin(math.radians(self.angle) / 2)

    @property
    def _cosine(self) -> float:
        return math.cos(math.radians(self.angle) / 2)

    def directions(self, uv: Tensor) -> Tensor:
        across, incidence, ray = self._angles(uv)
        return _tilted(across, 2 * incidence - ray)

    def normals(self, uv: Tensor) -> Tensor:
        across, incidence, ray = self._angles(uv)
        return _tilted(across, incidence - ray)

    def locate(self, directions: Tensor) -> Tensor:
        """Directions in the blind spot behind the ball land on its rim."""
        x, y, z = directions
        if self.angle == 0:
            radius = (0.5 - z / 2).clamp_(0, 1).sqrt_()
        else:
            table = _radius_table(self.angle, directions.device)
            position = z.clamp(-1, 1).acos_().mul_((len(table) - 2) / math.pi)
            index = position.long()
            radius = torch.lerp(table[index], table[index + 1], position.frac_().to(table.dtype))
        x = x + 1e-12  # Straight behind has no azimuth, yet must land on the rim.
        scale = radius / 2 * (x * x + y * y).clamp_min_(1e-30).rsqrt_()
        return torch.stack([0.5 + x * scale, 0.5 - y * scale])

    def _solid_angles(self, uv: Tensor) -> Tensor:
        _, incidence, ray = self._angles(uv)
        radius = incidence.sin() * self._cosine / ray.cos()
        d_reflection = 2 - self._sine * incidence.cos() / ray.cos()
        d_radius = self._cosine * incidence.cos() / ray.cos() ** 3
        stretch = (2 * incidence - ray).sin() * d_reflection / (radius * d_radius)
        return torch.where(self.inside(), stretch * (2 / self.width) ** 2, 0)

    def pixel_index(self, column: Tensor, row: Tensor) -> Tensor:
        return _stand_ins(self.width, row.device)[super().pixel_index(column, row)]

    def inside(self, device: torch.device = CPU) -> Tensor:
        """[S, S] mask of pixels clear of the outline, where the background mixes in."""
        return _inside(self.width, device)

    def extend(self, images: Tensor) -> Tensor:
        """Replace whatever is outside the ball in [..., S, S] images by its rim."""
        index = _stand_ins(self.width, images.device)
        flat = images.reshape(-1, len(index))
        return flat.gather(1, index.expand_as(flat)).view(images.shape)

    def _angles(self, uv: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        across = torch.stack([uv[0] * 2 - 1, 1 - uv[1] * 2])
        radius = across.square().sum(0).sqrt().clamp_min(1e-9)
        reach = radius.clamp_max(1)
        ray = (reach * self._sine / self._cosine).atan()
        incidence = (reach * ray.cos() / self._cosine).clamp_max(1).asin()
        return across / radius, incidence, ray


@lru_cache(maxsize=8)
def centre_distance(size: int) -> Tensor:
    """[S, S] pixels from the crop's centre. Cached: do not change it in place."""
    return (pixel_centres(size, size) - 0.5).square().sum(0).sqrt() * size


def outline(size: int) -> Tensor:
    """[S, S] share of each pixel that the ball covers."""
    return (size / 2 - centre_distance(size) + 0.5).clamp(0, 1)


def _tilted(across: Tensor, angle: Tensor) -> Tensor:
    return torch.cat([across * angle.sin(), angle.cos()[None]])


@lru_cache(maxsize=16)
def _radius_table(angle: float, device: torch.device, steps: int = 1024) -> Tensor:
    """Crop radius by reflection angle, from the fixed point of i = (reflection + b) / 2."""
    half = math.radians(angle) / 2
    reflection = torch.arange(steps + 2, dtype=torch.float64) * math.pi / steps
    ray = torch.zeros_like(reflection)
    for _ in range(40):
        incidence = ((reflection + ray) / 2).clamp_max(math.pi / 2)
        ray = (math.sin(half) * incidence.sin()).asin()
    return (ray.tan() / math.tan(half)).float().to(device)


@lru_cache(maxsize=16)
def _inside(size: int, device: torch.device) -> Tensor:
    return (_stand_ins(size, device) == torch.arange(size**2, device=device)).view(size, size)


@lru_cache(maxsize=16)
def _stand_ins(size: int, device: torch.device) -> Tensor:
    """For each pixel, itself if it is inside the ball, else the rim pixel on its radius."""
    offset = (pixel_centres(size, size, torch.float64) - 0.5) * size
    radius = offset.square().sum(0).sqrt().clamp_min(1e-9)
    limit = size / 2 - 0.5
    # Rounding to a pixel moves a point by 0.71 at most, so this always lands inside.
    pulled = offset * torch.where(radius <= limit, 1, (limit - 0.71) / radius)
    column, row = (pulled + size / 2).floor().long()
    return (row * size + column).flatten().to(device)

"""Equirectangular maps. This module owns the world's direction convention, which is Blender's:

+Z is up, +X is at the image centre, and +Y is a quarter of the way from the left.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from limo.geometry.projection import Projection, sample_clamped


@dataclass(frozen=True)
class Equirect(Projection):
    @classmethod
    def of(cls, maps: Tensor) -> "Equirect":
        return cls(maps.shape[-1], maps.shape[-2])

    def directions(self, uv: Tensor) -> Tensor:
        azimuth, polar = (0.5 - uv[0]) * math.tau, uv[1] * math.pi
        ring = polar.sin()
        return torch.stack([ring * azimuth.cos(), ring * azimuth.sin(), polar.cos()])

    def locate(self, directions: Tensor) -> Tensor:
        x, y, z = directions
        return torch.stack([0.5 - torch.atan2(y, x) / math.tau, z.clamp(-1, 1).acos() / math.pi])

    def _solid_angles(self, uv: Tensor) -> Tensor:
        band = 2 * math.sin(math.pi / 2 / self.height) * (uv[1] * math.pi).sin()
        return band * math.tau / self.width

    def sample(self, images: Tensor, uv: Tensor) -> Tensor:
        wrapped = torch.cat([images[..., -1:], images, images[..., :1]], -1)
        u = (uv[:, 0] * self.width + 1) / (self.width + 2)
        return sample_clamped(wrapped, torch.stack([u, uv[:, 1]], 1))

    def pixel_index(self, column: Tensor, row: Tensor) -> Tensor:
        return super().pixel_index(column % self.width, row)


def flux(maps: Tensor) -> Tensor:
    """Radiance integrated over the sphere: [..., H, W] to [...]."""
    return (maps * Equirect.of(maps).solid_angles(maps.device)).sum((-2, -1))


def resize(maps: Tensor, width: int) -> Tensor:
    """Resize [..., H, W] maps by overlap on the sphere, so each light keeps its power."""
    source = Equirect.of(maps)
    if source == Equirect(width, width // 2):
        return maps
    rows = _overlaps(source.height, width // 2, True, maps.device)
    columns = _overlaps(source.width, width, False, maps.device)
    return rows @ maps @ columns.T


def enlarge(maps: Tensor, width: int) -> Tensor:
    """Interpolate coarse [..., H, W] fields linearly."""
    rows = _tents(maps.shape[-2], width // 2, False, maps.device)
    return rows @ (maps @ _tents(maps.shape[-1], width, True, maps.device).T)


@lru_cache(maxsize=32)
def _tents(source: int, target: int, wrap: bool, device: torch.device) -> Tensor:
    """[target, source] weights of linear interpolation."""
    gap = (
        (torch.arange(target)[:, None] + 0.5) * source / target - 0.5 - torch.arange(source)
    ).abs()
    weights = (1 - (torch.minimum(gap, source - gap) if wrap else gap)).clamp_min(0)
    return (weights / weights.sum(1, keepdim=True)).to(device)


@lru_cache(maxsize=32)
def _overlaps(source: int, target: int, polar: bool, device: torch.device) -> Tensor:
    """[target, source]: the share of each new row or column that each old one covers."""
    old, new = (torch.linspace(0, 1, n + 1, dtype=torch.float64) for n in (source, target))
    if polar:
        old, new = -(old * math.pi).cos(), -(new * math.pi).cos()
    overlap = torch.minimum(new[1:, None], old[1:]) - torch.maximum(new[:-1, None], old[:-1])
    return (overlap.clamp_min(0) / new.diff()[:, None]).float().to(device)


def blur(maps: Tensor, degrees: float) -> Tensor:
    """A Gaussian blur of [..., H, W] maps on the CPU, about equally wide at every latitude."""
    height, width = maps.shape[-2:]
    sigma = math.radians(degrees)
    polar = (torch.arange(height) + 0.5) * math.pi / height
    down = (-0.5 * ((polar[:, None] - polar) / sigma) ** 2).exp() * polar.sin()
    around = (-0.5 * (torch.arange(width // 2 + 1) * sigma / polar.sin()[:, None]) ** 2).exp()
    return down / down.sum(1, keepdim=True) @ torch.fft.irfft(torch.fft.rfft(maps) * around, width)

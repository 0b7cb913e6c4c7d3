"""Mirror and white diffuse balls lit by a map."""

import math
from functools import lru_cache

import torch
from torch import Tensor

from limo.geometry.balls import Ball
from limo.geometry.equirect import Equirect, resize
from limo.geometry.projection import pixel_centres
from limo.geometry.resample import reproject
from limo.geometry.rotation import Array

CELLS = Equirect(32, 16)


def light_vectors(maps: Tensor, cells: Equirect = CELLS) -> Tensor:
    """The integral of radiance times direction over each cell: [..., H, W] to [..., 3, K].

    A surface receives the dot product of its normal with a cell's vector. That is exact unless
    its horizon cuts the cell, and so is exact for a sun however coarse the cells are. Their
    width must divide the maps'.
    """
    by_row, by_column = _moments(Equirect.of(maps), cells, maps.device)
    strips = (by_row @ maps.unflatten(-2, (cells.height, -1))).unflatten(-1, (cells.width, -1))
    return (strips * by_column).sum(-1).transpose(-3, -2).flatten(-2)


def shade(vectors: Tensor, normals: Tensor) -> Tensor:
    """Radiance of a white matte surface: [T, C, 3, K] vectors, [T, 3, N] normals, to [T, C, N]."""
    step = max(1, 2**18 // (vectors.shape[1] * vectors.shape[3]))  # Keeps a block in cache.
    frames = [
        torch.cat([(lights.mT @ part).relu_().sum(1) for part in facing.split(step, 1)], 1)
        for lights, facing in zip(vectors, normals.expand(len(vectors), -1, -1), strict=True)
    ]
    return torch.stack(frames) / math.pi


def irradiance(maps: Tensor, normals: Tensor) -> Tensor:
    """Irradiance of [T, C, H, W] maps at [3, N] world normals, finely enough to measure with."""
    return math.pi * shade(light_vectors(resize(maps, 1024), Equirect(128, 64)), normals[None])


def spread_normals(count: int) -> Tensor:
    """[3, count] directions spread evenly over the sphere, on a Fibonacci spiral."""
    index = torch.arange(count) + 0.5
    z, azimuth = 1 - 2 * index / count, index * math.pi * (3 - math.sqrt(5))
    ring = (1 - z * z).sqrt()
    return torch.stack([ring * azimuth.cos(), ring * azimuth.sin(), z])


def render_mirror(maps: Tensor, ball: Ball, rotations: Array) -> Tensor:
    """[T, 3, H, W] maps to [T, 3, S, S] crops."""
    return reproject(maps, Equirect.of(maps), ball, rotations.transpose(0, 2, 1))


def render_diffuse(maps: Tensor, ball: Ball, rotations: Array) -> Tensor:
    """[T, 3, H, W] maps to [T, 3, S, S] crops."""
    radiance = shade(light_vectors(maps), maps.new_tensor(rotations) @ _normals(ball, maps.device))
    return radiance.unflatten(-1, (ball.height, ball.width))


@lru_cache(maxsize=16)
def _normals(ball: Ball, device: torch.device) -> Tensor:
    return ball.normals(pixel_centres(ball.width, ball.height)).flatten(1).to(device)


@lru_cache(maxsize=16)
def _moments(grid: Equirect, cells: Equirect, device: torch.device) -> tuple[Tensor, Tensor]:
    """Direction times solid angle is separable: [h, 3, H / h] by row, [3, w, W / w] by column."""
    x, y, z = grid.pixel_directions()
    ring, band = torch.hypot(x, y), grid.solid_angles()[:, 0]
    around = torch.stack([x[0] / ring[0], y[0] / ring[0], torch.ones(grid.width)])
    along = torch.stack([ring[:, 0], ring[:, 0], z[:, 0]]) * band
    by_row = along.view(3, cells.height, -1).transpose(0, 1).contiguous()
    return by_row.to(device), around.view(3, cells.width, -1).to(device)

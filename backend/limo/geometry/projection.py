"""What maps, cameras and mirror balls share: a two-way link between pixels and directions.

Directions are unit vectors stacked as [3, ...]. Image positions are [2, ...] as (u, v), from
(0, 0) at the top left corner to (1, 1) at the bottom right.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Projection(ABC):
    """Pixel grids in their own local axes. They are hashable, so their tables are cached."""

    width: int
    height: int

    @abstractmethod
    def directions(self, uv: Tensor) -> Tensor:
        """The direction that each image position shows."""

    @abstractmethod
    def locate(self, directions: Tensor) -> Tensor:
        """The inverse of `directions`."""

    @abstractmethod
    def _solid_angles(self, uv: Tensor) -> Tensor:
        """Steradians of the pixels centred at `uv`."""

    def sample(self, images: Tensor, uv: Tensor) -> Tensor:
        """Bilinear look-up of [T, C, H, W] images at [T, 2, h, w] positions."""
        return sample_clamped(images, uv)

    def pixel_index(self, column: Tensor, row: Tensor) -> Tensor:
        """Flat index of the real pixel that stands for one at or just past the edge."""
        return row.clamp(0, self.height - 1) * self.width + column.clamp(0, self.width - 1)

    def pixel_directions(self, device: torch.device = CPU) -> Tensor:
        """[3, H, W]. Cached: do not change it in place."""
        return _tables(self, device)[0]

    def solid_angles(self, device: torch.device = CPU) -> Tensor:
        """[H, W] steradians, zero where a pixel shows nothing. Cached likewise."""
        return _tables(self, device)[1]


def pixel_centres(width: int, height: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """[2, H, W] positions."""
    u, v = ((torch.arange(count, dtype=dtype) + 0.5) / count for count in (width, height))
    return torch.stack(torch.meshgrid(u, v, indexing="xy"))


def sample_clamped(images: Tensor, uv: Tensor) -> Tensor:
    """Bilinear look-up that repeats the edge pixels."""
    grid = (uv * 2).sub_(1)
    # MPS has no border padding, so the positions are clamped instead.
    for axis, count in enumerate(images.shape[:1:-1]):
        grid[:, axis].clamp_(1 / count - 1, 1 - 1 / count)
    grid = grid.permute(0, 2, 3, 1)
    return F.grid_sample(images, grid.expand(len(images), -1, -1, -1), align_corners=False)


@lru_cache(maxsize=32)
def _tables(projection: Projection, device: torch.device) -> tuple[Tensor, Tensor]:
    uv = pixel_centres(projection.width, projection.height, torch.float64)
    bands = uv.split(2**18 // projection.width + 1, 1)  # Doubles of a 4K map would take a gigabyte.
    directions = torch.cat([projection.directions(band).float() for band in bands], 1)
    return directions.to(device), projection._solid_angles(uv).float().to(device)

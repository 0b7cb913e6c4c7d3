"""Pinhole cameras, in Blender's axes: looking along -Z, with +X right and +Y up."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from limo.geometry.projection import Projection
from limo.geometry.rotation import Array, orientation


@dataclass(frozen=True)
class Lens:
    fov: float  # Horizontal, in degrees.
    aspect: float  # The picture's width over its height, as displayed.
    shift: tuple[float, float] = (0.0, 0.0)  # Right and up, in picture widths.

    @property
    def span(self) -> float:
        """The picture's width at unit depth."""
        return 2 * math.tan(math.radians(self.fov) / 2)

    @property
    def matrix(self) -> Array:
        """`points`, as a matrix for (u, v, 1)."""
        origin, right, down = self.points(torch.tensor([[0.0, 1, 0], [0, 0, 1]])).double().numpy().T
        return np.stack([right - origin, down - origin, origin], 1)

    def points(self, uv: Tensor) -> Tensor:
        """Image positions [2, ...] as camera-space points [3, ...] at unit depth."""
        x = (uv[0] - 0.5 + self.shift[0]) * self.span
        y = ((0.5 - uv[1]) / self.aspect + self.shift[1]) * self.span
        return torch.stack([x, y, -torch.ones_like(x)])

    def project(self, points: Tensor) -> Tensor:
        """The inverse of `points`, at any depth. What is behind lands far outside 0..1."""
        x, y, z = points
        scale = (z * -self.span).clamp_min_(1e-6).reciprocal_()
        u = x * scale + (0.5 - self.shift[0])
        v = 0.5 - (y * scale - self.shift[1]) * self.aspect
        return torch.stack([u.masked_fill_(z >= 0, -1e6), v])


@dataclass(frozen=True)
class Pinhole(Projection):
    lens: Lens

    def directions(self, uv: Tensor) -> Tensor:
        points = self.lens.points(uv)
        return points * points.square().sum(0).rsqrt()

    def locate(self, directions: Tensor) -> Tensor:
        return self.lens.project(directions)

    def _solid_angles(self, uv: Tensor) -> Tensor:
        area = self.lens.span**2 / self.lens.aspect / (self.width * self.height)
        return area * -(self.directions(uv)[2] ** 3)


@dataclass(frozen=True, eq=False)
class Camera:
    lens: Lens
    rotation: Array = field(default_factory=orientation)  # Camera to world.
    position: Array = field(default_factory=lambda: np.zeros(3))

    @property
    def matrix(self) -> Array:
        """Camera to world, 4x4."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, self.position
        return matrix

    def to_world(self, u: float, v: float, depth: float) -> Array:
        """The world point under an image position, `depth` along the camera axis."""
        point = self.lens.points(torch.tensor([u, v], dtype=torch.float64)).numpy()
        return self.position + self.rotation @ point * depth

    def to_local(self, point: Array) -> Array:
        return self.rotation.T @ (point - self.position)


def inset(uv: Tensor, aspect: float) -> Tensor:
    """How far inside the picture [..., 2, h, w] positions lie, in widths; negative outside."""
    margin = 0.5 - (uv - 0.5).abs_()
    return torch.minimum(margin[..., :1, :, :], margin[..., 1:, :, :] / aspect)

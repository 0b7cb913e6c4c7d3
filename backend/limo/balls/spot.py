"""Where a ball is in a picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from limo.geometry.camera import Lens, Pinhole
from limo.geometry.projection import pixel_centres
from limo.geometry.rotation import Array, turned_toward
from limo.options import Mark


@dataclass(frozen=True, eq=False)
class Spot:
    """The cone that a ball fills, in the camera's axes. Off the axis, its outline is an ellipse."""

    direction: Array
    angle: float  # Its diameter, in degrees.

    @classmethod
    def of(cls, mark: Mark, lens: Lens) -> "Spot":
        """The cone through a circle; between the ellipse's two radii, the circle's is the mean."""
        turns = torch.arange(16, dtype=torch.float64) * math.tau / 16
        rim = [mark.u + mark.radius * turns.cos(), mark.v + mark.radius * lens.aspect * turns.sin()]
        rays = Pinhole(1, 1, lens).directions(torch.stack(rim)).numpy()
        direction = rays.mean(1) / np.linalg.norm(rays.mean(1))
        return cls(direction, 2 * math.degrees(np.arccos((direction @ rays).clip(-1, 1)).mean()))

    @property
    def rotation(self) -> Array:
        """From the crop's axes to the camera's."""
        return turned_toward(np.eye(3), self.direction)

    @property
    def slope(self) -> float:
        return math.tan(math.radians(self.angle) / 2)

    def mark(self, lens: Lens) -> Mark:
        rim = self.positions(lens, 2, math.sqrt(2)).reshape(2, -1)
        centre = rim.mean(1, keepdims=True)
        radius = np.hypot(*((rim - centre) / [[1], [lens.aspect]])).mean()
        return Mark(float(centre[0, 0]), float(centre[1, 0]), float(radius))

    def gap(self, other: "Spot") -> float:
        """Degrees between the two centres."""
        return math.degrees(math.acos(np.clip(self.direction @ other.direction, -1, 1)))

    def overlaps(self, other: "Spot") -> bool:
        return self.gap(other) < 0.45 * (self.angle + other.angle)

    def moved(self, right: float, down: float, scale: float) -> "Spot":
        """By radii, within its own crop."""
        direction = self.rotation @ [right * self.slope, -down * self.slope, -1]
        return Spot(
            direction / np.linalg.norm(direction), 2 * math.degrees(math.atan(self.slope * scale))
        )

    def positions(self, lens: Lens, size: int, reach: float = 1) -> NDArray[Any]:
        """[2, size, size] picture positions of a crop that extends `reach` radii each way."""
        across = (pixel_centres(size, size, torch.float64) * 2 - 1) * reach * self.slope
        rays = torch.stack([across[0], -across[1], -torch.ones_like(across[0])]).flatten(1)
        return lens.project(torch.from_numpy(self.rotation) @ rays).view(2, size, size).numpy()

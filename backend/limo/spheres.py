"""`Spheres`: what every predictor and every real ball produces, and the solver consumes."""

from dataclasses import dataclass

from torch import Tensor

from limo.geometry.balls import Ball
from limo.geometry.rotation import Array

EXPOSURES = (0.0, -3.0, -6.0, -9.0, -12.0)


@dataclass(frozen=True, eq=False)
class Brackets:
    """One ball at several exposures, over a few frames."""

    ball: Ball
    evs: tuple[float, ...]  # Brightest first. Each multiplies linear light by 2 ** ev.
    images: Tensor  # [T, E, 3, S, S], linear and clipped to 0..1.
    albedo: float = 1.0

    @classmethod
    def expose(cls, radiance: Tensor, ball: Ball, evs: tuple[float, ...] = EXPOSURES) -> "Brackets":
        """From [T, 3, S, S] unclipped crops."""
        gains = radiance.new_tensor([2**ev for ev in evs]).view(-1, 1, 1, 1)
        return cls(ball, evs, (radiance[:, None] * gains).clamp_(0, 1))


@dataclass(frozen=True, eq=False)
class Seen:
    """Light that the camera recorded, which a ball's few pixels would only blur."""

    radiance: Tensor  # [T, 3, H, W] world maps.
    weight: Tensor  # [T, 1, H, W], from 0 where nothing is known to 1.


@dataclass(frozen=True, eq=False)
class Spheres:
    """A few consecutive frames. One of the two balls may be missing."""

    numbers: list[int]
    rotations: Array  # [T, 3, 3] camera-to-world, for a camera that looks at the ball's centre.
    mirror: Brackets | None
    diffuse: Brackets | None
    seen: Seen | None = None

    @property
    def materials(self) -> dict[str, Brackets]:
        both = {"mirror": self.mirror, "diffuse": self.diffuse}
        return {name: brackets for name, brackets in both.items() if brackets}

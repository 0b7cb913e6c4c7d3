"""Where probes go in a view: by the paper's depth rule, or where the light changes fastest."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from mathutils import Matrix, Vector

from ..generate.sight import Hit, Sight
from .sources import Box

RADIUS = 0.08  # Of a ball on screen, in picture widths.
_TRIES = 24
_DISC = [(0.0, 0.0)] + [(math.cos(k * math.tau / 8), math.sin(k * math.tau / 8)) for k in range(8)]


@dataclass(frozen=True)
class Pose:
    matrix: Matrix  # Camera to world, without scale.
    span: float  # The picture's width at unit depth.
    aspect: float

    def ray(self, u: float, v: float) -> Vector:
        """To the point at unit depth."""
        local = Vector(((u - 0.5) * self.span, (0.5 - v) * self.span / self.aspect, -1))
        return self.matrix.to_3x3() @ local

    def project(self, point: Vector) -> tuple[float, float, float]:
        """U and V from the top left, and depth."""
        x, y, z = self.matrix.inverted() @ point
        if z > -1e-5:
            return 0.5, 0.5, 0
        return 0.5 - x / z / self.span, 0.5 + y / z / self.span * self.aspect, -z

    def sees(self, point: Vector, sight: Sight) -> bool:
        """Whether a ball here is in the picture, with nothing in front of its centre."""
        u, v, depth = self.project(point)
        inside = abs(u - 0.5) <= 0.5 - RADIUS and abs(v - 0.5) <= 0.5 - RADIUS * self.aspect
        return depth > 0 and inside and is_clear(self.matrix.translation, point, sight)


def is_clear(start: Vector, end: Vector, sight: Sight) -> bool:
    return sight.cast(start, end - start, (end - start).length) is None


@dataclass(frozen=True)
class Placer:
    pose: Pose
    sight: Sight
    lights: list[Box]
    rng: random.Random

    def place(self, count: int, targeted: float) -> list[tuple[str, Vector]]:
        """Probes and how each was placed. Fewer than `count` if the view is nearly all sky."""
        aims = cycle(
            [("surface", self.above_surface), ("sun", self.in_sun), ("lamp", self.by_lamp)]
        )
        placed = []
        for index in range(count):
            name, find = next(aims) if index >= count * (1 - targeted) else ("depth", self.by_depth)
            if point := find():
                placed.append((name, point))
            elif point := self.by_depth():
                placed.append(("depth", point))
        return placed

    def by_depth(self) -> Vector | None:
        """The nearest surface behind the ball, times 0.25 + 0.73 u ** 0.4."""
        for _ in range(_TRIES):
            u, v = self._spot()
            disc = [(u + x * RADIUS, v + y * RADIUS * self.pose.aspect) for x, y in _DISC]
            if depths := [
                self.pose.project(hit.point)[2] for at in disc if (hit := self._hit(*at))
            ]:
                depth = min(depths) * (0.25 + 0.73 * self.rng.random() ** 0.4)
                return self.pose.matrix.translation + self.pose.ray(u, v) * depth
        return None

    def above_surface(self, accept: Callable[[Vector], bool] = lambda _: True) -> Vector | None:
        """Where the centre of an object that stands on a floor or a table would be."""
        for _ in range(_TRIES):
            if (hit := self._hit(*self._spot())) and hit.normal.z > 0.7:
                point = hit.point + hit.normal * self.pose.project(hit.point)[2] * self.rng.uniform(
                    0.01, 0.06
                )
                if accept(point) and self.pose.sees(point, self.sight):
                    return point
        return None

    def in_sun(self) -> Vector | None:
        suns = [Vector(box.centre).normalized() for box in self.lights if box.distant]
        return self.above_surface(lambda p: not self.sight.cast(p, suns[0])) if suns else None

    def by_lamp(self) -> Vector | None:
        """Of several points in the open, the nearest to any lamp."""
        lamps = np.array([box.centre for box in self.lights if not box.distant])
        camera = self.pose.matrix.translation
        hits = [hit for _ in range(_TRIES) if len(lamps) and (hit := self._hit(*self._spot()))]
        points = [camera.lerp(hit.point, self.rng.uniform(0.5, 0.95)) for hit in hits]
        return min(points, key=lambda p: np.linalg.norm(lamps - p, axis=1).min(), default=None)

    def _spot(self) -> tuple[float, float]:
        margin = min(RADIUS * self.pose.aspect, 0.5)
        return self.rng.uniform(RADIUS, 1 - RADIUS), self.rng.uniform(margin, 1 - margin)

    def _hit(self, u: float, v: float) -> Hit | None:
        return self.sight.cast(self.pose.matrix.translation, self.pose.ray(u, v))

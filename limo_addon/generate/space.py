"""Finding room for furniture, on a grid over the floor."""

import math
from collections.abc import Callable, Iterable
from random import Random

import numpy as np
from mathutils import Matrix, Vector

from .looks import Look
from .pieces import Piece, Point, pose
from .plans import Plan, edges

Maker = Callable[[Random, Look], Piece]
_CELL = 0.1


class Space:
    def __init__(self, rng: Random, plan: Plan, look: Look) -> None:
        self.rng, self.plan, self.look = rng, plan, look
        self.placed: list[tuple[Piece, Matrix]] = []
        x, y = np.meshgrid(*(np.arange(-0.25, side + 0.3, _CELL) for side in plan.size))
        self._x, self._y = x.ravel(), y.ravel()
        inside = np.zeros(x.size, bool)
        for (a, b), (c, d) in edges(plan.outline):
            if b != d:
                crossing = a + (self._y - b) * (c - a) / (d - b)
                inside ^= ((b > self._y) != (d > self._y)) & (self._x < crossing)
        self._taken = np.where(inside, 0.0, np.inf)  # Up to what height each cell is filled,
        self._limit = np.full(x.size, plan.height)  # and how high it may be.
        for wall in plan.walls:
            for hole in wall.openings:
                reach, window = hole.width / 2 + 0.2, hole.kind == "window"
                cells = self._cells(
                    wall.at(hole.middle), (-reach, 0), (reach, 0.45 if window else 0.9)
                )
                limit = self._limit[cells]
                self._limit[cells] = limit.clip(max=(hole.low + 0.35) * window)

    def by_wall(self, make: Maker, count: int = 1, z: float = 0, tries: int = 2) -> None:
        """Stand pieces against walls, or hang them at height `z`, as far as there is room."""
        walls, rng = self.plan.walls, self.rng

        def spots() -> Iterable[Matrix]:
            for wall in rng.choices(walls, [wall.length for wall in walls], k=30):
                yield wall.at(wall.length * rng.uniform(0.05, 0.95), z)

        for _ in range(count):
            any(self.place(make(rng, self.look), spots()) for _ in range(tries))

    def facing(self, make: Maker) -> None:
        """Against a wall, as nearly opposite the last piece as there is room for."""
        if not self.placed:
            return self.by_wall(make)
        last = self.placed[-1][1]
        ahead, origin = last.col[1].xyz, last.translation
        spots = [
            wall.at(along) for wall in self.plan.walls for along in np.arange(0.6, wall.length, 0.3)
        ]
        spots.sort(key=lambda spot: -(spot.translation - origin).normalized().dot(ahead))
        self.place(make(self.rng, self.look), spots)

    def in_the_open(self, make: Maker, margin: float = 0.45, tries: int = 3) -> None:
        """Near the middle if it can, with `margin` metres to walk around it."""
        rng, (width, depth) = self.rng, self.plan.size

        def spots() -> Iterable[Matrix]:
            for spread in np.linspace(0.05, 0.4, 25):
                x, y = (side * (0.5 + rng.uniform(-spread, spread)) for side in (width, depth))
                yield pose(x, y, 0, rng.choice([0, 0, 1, 2, 2, 3]) * math.pi / 2)

        any(self.place(make(rng, self.look), spots(), margin) for _ in range(tries))

    def in_rows(
        self, pieces: list[Piece], step: tuple[float, float], share: float, turn: float = 0
    ) -> None:
        """On `share` of the points of a grid."""
        for x, y in self.grid(*step):
            if self.rng.random() < share:
                spots = [pose(x, y + shift, 0, turn) for shift in (0, 0.4, -0.4)]
                self.place(self.rng.choice(pieces), spots, 0.1)

    def grid(self, *step: float) -> list[tuple[float, float]]:
        """Evenly spread points of the floor, about `step` apart along X and Y."""
        counts = [max(1, round(side / gap)) for side, gap in zip(self.plan.size, step, strict=True)]
        xs, ys = (
            side * (np.arange(n) + 0.5) / n for side, n in zip(self.plan.size, counts, strict=True)
        )
        return [
            (float(x), float(y))
            for x in xs
            for y in ys
            if self._taken[self._cells(pose(x, y), (-0.3, -0.3), (0.3, 0.3))].max() < np.inf
        ]

    def place(self, piece: Piece, spots: Iterable[Matrix], margin: float = 0) -> bool:
        """At the first of these spots where it fits."""
        low, high = piece.bounds()
        near, far = (low[0] - 0.05, low[1] + 0.02), (high[0] + 0.05, max(high[1] + 0.05, 0.2))
        for spot in spots:
            z = spot.translation.z
            around = self._cells(spot, np.subtract(near, margin), np.add(far, margin))
            cells = self._cells(spot, near, far) if margin else around
            clear = self._taken[around].max(initial=0) <= (z + low[2] if z else 0)
            if clear and z + high[2] <= self._limit[cells].min(initial=np.inf):
                self._taken[cells] = z + high[2]
                self.placed.append((piece, spot))
                return True
        return False

    def standing_room(self) -> list[Vector]:
        """Points of the floor with nothing tall on them."""
        free = self._taken < 1
        return [Vector((x, y, 0)) for x, y in zip(self._x[free], self._y[free], strict=True)]

    def _cells(
        self, matrix: Matrix, near: Point | np.ndarray, far: Point | np.ndarray
    ) -> np.ndarray:
        x, y = self._x - matrix[0][3], self._y - matrix[1][3]
        u, v = x * matrix[0][0] + y * matrix[1][0], x * matrix[0][1] + y * matrix[1][1]
        return (u > near[0]) & (u < far[0]) & (v > near[1]) & (v < far[1])

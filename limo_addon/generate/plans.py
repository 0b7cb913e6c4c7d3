"""Floor plans: an anticlockwise outline, and the openings in its walls and roof."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random

from mathutils import Matrix, Vector

from .pieces import pose

Corner = tuple[float, float]


@dataclass(frozen=True)
class Opening:
    kind: str  # "window", "door" or "doorway".
    middle: float  # Along the wall.
    width: float
    low: float
    high: float


@dataclass
class Wall:
    """A rectangle along its matrix's X and Z, with the room toward its +Y. Roofs are walls too."""

    matrix: Matrix
    length: float
    height: float
    openings: list[Opening] = field(default_factory=list)

    def at(self, along: float, z: float = 0) -> Matrix:
        return self.matrix @ pose(along, 0, z)


@dataclass
class Plan:
    outline: list[Corner]
    height: float
    walls: list[Wall]
    roofs: list[Wall] = field(default_factory=list)  # With none, the ceiling is flat and whole.
    rise: float = 0.0  # Of the ridge, which runs along X, above the walls.
    bays: int = 0

    @property
    def size(self) -> Corner:
        return max(x for x, _ in self.outline), max(y for _, y in self.outline)

    @property
    def floor_area(self) -> float:
        return sum(a * d - b * c for (a, b), (c, d) in edges(self.outline)) / 2

    @property
    def wall_area(self) -> float:
        return self.height * sum(wall.length for wall in self.walls)

    def windows(self) -> list[tuple[Wall, Opening]]:
        walls = self.walls + self.roofs
        return [(wall, hole) for wall in walls for hole in wall.openings if hole.kind == "window"]

    def ceiling_at(self, y: float) -> float:
        return self.height + self.rise * (1 - abs(2 * y / self.size[1] - 1))


def edges(outline: list[Corner]) -> list[tuple[Corner, Corner]]:
    return list(pairwise([*outline, outline[0]]))


def home_plan(rng: Random, smallest: float, largest: float, stretch: float) -> Plan:
    """A rectangle with corners notched or cut off: L and T shapes, alcoves, piers."""
    width, depth = (
        rng.uniform(smallest + 0.5, largest),
        rng.uniform(smallest, (smallest + largest) / 2),
    )
    width *= stretch
    corners = [Vector(corner) for corner in ((0, 0), (width, 0), (width, depth), (0, depth))]
    outline = []
    for index, corner in enumerate(corners):
        back, ahead = corners[index - 1] - corner, corners[(index + 1) % 4] - corner
        shape, most = rng.random(), 0.45 if index == 0 else 0.22
        back, ahead = back * rng.uniform(most / 3, most), ahead * rng.uniform(most / 3, most)
        if depth > 3.3 and shape < (0.45 if index == 0 else 0.2):
            inner = [corner + back + ahead] if shape > 0.05 else []
            outline += [corner + back, *inner, corner + ahead]
        else:
            outline.append(corner)
    height = rng.choice([rng.uniform(2.35, 2.7), rng.uniform(2.4, 3.4)])
    plan = _walled([(point.x, point.y) for point in outline], height)
    long = [wall for wall in plan.walls if wall.length > 2]
    rng.shuffle(long)
    sill = rng.choice([0.08, 0.5, 0.85, 0.9, 1.0])
    head = rng.uniform(2.05, height - 0.2)
    glazed = 2 if len(long) > 3 and rng.random() < 0.4 else 1
    for wall in long[:glazed]:
        count = rng.randint(1, max(1, int(wall.length / 1.9)))
        span = min(wall.length / count - 0.7, rng.uniform(0.9, 2.8))
        slack = (wall.length / count - span) / 2 - 0.3
        shift = rng.uniform(-slack, slack)
        for index in range(count):
            middle = wall.length * (index + 0.5) / count + shift
            wall.openings.append(Opening("window", middle, span, sill, head))
    bare = [wall for wall in plan.walls if not wall.openings and wall.length > 1.3]
    for wall in rng.sample(bare, min(len(bare), rng.choice([1, 1, 2]))):
        outer = all(
            wall.matrix.col[1].xy.dot(p - wall.matrix.translation.xy) > -0.01 for p in outline
        )
        kind = "doorway" if outer and rng.random() < 0.45 else "door"
        wall.openings.append(Opening(kind, rng.choice([0.62, wall.length - 0.62]), 0.86, 0, 2.04))
    return plan


def hall_plan(rng: Random) -> Plan:
    """A row of equal bays, under a flat or pitched roof with skylights."""
    bays, bay, depth = rng.randint(3, 5), rng.uniform(3.2, 4.4), rng.uniform(7.5, 12)
    width = bays * bay
    plan = _walled([(0, 0), (width, 0), (width, depth), (0, depth)], rng.uniform(3.8, 6))
    plan.bays, plan.rise = bays, rng.choice([0, rng.uniform(0.12, 0.3) * depth])
    middles = [bay * (index + 0.5) for index in range(bays)]
    sill, span = rng.choice([0.7, 1.1, plan.height - 1.6]), bay * rng.uniform(0.35, 0.7)
    for wall in plan.walls[: rng.choice([1, 3]) : 2]:
        wall.openings += [Opening("window", x, span, sill, plan.height - 0.5) for x in middles]
    plan.walls[1].openings.append(Opening("door", depth * rng.uniform(0.3, 0.7), 2.2, 0, 2.8))
    slope, lit = math.hypot(depth / 2, plan.rise), rng.random() < 0.75
    for wall in plan.walls[::2]:
        lean = pose(0, 0, plan.height, 0, -math.atan2(depth / 2, plan.rise))
        lights = [Opening("window", x, 0.4 * bay, 0.45 * slope, 0.8 * slope) for x in middles]
        plan.roofs.append(Wall(wall.matrix @ lean, width, slope, lights[::2] if lit else []))
    return plan


def _walled(outline: list[Corner], height: float) -> Plan:
    walls = [
        Wall(pose(a, b, 0, math.atan2(d - b, c - a)), math.hypot(c - a, d - b), height)
        for (a, b), (c, d) in edges(outline)
    ]
    return Plan(outline, height, walls)

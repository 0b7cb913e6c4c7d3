"""Models as plain lists, in metres. A piece stands on z = 0 and faces +Y."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Vector

Triple = tuple[float, float, float]
Point = Sequence[float]


@dataclass(frozen=True)
class Paint:
    finish: str  # A key of `finishes.FINISHES`.
    colour: Triple  # Linear albedo.
    glow: Triple | None = None  # Emitted radiance.


@dataclass(frozen=True)
class Socket:
    """A place for a lamp. Which ones are lit is decided once the room is furnished."""

    kind: str
    matrix: Matrix
    size: float = 0.0


def pose(x: float = 0, y: float = 0, z: float = 0, turn: float = 0, tilt: float = 0) -> Matrix:
    """Tilted about X, turned about Z, then moved."""
    return Matrix.LocRotScale((x, y, z), Euler((tilt, 0, turn)), None)


@dataclass(eq=False)
class Piece:
    """One mesh, and the pieces on or around it. A piece added twice shares its mesh."""

    name: str
    points: list[Point] = field(default_factory=list)
    faces: list[tuple[Sequence[int], Paint, bool]] = field(default_factory=list)
    children: list[tuple["Piece", Matrix]] = field(default_factory=list)
    sockets: list[Socket] = field(default_factory=list)
    asset: tuple[Any, Matrix] | None = None  # A collection to instance in place of the mesh.

    def add(
        self, child: "Piece", x: float = 0, y: float = 0, z: float = 0, turn: float = 0
    ) -> None:
        self.children.append((child, pose(x, y, z, turn)))

    def merge(self, other: "Piece", x: float, y: float, turn: float) -> None:
        """Make another piece's mesh part of this one."""
        matrix, first = pose(x, y, 0, turn), len(self.points)
        self.points += [(matrix @ Vector(point))[:] for point in other.points]
        for corners, paint, smooth in other.faces:
            self.faces.append(([first + corner for corner in corners], paint, smooth))

    def socket(self, kind: str, at: Triple, size: float = 0, turn: float = 0) -> None:
        self.sockets.append(Socket(kind, pose(*at, turn), size))

    def walk(self, matrix: Matrix) -> Iterator[tuple["Piece", Matrix]]:
        yield self, matrix
        for child, local in self.children:
            yield from child.walk(matrix @ local)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and high corners of the box around this piece and its children."""
        points = np.concatenate(
            [
                np.array(piece.points) @ np.array(matrix)[:3, :3].T + np.array(matrix)[:3, 3]
                for piece, matrix in self.walk(pose())
                if piece.points
            ]
        )
        return points.min(0), points.max(0)

    def face(self, paint: Paint, corners: Sequence[Point]) -> None:
        self.faces.append((range(len(self.points), len(self.points) + len(corners)), paint, False))
        self.points += corners

    def plate(self, paint: Paint, at: Triple, width: float, height: float) -> None:
        """An upright rectangle that faces +Y. `at` is the middle of its lower edge."""
        x, y, z = at
        left, right, top = x + width / 2, x - width / 2, z + height
        self.face(paint, [(left, y, z), (right, y, z), (right, y, top), (left, y, top)])

    def loft(
        self,
        paint: Paint,
        rings: Sequence[Sequence[Point]],
        matrix: Matrix | None = None,
        smooth: bool = False,
        caps: bool = True,
    ) -> None:
        """A skin over anticlockwise rings of equal length, from the bottom up."""
        first, count = len(self.points), len(rings[0])
        for ring in rings:
            self.points += [(matrix @ Vector(point))[:] for point in ring] if matrix else ring
        last = len(self.points) - count
        for start in range(first, last, count):
            for index in range(count):
                a, b = start + index, start + (index + 1) % count
                self.faces.append(((a, b, b + count, a + count), paint, smooth))
        if caps:
            self.faces.append((range(first + count - 1, first - 1, -1), paint, False))
            self.faces.append((range(last, last + count), paint, False))

    def box(
        self,
        paint: Paint,
        at: Triple,
        size: Triple,
        soft: float = 0,
        turn: float = 0,
        tilt: float = 0,
    ) -> None:
        """`at` is the middle of its base. `soft` is the radius of its edges."""
        x, y, height = size[0] / 2, size[1] / 2, size[2]
        soft = min(soft, 0.9 * x, 0.9 * y, 0.45 * height)

        def ring(z: float, inset: float = 0) -> list[Point]:
            if not soft:
                return [(x, y, z), (-x, y, z), (-x, -y, z), (x, -y, z)]
            a, b, c, d = x - inset, y - soft, x - soft, y - inset
            half = [(a, b), (c, d), (-c, d), (-a, b)]
            return [(sign * u, sign * v, z) for sign in (1, -1) for u, v in half]

        rings = [ring(0), ring(height)]
        if soft:
            rings = [ring(0, 0.8 * soft), ring(soft), ring(height - soft), ring(height, 0.8 * soft)]
        self.loft(paint, rings, pose(*at, turn, tilt), smooth=soft > 0)

    def lathe(
        self,
        paint: Paint,
        at: Triple,
        profile: Sequence[tuple[float, float]],
        sides: int = 12,
        caps: bool = True,
        tilt: float = 0,
    ) -> None:
        """`profile` is (radius, height) from the bottom up."""
        rings = [_circle(radius, z, sides) for radius, z in profile]
        self.loft(paint, rings, pose(*at, 0, tilt), smooth=True, caps=caps)

    def rod(self, paint: Paint, start: Triple, end: Triple, radius: float, sides: int = 6) -> None:
        along = Vector(end) - Vector(start)
        matrix = Matrix.LocRotScale(start, along.to_track_quat("Z", "Y"), None)
        rings = [_circle(radius, z, sides) for z in (0, along.length)]
        self.loft(paint, rings, matrix, smooth=sides > 4)

    def ball(self, paint: Paint, at: Triple, radii: Triple, rough: Random | None = None) -> None:
        """An ellipsoid about `at`; lumpy and faceted if `rough` is given."""
        rings = []
        for angle in (-1.35, -0.8, -0.27, 0.27, 0.8, 1.35):
            ring = _circle(math.cos(angle), math.sin(angle), 10)
            rings.append([Vector(p) * rough.uniform(0.8, 1.15) for p in ring] if rough else ring)
        self.loft(paint, rings, Matrix.LocRotScale(at, None, radii), smooth=not rough)

    def legs(self, paint: Paint, y: float, size: Triple, radius: float, splay: float = 0) -> None:
        """Four legs under a `size` centred on (0, `y`). Upright ones are square."""
        for dx in (-size[0] / 2, size[0] / 2):
            for dy in (-size[1] / 2, size[1] / 2):
                if splay:
                    top = (dx * (1 - splay), y + dy * (1 - splay), size[2])
                    self.rod(paint, (dx, y + dy, 0), top, radius)
                else:
                    self.box(paint, (dx, y + dy, 0), (2 * radius, 2 * radius, size[2]))


def _circle(radius: float, z: float, sides: int) -> list[Point]:
    angles = (math.tau * index / sides for index in range(sides))
    return [(radius * math.cos(angle), radius * math.sin(angle), z) for angle in angles]

"""Trees, bushes and rocks."""

import math
from random import Random

from mathutils import Vector

from ..looks import colour, neutral, scaled
from ..pieces import Paint, Piece, Triple, pose


def fronds(piece: Piece, rng: Random, at: Triple, length: float, count: int) -> None:
    """Long leaves that arch out from one point."""
    green = colour(rng, (0.22, 0.36), (0.65, 0.9), (0.08, 0.22))
    for _ in range(count):
        matrix = pose(*at, rng.uniform(0, math.tau), rng.uniform(0.1, 1.4))
        size, paint = (
            length * rng.uniform(0.6, 1),
            Paint("matte", scaled(green, rng.uniform(0.6, 1.4))),
        )
        for half in (
            [(0, 0, 0), (0.13, 0.55, 0), (-0.13, 0.55, 0)],
            [(-0.13, 0.55, 0), (0.13, 0.55, 0), (0, 1, -0.2)],
        ):
            piece.face(paint, [(matrix @ (size * Vector(point)))[:] for point in half])


def tree(rng: Random) -> Piece:
    piece, height = Piece("Tree"), rng.uniform(4, 10)
    bark, kind = Paint("soil", colour(rng, (0.06, 0.1), (0.2, 0.6), (0.06, 0.2))), rng.random()
    girth, green = height * rng.uniform(0.018, 0.035), _foliage_colour(rng)
    piece.lathe(bark, (0, 0, 0), [(1.4 * girth, 0), (girth, 0.5), (0.4 * girth, 0.8 * height)], 7)
    if kind < 0.1:  # A palm.
        fronds(piece, rng, (0, 0, 0.8 * height), 2.8, 40)
    elif kind < 0.35:  # A conifer.
        for tier in range(7):
            radius = height * 0.22 * (1 - tier / 7.5)
            at: Triple = (0, 0, height * (0.25 + 0.11 * tier))
            _crown(piece, rng, at, (radius, radius, 0.09 * height), scaled(green, 0.6), 110)
    else:
        for _ in range(rng.randint(5, 8)):
            x, y = (rng.uniform(-0.22, 0.22) * height for _ in range(2))
            at, radius = (x, y, height * rng.uniform(0.5, 0.85)), height * rng.uniform(0.14, 0.22)
            piece.rod(bark, (0, 0, height * rng.uniform(0.25, 0.45)), at, 0.3 * girth, 5)
            _crown(piece, rng, at, (radius, radius, 0.8 * radius), green, 150)
    return piece


def bush(rng: Random) -> Piece:
    piece, size = Piece("Bush"), rng.uniform(0.35, 0.9)
    radii = (size * rng.uniform(1, 1.8), size, size)
    _crown(piece, rng, (0, 0, 0.6 * size), radii, _foliage_colour(rng), 260)
    return piece


def rock(rng: Random) -> Piece:
    piece, size = Piece("Rock"), rng.uniform(0.2, 0.8)
    radii = (size * rng.uniform(1, 1.5), size, size * rng.uniform(0.5, 1))
    piece.ball(Paint("concrete", neutral(rng, 0.12, 0.4)), (0, 0, 0.3 * size), radii, rng)
    return piece


def _foliage_colour(rng: Random) -> Triple:
    hue = (0.05, 0.14) if rng.random() < 0.12 else (0.18, 0.32)
    return colour(rng, hue, (0.6, 0.88), (0.08, 0.22))


def _crown(
    piece: Piece, rng: Random, at: Triple, radii: Triple, green: Triple, leaves: int
) -> None:
    """Loose leaves about a dark core, which stops rays early."""
    piece.ball(Paint("carpet", scaled(green, 0.6)), at, scaled(radii, 0.68), rng)
    paints = [Paint("matte", scaled(green, shade)) for shade in (0.7, 1, 1.35)]

    def anywhere() -> Vector:
        return Vector([rng.random() - 0.5 for _ in range(3)]).normalized()

    for _ in range(leaves):
        centre = Vector(at) + anywhere() * Vector(radii) * rng.uniform(0.7, 1.05)
        a, b = anywhere() * 0.2 * radii[1], anywhere() * 0.14 * radii[1]
        piece.face(rng.choice(paints), [(centre + offset)[:] for offset in (a, b, -a, -b)])

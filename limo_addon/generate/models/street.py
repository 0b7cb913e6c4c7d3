"""Buildings, vehicles and street furniture, each centred on the origin."""

import math
from random import Random

from ..looks import BLACK, GLASS, STEEL, WHITE, any_colour, brick, colour, neutral, timber
from ..pieces import Paint, Piece


def building(rng: Random, most_floors: int = 5) -> Piece:
    piece, floors = Piece("Building"), rng.randint(1, most_floors)
    width, depth, height = rng.uniform(6, 9 + 2 * floors), rng.uniform(5, 10), 2.9 * floors + 0.3
    render = Paint("plaster", colour(rng, (0.02, 0.16), (0, 0.5), (0.35, 0.75)))
    concrete = Paint("concrete", neutral(rng, 0.25, 0.5))
    wall = rng.choice([brick(rng), render, render, concrete, Paint("boards", any_colour(rng))])
    piece.box(wall, (0, 0, 0), (width, depth, height))
    piece.box(concrete, (0, 0, 0), (width + 0.08, depth + 0.08, 0.35))
    if floors < 3 and rng.random() < 0.8:
        slates = Paint("paving", rng.choice([brick(rng).colour, neutral(rng, 0.04, 0.15)]))
        x, y, rise = width / 2 + 0.4, depth / 2 + 0.45, depth * rng.uniform(0.2, 0.45)
        ridge = x - rng.choice([0, 0.4 * width])
        rings = [
            [(a, b, z), (-a, b, z), (-a, -b, z), (a, -b, z)]
            for a, b, z in ((x, y, height), (x, y, height + 0.12), (ridge, 0.03, height + rise))
        ]
        piece.loft(slates, rings)
        piece.box(wall, (width / 5, 0.8, height), (0.6, 0.6, rise + 0.6))
    else:
        piece.box(concrete, (0, 0, height), (width + 0.4, depth + 0.4, 0.3))
    pane, trim = (rng.uniform(0.9, 1.8), rng.uniform(1.1, 1.6)), rng.choice([WHITE, WHITE, BLACK])
    balconies = rng.random() < 0.4
    for side, (length, out) in enumerate([(width, depth / 2), (depth, width / 2)] * 2):
        front = _facade(rng, length, floors, pane, trim, balconies and side % 2 == 0)
        turn = side * math.pi / 2
        piece.merge(front, -out * math.sin(turn), out * math.cos(turn), turn)
    return piece


def _facade(
    rng: Random, length: float, floors: int, pane: tuple[float, float], trim: Paint, balconies: bool
) -> Piece:
    piece, bays = Piece("Facade"), int(length / 2.4)
    door = rng.randrange(2 * bays)
    for bay in range(bays):
        x = length * ((bay + 0.5) / bays - 0.5)
        for floor in range(floors):
            z = 2.9 * floor + 1
            if (bay, floor) == (door, 0):
                piece.box(Paint("satin", any_colour(rng)), (x, 0.02, 0), (1, 0.1, 2.15))
                piece.box(trim, (x, 0.45, 2.35), (1.7, 0.9, 0.1))
                continue
            piece.box(trim, (x, 0.07, z - 0.07), (pane[0] + 0.2, 0.16, 0.07))
            piece.plate(trim, (x, 0.01, z), pane[0] + 0.08, pane[1] + 0.07)
            for half in (-1, 1):
                piece.plate(
                    GLASS,
                    (x + half * pane[0] / 4, 0.02, z + 0.03),
                    pane[0] / 2 - 0.06,
                    pane[1] - 0.03,
                )
            if balconies and floor:
                piece.box(trim, (x, 0.5, z - 1), (2, 1, 0.12))
                piece.box(trim, (x, 0.98, z - 0.8), (2, 0.05, 0.8))
    return piece


def vehicle(rng: Random) -> Piece:
    """A saloon, an estate, a pickup or a van, along X."""
    piece, paint = Piece("Vehicle"), Paint("gloss", any_colour(rng))
    shapes = [(0.85, 1.4, -0.72, 0.45), (0.95, 1.6, -0.97, 0.45), (1.05, 1.75, -0.2, 0.5)]
    waist, roof, back, front = rng.choice([*shapes, (1.3, 2.1, -0.98, 0.8)])
    x, y = rng.uniform(1.95, 2.45), rng.uniform(0.85, 0.95)
    piece.box(paint, (0, 0, 0.22), (2 * x, 2 * y, waist - 0.22), 0.16)
    rear, nose = back * x + (0.45 if back == -0.72 else 0.15), front * x - 0.6
    low = [(front * x, y - 0.1), (back * x, y - 0.1), (back * x, 0.1 - y), (front * x, 0.1 - y)]
    high = [(nose, y - 0.22), (rear, y - 0.22), (rear, 0.22 - y), (nose, 0.22 - y)]
    piece.loft(GLASS, [[(*p, waist - 0.03) for p in low], [(*p, roof) for p in high]])
    piece.box(
        paint, ((nose + rear) / 2, 0, roof - 0.02), (nose - rear + 0.1, 2 * y - 0.36, 0.07), 0.03
    )
    for foot, head in zip(low, high, strict=True):
        piece.rod(paint, (*foot, waist - 0.04), (*head, roof), 0.04)
    for side in (-1, 1):
        middle = (nose + rear) / 2
        piece.rod(
            paint,
            (middle, side * (y - 0.1), waist - 0.04),
            (middle, side * (y - 0.22), roof),
            0.045,
        )
        piece.box(BLACK, (side * (x - 0.03), 0, 0.3), (0.12, 1.6 * y, 0.14), 0.03)
        for end, glass in ((1, WHITE), (-1, Paint("gloss", (0.4, 0.01, 0.01)))):
            piece.box(glass, (end * (x - 0.02), side * 0.62 * y, waist - 0.3), (0.08, 0.34, 0.12))
            for part, radius, out in (
                (Paint("matte", (0.02,) * 3), 0.34, 0.02),
                (STEEL, 0.2, 0.03),
            ):
                axle = end * 0.62 * x
                piece.rod(
                    part, (axle, side * (y - 0.2), 0.34), (axle, side * (y + out), 0.34), radius, 16
                )
    return piece


def bench(rng: Random) -> Piece:
    piece, wood = Piece("Bench"), Paint("wood", timber(rng))
    piece.legs(BLACK, 0, (1.5, 0.38, 0.43), 0.025)
    for slat in range(3):
        piece.box(wood, (0, 0.15 * slat - 0.15, 0.43), (1.7, 0.12, 0.035))
        piece.box(wood, (0, -0.2, 0.52 + 0.13 * slat), (1.7, 0.03, 0.1))
    for x in (-0.75, 0.75):
        piece.rod(BLACK, (x, -0.22, 0.4), (x, -0.23, 0.86), 0.02)
    return piece


def post(rng: Random) -> Piece:
    """A bollard, a sign or an unlit street lamp."""
    piece, paint = Piece("Post"), Paint("satin", neutral(rng, 0.02, 0.4))
    height = rng.choice([0.9, 2.4, 4.5])
    piece.rod(paint, (0, 0, 0), (0, 0, height), 0.035 if height == 2.4 else 0.075, 8)
    if height == 2.4:
        piece.rod(
            Paint("satin", any_colour(rng)),
            (0, 0.03, 2.2),
            (0, 0.05, 2.2),
            0.33,
            rng.choice([3, 4, 16]),
        )
    if height == 4.5:
        piece.box(paint, (0, 0.4, height), (0.24, 1.0, 0.1), 0.04)
    return piece


def fence(rng: Random) -> Piece:
    piece, height, count = Piece("Fence"), rng.uniform(0.8, 1.4), rng.randint(12, 30)
    if rng.random() < 0.35:
        piece.box(brick(rng), (0, 0, 0), (0.2 * count, 0.3, height))
        return piece
    paint = rng.choice([WHITE, BLACK, Paint("wood", timber(rng))])
    for index in range(count):
        piece.box(paint, (0.2 * (index + 0.5 - count / 2), 0, 0), (0.08, 0.025, height))
    for z in (0.25, 0.75):
        piece.box(paint, (0, 0.03, z * height), (0.2 * count, 0.04, 0.07))
    return piece

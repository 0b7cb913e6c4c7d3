"""Kitchens and bathrooms."""

from random import Random

from ..looks import BLACK, CHINA, GLASS, STEEL, WHITE, Look, any_colour, neutral
from ..pieces import Paint, Piece, Triple
from .clutter import strew
from .seating import stool
from .storage import fronts


def kitchen_run(rng: Random, look: Look) -> Piece:
    """A hob and its hood, a sink, and cupboards above."""
    piece, units = Piece("Kitchen"), rng.randint(3, 6)
    width, hob = 0.6 * units, rng.randrange(units)
    _worktop(piece, look, width)
    splash = Paint("small tiles", rng.choice([neutral(rng, 0.5, 0.8), any_colour(rng)]))
    piece.plate(splash, (0, 0.004, 0.9), width, 0.6)
    for unit in range(units):
        x = 0.6 * (unit + 0.5) - width / 2
        if unit == hob:
            piece.box(STEEL, (x, 0.3, 0.1), (0.6, 0.59, 0.76))
            piece.plate(GLASS, (x, 0.598, 0.22), 0.5, 0.42)
            piece.box(STEEL, (x, 0.62, 0.68), (0.5, 0.03, 0.02))
            piece.box(GLASS, (x, 0.32, 0.9), (0.56, 0.5, 0.008))
            piece.lathe(STEEL, (x + 0.12, 0.4, 0.91), [(0.1, 0), (0.105, 0.12)])
            piece.box(STEEL, (x, 0.25, 1.58), (0.59, 0.48, 0.07))
            piece.box(STEEL, (x, 0.14, 1.65), (0.26, 0.26, 0.55))
            continue
        fronts(piece, look.case, look.metal, (x, 0, 0.1), (0.6, 0.59, 0.76), rng.choice([1, 1, 3]))
        fronts(piece, look.case, look.metal, (x, 0, 1.48), (0.6, 0.34, 0.72), 1)
        piece.socket("strip", (x, 0.2, 1.47), 0.5)
        if unit == (hob + 2) % units:
            piece.box(STEEL, (x, 0.33, 0.9), (0.52, 0.42, 0.006))
            piece.box(Paint("metal", (0.2, 0.2, 0.2)), (x, 0.35, 0.901), (0.44, 0.32, 0.007))
            _tap(piece, (x, 0.14, 0.9), 0.28)
        else:
            strew(piece, rng, (x, 0.22, 0.9), 0.55, 0.35, 3)
    return piece


def counter(rng: Random, look: Look) -> Piece:
    piece, width = Piece("Counter"), 0.6 * rng.randint(2, 4)
    _worktop(piece, look, width)
    fronts(piece, look.case, look.metal, (0, 0, 0.1), (width, 0.59, 0.76), rng.choice([1, 3]))
    strew(piece, rng, (0, 0.3, 0.9), width, 0.5, 5)
    return piece


def island(rng: Random, look: Look) -> Piece:
    piece, seat = counter(rng, look), stool(rng, look)
    for x in (-0.35, 0.35):
        piece.add(seat, x, -0.3)
        piece.socket("pendant", (x, 0.3, 0))
    return piece


def fridge(rng: Random, look: Look) -> Piece:
    piece = Piece("Fridge")
    fronts(piece, rng.choice([STEEL, WHITE]), STEEL, (0, 0.03, 0.02), (0.68, 0.65, 1.8), 2)
    return piece


def bath(rng: Random, look: Look) -> Piece:
    piece = Piece("Bath")
    for y in (0.05, 0.72):
        piece.box(CHINA, (0, y, 0), (1.68, 0.09, 0.56), 0.025)
    for x in (-0.8, 0.8):
        piece.box(CHINA, (x, 0.385, 0), (0.1, 0.72, 0.555), 0.025)
    piece.box(CHINA, (0, 0.385, 0), (1.6, 0.65, 0.15))
    _tap(piece, (0.5, 0.05, 0.56), rng.choice([0.14, 1.35]))
    return piece


def basin(rng: Random, look: Look) -> Piece:
    piece, width = Piece("Basin"), rng.uniform(0.6, 1.1)
    fronts(piece, look.case, look.metal, (0, 0, 0.25), (width, 0.48, 0.55), 2)
    piece.lathe(CHINA, (0, 0.28, 0.8), [(0.12, 0), (0.19, 0.12), (0.18, 0.12), (0.08, 0.03)], 16)
    _tap(piece, (0, 0.06, 0.8), 0.24)
    piece.box(Paint("mirror", (0.85, 0.87, 0.86)), (0, 0.012, 1.15), (width, 0.02, 0.7))
    piece.socket("strip", (0, 0.1, 1.95), width)
    return piece


def toilet(rng: Random, look: Look) -> Piece:
    piece = Piece("Toilet")
    piece.box(CHINA, (0, 0.11, 0.38), (0.4, 0.2, 0.42), 0.03)
    piece.box(CHINA, (0, 0.24, 0), (0.24, 0.42, 0.39), 0.05)
    piece.lathe(CHINA, (0, 0.43, 0), [(0.12, 0), (0.13, 0.2), (0.2, 0.36), (0.2, 0.43)], 14)
    return piece


def towels(rng: Random, look: Look) -> Piece:
    piece = Piece("Towels")
    piece.rod(STEEL, (-0.38, 0.06, 0.1), (0.38, 0.06, 0.1), 0.01)
    for x in (-0.17, 0.17):
        piece.box(Paint("fabric", any_colour(rng)), (x, 0.06, -0.4), (0.3, 0.05, 0.52), 0.02)
    return piece


def radiator(rng: Random, look: Look) -> Piece:
    piece, fins = Piece("Radiator"), rng.randint(8, 16)
    for fin in range(fins):
        piece.box(WHITE, (0.07 * (fin - fins / 2), 0.07, 0.12), (0.055, 0.08, 0.55))
    return piece


def _worktop(piece: Piece, look: Look, width: float) -> None:
    stone = Paint(
        "marble", look.floor.colour if look.floor.finish != "planks" else look.wall.colour
    )
    piece.box(BLACK, (0, 0.27, 0), (width - 0.02, 0.5, 0.1))
    top = stone if look.case == look.wood else look.wood
    piece.box(top, (0, 0.31, 0.862), (width + 0.02, 0.62, 0.038))


def _tap(piece: Piece, at: Triple, height: float) -> None:
    x, y, z = at
    piece.rod(STEEL, at, (x, y, z + height), 0.014)
    piece.rod(STEEL, (x, y, z + height), (x, y + 0.17, z + height - 0.02), 0.012)

"""What stands in halls."""

import math
from random import Random

from ..looks import PAPER, STEEL, Look, any_colour, timber
from ..pieces import Paint, Piece
from .clutter import strew
from .seating import stool
from .storage import table


def rack(rng: Random, look: Look) -> Piece:
    piece, levels = Piece("Rack"), rng.randint(2, 3)
    piece.legs(look.case, 0, (2.6, 0.9, 0.95 * levels), 0.04)
    for level in range(levels):
        z = 0.15 + 0.95 * level
        piece.box(look.metal, (0, 0, z), (2.6, 0.9, 0.08))
        for x in rng.sample([-0.95, -0.32, 0.32, 0.95], rng.randint(2, 4)):
            card = Paint("plaster", rng.choice([(0.42, 0.27, 0.14), timber(rng), any_colour(rng)]))
            piece.box(card, (x, 0, z + 0.08), (0.55, 0.7, rng.uniform(0.3, 0.75)))
    return piece


def barrel(rng: Random) -> Piece:
    piece = Piece("Barrel")
    profile = [(0.28 + 0.015 * (step % 3 == 0), 0.1 * step) for step in range(10)]
    piece.lathe(Paint("satin", any_colour(rng)), (0, 0, 0), profile, 14)
    return piece


def crate(rng: Random) -> Piece:
    piece, side = Piece("Crate"), rng.uniform(0.6, 1.1)
    wood = Paint("boards", timber(rng))
    piece.box(wood, (0, 0, 0.08), (side, side, 0.8 * side))
    piece.legs(wood, 0, (side, side, 0.8 * side + 0.1), 0.04)
    return piece


def stock(rng: Random, look: Look) -> Piece:
    group, thing = Piece("Stock"), rng.choice([barrel, crate])(rng)
    for x, y in rng.sample([(-0.6, -0.6), (0.6, -0.6), (-0.6, 0.6), (0.6, 0.6)], rng.randint(2, 4)):
        group.add(thing, x, y, 0, rng.gauss(0, 0.05))
    return group


def workbench(rng: Random, look: Look) -> Piece:
    piece = table(rng, look, "Workbench", (2.4, 0.9, 0.92))
    piece.box(look.case, (0.85, 0, 0.92), (0.35, 0.4, 0.08))
    piece.rod(STEEL, (0.85, -0.12, 1), (0.85, -0.12, 1.6), 0.035)
    piece.box(look.case, (0.85, 0, 1.45), (0.2, 0.45, 0.22), 0.04)
    strew(piece, rng, (-0.3, 0, 0.92), 1.6, 0.8, 6)
    piece.add(stool(rng, look), rng.uniform(-0.8, 0.8), 0.75)
    return piece


def trestle(rng: Random, look: Look) -> Piece:
    group, length = Piece("Trestle"), rng.uniform(1.8, 2.8)
    group.add(table(rng, look, "Table", (length, 0.8, 0.75)))
    strew(group, rng, (0, 0, 0.75), length, 0.6, 5)
    bench = table(rng, look, "Bench", (length, 0.3, 0.45))
    for y in (-0.68, 0.68):
        group.add(bench, 0, y)
    return group


def exhibit(rng: Random, look: Look) -> Piece:
    piece, z = Piece("Sculpture"), rng.uniform(0.4, 1.1)
    piece.box(PAPER, (0, 0, 0), (0.6, 0.6, z))
    paint = Paint(rng.choice(["metal", "gloss", "marble"]), any_colour(rng))
    for _ in range(rng.randint(2, 4)):
        size = rng.uniform(0.12, 0.3)
        if rng.random() < 0.6:
            piece.ball(paint, (rng.gauss(0, 0.05), 0, z + 0.9 * size), (size, 0.7 * size, size))
        else:
            piece.box(paint, (0, 0, z), (size, size, 2 * size), turn=rng.uniform(0, math.pi))
        z += 1.7 * size
    return piece


def screen_wall(rng: Random, look: Look) -> Piece:
    piece = Piece("Partition")
    piece.box(PAPER, (0, 0, 0), (2.4, 0.2, 2.4))
    size = (rng.uniform(0.9, 1.9), 0.26, rng.uniform(0.8, 1.3))
    piece.box(Paint("picture", any_colour(rng)), (0, 0, 0.9), size)
    return piece

"""Small things, and what hangs on walls."""

import math
from random import Random

from ..looks import BLACK, CHINA, PAPER, STEEL, WHITE, Look, any_colour, colour, neutral
from ..pieces import Paint, Piece, Triple
from .plants import fronds


def trinket(piece: Piece, rng: Random, at: Triple) -> None:
    """Something under 25 cm wide and 30 cm tall."""
    x, y, z = at
    paint, size = Paint(rng.choice(["gloss", "satin"]), any_colour(rng)), rng.uniform(0.7, 1.1)
    profiles = {
        "vase": [(0.035, 0), (0.07, 0.08), (0.055, 0.16), (0.025, 0.22), (0.035, 0.26)],
        "bottle": [(0.035, 0), (0.036, 0.15), (0.013, 0.2), (0.013, 0.27)],
        "mug": [(0.038, 0), (0.042, 0.1)],
        "bowl": [(0.04, 0), (0.09, 0.03), (0.115, 0.07), (0.04, 0.02)],
    }
    kind = rng.choice([*profiles, "books", "books", "box", "plant"])
    if kind in profiles:
        piece.lathe(paint, at, [(r * size, h * size) for r, h in profiles[kind]], 10)
    elif kind == "books":
        for level in range(rng.randint(1, 4)):
            cover = rng.choice([PAPER, Paint("matte", any_colour(rng))])
            piece.box(cover, (x, y, z + 0.025 * level), (0.15, 0.21, 0.025), turn=rng.gauss(0, 0.3))
    elif kind == "box":
        piece.box(paint, at, (0.18 * size, 0.13, rng.uniform(0.06, 0.2)), turn=rng.gauss(0, 0.3))
    else:
        piece.lathe(paint, at, [(0.04, 0), (0.055, 0.09)], 8)
        fronds(piece, rng, (x, y, z + 0.08), 0.2, 10)


def strew(on: Piece, rng: Random, at: Triple, width: float, depth: float, most: int) -> None:
    """Up to `most` trinkets on a surface centred on `at`, each in a strip of its own."""
    things, strips = Piece("Clutter"), max(1, int(width / 0.24))
    for strip in rng.sample(range(strips), min(strips, rng.randint(most // 3, most))):
        x = at[0] + width * ((strip + 0.5) / strips - 0.5)
        trinket(things, rng, (x, at[1] + rng.uniform(-0.5, 0.5) * max(depth - 0.24, 0), at[2]))
    on.add(things)


def books(piece: Piece, rng: Random, at: Triple, width: float, tallest: float) -> None:
    """A row from `at` along +X."""
    x, y, z = at
    while (thick := rng.uniform(0.025, 0.06)) + x < at[0] + width:
        size = (thick - 0.002, rng.uniform(0.15, 0.21), tallest * rng.uniform(0.65, 1))
        piece.box(Paint("matte", any_colour(rng)), (x + thick / 2, y, z), size)
        x += thick


def picture(rng: Random, look: Look) -> Piece:
    piece, width, height = Piece("Picture"), rng.uniform(0.3, 1.0), rng.uniform(0.35, 0.8)
    frame, mount = rng.choice([BLACK, WHITE, look.wood]), rng.choice([0.025, 0.09])
    count = rng.choice([1, 2, 3]) if width < 0.55 else 1
    for index in range(count):
        x = (index - (count - 1) / 2) * (width + 0.1)
        piece.box(frame, (x, 0.016, 0), (width, 0.03, height))
        piece.plate(PAPER, (x, 0.032, 0.02), width - 0.04, height - 0.04)
        art = Paint(rng.choice(["picture", "picture", "motif", "soil"]), any_colour(rng))
        piece.plate(art, (x, 0.034, mount), width - 2 * mount, height - 2 * mount)
    return piece


def clock(rng: Random, look: Look) -> Piece:
    piece = Piece("Clock")
    piece.rod(look.metal, (0, 0, 0.7), (0, 0.03, 0.7), 0.17, 16)
    piece.rod(PAPER, (0, 0.01, 0.7), (0, 0.033, 0.7), 0.15, 16)
    for length in (0.08, 0.13):
        angle = rng.uniform(0, math.tau)
        tip = (length * math.cos(angle), 0.036, 0.7 + length * math.sin(angle))
        piece.rod(BLACK, (0, 0.036, 0.7), tip, 0.006, 4)
    return piece


def board(rng: Random, look: Look) -> Piece:
    piece, width = Piece("Board"), rng.uniform(1.2, 2.4)
    cork, slate = Paint("carpet", (0.4, 0.24, 0.11)), Paint("concrete", (0.02, 0.05, 0.035))
    piece.box(STEEL, (0, 0.011, -0.2), (width, 0.02, 1.0))
    piece.plate(rng.choice([CHINA, CHINA, cork, slate]), (0, 0.023, -0.18), width - 0.04, 0.96)
    for index in range(rng.randint(2, 8)):
        note = Paint("matte", colour(rng, (0, 0.6), (0, 0.6), (0.6, 0.8)))
        at = (rng.uniform(-0.4, 0.4) * width, 0.025 + index / 2000, rng.uniform(-0.1, 0.5))
        piece.plate(note, at, rng.uniform(0.08, 0.2), rng.uniform(0.08, 0.25))
    return piece


def wall_shelf(rng: Random, look: Look) -> Piece:
    piece, width = Piece("Wall shelf"), rng.uniform(0.6, 1.3)
    for z in (0.1, 0.48)[: rng.randint(1, 2)]:
        piece.box(look.wood, (0, 0.12, z), (width, 0.24, 0.03))
        strew(piece, rng, (0, 0.12, z + 0.03), width, 0.2, 5)
    return piece


def rug(rng: Random, width: float, depth: float) -> Piece:
    piece, finish = Piece("Rug"), rng.choice(["carpet", "stripes", "motif", "picture"])
    piece.box(Paint("carpet", any_colour(rng)), (0, 0, 0.001), (width, depth, 0.008))
    piece.box(Paint(finish, any_colour(rng)), (0, 0, 0.002), (width - 0.2, depth - 0.2, 0.009))
    return piece


def cartons(rng: Random, look: Look) -> Piece:
    piece, z, side = Piece("Boxes"), 0.0, rng.uniform(0.35, 0.55)
    for _ in range(rng.randint(1, 3)):
        card = Paint("plaster", rng.choice([(0.42, 0.27, 0.14), any_colour(rng)]))
        piece.box(card, (0, 0.35, z), (side, 0.8 * side, 0.7 * side), turn=rng.gauss(0, 0.2))
        z, side = z + 0.7 * side, side * rng.uniform(0.7, 1)
    return piece


def basket(rng: Random, look: Look) -> Piece:
    piece, size = Piece("Basket"), rng.uniform(0.13, 0.22)
    profile = [(0.8 * size, 0), (size, 2.4 * size), (0.95 * size, 2.4 * size), (0.75 * size, 0.03)]
    paint = rng.choice([look.metal, Paint("fabric", neutral(rng, 0.1, 0.5))])
    piece.lathe(paint, (0, size + 0.05, 0), profile)
    return piece


def pot_plant(rng: Random, look: Look) -> Piece:
    piece, height, size = Piece("Plant"), rng.uniform(0.5, 1.4), rng.uniform(0.13, 0.2)
    pot = Paint("satin", rng.choice([neutral(rng, 0.03, 0.8), (0.4, 0.13, 0.06)]))
    piece.lathe(pot, (0, 0.45, 0), [(0.75 * size, 0), (size, 2 * size)])
    piece.rod(look.wood, (0, 0.45, size), (0, 0.45, height), 0.012)
    for level in (0.3, 0.3 + (height - 0.3) / 2, height):
        fronds(piece, rng, (0, 0.45, level), 0.45, 14)
    return piece

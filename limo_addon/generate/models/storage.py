"""Tables, cupboards and shelves."""

from random import Random

from ..looks import BLACK, Look
from ..pieces import Paint, Piece, Triple
from .clutter import books, strew, trinket


def table(rng: Random, look: Look, name: str, size: Triple, oval: bool = False) -> Piece:
    """Centred on the origin."""
    piece, (width, depth, height) = Piece(name), size
    top, frame = rng.choice([look.wood, look.wood, look.case]), rng.choice([look.wood, look.metal])
    if oval:
        piece.lathe(top, (0, 0, height - 0.03), [(width / 2, 0), (width / 2, 0.03)], 24)
        piece.lathe(frame, (0, 0, 0), [(width / 4, 0), (0.04, 0.05), (0.04, height - 0.03)])
    else:
        piece.box(top, (0, 0, height - 0.035), (width, depth, 0.035))
        under = (width - 0.1, depth - 0.1, height - 0.035)
        piece.legs(frame, 0, under, rng.uniform(0.016, 0.032), rng.choice([0, 0, 0.12]))
    return piece


def fronts(piece: Piece, paint: Paint, handle: Paint, at: Triple, size: Triple, rows: int) -> None:
    """A carcass with doors or drawers. `at` is the middle of its lower back edge."""
    (x, y, z), (width, depth, height) = at, size
    piece.box(paint, (x, y + depth / 2 - 0.01, z), (width, depth - 0.03, height))
    piece.plate(BLACK, (x, y + depth - 0.023, z + 0.01), width - 0.02, height - 0.02)
    columns = max(1, round(width / 0.52))
    wide, tall = width / columns, height / rows
    for column in range(columns):
        u = x + (column + 0.5) * wide - width / 2
        for row in range(rows):
            v = z + row * tall
            piece.box(paint, (u, y + depth - 0.01, v + 0.004), (wide - 0.01, 0.02, tall - 0.01))
            if tall > 0.5:
                grip = (u + (-1) ** column * (wide / 2 - 0.05), y + depth + 0.012, v + tall * 0.45)
                piece.box(handle, grip, (0.015, 0.025, 0.16))
            else:
                piece.box(handle, (u, y + depth + 0.012, v + tall * 0.65), (0.14, 0.025, 0.015))


def cabinet(rng: Random, look: Look, name: str, size: Triple, rows: int) -> Piece:
    piece, (width, depth, height) = Piece(name), size
    lift = rng.choice([0.03, 0.14]) if height < 1.2 else 0.03
    piece.legs(look.wood, depth / 2, (width - 0.1, depth - 0.12, lift), 0.02)
    fronts(piece, look.case, look.metal, (0, 0.02, lift), (width, depth, height - lift), rows)
    return piece


def wardrobe(rng: Random, look: Look) -> Piece:
    return cabinet(rng, look, "Wardrobe", (rng.uniform(1, 2), 0.58, rng.uniform(1.9, 2.2)), 1)


def sideboard(rng: Random, look: Look) -> Piece:
    width, height = rng.uniform(0.9, 1.7), rng.uniform(0.7, 1)
    piece = cabinet(rng, look, "Sideboard", (width, 0.44, height), rng.choice([1, 3, 4]))
    strew(piece, rng, (-0.18, 0.24, height), width - 0.4, 0.4, 4)
    piece.socket("table lamp", (width / 2 - 0.2, 0.25, height))
    return piece


def filing_cabinet(rng: Random, look: Look) -> Piece:
    rows, width = rng.randint(2, 4), rng.choice([0.45, 0.9])
    piece = cabinet(rng, look, "Filing cabinet", (width, 0.55, 0.33 * rows), rows)
    strew(piece, rng, (0, 0.3, 0.33 * rows), width, 0.4, 2)
    return piece


def bookcase(rng: Random, look: Look) -> Piece:
    piece, width, levels = Piece("Bookcase"), rng.uniform(0.7, 1.6), rng.choice([3, 5, 5, 6])
    height = 0.34 * levels + 0.08
    for x in (-width / 2, width / 2):
        piece.box(look.case, (x, 0.17, 0), (0.025, 0.31, height + 0.005))
    piece.plate(look.case, (0, 0.03, 0), width, height)
    for level in range(levels + 1):
        z = 0.08 + 0.34 * level
        piece.box(look.case, (0, 0.17, z - 0.025), (width, 0.3, 0.025))
        if level < levels:
            filled = rng.uniform(0.3, 0.97) * width
            books(piece, rng, (0.02 - width / 2, 0.2, z), filled, 0.28)
            if width - filled > 0.3:
                trinket(piece, rng, (filled / 2, 0.19, z))
    return piece

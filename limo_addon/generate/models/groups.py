"""Furniture that belongs together."""

import math
from random import Random

from ..looks import BLACK, PAPER, WHITE, Look
from ..pieces import Piece
from .clutter import rug, strew
from .seating import bed, chair, sofa, swivel_chair
from .storage import cabinet, table


def lounge(rng: Random, look: Look) -> Piece:
    group, seats = Piece("Lounge"), rng.choice([2, 3, 3])
    group.add(sofa(rng, look, seats))
    width, oval = rng.uniform(0.7, 1.1), rng.random() < 0.3
    low = table(rng, look, "Coffee table", (width - 0.2 * oval, 0.55, 0.42), oval)
    strew(low, rng, (0, 0, 0.42), 0.55, 0.3, 3)
    group.add(low, rng.gauss(0, 0.1), 1.65, 0, rng.gauss(0, 0.05))
    if rng.random() < 0.75:
        group.add(rug(rng, rng.uniform(1.8, 2.4), 1.6), 0, 1.45)
    x = rng.choice([-1, 1]) * (0.35 * seats + 0.48)
    if rng.random() < 0.6:
        group.add(table(rng, look, "Side table", (0.45, 0.45, 0.55), oval), x, 0.3)
        group.socket("table lamp", (x, 0.3, 0.55))
    return group


def armchair(rng: Random, look: Look) -> Piece:
    group = Piece("Seat")
    group.add(sofa(rng, look, 1), 0, 0.25, 0, rng.uniform(-0.45, 0.45))
    return group


def television(rng: Random, look: Look) -> Piece:
    group, width = Piece("Television"), rng.uniform(0.9, 1.45)
    group.add(cabinet(rng, look, "Media unit", (width + 0.4, 0.4, 0.48), rng.randint(1, 2)))
    _display(group, 0, 0.22, 0.48, width)
    return group


def sleeping(rng: Random, look: Look) -> Piece:
    group, width = Piece("Sleeping"), rng.choice([0.95, 1.4, 1.6, 1.8])
    group.add(bed(rng, look, width))
    stand = cabinet(rng, look, "Nightstand", (0.44, 0.38, 0.52), 2)
    for side in (-1, 1) if width > 1 else (1,):
        group.add(stand, side * (width / 2 + 0.34))
        group.socket("table lamp", (side * (width / 2 + 0.34), 0.22, 0.52))
    if rng.random() < 0.5:
        group.add(rug(rng, width + 0.9, 1.5), 0, 1.6)
    return group


def dining(rng: Random, look: Look, places: int | None = None) -> Piece:
    """`places` chairs along each side."""
    group, seat = Piece("Dining"), chair(rng, look)
    places = places or rng.choice([1, 2, 2, 3])
    width = max(1.05, 0.62 * places + 0.2)
    top = table(rng, look, "Table", (width, 0.9, 0.75), oval=places == 1)
    strew(top, rng, (0, 0, 0.75), width - 0.3, 0.5, 2 * places + 1)
    group.add(top)
    spots = [
        (0.62 * (place - (places - 1) / 2), y) for place in range(places) for y in (-0.55, 0.55)
    ]
    for x, y in spots:
        group.add(seat, x, y * rng.uniform(1, 1.3), 0, math.pi * (y > 0) + rng.gauss(0, 0.15))
    if rng.random() < 0.6:
        for side in (-1, 1):
            group.add(seat, side * (width / 2 + 0.12), 0, 0, side * math.pi / 2)
    for x in (-width / 4, width / 4) if places > 2 else (0,):
        group.socket("pendant", (x, 0, 0))
    return group


def workplace(rng: Random, look: Look) -> Piece:
    group, width = Piece("Monitor"), rng.uniform(1.3, 1.8)
    group.add(table(rng, look, "Desk", (width, 0.72, 0.74)), 0, 0.38)
    group.add(swivel_chair(rng, look), rng.gauss(0, 0.15), 1.0, 0, math.pi + rng.gauss(0, 0.5))
    _display(group, 0, 0.2, 0.74, rng.uniform(0.5, 0.68))
    group.box(rng.choice([BLACK, WHITE]), (0, 0.52, 0.74), (0.42, 0.14, 0.018))
    side = rng.choice([-1, 1])
    group.box(PAPER, (side * 0.45, 0.56, 0.74), (0.21, 0.3, 0.01), turn=rng.gauss(0, 0.3))
    strew(group, rng, (-side * (width / 2 - 0.18), 0.35, 0.74), 0.3, 0.6, 3)
    if rng.random() < 0.6:
        group.add(
            cabinet(rng, look, "Drawers", (0.38, 0.55, 0.66), 3), side * (width / 2 - 0.3), 0.08
        )
    group.socket("desk lamp", (side * (width / 2 - 0.14), 0.16, 0.74), turn=side * 0.5)
    return group


def facing_desks(rng: Random, look: Look) -> Piece:
    group = Piece("Desks")
    for turn in (0, math.pi):
        group.add(workplace(rng, look), turn=turn)
    return group


def school_desk(rng: Random, look: Look) -> Piece:
    group, seat = Piece("School desk"), chair(rng, look)
    group.add(table(rng, look, "Desk", (1.2, 0.5, 0.72)))
    for x in (-0.3, 0.3):
        group.add(seat, x, -0.38, 0, rng.gauss(0, 0.1))
    return group


def _display(piece: Piece, x: float, y: float, z: float, width: float) -> None:
    piece.box(BLACK, (x, y, z), (0.25, 0.17, 0.012))
    piece.box(BLACK, (x, y - 0.03, z), (0.05, 0.03, 0.2))
    piece.box(BLACK, (x, y, z + 0.1), (width, 0.03, 0.5625 * width + 0.01))
    piece.socket("screen", (x, y + 0.017, z + 0.112), width - 0.024)

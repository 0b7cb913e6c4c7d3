"""The default style: ordinary rooms, furnished from the walls inward."""

import math
from functools import partial
from random import Random

from .looks import home_look
from .models import clutter, fittings, groups, storage
from .pieces import Piece
from .plans import home_plan
from .space import Space

# How often each room comes up, and the range of its sides in metres.
ROOMS = {
    "corridor": (1, 1.9, 2.6),
    "cafe": (1, 5.5, 9.5),
    "library": (1, 4.2, 8.0),
    "meeting room": (1, 4.6, 8.0),
    "classroom": (1, 6.0, 9.5),
    "bathroom": (1, 2.6, 3.8),
    "dining room": (3, 3.8, 6.2),
    "kitchen": (4, 3.3, 6.2),
    "office": (4, 3.8, 7.5),
    "bedroom": (4, 3.4, 5.8),
    "living room": (5, 3.9, 7.5),
}


def furnish(rng: Random, room: str) -> Space:
    plan = home_plan(
        rng, *ROOMS[room][1:], stretch=rng.uniform(2.5, 4) if room == "corridor" else 1
    )
    space = Space(rng, plan, home_look(rng, room))
    _main_furniture(space, room)
    extras = [
        clutter.pot_plant,
        clutter.pot_plant,
        clutter.basket,
        clutter.cartons,
        fittings.radiator,
    ]
    for make in rng.sample(extras, rng.randint(2, 4)):
        space.by_wall(make, tries=1)
    hung = [clutter.picture] * 4 + [clutter.wall_shelf, clutter.clock]
    for make in rng.sample(hung, 1 if room == "bathroom" else rng.randint(2, 6)):
        space.by_wall(make, z=rng.uniform(1.2, 1.45), tries=1)
    return space


def _main_furniture(space: Space, room: str) -> None:
    rng, area = space.rng, space.plan.floor_area
    if room == "living room":
        space.by_wall(groups.lounge, tries=6)
        space.facing(groups.television)
        space.by_wall(groups.armchair, rng.randint(1, 2))
        if area > 27:
            space.in_the_open(rng.choice([groups.dining, groups.lounge]), 0.5)
        space.by_wall(storage.bookcase, rng.randint(0, 2))
        space.by_wall(storage.sideboard)
    elif room == "bedroom":
        space.by_wall(groups.sleeping, tries=8)
        space.by_wall(storage.wardrobe)
        space.by_wall(storage.sideboard)
        space.by_wall(rng.choice([groups.workplace, groups.armchair, groups.television]))
    elif room == "office":
        if area > 22:
            space.in_the_open(groups.facing_desks)
        space.by_wall(groups.workplace, 2 + (area > 18), tries=3)
        space.by_wall(storage.bookcase, rng.randint(1, 2))
        space.by_wall(storage.filing_cabinet, rng.randint(1, 2))
        space.by_wall(clutter.board, z=1.2)
    elif room == "kitchen":
        space.by_wall(fittings.kitchen_run, tries=8)
        space.by_wall(fittings.fridge)
        space.by_wall(fittings.counter, 2)
        space.in_the_open(rng.choice([fittings.island, groups.dining]), 0.35)
    elif room in ("dining room", "meeting room"):
        meeting = room == "meeting room"
        space.in_the_open(
            partial(groups.dining, places=3 + (area > 30) if meeting else None), 0.2, 6
        )
        space.by_wall(groups.television if meeting else storage.bookcase)
        space.by_wall(storage.sideboard, rng.randint(1, 2))
        space.by_wall(clutter.board, meeting, z=1.2)
    elif room == "bathroom":
        for make in (fittings.bath, fittings.basin, fittings.toilet):
            space.by_wall(make, tries=4)
        space.by_wall(fittings.towels, z=1.2)
    elif room == "classroom":
        space.by_wall(clutter.board, 2, z=1.2)
        space.by_wall(storage.bookcase, 2)
        space.in_rows([groups.school_desk(rng, space.look)], (1.5, 1.9), 1, math.pi / 2)
    elif room == "library":
        space.in_the_open(groups.dining)
        space.by_wall(groups.armchair)
        for _ in range(2):
            space.by_wall(partial(_same, storage.bookcase(rng, space.look)), 6, tries=1)
    elif room == "cafe":
        space.by_wall(fittings.kitchen_run)
        space.in_rows([groups.dining(rng, space.look, 1)], (2.4, 2.4), 0.95)
    else:
        space.by_wall(storage.sideboard)
        space.by_wall(clutter.picture, 2, z=1.3)


def _same(piece: Piece, *_: object) -> Piece:
    return piece

"""The second style: large halls with columns and skylights, furnished in rows."""

import math
from random import Random

from .looks import hall_look
from .models import fittings, groups, industry, street
from .pieces import Piece, pose
from .plans import hall_plan
from .space import Maker, Space

ROOMS: dict[str, list[Maker]] = {
    "loft": [groups.lounge, industry.trestle, fittings.island, industry.exhibit],
    "warehouse": [industry.rack, industry.rack, industry.stock, industry.stock],
    "workshop": [industry.workbench, industry.workbench, industry.stock, industry.rack],
    "canteen": [industry.trestle],
    "gallery": [industry.exhibit, industry.exhibit, industry.exhibit, industry.screen_wall],
    "garage": [lambda rng, _: street.vehicle(rng)] * 3 + [industry.stock],
    "office": [groups.facing_desks, groups.facing_desks],
}


def furnish(rng: Random, room: str) -> Space:
    space = Space(rng, hall_plan(rng), hall_look(rng))
    plan, look = space.plan, space.look
    width, depth = plan.size
    column, truss, paint = Piece("Column"), Piece("Truss"), rng.choice([look.trim, look.wall])
    column.rod(
        paint, (0, 0, 0), (0, 0, plan.height - 0.3), rng.uniform(0.1, 0.24), rng.choice([4, 14])
    )
    truss.box(look.trim, (0, depth / 2, plan.height - 0.3), (0.2, depth, 0.29))
    for step in range(1, 6) if plan.rise else ():
        y = depth * step / 6
        truss.rod(look.trim, (0, depth / 2, plan.height - 0.1), (0, y, plan.ceiling_at(y)), 0.05, 4)
    aisles = rng.choice([(0.5,), (0.3, 0.7)])
    for bay in range(1, plan.bays):
        x = width * bay / plan.bays
        space.placed.append((truss, pose(x)))
        for share in aisles:
            space.place(column, [pose(x, depth * share)])
    pieces = [make(rng, look) for make in ROOMS[room]]
    if room == "garage":
        space.in_rows(pieces, (width / plan.bays, 5.6 if depth > 11.2 else depth), 1, math.pi / 2)
    else:
        space.in_rows(pieces, (width / plan.bays, 3.4), 0.85, rng.choice([0, math.pi / 2]))
    for _ in range(3):
        space.in_the_open(rng.choice(ROOMS[room]), 0.3, 1)
    return space

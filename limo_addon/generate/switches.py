"""Which lamps a room has, and how they are wired and lit."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from random import Random

from .fixtures import FIXTURES, Fixture
from .looks import Look, colour, light_colour, scaled
from .pieces import Piece, Socket, Triple, pose
from .space import Space
from .stage import Stage

# Brightness beside a ceiling's, and the range of colour temperatures.
_USUAL = {"ceiling": (1.0, 2700, 6000), "screen": (0.05, 6500, 10000), "strip": (0.15, 2800, 6000)}
_USUAL |= {"desk lamp": (0.12, 2700, 5500), "pendant": (0.5, 2400, 4000)}
_OTHER = (0.35, 2300, 4200)


@dataclass
class Switch:
    name: str
    sockets: list[Socket]

    @property
    def usual(self) -> tuple[float, int, int]:
        return _USUAL.get(self.name.rstrip(" 0123456789"), _OTHER)


def wire(space: Space, room: str, least: int) -> list[Switch]:
    """At least `least` switches, as far as the walls have room. The first is the ceiling's."""
    rng, hall = space.rng, bool(space.plan.bays)
    extras = (
        ["floodlight", "floodlight", "neon"] if hall else ["floor lamp", "floor lamp", "sconce"]
    )
    if not hall and room in ("kitchen", "bathroom", "classroom", "corridor"):
        extras = ["sconce"]
    ceiling = _ceiling(space, room)
    split = len(ceiling) // 2 if least > 4 or rng.random() < 0.25 else 0
    overhead = [Switch("ceiling", part) for part in (ceiling[:split], ceiling[split:]) if part]
    for attempt in range(40):
        if attempt < max(2, least - 3) or len(overhead) + len(_in_furniture(space)) < least + 2:
            kind = rng.choice(extras if attempt < 20 else extras[-1:])
            z = {"floor lamp": 0, "sconce": 1.85, "neon": 2.2, "floodlight": 3.2}[kind]
            space.by_wall(partial(_place_for, kind), z=z, tries=1)
    switches, seen = overhead + _in_furniture(space), Counter[str]()
    for switch in switches:
        seen[switch.name] += 1
        switch.name += f" {seen[switch.name]}" if seen[switch.name] > 1 else ""
    return switches


def install(stage: Stage, look: Look, switch: Switch, flux: float, white: float) -> None:
    """Build a switch's fixtures, which share `flux` watts. `white` is the white balance."""
    rng, first = stage.rng, switch.sockets[0]
    tint = light_colour(rng.uniform(*switch.usual[1:]), white)
    green = rng.uniform(0.97, 1.14)  # Real lamps lie off the black body's curve.
    tint = scaled((tint[0], green * tint[1], tint[2]), 3 / (3 + (green - 1) * tint[1]))
    if first.kind == "neon" or (
        first.kind in ("strip", "screen", "sconce") and rng.random() < 0.15
    ):
        tint = _vivid(rng)
    design, each = rng.random(), flux / len(switch.sockets)
    fixtures: dict[float, Fixture] = {}
    for socket in switch.sockets:
        if socket.size not in fixtures:
            fixtures[socket.size] = Fixture(Random(design), look, each, tint, socket.size)
            fixtures[socket.size].body.name = socket.kind.capitalize()
            FIXTURES[socket.kind](fixtures[socket.size])
        stage.put(fixtures[socket.size].body, socket.matrix, switch.name if flux else None)
        for kind, matrix, settings in fixtures[socket.size].lamps:
            stage.lamp(kind, socket.matrix @ matrix, switch.name, **settings)


def _vivid(rng: Random) -> Triple:
    rgb = colour(rng, (0, 1), (0.5, 0.9), (1, 1))
    return scaled(rgb, 3 / sum(rgb))


def _place_for(kind: str, *_: object) -> Piece:
    """Points without faces, which keep a lamp's place free."""
    standing = kind == "floor lamp"
    corners = [(-0.25, 0, 0), (0.25, 0.55, 1.8)] if standing else [(-0.3, 0, -0.2), (0.3, 0.2, 0.2)]
    piece = Piece(kind, list(corners))
    piece.socket(kind, (0, 0.3 * standing, 0))
    return piece


def _ceiling(space: Space, room: str) -> list[Socket]:
    rng, plan = space.rng, space.plan
    if plan.bays:
        kind, step = rng.choice(["high bay", "tube"]), (plan.size[0] / plan.bays, 5.0)
    else:
        kinds = ["pendant", "chandelier", "flush", "flush", "downlight", "downlight"]
        if room in ("office", "classroom", "meeting room", "corridor", "kitchen"):
            kinds = ["troffer", "troffer", "troffer", "downlight", "flush"]
        kind = rng.choice(kinds)
        step = ({"downlight": 2.0, "troffer": 2.5}.get(kind, 3.8),) * 2
    turn = rng.choice([0, math.pi / 2])
    sockets = []
    for x, y in space.grid(*step) or space.grid(1.5, 1.5)[:1]:
        z = plan.ceiling_at(y)
        drop = z - plan.height + 0.9 if plan.bays else max(0.3, 0.6 * (z - 2))
        sockets.append(Socket(kind, pose(x, y, z, turn), round(drop, 3)))
    return sockets


def _in_furniture(space: Space) -> list[Switch]:
    """Lamps of one kind on one piece share a switch. Halls have only their own kinds."""
    switches: dict[tuple[object, str], Switch] = {}
    for index, (group, spot) in enumerate(space.placed):
        for part, (piece, matrix) in enumerate(group.walk(spot)):
            for socket in piece.sockets:
                if space.plan.bays and socket.kind not in ("floodlight", "neon", "screen"):
                    continue
                placed, size, key = matrix @ socket.matrix, socket.size, (index, part)
                if socket.kind == "pendant":
                    placed.translation.z, size, key = (
                        space.plan.height,
                        space.plan.height - 1.95,
                        (0, 0),
                    )
                switch = switches.setdefault((key, socket.kind), Switch(socket.kind, []))
                switch.sockets.append(Socket(socket.kind, placed, size))
    return list(switches.values())

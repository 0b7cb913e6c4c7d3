"""A furnished and lit room, with something to see outside."""

import math

import bpy
from mathutils import Vector

from .. import LimoError
from . import halls, homes
from .models import plants, street
from .outdoor import MEAN, ground
from .pieces import pose
from .plans import Plan
from .shell import build_shell
from .sky import Sky, build_sky, pick_sky
from .space import Space
from .stage import DAYLIGHT, Stage
from .switches import Switch, install, wire

STYLES = {"home": list(homes.ROOMS), "hall": list(halls.ROOMS)}
TIMES = {"day": 6, "dusk": 1.5, "night": 2.5}


def build_room(
    stage: Stage, style: str, room: str | None, time: str | None, lights: int | None
) -> tuple[str, Space, bpy.types.World]:
    rng = stage.rng
    odds = [homes.ROOMS[name][0] if style == "home" else 1 for name in STYLES[style]]
    # Drawn even when given, so that naming what a seed would pick changes nothing.
    drawn = rng.choices(STYLES[style], odds)[0], rng.choices(list(TIMES), list(TIMES.values()))[0]
    room, time = room or drawn[0], time or ("day" if lights else drawn[1])
    space = (homes if style == "home" else halls).furnish(rng, room)
    switches = wire(space, room, (lights or 1) - 1)
    stage.put(build_shell(rng, space.plan, space.look), pose())
    for piece, matrix in space.placed:
        stage.put(piece, matrix)
    shares = _shares(stage, switches, time, lights)
    flux = _flux_for_exposure(space) / sum(shares.values())
    lamplight = 1 - shares[DAYLIGHT] / sum(shares.values())
    white = rng.uniform(5300, 6500) - lamplight * rng.uniform(1200, 2600)
    for switch in switches:
        install(stage, space.look, switch, flux * shares.get(switch.name, 0), white)
    inward = rng.choice(space.plan.windows())[0].matrix.col[1]
    azimuth = math.atan2(-inward.y, -inward.x) + rng.uniform(-1, 1) * rng.choice([1, 1, 1, math.pi])
    sky = pick_sky(stage, time, azimuth)
    _surroundings(stage, space.plan)
    radiance = flux * shares[DAYLIGHT] / _flux_through_windows(space.plan, sky)
    return room, space, build_sky(stage, sky, radiance, white)


def _shares(
    stage: Stage, switches: list[Switch], time: str, lights: int | None
) -> dict[str, float]:
    """How much of the room's light each lit switch gives."""
    rng = stage.rng
    if lights:  # Each must show, so none is faint.
        if lights > len(switches) + 1:
            raise LimoError(f"This room has space for {len(switches) + 1} lights, not {lights}")
        ranked = sorted(switches, key=lambda switch: _faintness(switch) + rng.random())
        lit = {switch.name: max(switch.usual[0], 0.35) ** 0.5 for switch in ranked[: lights - 1]}
        return lit | {DAYLIGHT: {"day": 1.6, "dusk": 0.6, "night": 0.1}[time]}
    count = rng.choice([0, 0, 1, 2, 3] if time == "day" else [1, 2, 3, 4, 4])
    chosen = rng.sample(switches, min(count, len(switches)))
    if (
        chosen
        and switches[0] not in chosen
        and (rng.random() < 0.55 or sum(s.usual[0] for s in chosen) < 0.3)
    ):
        chosen[0] = switches[0]
    lit = {switch.name: switch.usual[0] * rng.uniform(0.5, 1.5) for switch in chosen}
    total = sum(lit.values())
    daylight = {"day": max(total, 0.6) * rng.uniform(0.7, 4), "dusk": total * rng.uniform(0.2, 1.5)}
    return lit | {DAYLIGHT: daylight.get(time, total * rng.uniform(0.001, 0.008))}


def _faintness(switch: Switch) -> float:
    """Bright lamps come first, and one of each kind before a second."""
    number = switch.name.rpartition(" ")[2]
    return (int(number) if number.isdigit() else 1) - 3 * switch.usual[0] ** 0.5


def _flux_for_exposure(space: Space) -> float:
    """The watts that make a room's mean radiance MEAN, taking it for an integrating sphere.

    The factors, from renders, make up for what clips and for the bounces that are cut.
    """
    plan, look = space.plan, space.look
    surfaces = [
        (plan.wall_area * 0.62, sum(look.wall.colour) / 3),
        (plan.wall_area * 0.13, sum(look.feature.colour) / 3),
        (plan.floor_area * 0.7, sum(look.floor.colour) / 3),
        (plan.floor_area, sum(look.ceiling.colour) / 3),
        (plan.wall_area * 0.25 + plan.floor_area * 0.6, 0.25),  # Furniture and openings.
    ]
    area = sum(size for size, _ in surfaces)
    albedo = sum(size * grey for size, grey in surfaces) / area
    return (0.9 if plan.bays else 1.2) * MEAN * math.pi * area * (1 - albedo) / albedo


def _flux_through_windows(plan: Plan, sky: Sky) -> float:
    """For a sky of radiance 1."""
    flux = 0.0
    for wall, hole in plan.windows():
        outward = -wall.matrix.col[1].xyz
        upper = (1 + outward.z) / 2
        diffuse = 0.8 * math.pi * upper + 0.2 * sky.on_ground * (1 - upper)
        direct = 0.6 * sky.sun * max(0, outward.dot(sky.toward_sun))
        flux += 0.6 * hole.width * (hole.high - hole.low) * (diffuse + direct)  # Frames take some.
    return flux


def _surroundings(stage: Stage, plan: Plan) -> None:
    """Portals in the windows, and ground, trees and neighbours beyond them."""
    rng = stage.rng
    for wall, hole in plan.windows():
        matrix = wall.at(hole.middle, (hole.low + hole.high) / 2) @ pose(0, -0.2, 0, 0, math.pi / 2)
        size = {"shape": "RECTANGLE", "size": hole.width, "size_y": hole.high - hole.low}
        portal = stage.lamp("AREA", matrix, DAYLIGHT, energy=0, **size)
        portal.name, portal.data.cycles.is_portal = "Portal", True
    level = -0.15 - (0 if plan.bays else rng.choice([0, 0, 3, 6]))
    stage.put(ground(rng), pose(z=level))
    tree, house = plants.tree(rng), street.building(rng, 3)
    for wall in plan.walls:
        if any(hole.kind == "window" for hole in wall.openings):
            for index in range(rng.randint(3, 6)):
                piece, away = (
                    (house, rng.uniform(22, 35)) if index < 2 else (tree, rng.uniform(11, 25))
                )
                across = (
                    (index - 0.5) * 24 + rng.uniform(-3, 3) if index < 2 else rng.uniform(-20, 20)
                )
                spot = wall.at(wall.length / 2) @ Vector((across, -away, level))
                stage.put(piece, pose(spot.x, spot.y, spot.z, rng.uniform(0, math.tau)))

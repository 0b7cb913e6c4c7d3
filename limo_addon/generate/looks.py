"""Colours, and the palette that a room's furniture shares."""

import colorsys
import math
from dataclasses import dataclass
from random import Random

from .pieces import Paint, Triple

Range = tuple[float, float]

BLACK = Paint("satin", (0.015, 0.015, 0.017))
WHITE = Paint("satin", (0.78, 0.78, 0.76))
PAPER = Paint("matte", (0.78, 0.77, 0.73))
STEEL = Paint("metal", (0.6, 0.6, 0.62))
CHINA = Paint("gloss", (0.8, 0.8, 0.78))
GLASS = Paint("gloss", (0.012, 0.017, 0.022))  # Opaque: windows seen from outside.


@dataclass(frozen=True)
class Look:
    wall: Paint
    feature: Paint  # One wall may differ.
    floor: Paint
    ceiling: Paint
    trim: Paint
    wood: Paint
    case: Paint  # Cupboards and shelves.
    cloth: Paint
    accent: Paint
    metal: Paint


def colour(rng: Random, hue: Range, saturation: Range, value: Range) -> Triple:
    """A linear albedo."""
    return colorsys.hsv_to_rgb(rng.uniform(*hue) % 1, rng.uniform(*saturation), rng.uniform(*value))


def any_colour(rng: Random) -> Triple:
    """As everyday things are: a few vivid, most not."""
    hue = rng.choice([(-0.02, 0.13), (-0.02, 0.13), (0.52, 0.66), (0, 1)])
    return colour(rng, hue, rng.choice([(0, 0.15), (0.2, 0.6), (0.6, 0.95)]), (0.04, 0.65))


def neutral(rng: Random, low: float, high: float) -> Triple:
    return colour(rng, (0.08, 0.16), (0, 0.2), (low, high))


def timber(rng: Random) -> Triple:
    value = rng.uniform(0.07, 0.55)
    return colour(rng, (0.05, 0.085), (0.68 - 0.5 * value, 0.85 - 0.5 * value), (value, value))


def brick(rng: Random) -> Paint:
    return Paint("brick", colour(rng, (0.02, 0.08), (0.5, 0.8), (0.2, 0.42)))


def light_colour(kelvin: float, white: float) -> Triple:
    """A black body, of mean 1, as a camera balanced for `white` kelvin records it."""
    r, g, b = (
        math.expm1(14388 / (microns * white)) / math.expm1(14388 / (microns * kelvin))
        for microns in (0.61, 0.545, 0.455)
    )
    return scaled((r, g, b), 3 / (r + g + b))


def scaled(rgb: Triple, factor: float) -> Triple:
    return rgb[0] * factor, rgb[1] * factor, rgb[2] * factor


def home_look(rng: Random, room: str) -> Look:
    pale, tinted = neutral(rng, 0.6, 0.82), colour(rng, (0, 0.7), (0.1, 0.4), (0.35, 0.75))
    wall = Paint("plaster", rng.choice([pale, pale, tinted]))
    wood = Paint("wood", timber(rng))
    features = [Paint("plaster", any_colour(rng)), Paint(rng.choice(["stripes", "motif"]), tinted)]
    planks, carpet = Paint("planks", timber(rng)), Paint("carpet", neutral(rng, 0.1, 0.5))
    tiles = Paint(rng.choice(["tiles", "tiles", "marble", "checks"]), neutral(rng, 0.15, 0.7))
    floors = [planks, planks, planks, carpet, carpet, tiles]
    ceiling = Paint("matte", neutral(rng, 0.72, 0.82))
    if room in ("kitchen", "bathroom"):
        floors = [tiles, tiles, planks]
    if room == "bathroom":
        wall = Paint(rng.choice(["tiles", "small tiles"]), wall.colour)
    if room in ("office", "classroom", "meeting room"):
        floors.append(Paint("carpet", colour(rng, (0.55, 0.65), (0.1, 0.5), (0.08, 0.3))))
        ceiling = Paint(rng.choice(["panels", "matte"]), ceiling.colour)
    return Look(
        wall=wall,
        feature=rng.choice([wall, wall, wall, *features, Paint("boards", timber(rng))]),
        floor=rng.choice(floors),
        ceiling=ceiling,
        trim=rng.choice([WHITE, WHITE, WHITE, wood]),
        wood=wood,
        case=rng.choice([wood, wood, WHITE, Paint("satin", any_colour(rng))]),
        cloth=Paint(rng.choice(["fabric", "fabric", "satin"]), any_colour(rng)),
        accent=Paint(rng.choice(["fabric", "stripes", "motif"]), any_colour(rng)),
        metal=rng.choice([STEEL, BLACK, Paint("metal", (0.7, 0.5, 0.22))]),
    )


def hall_look(rng: Random) -> Look:
    concrete = Paint("concrete", neutral(rng, 0.3, 0.55))
    painted = Paint("satin", colour(rng, (0, 1), (0.6, 0.95), (0.08, 0.45)))
    walls = [brick(rng), concrete, Paint("brick", neutral(rng, 0.45, 0.55))]
    return Look(
        wall=rng.choice(walls),
        feature=rng.choice([*walls, painted]),
        floor=Paint(
            "screed",
            rng.choice([neutral(rng, 0.15, 0.5), colour(rng, (0, 0.6), (0.2, 0.5), (0.15, 0.35))]),
        ),
        ceiling=rng.choice([concrete, Paint("boards", timber(rng))]),
        trim=rng.choice([BLACK, painted]),
        wood=Paint("wood", timber(rng)),
        case=painted,
        cloth=Paint("satin", timber(rng)),
        accent=Paint("fabric", painted.colour),
        metal=rng.choice([BLACK, STEEL]),
    )

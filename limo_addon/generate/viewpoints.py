"""The paper's camera placement (section 6 of its supplement), with a test of each view's worth."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from statistics import median

import numpy as np
from mathutils import Vector

from .. import LimoError
from .sight import UP, Hit, Sight, View, aimed

Box = tuple[Vector, Vector]
_TRIES = 400  # Candidates for each view, before giving up.
_CHOICES = 3  # Usable candidates, of which the best is kept.


def like_existing(
    sight: Sight, rng: Random, guides: list[View], box: Box, count: int
) -> list[View]:
    """Views of what the guides look at, from points of the box that see it too.

    All lengths are taken from the guide's view, so a scene may be at any scale.
    """
    seen = [(guide, [hit.distance for hit in sight.survey(guide) if hit]) for guide in guides]
    # A low camera in a wide scene has its ground close by: that must not count as blocking.
    scales = [(guide, min(median(far), 2 * np.quantile(far, 0.2))) for guide, far in seen if far]
    if not scales:
        raise LimoError("No camera sees any geometry: aim one at the scene")

    def propose() -> tuple[View, float] | None:
        guide, scale = rng.choice(scales)
        eye = guide.matrix.translation
        target = sight.through(guide, rng.uniform(-1, 1), rng.uniform(-1, 1))
        if not target:
            return None
        reach, roofed = 1.5 * max(scale, target.distance), bool(sight.cast(eye, UP))
        low, high = (np.array(target.point.xy) + side * reach for side in (-1, 1))
        if roofed:  # In the open, a camera may stand outside the scene's box.
            low, high = np.maximum(low, box[0].xy), np.minimum(high, box[1].xy)
        x, y = map(rng.uniform, low, high)
        floor = sight.cast(eye, -UP)
        height = floor.distance if floor else 0.3 * scale
        spread = 0.2 if rng.random() < 0.85 else 0.55
        position = Vector((x, y, eye.z + height * rng.uniform(-spread, spread)))
        way = target.point - position
        # Near level, unless the guide itself looks steeply up or down.
        pitch, own = way.normalized().z, -guide.matrix[2][2]
        highest = 0.06 if rng.random() < 0.8 else 0.2
        level = min(-0.42, own - 0.2) < pitch < highest + max(0, own)
        if not level or way.length < 0.5 * scale or not sight.sees(position, target):
            return None
        if roofed and not sight.cast(position, UP):  # Outside, looking in through a window.
            return None
        if not sight.is_clear(position, min(0.1 * scale, 0.3 * height)):
            return None
        return aimed(position, target.point, _lens(rng), rng.gauss(0, 0.025)), scale

    return _best(sight, propose, count, guides)


def around_subject(
    sight: Sight, rng: Random, box: Box, count: int, floor: float | None
) -> list[View]:
    """Views aimed at what fills the box, from where it is visible. `floor` is the ground's Z."""
    low, high = box
    size = high - low
    radius = size.length / 2

    def propose() -> tuple[View, float] | None:
        fov, angle = _lens(rng), rng.uniform(0, math.tau)
        away = max(radius * rng.uniform(1.1, 2.2) / math.tan(fov / 2), 1.3 * radius)
        position = (low + high) / 2 + away * Vector((math.cos(angle), math.sin(angle), 0))
        if floor is None:
            position.z += away * rng.uniform(0.05, 0.5)
        else:
            position.z = floor + (
                rng.uniform(1.1, 1.9) if rng.random() < 0.85 else rng.uniform(0.6, 5)
            )
        # Aiming low keeps the ground, and its shadows, in the frame.
        target = low + size * Vector((rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8), 0))
        target.z += rng.uniform(0.05, 0.4) * (size.z if floor is None else min(size.z, 4))
        hits = [
            sight.cast(position, low + size * Vector((0.5, 0.5, z)) - position)
            for z in (0.2, 0.5, 0.7)
        ]
        inside = [
            all(a - 1e-3 <= b <= c + 1e-3 for a, b, c in zip(low, hit.point, high, strict=True))
            for hit in hits
            if hit
        ]
        if (
            not inside
            or not all(inside)
            or not sight.is_clear(position, min(0.1 * away, 0.3 * (position.z - low.z)))
        ):
            return None
        return aimed(position, target, fov, rng.gauss(0, 0.025)), min(
            away, 6 * (position.z - low.z)
        )

    return _best(sight, propose, count, [])


def overview(
    sight: Sight, rng: Random, floor: list[Vector], points: list[Vector], wide: bool
) -> View:
    """A room's first camera, for the paper's method to start from: it shows most of `points`."""
    middle = sum(points, Vector()) / len(points)
    scale = min(4.5, max((spot - middle).length for spot in floor[::7]))

    def propose() -> tuple[View, float] | None:
        spot = max(rng.sample(floor, 5), key=lambda spot: (spot - middle).length)
        target = Vector(
            (middle.x + rng.gauss(0, 0.4), middle.y + rng.gauss(0, 0.4), rng.uniform(1, 1.35))
        )
        fov = math.radians(rng.uniform(85, 92) if wide else rng.uniform(62, 90))
        eye = spot + UP * rng.uniform(1.35, 1.7)
        return (
            (aimed(eye, target, fov, rng.gauss(0, 0.015)), scale)
            if sight.is_clear(eye, 0.28)
            else None
        )

    def shown(option: tuple[View, float]) -> float:
        view, half = option[0], math.tan(option[0].fov / 2)
        eye, inverse = view.matrix.translation, view.matrix.inverted()
        framed = [point for point in points if abs((local := inverse @ point).x) < -local.z * half]
        return option[1] + sum(not sight.cast(eye, p - eye, 0.8 * (p - eye).length) for p in framed)

    options = list(islice(_usable(sight, propose), 16 if wide else 4))
    if not options:
        raise LimoError("No place for a camera was found")
    return max(options, key=shown)[0]


def _lens(rng: Random) -> float:
    return math.radians(rng.triangular(40, 90, 68))


Propose = Callable[[], tuple[View, float] | None]  # A view, and the scene's scale there.


def _best(sight: Sight, propose: Propose, count: int, others: list[View]) -> list[View]:
    views: list[View] = []

    def merit(option: tuple[View, float]) -> float:
        ahead = option[0].matrix.col[2]
        return option[1] - 0.3 * max(
            (ahead.dot(v.matrix.col[2]) for v in others + views), default=0
        )

    for _ in range(count):
        options = list(islice(_usable(sight, propose), _CHOICES))
        if not options:
            raise LimoError(f"Only {len(views)} of {count} cameras found a clear view of the scene")
        views.append(max(options, key=merit)[0])
    return views


def _usable(sight: Sight, propose: Propose) -> Iterator[tuple[View, float]]:
    for _ in range(_TRIES):
        if proposal := propose():
            view, scale = proposal
            if worth := _worth(sight.survey(view), scale):
                yield view, worth


def _worth(survey: list[Hit | None], scale: float) -> float:
    """0 for a view that is blocked, empty or of one flat surface; more for varied ones."""
    hits = [hit for hit in survey if hit]
    if len(hits) < 2 or sum(hit.distance < 0.3 * scale for hit in hits) > 0.17 * len(survey):
        return 0
    planes = Counter((hit.object, *(round(2 * part) for part in hit.normal)) for hit in hits)
    largest = max(planes.values()) / len(survey)
    depth = min(1, median(hit.distance for hit in hits) / scale)
    return 0 if largest > 0.85 else 1 - largest + len(planes) / len(survey) + depth / 2

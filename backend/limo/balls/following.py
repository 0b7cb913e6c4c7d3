"""Keeping hold of the balls from frame to frame."""

from pathlib import Path

import numpy as np

from limo.balls.finding import FOUND, KEPT, find_balls, refine
from limo.balls.spot import Spot
from limo.errors import InputError
from limo.geometry.camera import Lens
from limo.media.plate import Picture
from limo.options import Mark

NAMES = {"mirror": "chrome", "diffuse": "grey"}


class Follower:
    def __init__(self, source: Path, marks: dict[str, Mark | None]) -> None:
        """A material without a mark counts if such a ball is found."""
        self._source, self._marks = source, marks
        self._spots: dict[str, Spot] = {}
        self._motion: dict[str, np.ndarray] = {}
        self._unconfirmed: set[str] = set()  # Marked, with no outline to be seen there.

    def follow(self, picture: Picture, lens: Lens) -> dict[str, Spot] | None:
        """None while a ball is hidden."""
        if not self._spots:
            self._spots = self._start(picture, lens)
            return dict(self._spots)
        hidden = [
            m
            for m in self._spots
            if m not in self._unconfirmed and not self._step(m, picture, lens)
        ]
        if hidden:
            found = find_balls(picture, lens)
            for material in hidden:
                spot, self._motion[material] = found.get(material), np.zeros(3)
                if spot is None or not 0.6 < spot.angle / self._spots[material].angle < 1.6:
                    return None
                self._spots[material] = spot
        return dict(self._spots)

    def _start(self, picture: Picture, lens: Lens) -> dict[str, Spot]:
        found = {} if all(self._marks.values()) else find_balls(picture, lens)
        marked = {}
        for material, mark in self._marks.items():
            if mark:
                sighting = refine(picture, lens, Spot.of(mark, lens), 0.25)
                if sighting.score < KEPT or not _clear_of_edges(mark, lens):
                    self._unconfirmed.add(material)
                marked[material] = (
                    Spot.of(mark, lens) if material in self._unconfirmed else sighting.spot
                )
        others = {
            material: spot
            for material, spot in found.items()
            if material in self._marks and not any(map(spot.overlaps, marked.values()))
        }
        if not (marked or others):
            raise InputError(
                self._source, "no ball was found; mark one with --chrome or --grey U,V,R"
            )
        return others | marked

    def _step(self, material: str, picture: Picture, lens: Lens) -> bool:
        last = self._spots[material]
        expected = last.direction + self._motion.get(material, 0)
        sighting = refine(picture, lens, Spot(expected / np.linalg.norm(expected), last.angle), 0.3)
        if sighting.score < FOUND:  # It may have changed course.
            sighting = max(
                sighting, refine(picture, lens, last, 1.2), key=lambda found: found.score
            )
        if sighting.score < KEPT:
            return False
        before, now = last.mark(lens), sighting.spot.mark(lens)
        moved = max(
            abs(now.u - before.u),
            abs(now.v - before.v) / lens.aspect,
            abs(now.radius - before.radius),
        )
        if moved * picture.pixels.shape[1] > 0.3:  # A ball at rest must not jitter.
            self._spots[material] = sighting.spot
        self._motion[material] = self._spots[material].direction - last.direction
        return True


def _clear_of_edges(mark: Mark, lens: Lens) -> bool:
    """A ball that fills its picture has no background to be outlined against."""
    room = min(mark.u, 1 - mark.u, mark.v / lens.aspect, (1 - mark.v) / lens.aspect)
    return room > 1.03 * mark.radius

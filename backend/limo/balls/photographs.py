"""Chrome and grey balls in photographs: brackets, one HDR picture, or a clip."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from limo.balls.following import NAMES, Follower
from limo.balls.framing import Framing, crop_size
from limo.balls.response import fit_response
from limo.balls.spot import Spot, cut_out
from limo.geometry.camera import Camera
from limo.media import colour
from limo.media.align import displacement
from limo.media.footage import find_brackets, open_footage
from limo.media.plate import Picture
from limo.options import BallOptions, Time
from limo.progress import SILENT, Progress
from limo.spheres import Brackets, Spheres

_HDR_EXPOSURES = tuple(range(0, -25, -4))
_ALIGN_RADIUS, _ALIGN_SLACK = 96, 24  # Brackets may be a quarter of the ball's radius apart.


class Photographs:
    def __init__(self, path: Path, options: BallOptions, progress: Progress = SILENT) -> None:
        self.unrelated = options.time == Time.INDEPENDENT
        self._footage = open_footage(
            path,
            options.colorspace,
            siblings=options.sequence,
            unrelated=self.unrelated,
            progress=progress,
        )
        self._options, self._progress = options, progress
        self._stops = find_brackets(self._footage)
        self.files = list(self._footage.files.values())
        self.numbers = [1] if self._stops else self._footage.numbers
        self._framing = Framing(options.shot, options.fov, self.numbers, progress)

    def spheres(self, device: torch.device) -> Iterator[Spheres]:
        for spheres in [self._bracketed()] if self._stops else self._clip():
            yield spheres.to(device)

    def _clip(self) -> Iterator[Spheres]:
        follower, held, hidden = self._follower(), Spheres([]), []
        for number, picture in zip(self.numbers, self._footage.pictures(), strict=True):
            camera = self._framing.camera(number, picture)
            follower = self._follower(number) if self.unrelated else follower
            spots = follower.follow(picture, camera.lens)
            if spots is None:
                hidden.append(number)
                yield replace(held, numbers=[number])
                continue
            if not held.numbers or self.unrelated:
                sizes = self._announce(spots, camera, picture)
            balls = {}
            for material, spot in spots.items():
                crop = cut_out(picture, camera.lens, spot, sizes[material])
                if picture.pixels.dtype.kind == "f":
                    top, evs = 1.0, tuple(map(float, _HDR_EXPOSURES))
                else:  # Log and HDR video clip far above 1.
                    top, evs = _white(picture), (-math.log2(_white(picture)),)
                crops = [crop / top * 2 ** (ev - evs[0]) for ev in evs]
                balls[material] = self._brackets(material, camera, spot, evs, crops)
            yield (held := Spheres.of([number], balls))
        if hidden:
            span = f"{len(hidden)} frames from {hidden[0]} to {hidden[-1]}"
            self._progress.warn(f"A ball was out of sight on {span}, which hold the light before")

    def _bracketed(self) -> Spheres:
        """The middle exposure sets the map's level, and the others are moved onto it in turn."""
        order = sorted(self._stops, key=lambda number: -self._stops[number])
        middle = next(index for index, number in enumerate(order) if self._stops[number] == 0)
        (picture,) = self._footage.pictures([order[middle]])
        camera, white = self._framing.camera(1, picture), _white(picture)
        spots = self._follower().follow(picture, camera.lens) or {}
        sizes = self._announce(spots, camera, picture)
        reach = 1 + 2 * _ALIGN_SLACK / _ALIGN_RADIUS

        def surroundings(picture: Picture, spot: Spot) -> NDArray[np.float32]:
            size = round(2 * _ALIGN_RADIUS * reach)
            return cut_out(picture, camera.lens, spot, size, reach).mean(2) / white

        crops: dict[str, dict[int, NDArray[np.float32]]] = {material: {} for material in spots}
        for outward in (order[middle:], order[middle::-1]):
            places = dict(spots)
            last: dict[str, tuple[float, NDArray[np.float32]]] = {}
            for number in outward:
                (picture,) = self._footage.pictures([number])
                for material, spot in places.items():
                    if material in last:
                        stops, before = last[material]
                        x, y = _shift(
                            before, surroundings(picture, spot), stops - self._stops[number]
                        )
                        spot = places[material] = spot.moved(
                            x / _ALIGN_RADIUS, y / _ALIGN_RADIUS, 1
                        )
                    last[material] = (self._stops[number], surroundings(picture, spot))
                    crops[material][number] = (
                        cut_out(picture, camera.lens, spot, sizes[material]) / white
                    )

        evs = tuple(self._stops[number] - math.log2(white) for number in order)
        stacks = {
            material: [found[number] for number in order] for material, found in crops.items()
        }
        if picture.space == colour.SRGB and picture.pixels.dtype.kind == "u":
            correct = fit_response(stacks.get("mirror") or stacks["diffuse"], evs)
            top = float(correct(np.ones(1, np.float32))[0])
            stacks = {m: [correct(crop) / top for crop in stack] for m, stack in stacks.items()}
            evs = tuple(ev - math.log2(top) for ev in evs)
        balls = {m: self._brackets(m, camera, spots[m], evs, stack) for m, stack in stacks.items()}
        return Spheres.of([1], balls)

    def _follower(self, number: int | None = None) -> Follower:
        source = self._footage.path if number is None else self._footage.files[number]
        return Follower(source, self._options.marks)

    def _announce(self, spots: dict[str, Spot], camera: Camera, picture: Picture) -> dict[str, int]:
        """Say where the balls are, and return the size of each one's crops."""
        for material, spot in spots.items():
            self._progress.note(f"The {NAMES[material]} ball is at {spot.mark(camera.lens)}")
        return {material: crop_size(spot, camera.lens, picture) for material, spot in spots.items()}

    def _brackets(
        self,
        material: str,
        camera: Camera,
        spot: Spot,
        evs: tuple[float, ...],
        crops: list[NDArray[np.float32]],
    ) -> Brackets:
        albedo = self._options.reflectance if material == "mirror" else self._options.albedo
        return self._framing.brackets(camera, spot, evs, crops, albedo)


def _shift(
    before: NDArray[np.float32], after: NDArray[np.float32], stops: float
) -> tuple[float, float]:
    if stops > 0:
        return displacement(before, after, stops, _ALIGN_SLACK)
    right, down = displacement(after, before, -stops, _ALIGN_SLACK)
    return -right, -down


def _white(picture: Picture) -> float:
    """The linear value at which the picture clips."""
    return float(colour.to_linear(np.ones((1, 1, 3), np.float32), picture.space).min())

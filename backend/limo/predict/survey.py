"""The first pass over a shot: its motion, its changes of light, and its small plates on disk."""

import io
from bisect import bisect
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from limo.media.plate import Plate
from limo.predict.following import follow_shot, surely_cut
from limo.predict.tracking import Step
from limo.shot import Shot

_LEAST_GAP, _MOST_GAP = 8, 48  # Frames between keyframes.
_STRIDE = 0.2  # Travel between keyframes, in the picture's longer sides.
_CHAPTER_TRAVEL, _CHAPTER_FRAMES = 8.0, 720

Item = TypeVar("Item")
Pixels = NDArray[np.float32]


@dataclass(frozen=True)
class Survey:
    """Frames are counted by their index in the shot."""

    steps: list[Step]
    lenses: list[tuple[float, float | None]]  # Each frame's aspect, and its metadata's fov.
    numbers: list[int]
    keyframes: dict[int, float]  # With the clipped share of each.
    spells: list[range]  # Runs of frames whose light changes only gradually or all together.
    takes: list[range]  # Runs of frames between cuts.
    folder: Path

    def plate(self, index: int) -> Plate:
        """A keyframe, or a frame that was asked for."""
        return Plate(self.numbers[index], _load(self.folder / f"{index}.npy"), *self.lenses[index])

    def add_plate(self, index: int, plate: Plate) -> None:
        _store(self.folder / f"{index}.npy", plate.pixels)

    def drop_plate(self, index: int) -> None:
        """Once its map is made, so that a long shot needs little more disk than its result."""
        if index not in self.keyframes:
            (self.folder / f"{index}.npy").unlink()

    def kept(self, name: str, make: Callable[[], Pixels]) -> Pixels:
        """Made once. It waits on disk, as a long shot has too many such things to hold."""
        if not (path := self.folder / f"{name}.npy").exists():
            _store(path, make())
        return _load(path)

    def take_of(self, index: int) -> range:
        return self.takes[bisect(self.takes, index, key=lambda run: run.stop)]

    def spell_of(self, index: int) -> range:
        return self.spells[bisect(self.spells, index, key=lambda run: run.stop)]

    def keyframes_in(self, run: range) -> list[int]:
        return [index for index in run if index in self.keyframes]

    def chapters(self, spell: range) -> list[list[int]]:
        """Groups of keyframes, each enough for one backdrop. Most spells have just one."""
        keys = np.array(self.keyframes_in(spell))
        travel = np.cumsum([self.steps[index].travel for index in spell])[keys - spell.start]
        course = (travel - travel[0]) / _CHAPTER_TRAVEL + (keys - spell.start) / _CHAPTER_FRAMES
        which = (course / (course[-1] + 1e-9) * (int(course[-1]) + 1)).astype(int)
        chapters = []
        for members in (which == number for number in np.unique(which)):
            own = keys[members].tolist()
            # The first keyframe of each new view, a few over time, and the most clipped one.
            _, views = np.unique(travel[members] // (0.9 * _STRIDE), return_index=True)
            glaring = max(own, key=lambda index: self.keyframes[index])
            chapters.append(sorted({*keys[members][views].tolist(), *evenly(own, 6), glaring}))
        return chapters


def evenly(items: list[int], count: int) -> list[int]:
    """At most `count` of the items, spread from the first to the last."""
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def either_side(
    items: Sequence[Item], index: int, place: Callable[[Item], int]
) -> tuple[Sequence[Item], float]:
    """Of items in frame order, the one or two around a frame, and the share of the second."""
    after = bisect(items, index, key=place)
    around = items[max(after - 1, 0) : after + 1]
    first, last = place(around[0]), place(around[-1])
    return (around, (index - first) / (last - first)) if first < index < last else (around[:1], 0)


def survey_shot(
    plates: Iterable[Plate], shot: Shot, wanted: Container[int], folder: Path
) -> Survey:
    """The `wanted` frame numbers are kept too, as reading them back beats decoding them again."""
    steps: list[Step] = []
    lenses = []
    keyframes: dict[int, float] = {}

    def keep(index: int, plate: Plate) -> None:
        keyframes[index] = float(plate.pixels[3].mean())
        if plate.number not in wanted:
            _store(folder / f"{index}.npy", plate.pixels)

    # A probe looks out of the picture, where only other keyframes can disprove a passer-by.
    placed = shot.probe or any(entry.probe or entry.probes for entry in shot.tracked.values())
    gap = min(len(shot.numbers) // 4, _MOST_GAP) if placed else _MOST_GAP
    travel, key = 0.0, 0
    previous: Plate | None = None
    followed = follow_shot(plates, shot)
    if shot.unrelated:
        followed = (
            (plate, Step(index, changed=1, lost=True, sudden=True))
            for index, plate in enumerate(plates)
        )
    for index, (plate, step) in enumerate(followed):
        steps.append(step)
        lenses.append((plate.aspect, plate.fov))
        if plate.number in wanted:
            _store(folder / f"{index}.npy", plate.pixels)
        if step.aside:
            continue
        travel += step.travel
        stale = index - key >= _LEAST_GAP and (
            step.anchor > key
            or step.drifted > 0.3
            or abs(plate.pixels[3].mean() - keyframes[key]) > 0.3 * keyframes[key] + 1e-4
            or index - key >= gap
        )
        if step.sudden and previous is not None and travel > step.travel:
            keep(index - 1, previous)
        if previous is None or step.sudden or travel > _STRIDE or stale:
            keep(index, plate)
            travel, key = 0.0, index
        previous = plate
    if previous is not None and travel > 0.02:
        keep(len(steps) - 1, previous)

    breaks = [index for index in range(1, len(steps)) if _breaks(steps, index)]
    cuts = [index for index in breaks if steps[index].lost]
    spells, takes = _runs(breaks, len(steps)), _runs(cuts, len(steps))
    return Survey(steps, lenses, shot.numbers, keyframes, spells, takes, folder)


def _store(path: Path, pixels: Pixels) -> None:
    """By way of memory, as numpy turns a cancel during its own file access into a TypeError."""
    np.save(stored := io.BytesIO(), pixels)
    path.write_bytes(stored.getbuffer())


def _load(path: Path) -> Pixels:
    pixels: Pixels = np.load(io.BytesIO(path.read_bytes()))
    return pixels


def _breaks(steps: list[Step], index: int) -> bool:
    """A switch or a cut changes much in one frame. Things that move change it in many."""
    around = steps[max(index - 3, 1) : index] + steps[index + 1 : index + 4]
    usual = float(np.median([step.changed for step in around])) if around else 0
    standing_out = steps[index].sudden and steps[index].changed > 3 * usual
    return standing_out or surely_cut(steps[index])


def _runs(starts: list[int], end: int) -> list[range]:
    return [range(a, b) for a, b in zip([0, *starts], [*starts, end], strict=True)]

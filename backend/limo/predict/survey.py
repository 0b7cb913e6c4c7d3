"""The first pass over a shot: its motion, its changes of light, and a few keyframes on disk."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limo.media.plate import Plate
from limo.predict.tracking import Step, Tracker

_SUDDEN = 0.15  # The share of the picture that a cut or a switched lamp changes, at least.
_LEAST_GAP, _MOST_GAP = 8, 48


@dataclass(frozen=True)
class Survey:
    """Frames are counted by their index in the shot."""

    steps: list[Step]
    lenses: list[tuple[float, float | None]]  # Each frame's aspect, and its metadata's fov.
    keyframes: dict[int, Plate]  # Without pixels, which `keyframe` loads.
    spells: list[range]  # Runs of frames whose light changes only gradually or all together.
    takes: list[range]  # Runs of frames between cuts.
    folder: Path

    def keyframe(self, index: int) -> Plate:
        return replace(self.keyframes[index], pixels=np.load(self.folder / f"{index}.npy"))

    def keyframes_in(self, run: range) -> list[int]:
        return [index for index in run if index in self.keyframes]


def survey_shot(plates: Iterable[Plate], unrelated: bool, folder: Path) -> Survey:
    steps: list[Step] = []
    lenses = []
    keyframes: dict[int, Plate] = {}

    def keep(index: int, plate: Plate) -> None:
        if index not in keyframes:
            np.save(folder / f"{index}.npy", plate.pixels)
            keyframes[index] = replace(plate, pixels=np.empty((4, 0, 0), np.float32))

    tracker, travel, key, key_clipping = Tracker(), 0.0, 0, 0.0
    previous: Plate | None = None
    for index, plate in enumerate(plates):
        step = Step(index, None, 0, np.zeros(3), 1, True) if unrelated else tracker.follow(plate, index)
        steps.append(step)
        lenses.append((plate.aspect, plate.fov))
        travel += step.travel
        clipping = float(plate.pixels[3].mean())
        stale = (
            step.anchor > key
            or abs(clipping - key_clipping) > 0.3 * key_clipping + 1e-4
            or index - key >= _MOST_GAP
        )
        sudden = previous is not None and _may_break(steps, index)
        if sudden and previous is not None and travel > step.travel:
            keep(index - 1, previous)
        if previous is None or sudden or travel > 0.2 or (stale and index - key >= _LEAST_GAP):
            keep(index, plate)
            travel, key, key_clipping = 0.0, index, clipping
        previous = plate
    if previous is not None and travel > 0.02:
        keep(len(steps) - 1, previous)

    breaks = [index for index in range(1, len(steps)) if _breaks(steps, index)]
    cuts = [index for index in breaks if steps[index].lost]
    return Survey(steps, lenses, keyframes, _runs(breaks, len(steps)), _runs(cuts, len(steps)), folder)


def _may_break(steps: list[Step], index: int) -> bool:
    """Judged from the past alone, as the frame is in memory only now."""
    step, before = steps[index], [s.changed for s in steps[max(index - 3, 0) : index]]
    return _surely_cut(step) or step.changed > max(_SUDDEN, 2 * min(before))


def _breaks(steps: list[Step], index: int) -> bool:
    """A switch or a cut changes much in one frame. Things that move change it in many."""
    around = steps[max(index - 3, 1) : index] + steps[index + 1 : index + 4]
    usual = float(np.median([step.changed for step in around])) if around else 0
    standing_out = _may_break(steps, index) and steps[index].changed > 3 * usual
    return standing_out or _surely_cut(steps[index])


def _surely_cut(step: Step) -> bool:
    return step.lost and step.changed > 0.6


def _runs(starts: list[int], end: int) -> list[range]:
    return [range(a, b) for a, b in zip([0, *starts], [*starts, end], strict=True)]

"""The built-in predictor: what the shot shows, completed by a small network."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from limo.geometry.balls import Ball
from limo.geometry.equirect import Equirect
from limo.geometry.shading import render_diffuse, render_mirror
from limo.media.plate import Plate
from limo.predict.backdrop import Backdrop, Keyframe, build_backdrop
from limo.predict.cameras import find_viewpoints
from limo.predict.evidence import coverage, observe
from limo.predict.model import Model
from limo.predict.survey import Survey, survey_shot
from limo.predict.tracking import TRACK_SIDE
from limo.progress import Progress
from limo.shot import Shot
from limo.spheres import Brackets, Seen, Spheres
from limo.threads import batched

_MIRROR, _DIFFUSE = 256, 48  # Pixels across. The diffuse ball has no detail to lose.
_BATCH = 4


class BuiltinPredictor:
    def __init__(self, device: torch.device, checkpoint: Path | None = None) -> None:
        self.device = device
        self.model = Model(device, checkpoint)

    def read(
        self, shot: Shot, wanted: Sequence[int], width: int, scratch: Path, progress: Progress
    ) -> "BuiltinReading":
        plates = shot.footage.plates(max(TRACK_SIDE, width // 3), shot.numbers)
        plates = progress.track(plates, "Reading the shot", len(shot.numbers))
        survey = survey_shot(plates, shot, set(wanted), scratch)
        return BuiltinReading(self, shot, survey, Equirect(width, width // 2))


class BuiltinReading:
    def __init__(
        self, predictor: BuiltinPredictor, shot: Shot, survey: Survey, grid: Equirect
    ) -> None:
        self._model, self._device = predictor.model, predictor.device
        self._shot, self._survey, self._grid = shot, survey, grid
        found = find_viewpoints(shot, survey, self._model.camera)
        self.viewpoints = dict(zip(shot.numbers, found, strict=True))
        self._indices = {number: index for index, number in enumerate(shot.numbers)}
        self._chapters: list[list[list[int]]] = []  # For each frame, its spell's chapters.
        for spell in survey.spells:
            self._chapters += [survey.chapters(spell)] * len(spell)
        self._backdrop = lru_cache(maxsize=2)(self._build)
        lens = found[0].camera.lens
        self._angle = min(0.3 * lens.fov / max(lens.aspect, 1), 20)

    def plate(self, number: int) -> Plate:
        return self._survey.plate(self._indices[number])

    def spheres(self, numbers: Sequence[int]) -> Iterator[Spheres]:
        mirror, diffuse = (Ball(size, size, self._angle) for size in (_MIRROR, _DIFFUSE))
        for batch in batched(map(self.plate, numbers), _BATCH):
            maps, seen = (
                torch.stack(parts) for parts in zip(*map(self._frame, batch), strict=True)
            )
            rotations = np.stack([self.viewpoints[plate.number].ball_rotation for plate in batch])
            yield Spheres(
                [plate.number for plate in batch],
                Brackets.expose(render_mirror(maps, mirror, rotations), mirror, rotations),
                Brackets.expose(render_diffuse(maps, diffuse, rotations), diffuse, rotations),
                Seen(maps, seen),
            )

    def _frame(self, plate: Plate) -> tuple[Tensor, Tensor]:
        """The frame's own pixels over the backdrop, and how much of that was ever seen."""
        backdrop = self._backdrop_at(self._indices[plate.number])
        pixels = torch.from_numpy(plate.pixels).to(self._device)
        layers = (
            torch.cat([pixels[:3], pixels[:3] * pixels[3]]) if pixels[3].max() > 0 else pixels[:3]
        )
        nearness = self._nearness(plate, self._device)
        image, margin = observe(layers, self.viewpoints[plate.number], nearness, self._grid)
        shown, weight = image[:3], coverage(margin)
        if len(image) > 3:
            shown = torch.addcmul(shown, image[3:], backdrop.boost)
        return torch.lerp(backdrop.radiance, shown, weight), torch.maximum(backdrop.seen, weight)

    def _backdrop_at(self, index: int) -> Backdrop:
        """In this frame's light, between the chapters whose middles lie either side of it."""
        chapters = self._chapters[index]
        middles = [(keys[0] + keys[-1]) / 2 for keys in chapters]
        fraction, whole = math.modf(np.interp(index, middles, range(len(middles))))
        parts = []
        for keys in chapters[int(whole) : int(whole) + 1 + (fraction > 0)]:
            backdrop = self._backdrop(tuple(keys))
            gain = self._log_gain(index, keys).exp()[:, None, None].to(self._device)
            parts.append((backdrop.radiance * gain, backdrop.seen, backdrop.boost * gain))
        if fraction == 0:
            return Backdrop(*parts[0])
        return Backdrop(*(torch.lerp(a, b, fraction) for a, b in zip(*parts, strict=True)))

    def _build(self, keys: tuple[int, ...]) -> Backdrop:
        def keyframe(index: int) -> Keyframe:
            plate = self._survey.plate(index)
            viewpoint = self.viewpoints[plate.number]
            return Keyframe(
                torch.from_numpy(plate.pixels),
                self._nearness(plate, torch.device("cpu")),
                viewpoint,
                self._model.lighting(plate, viewpoint.camera),
                self._log_gain(index, keys),
            )

        built = build_backdrop(map(keyframe, keys), self._grid)
        return Backdrop(*(part.to(self._device) for part in vars(built).values()))

    def _log_gain(self, index: int, keys: Sequence[int]) -> Tensor:
        """A frame's light against that of the chapter's brightest keyframe."""
        steps = self._survey.steps
        brightest = max((steps[key].log_gain for key in keys), key=np.sum)
        return torch.from_numpy(steps[index].log_gain - brightest).float().clamp(-20, 20)

    def _nearness(self, plate: Plate, device: torch.device) -> Tensor | None:
        depth = self._shot.depth
        return torch.from_numpy(depth.nearness(plate)).to(device) if depth else None

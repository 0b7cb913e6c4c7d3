"""The estimator on a data set's views, exposed and clipped as a camera would have them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from limo import tone
from limo.dataset.reading import View
from limo.evaluate.compare import Pair
from limo.evaluate.running import grounded, maps_of
from limo.media.depth import DepthPass
from limo.predict.grounding import Grounding
from limo.predict.model import Model


@dataclass(frozen=True)
class Filmed:
    view: View

    @cached_property
    def exposure(self) -> Tensor:
        return tone.auto_exposure(torch.from_numpy(self.view.plate(self.view.frames[0])))

    @cached_property
    def plates(self) -> list[Tensor]:
        linear = (torch.from_numpy(self.view.plate(frame)) for frame in self.view.frames)
        return [tone.to_bytes(plate * self.exposure) for plate in linear]

    @property
    def probes(self) -> list[str]:
        """Those out in the scene."""
        return [name for name, probe in self.view.probes.items() if probe.placement != "camera"]

    @property
    def depth(self) -> DepthPass:
        return DepthPass(self.view.depth_folder, self.view.frames)

    def grounded(self, model: Model, **known: Any) -> AbstractContextManager[Grounding]:
        return grounded(model, self.plates, list(self.view.cameras().values()), **known)

    def pairs(
        self, grounding: Grounding, probe: str, maps: list[Tensor] | None = None
    ) -> Iterator[Pair]:
        """The estimate, or else `maps`, beside the truth."""
        for frame, hdri in zip(self.view.frames, maps or maps_of(grounding, probe), strict=True):
            truth = torch.from_numpy(self.view.hdri(probe, frame)) * self.exposure
            viewpoint = grounding.viewpoint(grounding.indices[frame], probe)
            yield Pair(frame, hdri, truth, viewpoint.ball_rotation)

"""What the pipeline asks of a predictor: two streaming passes over a shot."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from limo.media.plate import Plate
from limo.predict.cameras import Viewpoint
from limo.progress import Progress
from limo.shot import Shot
from limo.spheres import Spheres


class Reading(Protocol):
    """A shot after the first pass."""

    viewpoints: dict[int, Viewpoint]  # By frame number.

    def plate(self, number: int) -> Plate:
        """A wanted frame, as the first pass saw it."""

    def spheres(self, numbers: Sequence[int]) -> Iterator[Spheres]:
        """The second pass. A frame's balls never depend on which others are asked for."""


class Predictor(Protocol):
    def read(
        self, shot: Shot, wanted: Sequence[int], width: int, scratch: Path, progress: Progress
    ) -> Reading:
        """The first pass: every frame is evidence for the `wanted`. It may fill `scratch`."""

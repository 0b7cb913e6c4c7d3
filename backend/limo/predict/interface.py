"""What the pipeline asks of a predictor: the second pass over a shot."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from limo.predict.grounding import Grounding
from limo.spheres import Spheres


class Predictor(Protocol):
    flicker: float  # As in `SphereSource`; 0 if its balls are steady already.

    def spheres(
        self, grounding: Grounding, numbers: Sequence[int], probe: str, width: int
    ) -> Iterator[Spheres]:
        """For maps of this width. A frame's balls never depend on which others are asked for."""

"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from limo.options import Device, Solver, Time
from limo.progress import SILENT, BarProgress, JsonProgress, Progress


class ProgressStyle(StrEnum):
    BAR = "bar"
    JSON = "json"
    NONE = "none"

    def make(self) -> Progress:
        return {"bar": BarProgress(), "json": JsonProgress(), "none": SILENT}[self]


Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
DeviceOption = Annotated[Device, Option(help="Where torch runs.")]
ProgressOption = Annotated[ProgressStyle, Option(help="json prints one event per line.")]
Checkpoint = Annotated[Path | None, Option(metavar="FILE", help="Weights from `limo train`.")]
Sequence = Annotated[
    bool, Option("--sequence", help="Take one numbered frame to mean its whole sequence.")
]
TimeOption = Annotated[
    Time, Option(help="static: one map for the shot. independent: unrelated stills.")
]
SolverOption = Annotated[Solver, Option(help="How the balls become a map.")]
Width = Annotated[int, Option(help="Of the maps, in pixels: a multiple of 32.")]
Shot = Annotated[Path | None, Option(metavar="shot.json", help="The camera on each frame.")]
Colorspace = Annotated[
    str | None, Option(metavar="NAME", help="Of the footage, such as ACEScg; else from its tags.")
]


def done(numbers: list[int], folder: Path) -> str:
    span = f"frame {numbers[0]}" if len(numbers) == 1 else f"frames {numbers[0]}-{numbers[-1]}"
    return f"Wrote {span} to {folder}"

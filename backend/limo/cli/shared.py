"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from limo.options import Device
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

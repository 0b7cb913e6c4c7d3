"""A shot: the footage, and whatever the user knows about its cameras, depth and probe."""

from dataclasses import dataclass, field
from pathlib import Path

from limo.errors import InputError
from limo.files import read_document, require_file
from limo.media.depth import DepthPass
from limo.media.footage import Footage, open_footage
from limo.options import EstimateOptions, ScreenProbe, Time
from limo.progress import SILENT, Progress
from limo.schemas import ShotFile, ShotFrame


@dataclass(frozen=True)
class Shot:
    footage: Footage
    numbers: list[int]  # The frames that count as evidence.
    tracked: dict[int, ShotFrame] = field(default_factory=dict)
    fov: float | None = None
    probe: ScreenProbe | None = None
    depth: DepthPass | None = None
    unrelated: bool = False  # Each frame is a still of its own.


def read_cameras(path: Path, wanted: list[int]) -> dict[int, ShotFrame]:
    tracked = {entry.frame: entry for entry in read_document(path, ShotFile).frames}
    if missing := [number for number in wanted if number not in tracked]:
        raise InputError(path, f"has no camera for frame {missing[0]} of the footage")
    return tracked


def open_shot(
    path: Path, options: EstimateOptions, progress: Progress = SILENT
) -> tuple[Shot, list[int]]:
    """The shot, and the frames to write. Most bad input is caught here, before torch loads."""
    unrelated = options.time == Time.INDEPENDENT
    footage = open_footage(
        path, options.colorspace, siblings=options.sequence, unrelated=unrelated, progress=progress
    )
    numbers = wanted = footage.numbers
    if options.frames:
        first, last = options.frames
        wanted = [number for number in numbers if first <= number <= last]
        if not wanted:
            span = f"{numbers[0]}-{numbers[-1]}"
            raise InputError(path, f"has no frames in {first}-{last}; its frames are {span}")
    tracked = read_cameras(options.shot, wanted) if options.shot else {}
    numbers = [number for number in numbers if number in tracked or not tracked]
    if options.checkpoint:
        require_file(options.checkpoint)
    depth = DepthPass(options.depth, numbers, options.sequence) if options.depth else None
    if depth is None and (options.probe or any(entry.probe for entry in tracked.values())):
        progress.warn("Without a depth pass, the light is the same wherever the probe is")
    return Shot(footage, numbers, tracked, options.fov, options.probe, depth, unrelated), wanted

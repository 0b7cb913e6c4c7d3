"""What every job writes into its result folder: maps, and the sidecar that identifies them."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from limo.fuse import temporal
from limo.fuse.temporal import Frames
from limo.media.footage import fingerprint
from limo.media.stills import write_image
from limo.options import MapOptions, Time
from limo.results import map_name
from limo.schemas import Sidecar
from limo.threads import mapped


def previewed(numbers: list[int]) -> list[int]:
    return sorted({numbers[0], numbers[len(numbers) // 2], numbers[-1]})


def write_maps(frames: Frames, wanted: list[int], time: Time, folder: Path) -> dict[int, Tensor]:
    """Returns the maps of the `previewed` frames."""
    if time == Time.STATIC:
        hdri = temporal.average(frames)
        write_image(folder / map_name(wanted[0]), hdri.numpy())
        for number in wanted[1:]:
            shutil.copyfile(folder / map_name(wanted[0]), folder / map_name(number))
        return dict.fromkeys(previewed(wanted), hdri)

    def write(frame: tuple[int, Tensor]) -> tuple[int, Tensor]:
        number, hdri = frame[0], frame[1].cpu()
        write_image(folder / map_name(number), hdri.numpy())
        return number, hdri

    shown = previewed(wanted)
    return {number: hdri for number, hdri in mapped(write, frames) if number in shown}


def describe(
    command: str, source: Path, files: Iterable[Path], options: MapOptions, frames: list[int]
) -> Sidecar:
    """Runs with equal fingerprints are chunks of one result, wherever their files are mounted."""
    settings: dict[str, Any] = json.loads(json.dumps(asdict(options), default=str))
    decisive = {
        name: value for name, value in settings.items() if name not in ("frames", "device", "depth")
    }
    for name in ("shot", "checkpoint"):
        if settings.get(name):
            decisive[name] = fingerprint([Path(settings[name])])
    digest = hashlib.sha256(repr((command, fingerprint(files), decisive)).encode()).hexdigest()
    return Sidecar(
        command=command,
        source=str(source.absolute()),
        fingerprint=digest[:16],
        settings=settings,
        frames=frames,
    )

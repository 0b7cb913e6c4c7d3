"""What every job writes into its result folder: maps, and the sidecar that identifies them."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from limo.fuse import temporal
from limo.fuse.temporal import Frames
from limo.media.footage import fingerprint
from limo.media.stills import write_image
from limo.options import Time
from limo.results import map_name
from limo.schemas import Sidecar
from limo.threads import mapped

# Of these, the paths count among the files.
_UNDECISIVE = ("frames", "device", "depth", "proxy", "lights", "look", "batch", "offload")


def previewed(numbers: list[int]) -> list[int]:
    return sorted({numbers[0], numbers[len(numbers) // 2], numbers[-1]})


def write_maps(
    frames: Frames,
    wanted: list[int],
    time: Time,
    folder: Path,
    finish: Callable[[int], None] = lambda number: None,
) -> dict[int, Tensor]:
    """Returns the maps of the `previewed` frames. `finish` hears of each frame's own map."""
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

    shown, kept = previewed(wanted), {}
    for number, hdri in mapped(write, frames):
        finish(number)
        if number in shown:
            kept[number] = hdri
    return kept


def describe(
    command: str, source: Path, files: Iterable[Path], options: Any, frames: list[int]
) -> Sidecar:
    """Runs with equal fingerprints are chunks of one result, wherever their files are mounted.

    `options` is a dataclass.
    """
    settings: dict[str, Any] = json.loads(json.dumps(asdict(options), default=str))
    decisive = {name: value for name, value in settings.items() if name not in _UNDECISIVE}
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


def stamp(sidecar: Sidecar, files: Iterable[Path]) -> str:
    """What a finished frame is good for. Unlike the fingerprint, any edit of an input changes it.

    So does any change to LiMo itself, such as new weights.
    """
    package = Path(__file__).parent
    own = [*package.rglob("*.py"), *package.rglob("*.safetensors")]
    checkpoint, shot = (sidecar.settings.get(name) for name in ("checkpoint", "shot"))
    inputs = {*files, *own, *([Path(checkpoint)] if checkpoint else ())}
    times = sorted(file.stat().st_mtime_ns for file in inputs)
    digest = hashlib.sha256(repr((sidecar.fingerprint, times)).encode())
    digest.update(Path(shot).read_bytes() if shot else b"")  # The add-on writes it anew each time.
    return digest.hexdigest()[:16]

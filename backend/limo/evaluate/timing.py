"""Time per frame: each stage alone, and whole commands against the cost of their files."""

import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import av
import numpy as np
import OpenImageIO as oiio
import torch
from torch import Tensor

from limo import tone
from limo.balls.folder import SphereWriter
from limo.evaluate.tables import Table
from limo.evaluate.trial_balls import Faults, exposed, photographed, true_crops
from limo.fuse import fast, temporal
from limo.geometry.camera import Lens
from limo.geometry.equirect import Equirect
from limo.geometry.rotation import orientation
from limo.geometry.views import photograph
from limo.media.footage import open_footage
from limo.media.movies import write_movie
from limo.media.stills import read_linear, write_image
from limo.predict.builtin import BuiltinPredictor, Surroundings
from limo.predict.grounding import read_shot
from limo.predict.model import Model
from limo.predict.survey import survey_shot
from limo.predict.tracking import TRACK_SIDE
from limo.progress import SILENT
from limo.shot import MAIN, Shot

_CLIPS = {"locked-off": 0.0, "panning": 0.5}  # Degrees per frame.
_SHORT = 1
_GRAIN = Faults(noise=1)


def stand_in_panorama() -> Tensor:
    """Noise at several scales, with a sun, for timing when there are no fixtures."""
    generator = torch.Generator().manual_seed(0)
    layers = (torch.randn(1, 3, n, 2 * n, generator=generator) for n in (4, 16, 64, 256))
    logs = sum(torch.nn.functional.interpolate(x, (512, 1024), mode="bicubic") for x in layers)
    panorama = (0.4 * torch.as_tensor(logs)[0]).exp()
    panorama[:, 128, 100] = 1e5
    return panorama


def measure_speed(
    model: Model, panorama: Tensor, frames: int, checkpoint: Path | None
) -> dict[str, Table]:
    """All times are milliseconds."""
    stages: Table = {}
    commands: Table = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def limo(command: str, source: Path) -> float:
            options = [f"--output={folder / 'out'}", f"--device={model.device.type}"]
            if checkpoint and command == "estimate":
                options.append(f"--checkpoint={checkpoint}")
            return _process("-m", "limo", command, str(source), "--progress=none", *options)

        def per_frame(command: str, whole: Path, short: Path, floor: float) -> dict[str, float]:
            """The difference of two lengths takes the start-up out."""
            brief, long = (limo(command, source) for source in (short, whole))
            each = (long - brief) / (frames - _SHORT)
            floor += _plain_write(folder / "out" / "hdri.0001.exr")
            return _row(each, floor) | {"start-up": long - each * frames}

        for clip, speed in _CLIPS.items():
            movie, short = folder / f"{clip}.mp4", folder / "short.mp4"
            write_movie(movie, _film(panorama, frames, speed))
            write_movie(short, _film(panorama, _SHORT, speed))
            for stage, elapsed in _stages(model, movie, folder).items():
                stages.setdefault(stage, {})[clip] = elapsed / frames
            decoding = _plain_decode(movie) / frames
            commands[f"estimate, 1080p, {clip}"] = per_frame("estimate", movie, short, decoding)

        crops = true_crops(exposed(panorama), 256)
        for name, count in (("balls", frames), ("few", _SHORT)):
            writer = SphereWriter(folder / name)
            for number in range(1, count + 1):
                writer.add(
                    replace(photographed([crops], faults=_GRAIN, seed=number), numbers=[number])
                )
        reading = milliseconds(lambda: _drain(map(_plain_read, (folder / "balls").iterdir())))
        commands["fuse, ten 256-pixel balls"] = per_frame(
            "fuse", folder / "balls", folder / "few", reading / frames
        )

        still = folder / "still.jpg"
        write_image(still, next(iter(_film(panorama, 1, 0))))
        floor = _process("-c", "import torch")
        commands["estimate, a whole 1080p still"] = _row(limo("estimate", still), floor)
    return {"Stages (ms per frame)": stages, f"Commands (ms per frame, over {frames})": commands}


def _stages(model: Model, movie: Path, folder: Path) -> dict[str, float]:
    """Each stage gets its input ready-made, and runs with nothing else going on."""
    footage = open_footage(movie)
    shot = Shot(footage, footage.numbers)
    times = {"decode to linear": milliseconds(lambda: _drain(footage.plates(TRACK_SIDE)))}
    plates = list(footage.plates(TRACK_SIDE))
    footage.plates = lambda side, numbers=None: iter(plates)  # type: ignore[method-assign]
    times["track motion and light"] = milliseconds(
        lambda: survey_shot(plates, shot, set(shot.numbers), folder)
    )
    grounding = read_shot(shot, shot.numbers, 512, model, folder, SILENT)
    surroundings = Surroundings(grounding, MAIN, Equirect(512, 256))
    indices = range(len(shot.numbers))
    balls = partial(BuiltinPredictor().spheres, grounding, shot.numbers, MAIN, 512)
    whole = milliseconds(lambda: _drain(balls()))
    grounding.tokens.cache_clear()
    cold, warm = (milliseconds(lambda: _drain(map(surroundings.at, indices))) for _ in range(2))
    times["network and backdrop"] = max(cold - warm, 0)
    times["inpaint the balls"] = whole - times["network and backdrop"]
    times["solve"] = 0
    maps: list[Tensor] = []
    for spheres in balls():
        start = time.perf_counter()
        maps += fast.solve(spheres).cpu()
        times["solve"] += 1000 * (time.perf_counter() - start)
    times["steady (fuse only)"] = milliseconds(lambda: _drain(temporal.steady(enumerate(maps))))
    times["write EXR"] = milliseconds(
        lambda: _drain(map(write_image, repeat(folder / "map.exr"), map(Tensor.numpy, maps)))
    )
    return times


def _film(panorama: Tensor, frames: int, speed: float) -> Iterable[Any]:
    lens, generator = Lens(65, 16 / 9), torch.Generator().manual_seed(0)
    exposure = tone.auto_exposure(photograph(panorama, lens, orientation(), 64, 36))
    for index in range(frames):
        scene = photograph(panorama, lens, orientation(index * speed), 480, 270) * exposure
        scene = tone.encode(scene) + 0.01 * torch.randn(scene.shape, generator=generator)
        large = torch.nn.functional.interpolate(scene[None], (1080, 1920), mode="bilinear")[0]
        yield (large.clamp(0, 1) * 255).round().to(torch.uint8).numpy()


def _plain_decode(movie: Path) -> float:
    with av.open(str(movie)) as container:
        container.streams.video[0].thread_type = "AUTO"
        pictures = (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
        return milliseconds(lambda: _drain(pictures))


def _plain_read(file: Path) -> Any:
    image: Any = oiio.ImageInput.open(str(file))
    return image.read_image("uint8")


def _plain_write(hdri: Path) -> float:
    """What writing this map costs, alone."""
    pixels = read_linear(hdri)
    copy = hdri.parent.with_name("copy.exr")
    return float(np.median([milliseconds(lambda: write_image(copy, pixels)) for _ in range(9)]))


def _row(ours: float, floor: float) -> dict[str, float]:
    return {"limo": ours, "floor": floor, "ratio": ours / floor}


def _process(*arguments: str) -> float:
    return milliseconds(
        lambda: subprocess.run([sys.executable, *arguments], stderr=sys.stderr, check=True)
    )


def _drain(items: Iterable[Any]) -> None:
    deque(items, maxlen=0)


def milliseconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)

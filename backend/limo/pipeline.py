"""The two jobs, from files to a result folder. The command line is a thin shell over these."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from limo import pictures, tone
from limo.devices import choose_device
from limo.files import write_document
from limo.fuse import fast, temporal
from limo.fuse.folder import SphereFolder, SphereWriter
from limo.fuse.temporal import Frames
from limo.media.footage import fingerprint
from limo.media.stills import write_image
from limo.options import EstimateOptions, FuseOptions, Time
from limo.predict.builtin import BuiltinPredictor
from limo.predict.cameras import Viewpoint
from limo.predict.interface import Predictor, Reading
from limo.predict.tracking import TRACK_SIDE
from limo.progress import SILENT, Progress
from limo.results import PREVIEW, map_name, staged
from limo.schemas import ShotFile, ShotFrame, Sidecar
from limo.shot import Shot, open_shot
from limo.spheres import Spheres
from limo.threads import mapped

_INPAINTED_SIDE = 960


def estimate(
    footage: Path, folder: Path, options: EstimateOptions | None = None, progress: Progress = SILENT
) -> list[int]:
    """Write one map per frame of the footage into `folder`. Returns the frame numbers."""
    options = options or EstimateOptions()
    return estimate_shot(*open_shot(footage, options, progress), folder, options, progress)


def estimate_shot(
    shot: Shot, wanted: list[int], folder: Path, options: EstimateOptions, progress: Progress
) -> list[int]:
    source = shot.footage.path
    sidecar = _sidecar("estimate", source, shot.fingerprint(), options, wanted)
    with staged(folder, sidecar, progress) as staging:
        predictor: Predictor = BuiltinPredictor(choose_device(options.device), options.checkpoint)
        reading = predictor.read(shot, options.width, staging.scratch, progress)
        numbers = shot.numbers if options.time == Time.STATIC else wanted
        spheres = reading.spheres(numbers)
        if options.save_spheres:
            spheres = _saving(spheres, shot, numbers, reading, staging.output)
        # The predictor has weighed the whole shot already, so its maps need no steadying.
        frames = progress.track(_solved(spheres, options), "Estimating the light", len(numbers))
        shown = _write_maps(frames, wanted, options.time, staging.output)
        rows = [
            [
                (f"frame {plate.number}", pictures.plate_tile(torch.from_numpy(plate.pixels[:3]))),
                *pictures.map_tiles(
                    shown[plate.number], reading.viewpoints[plate.number].ball_rotation
                ),
            ]
            for plate in shot.footage.plates(TRACK_SIDE, list(shown))
        ]
        write_image(staging.output / PREVIEW, pictures.contact_sheet(rows))
        write_document(staging.output / "cameras.json", _as_shot_file(reading.viewpoints))
    return wanted


def fuse(
    spheres: Path, folder: Path, options: FuseOptions | None = None, progress: Progress = SILENT
) -> list[int]:
    """Write one map per frame of a SPHERES folder into `folder`. Returns the frame numbers."""
    options = options or FuseOptions()
    source = SphereFolder(spheres)
    files = [file for number in source.numbers for file in source.files[number].values()]
    sidecar = _sidecar("fuse", spheres, fingerprint(files), options, source.numbers)
    with staged(folder, sidecar, progress) as staging:
        frames: Frames = _solved(source.spheres(choose_device(options.device)), options)
        if options.time == Time.ANIMATED:
            frames = temporal.steady(frames)
        frames = progress.track(frames, "Fusing", len(source.numbers))
        shown = _write_maps(frames, source.numbers, options.time, staging.output)
        rows = [pictures.map_tiles(m, source.view(n)[0], f"frame {n}") for n, m in shown.items()]
        write_image(staging.output / PREVIEW, pictures.contact_sheet(rows))
    return source.numbers


def _solved(spheres: Iterable[Spheres], options: FuseOptions) -> Iterator[tuple[int, Tensor]]:
    for batch in spheres:
        yield from zip(batch.numbers, fast.solve(batch, options.width), strict=True)


def _write_maps(frames: Frames, wanted: list[int], time: Time, folder: Path) -> dict[int, Tensor]:
    """Returns the first, middle and last maps, for the preview."""
    shown = dict.fromkeys((wanted[0], wanted[len(wanted) // 2], wanted[-1]), torch.empty(0))

    def write(frame: tuple[int, Tensor]) -> None:
        number, hdri = frame[0], frame[1].cpu()
        write_image(folder / map_name(number), hdri.numpy())
        if number in shown:
            shown[number] = hdri

    if time != Time.STATIC:
        list(mapped(write, frames))
        return shown
    write((wanted[0], temporal.average(frames)))
    for number in wanted[1:]:
        shutil.copyfile(folder / map_name(wanted[0]), folder / map_name(number))
    return dict.fromkeys(shown, shown[wanted[0]])


def _saving(
    batches: Iterable[Spheres], shot: Shot, numbers: list[int], reading: Reading, folder: Path
) -> Iterator[Spheres]:
    """Pass the spheres on, writing them as a SPHERES folder and set into the plate."""
    writer = SphereWriter(folder / "spheres")
    plates = shot.footage.plates(_INPAINTED_SIDE, numbers)
    for spheres in batches:
        writer.add(spheres)
        for index, number in enumerate(spheres.numbers):
            plate = torch.from_numpy(next(plates).pixels[:3])
            for material, brackets in spheres.materials.items():
                crop, angle = brackets.images[index, 0].cpu(), brackets.ball.angle
                image = pictures.set_into_plate(plate, crop, angle, reading.viewpoints[number])
                path = folder / "inpainted" / f"{material}.{number:04d}.png"
                write_image(path, tone.to_bytes(image).numpy())
        yield spheres
    writer.finish()


def _sidecar(
    command: str, source: Path, identity: str, options: FuseOptions, frames: list[int]
) -> Sidecar:
    settings: dict[str, Any] = json.loads(json.dumps(asdict(options), default=str))
    # Runs with equal fingerprints are chunks of one result, wherever their files are mounted.
    decisive = {k: v for k, v in settings.items() if k not in ("frames", "device", "shot", "depth")}
    if checkpoint := settings.get("checkpoint"):
        decisive["checkpoint"] = fingerprint([Path(checkpoint)])
    digest = hashlib.sha256(repr((identity, decisive)).encode()).hexdigest()[:16]
    return Sidecar(
        command=command,
        source=str(source.absolute()),
        fingerprint=digest,
        settings=settings,
        frames=frames,
    )


def _as_shot_file(viewpoints: dict[int, Viewpoint]) -> ShotFile:
    def entry(number: int, viewpoint: Viewpoint) -> ShotFrame:
        camera, matrix = viewpoint.camera, np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = camera.rotation, camera.position
        return ShotFrame(
            frame=number,
            camera_to_world=matrix.tolist(),
            fov=camera.lens.fov,
            shift=camera.lens.shift,
            probe=tuple(viewpoint.probe),
        )

    return ShotFile(version=1, frames=[entry(*item) for item in viewpoints.items()])

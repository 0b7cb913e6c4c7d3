"""`limo estimate`, from footage to a result folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from limo import pictures, tone
from limo.balls.folder import SphereWriter
from limo.devices import choose_device
from limo.files import write_document
from limo.fuse.solvers import solve_frames
from limo.media.stills import write_image
from limo.options import EstimateOptions, Solver, Time
from limo.predict.builtin import BuiltinPredictor
from limo.predict.cameras import Viewpoint
from limo.predict.interface import Predictor, Reading
from limo.progress import SILENT, Progress
from limo.results import PREVIEW, staged
from limo.schemas import ShotFile, ShotFrame
from limo.shot import Shot, open_shot
from limo.spheres import GENERATED_FLICKER, Spheres
from limo.writing import describe, write_maps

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
    files = [*shot.footage.files.values(), *(shot.depth.files.values() if shot.depth else ())]
    sidecar = describe("estimate", shot.footage.path, files, options, wanted)
    with staged(folder, sidecar, progress) as staging:
        predictor: Predictor = BuiltinPredictor(choose_device(options.device), options.checkpoint)
        numbers = shot.numbers if options.time == Time.STATIC else wanted
        reading = predictor.read(shot, numbers, options.width, staging.scratch, progress)
        spheres = reading.spheres(numbers)
        if options.save_spheres:
            spheres = _saving(spheres, shot, numbers, reading, staging.output)
        # The predictor's balls are steady already. The paper's solver adds noise of its own.
        flicker = GENERATED_FLICKER if options.solver == Solver.PAPER else 0
        frames = solve_frames(spheres, options, flicker, progress)
        frames = progress.track(frames, "Estimating the light", len(numbers))
        shown = write_maps(frames, wanted, options.time, staging.output)
        rows = [
            [
                (f"frame {plate.number}", pictures.plate_tile(torch.from_numpy(plate.pixels[:3]))),
                *pictures.map_tiles(
                    shown[plate.number], reading.viewpoints[plate.number].ball_rotation
                ),
            ]
            for plate in map(reading.plate, shown)
        ]
        write_image(staging.output / PREVIEW, pictures.contact_sheet(rows))
        write_document(staging.output / "cameras.json", _as_shot_file(reading.viewpoints))
    return wanted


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

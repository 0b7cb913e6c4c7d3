"""The estimator's accuracy on panoramas, through the same path that `limo estimate` takes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limo.evaluate.metrics import ball_rmse
from limo.evaluate.protocol import LENS, Trial, trials
from limo.fuse.fast import solve
from limo.geometry.camera import Lens
from limo.geometry.rotation import angle_between, orientation
from limo.media.footage import open_footage
from limo.media.stills import write_image
from limo.predict.interface import Predictor
from limo.progress import SILENT, Progress
from limo.schemas import ShotFrame
from limo.shot import Shot
from limo.train.panoramas import Panorama

# Name: pitch, lens, and whether the estimator is told the camera.
CASES = {
    "level, 65 degrees": (0, LENS, True),
    "level, camera unknown": (0, LENS, False),
    "25 degrees down": (-25, LENS, True),
    "25 degrees down, camera unknown": (-25, LENS, False),
    "20 degrees up": (20, LENS, True),
    "level, 40 degrees": (0, Lens(40, 3 / 2), True),
    "level, 90 degrees, 16:9": (0, Lens(90, 16 / 9), True),
}
HEADINGS = 8


def measure_accuracy(
    predictor: Predictor, panoramas: list[Panorama], progress: Progress = SILENT
) -> dict[str, dict[str, float]]:
    """Mean errors for each case, beside those of a uniform map."""
    rows: dict[str, list[dict[str, float]]] = {case: [] for case in CASES}
    for panorama in progress.track(panoramas, "Measuring accuracy", len(panoramas)):
        image = panorama.load()
        for case, (pitch, lens, told) in CASES.items():
            rows[case] += errors(predictor, list(trials(image, HEADINGS, pitch, lens)), told)
    means = {
        case: {k: float(np.mean([r[k] for r in found])) for k in found[0]}
        for case, found in rows.items()
    }
    for figures in means.values():
        figures["diffuse ratio"] = figures["diffuse"] / figures["uniform diffuse"]
    return means


def errors(predictor: Predictor, views: list[Trial], told: bool) -> Iterator[dict[str, float]]:
    """Untold, the estimator gets nothing but the PNG, and its map is judged as it comes."""
    with tempfile.TemporaryDirectory() as name:
        folder, tracked = Path(name), {}
        for number, view in enumerate(views):
            write_image(folder / f"view.{number}.png", view.plate.numpy())
            matrix = np.eye(4)
            matrix[:3, :3] = view.camera.rotation
            tracked[number] = ShotFrame(
                frame=number, camera_to_world=matrix.tolist(), fov=view.camera.lens.fov
            )
        footage = open_footage(folder, unrelated=True)
        shot = Shot(footage, footage.numbers, tracked if told else {}, unrelated=True)
        reading = predictor.read(shot, shot.numbers, 512, folder, SILENT)
        maps = (hdri for spheres in reading.spheres(shot.numbers) for hdri in solve(spheres))
        for number, (view, hdri) in enumerate(zip(views, maps, strict=True)):
            true, found = view.camera, reading.viewpoints[number].camera
            heading = 0 if told else 360 * number / len(views)
            hdri = hdri.cpu().roll(-round(heading / 360 * 512), -1)
            uniform = ball_rmse(view.uniform_map(), view.truth, true.rotation)
            row = ball_rmse(hdri, view.truth, true.rotation)
            row |= {f"uniform {ball}": error for ball, error in uniform.items()}
            if not told:
                turned = orientation(heading) @ orientation().T @ found.rotation
                row["tilt error"] = angle_between(turned, true.rotation)
                row["fov error"] = abs(found.lens.fov - true.lens.fov)
            yield row

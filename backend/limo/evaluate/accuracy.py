"""The estimator's accuracy on panoramas, through the same path that `limo estimate` takes."""

from collections.abc import Iterator

from limo.evaluate.metrics import ball_rmse
from limo.evaluate.protocol import LENS, Trial, trials, uniform_map
from limo.evaluate.running import WIDTH, entry, grounded, maps_of
from limo.evaluate.tables import Row, Table, means
from limo.geometry.camera import Lens
from limo.geometry.rotation import angle_between, orientation
from limo.predict.model import Model
from limo.progress import SILENT, Progress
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
    model: Model, panoramas: list[Panorama], progress: Progress = SILENT
) -> dict[str, Table]:
    """Mean errors for each case, beside those of a uniform map."""
    rows: dict[str, list[Row]] = {case: [] for case in CASES}
    for panorama in progress.track(panoramas, "Measuring accuracy", len(panoramas)):
        image = panorama.load()
        for case, (pitch, lens, told) in CASES.items():
            rows[case] += errors(model, list(trials(image, HEADINGS, pitch, lens)), told)
    return {f"RMSE on {len(panoramas)} panoramas": means(rows)}


def errors(model: Model, views: list[Trial], told: bool) -> Iterator[Row]:
    """Untold, the estimator gets nothing but the PNG, and its map is judged as it comes."""
    entries = [entry(number, view.camera) for number, view in enumerate(views) if told]
    with grounded(model, [view.plate for view in views], entries, unrelated=True) as grounding:
        for number, (view, hdri) in enumerate(zip(views, maps_of(grounding), strict=True)):
            true, found = view.camera, grounding.cameras[number]
            heading = 0 if told else 360 * number / len(views)
            hdri = hdri.roll(-round(heading / 360 * WIDTH), -1)
            uniform = ball_rmse(uniform_map(view.plate), view.truth, true.rotation)
            row = ball_rmse(hdri, view.truth, true.rotation)
            row |= {f"uniform {ball}": error for ball, error in uniform.items()}
            if not told:
                turned = orientation(heading) @ orientation().T @ found.rotation
                row["tilt error"] = angle_between(turned, true.rotation)
                row["fov error"] = abs(found.lens.fov - true.lens.fov)
            yield row

"""What a panorama can tell of pans, of the sun's direction, and of a lens that is misjudged."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.evaluate.metrics import ball_rmse, irradiance_error, key_direction, key_light_error
from limo.evaluate.protocol import LENS, Trial, film, trials
from limo.evaluate.running import WIDTH, entry, grounded, maps_of, stills
from limo.evaluate.tables import Row, Table, means
from limo.geometry.camera import Camera, inset
from limo.geometry.equirect import Equirect, flux, resize
from limo.geometry.rotation import orientation
from limo.predict.model import Model
from limo.progress import Progress
from limo.train.panoramas import Panorama

_STARTS = (0, 180)
_PAN = range(0, 181, 4)
_FOV_ERRORS = (-0.5, -0.25, 0, 0.25, 0.5)
_SUN_SHARE = 0.2  # Of all the light, within 3 degrees: what makes a panorama sunny.
_SUN_PLACES = [(u, v) for u in (-22, -7, 8, 23) for v in (-4, 12)]  # Degrees from the centre.


def measure_pans(model: Model, panoramas: list[Panorama], progress: Progress) -> dict[str, Table]:
    pans: dict[str, list[Row]] = {"tracked": [], "untracked": []}
    suns: dict[str, list[Row]] = {}
    lenses: dict[str, list[Row]] = {f"{error:+.0%}": [] for error in _FOV_ERRORS}
    for panorama in progress.track(panoramas, "Panning", len(panoramas)):
        image = panorama.load()
        sun = sun_of(image)
        for start in _STARTS:
            views = film(image, [Camera(LENS, orientation(start + turn)) for turn in _PAN])
            pans["tracked"].append(pan_errors(model, views, sun is not None))
            if start == 0:
                pans["untracked"].append(pan_errors(model, views, sun is not None, tracked=False))
        for error, rows in zip(_FOV_ERRORS, lenses.values(), strict=True):
            views = list(trials(image, 4))
            lens = replace(LENS, fov=LENS.fov * (1 + error))
            told = [replace(view, camera=replace(view.camera, lens=lens)) for view in views]
            rows += [ball_rmse(m, v.truth, v.camera.rotation) for v, m in stills(model, told)]
        if sun is not None:
            cases = {"level": list(trials(image, 16)), "in view": facing_the_sun(image, sun)}
            for case, views in cases.items():
                rows = [{case: key_light_error(m, v.truth)} for v, m in stills(model, views)]
                suns.setdefault(panorama.place, []).extend(rows)
    suns["mean"] = [row for rows in suns.values() for row in rows]
    return {
        f"A half-turn pan, {len(_PAN)} frames": means(pans),
        "Sun direction error (degrees)": means(suns),
        "RMSE with the field of view off by": means(lenses),
    }


def sun_of(panorama: Tensor) -> Tensor | None:
    direction, grid = key_direction(panorama).float(), Equirect.of(panorama)
    near = torch.einsum("c,chw->hw", direction, grid.pixel_directions()) > math.cos(math.radians(3))
    grey = tone.grey(panorama)
    return direction if flux(grey * near) > _SUN_SHARE * flux(grey) and direction[2] > 0 else None


def facing_the_sun(panorama: Tensor, sun: Tensor) -> list[Trial]:
    x, y, z = sun.tolist()
    heading, pitch = math.degrees(math.atan2(y, x)), math.degrees(math.asin(z))
    cameras = [Camera(LENS, orientation(heading + u, pitch - v)) for u, v in _SUN_PLACES]
    return [film(panorama, [camera])[0] for camera in cameras]


def pan_errors(model: Model, views: list[Trial], sunny: bool, tracked: bool = True) -> Row:
    """Of the first frame's map. Drift is the furthest that a later map is from it."""
    entries = [entry(n, view.camera) for n, view in enumerate(views, 1) if tracked]
    with grounded(model, [view.plate for view in views], entries) as grounding:
        first, *later = maps_of(grounding, numbers=grounding.shot.numbers[::9])
    truth, rotation = resize(views[0].truth, WIDTH), views[0].camera.rotation
    row = ball_rmse(first, truth, rotation)
    alone = ball_rmse(next(stills(model, views[:1]))[1], truth, rotation)
    row |= {f"first frame alone, {ball}": error for ball, error in alone.items()}
    seen = _seen(views) & (F.max_pool2d(truth.amax(0, True), 5, 1, 2)[0] < 0.9)
    row["seen error %"] = 100 * float((first - truth).abs()[:, seen].sum() / truth[:, seen].sum())
    row["irradiance drift %"] = 100 * max(irradiance_error(hdri, first) for hdri in later)
    if sunny:
        row["sun drift"] = max(key_light_error(hdri, first) for hdri in later)
    return row


def _seen(views: list[Trial]) -> Tensor:
    """[H, W]: the directions that lie well inside some frame."""
    directions = Equirect(WIDTH, WIDTH // 2).pixel_directions()
    turns = (torch.from_numpy(view.camera.rotation.T).float() for view in views)
    places = (LENS.project(torch.einsum("ij,jhw->ihw", turn, directions)) for turn in turns)
    return torch.cat([inset(uv, LENS.aspect) > 0.02 for uv in places]).any(0)

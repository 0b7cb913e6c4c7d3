"""How faithfully key lights and the remaining map stand in for a panorama."""

import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from limo import tone
from limo.evaluate.tables import Table
from limo.geometry.equirect import Equirect, resize
from limo.geometry.rotation import turned_toward
from limo.geometry.shading import irradiance, spread_normals
from limo.keylights.document import KeyLight
from limo.keylights.extracting import take_lights
from limo.keylights.finding import find_spots
from limo.keylights.tracks import follow_lights
from limo.media.maps import read_map
from limo.progress import Progress

_DISC_POINTS = 256
_SUNNY = ("city", "forest", "sunrise", "sunset")  # Of Blender's eight, those with a sun.


def split(hdri: Tensor) -> tuple[Tensor, list[KeyLight]]:
    pixels = hdri.numpy().copy()
    lights = take_lights(pixels, follow_lights([find_spots(pixels)], 4), 0)
    return torch.from_numpy(pixels), lights


def irradiance_errors(hdri: Tensor, rest: Tensor, lights: list[KeyLight]) -> Tensor:
    """Relative, on each of 500 normals. Each light is a disc, as in Cycles."""
    normals = spread_normals(500)
    before = irradiance(hdri[None], normals)[0]
    taken = resize(hdri - rest, 3 * hdri.shape[2])  # A pixel is a patch of sky, not a point.
    grid, where = Equirect.of(taken), taken.abs().sum(0) > 0
    flux = taken[:, where] * grid.solid_angles()[where]
    after = before - flux @ (grid.pixel_directions()[:, where].T @ normals).relu()
    for light in lights:
        x, y, z = spread_normals(_DISC_POINTS)
        # Even over the disc's projection, so that the mean is weighted as irradiance is.
        radius = ((1 - z) / 2).sqrt() * math.sin(math.radians(light.angle) / 2)
        scale = radius / torch.hypot(x, y) / (1 - radius**2).sqrt()
        aim = torch.from_numpy(turned_toward(np.eye(3), np.array(light.direction))).float()
        points = aim @ torch.stack([x * scale, y * scale, -torch.ones_like(x)])
        after += torch.tensor(light.irradiance)[:, None] * (points.T @ normals).relu().mean(0)
    return tone.grey((after - before).abs()[..., None]) / tone.grey(before[..., None])


def measure_keylights(data: Path | None, progress: Progress) -> dict[str, Table]:
    files = sorted((data / "panoramas").glob("*.exr")) if data else []
    if not files:
        progress.warn("Skipped key lights: no panoramas in --data DIR/panoramas")
        return {}
    table: Table = {}
    for file in progress.track(files, "Key lights", len(files)):
        sharp = torch.from_numpy(read_map(file))
        hdri = resize(sharp, 512)
        start = time.process_time()
        rest, lights = split(hdri)
        seconds = time.process_time() - start
        errors, grid = irradiance_errors(hdri, rest, lights), Equirect.of(hdri)
        kept = (tone.grey(rest) * grid.solid_angles()).sum() / (
            tone.grey(hdri) * grid.solid_angles()
        ).sum()
        row = table[file.stem] = {
            "lights": len(lights),
            "flux taken, %": 100 * (1 - float(kept)),
            "mean irradiance error, %": 100 * float(errors.mean()),
            "worst, %": 100 * float(errors.max()),
            "CPU ms": 1000 * seconds,
        }
        if file.stem in _SUNNY:
            sun = Equirect.of(sharp).pixel_directions().flatten(1)[:, tone.grey(sharp).argmax()]
            cosine = min(float(sun.double().numpy() @ lights[0].direction), 1) if lights else -1
            row["degrees from the sun's peak"] = math.degrees(math.acos(cosine))
    return {"Key lights": table}

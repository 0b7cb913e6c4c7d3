"""Accuracy at probes all over rendered rooms, in stills and in the paper's four kinds of clip."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path

import torch
from torch import Tensor

from limo.dataset.layers import write_channels
from limo.dataset.reading import View, is_dataset, open_dataset
from limo.evaluate.compare import score
from limo.evaluate.metrics import ball_rmse
from limo.evaluate.protocol import uniform_map
from limo.evaluate.rendered import Filmed
from limo.evaluate.running import entry, grounded, maps_of
from limo.evaluate.tables import Row, Table, means
from limo.geometry.projection import pixel_centres
from limo.media.depth import DepthPass
from limo.predict.grounding import Grounding
from limo.predict.model import Model
from limo.predict.viewpoint import Viewpoint
from limo.progress import Progress

DEPTH, BUILTIN, GROUND = "depth pass", "built-in depth", "ground-plane guess"
AT_CAMERA, UNIFORM = "probe at the camera", "uniform map"
NO_MAPS, NO_DIFFUSE = "no geometric maps", "no diffuse ball"
# By folder: the title, and what to try.
SETS = {
    "rooms": ("rooms", (DEPTH, BUILTIN, NO_MAPS, NO_DIFFUSE, AT_CAMERA, UNIFORM)),
    "halls": ("rooms built another way", (DEPTH, BUILTIN, AT_CAMERA, UNIFORM)),
    "patches": ("by sun patches and lamps", (DEPTH, BUILTIN, GROUND, AT_CAMERA, UNIFORM)),
}


def measure_rooms(
    load: Callable[[], Model], data: Path | None, progress: Progress
) -> dict[str, Table]:
    tables = {}
    if missing := [name for name in (*SETS, "clips") if not (data and is_dataset(data / name))]:
        progress.warn(f"Skipped rooms: no {' or '.join(missing)} in {data or '--data DIR'}")
    for name, (title, cases) in SETS.items():
        if not data or name in missing:
            continue
        dataset, rows = open_dataset(data / name), defaultdict(list)
        for view in progress.track(dataset.views, f"Measuring {name}", len(dataset.views)):
            for case, row in still_errors(load(), Filmed(view), cases):
                rows[case].append(row)
        counts = f"{len(rows[DEPTH])} probes in {len(dataset.scenes)} scenes"
        tables[f"RMSE, {title}: {counts}"] = means(rows)
    if data and "clips" not in missing:
        tables |= _clips(load(), open_dataset(data / "clips").views, progress)
    return tables


def still_errors(model: Model, still: Filmed, cases: tuple[str, ...]) -> Iterator[tuple[str, Row]]:
    with still.grounded(model, depth=still.depth) as known, tempfile.TemporaryDirectory() as name:
        camera, ground = known.cameras[0], Path(name) / "ground.exr"
        write_channels(ground, _ground_plane(known, still.plates[0]).numpy(), ["Z"], half=False)
        for case in cases:
            depth = {BUILTIN: None, GROUND: DepthPass(ground, still.view.frames)}.get(
                case, still.depth
            )
            alike = [uniform_map(still.plates[0])] if case == UNIFORM else None
            if case == AT_CAMERA:
                with grounded(model, still.plates, [entry(1, camera)]) as grounding:
                    alike = maps_of(grounding)
            with still.grounded(
                _unaware(model) if case == NO_MAPS else model, depth=depth
            ) as found:
                for probe in still.probes:
                    maps = alike or maps_of(found, probe, diffuse=case != NO_DIFFUSE)
                    pair = next(still.pairs(known, probe, maps))
                    yield case, ball_rmse(pair.guess, pair.truth, pair.rotation)


def _ground_plane(grounding: Grounding, plate: Tensor) -> Tensor:
    """[H, W] depth of the true floor, with nothing on it."""
    camera = grounding.cameras[0]
    rays = camera.lens.points(pixel_centres(plate.shape[2], plate.shape[1]))
    drop = -torch.einsum("c,chw->hw", rays.new_tensor(camera.rotation[2]), rays)
    return camera.position[2] / drop.clamp_min(1e-9)


def _unaware(model: Model) -> Model:
    """The plate still reaches the probe through depth, but the network is not told where it is."""
    unaware = copy(model)
    unaware.lighting = lambda plate, reads, viewpoint, nearness: model.lighting(  # type: ignore[method-assign]
        plate, reads, Viewpoint(viewpoint.camera, viewpoint.camera.position), None
    )
    return unaware


def _clips(model: Model, views: list[View], progress: Progress) -> dict[str, Table]:
    rows: dict[str, list[Row]] = defaultdict(list)
    whole: dict[str, list[Row]] = defaultdict(list)
    for view in progress.track(views, "Measuring clips", len(views)):
        clip = Filmed(view)
        for case, unrelated in (("the whole shot", False), ("each frame alone", True)):
            with clip.grounded(model, depth=clip.depth, unrelated=unrelated) as grounding:
                balls = score(clip.pairs(grounding, clip.probes[0]))["balls"]
            for finish, row in balls.items():
                if not unrelated:
                    rows[f"{view.motion}, {finish}"].append(row)
                if finish in ("mirror", "diffuse"):
                    whole[f"{case}, {finish}"].append(row)
    return {
        f"{len(views)} clips, by what moves": dict(sorted(means(rows).items())),
        "The same clips, with and without the whole shot": means(whole),
    }

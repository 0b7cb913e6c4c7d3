"""Writing one scene of a data set from its raw renders."""

import json
import math
import shutil
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from limo import tone
from limo.dataset import records
from limo.dataset.assembling import assemble_maps, assemble_plate
from limo.dataset.blender import SceneError
from limo.dataset.layers import Pixels, light_channels, write_channels
from limo.dataset.recipe import Motion, Recipe
from limo.dataset.records import PanoramaRecord, ProbeRecord, SceneRecord, ViewRecord, pass_file
from limo.files import write_document
from limo.geometry.balls import Ball, outline
from limo.geometry.rotation import nearest_rotation, turned_toward
from limo.geometry.shading import render_diffuse, render_mirror
from limo.train.panoramas import Panorama, signature

_RGB = list("RGB")


def finish_scene(raw: dict[str, Any], renders: Path, recipe: Recipe, seed: int, out: Path) -> None:
    """`raw` is the result of the add-on's `render_views`."""
    writer = _Writer(renders, recipe, raw["lights"])
    rng, counts, views = np.random.default_rng(seed), Counter[str](), []
    for view in raw["views"]:
        name = f"{view['motion']}-{counts[view['motion']]:02d}"
        if record := writer.write_view(view, out / name, rng):
            counts[view["motion"]] += 1
            views.append(record)
    if not views:
        raise SceneError("Every view is black")
    scene = SceneRecord(
        kind=recipe.kind.value if recipe.kind else "blend",
        seed=seed,
        style=recipe.style,
        room=raw["room"],
        source=recipe.blend.name if recipe.blend else None,
        panorama=_identify(Path(raw["panorama"])) if raw["panorama"] else None,
        blender=raw["blender"],
        lights=raw["lights"] if recipe.light_passes else [],
        views=views,
    )
    write_document(out / records.SCENE, scene)


def _identify(path: Path) -> PanoramaRecord:
    fingerprint = signature(Panorama(path, path.stem).load()).tolist()
    return PanoramaRecord(name=path.stem, fingerprint=fingerprint)


def dimming(plates: Pixels, frames: int, rng: np.random.Generator) -> Pixels:
    """[frames, L] levels: one of the lights that matter fades or is switched, and others may."""
    power = np.minimum(plates, 10 * plates.sum(0).mean()).sum((1, 2, 3), np.float64)
    chosen, time = rng.choice(len(power), p=power / power.sum()), np.linspace(0, 1, frames)
    levels = np.ones((frames, len(power)), np.float32)
    for light in range(len(power)):
        if light == chosen or rng.random() < 0.3:
            ramp = time > rng.uniform(0.2, 0.8) if rng.random() < 0.4 else time
            low = rng.uniform(0.15, 0.4) if power[light] > 0.8 * power.sum() else 0
            levels[:, light] = 1 - (1 - low) * (ramp if rng.random() < 0.5 else 1 - ramp)
    return np.maximum(levels, 0.1 * (levels @ power < 0.05 * power.sum())[:, None], dtype="f4")


class _Writer:
    def __init__(self, renders: Path, recipe: Recipe, lights: list[str]) -> None:
        self.recipe = recipe
        self.plate = lru_cache(1)(lambda name: assemble_plate(renders / name, lights))
        self.maps = lru_cache(2)(lambda n: assemble_maps(renders / n, recipe.map_width, lights))
        self.written: dict[Any, Path] = {}

    def write_view(
        self, view: dict[str, Any], folder: Path, rng: np.random.Generator
    ) -> ViewRecord | None:
        frames, motion = view["frames"], Motion(view["motion"])
        first = self.plate(frames[0]["plate"]).lights
        if first.sum(0).max() < 1e-9:
            return None
        exposure = tone.auto_exposure(torch.from_numpy(first.sum(0))).item()
        dimmed = motion in (Motion.LIGHT, Motion.ALL)
        levels = np.ones((len(frames), len(first)), np.float32)
        levels = dimming(first, len(frames), rng) if dimmed else levels
        shots = [
            self._write_frame(frame, number, exposure * levels[number - 1], view["radius"], folder)
            for number, frame in enumerate(frames, 1)
        ]
        (folder / records.SHOT).write_text(json.dumps({"version": 1, "frames": shots}), "utf-8")
        probes = {
            name: ProbeRecord(
                placement=placement,
                screen=[frame["probes"][name]["screen"] for frame in frames],
                radius=view["radius"],
            )
            for name, placement in view["placements"].items()
        }
        return ViewRecord(
            name=folder.name,
            motion=motion,
            frames=list(range(1, len(frames) + 1)),
            exposure=exposure,
            probes=probes,
            levels=levels.tolist() if dimmed else None,
        )

    def _write_frame(
        self, frame: dict[str, Any], number: int, gains: Pixels, radius: float, folder: Path
    ) -> dict[str, Any]:
        """Returns its entry in the shot file."""
        plate, scale = self.plate(frame["plate"]), gains.reshape(-1, 1, 1, 1)
        for name, pixels, channels in (
            ("depth", plate.depth, ["Z"]),
            ("normals", plate.normals, _RGB),
        ):
            write = partial(write_channels, pixels=pixels, names=channels, half=name == "normals")
            self._once((name, frame["plate"]), pass_file(folder, name, number), write)
        lit = (frame["plate"], *gains)
        self._write_lit(lit, plate.lights * scale, records.plate_file(folder, number), number)
        for name, probe in frame["probes"].items():
            parts = self.maps(probe["file"])[probe["index"]] * scale
            path = records.map_file(folder, name, number)
            self._write_lit((probe["file"], probe["index"], *gains), parts, path, number)
            if self.recipe.balls:
                balls = shade_balls(parts.sum(0), frame, probe, radius, self.recipe.balls)
                for material, ball in balls.items():
                    write_channels(pass_file(path.parent, material, number), ball, _RGB)
        positions = {name: probe["position"] for name, probe in frame["probes"].items()}
        camera = {name: frame[name] for name in ("fov", "camera_to_world")}
        return {"frame": number, **camera, "probe": positions["p00"], "probes": positions}

    def _write_lit(self, key: Any, parts: Pixels, path: Path, number: int) -> None:
        self._once(("sum", key), path, lambda to: write_channels(to, parts.sum(0), _RGB))
        if self.recipe.light_passes and len(parts) > 1:
            write = partial(write_channels, pixels=parts, names=light_channels(len(parts)))
            self._once(("parts", key), pass_file(path.parent, "lights", number), write)

    def _once(self, key: Any, path: Path, write: Callable[[Path], None]) -> None:
        """Copying a file that a clip repeats is cheaper than compressing it again."""
        if self.written.setdefault(key, path) == path:
            write(path)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.written[key], path)


def shade_balls(
    hdri: Pixels, frame: dict[str, Any], probe: dict[str, Any], radius: float, size: int
) -> dict[str, Pixels]:
    """[3, size, size] crops, as the frame's camera would see them if it turned to the probe."""
    matrix = np.array(frame["camera_to_world"])
    rotation, offset, angle = (
        nearest_rotation(matrix[:3, :3]),
        probe["position"] - matrix[:3, 3],
        0.0,
    )
    if depth := probe["screen"][2]:
        metres = radius * 2 * math.tan(math.radians(frame["fov"]) / 2) * depth
        angle = 2 * math.degrees(math.asin(metres / float(np.linalg.norm(offset))))
        rotation = turned_toward(rotation, offset)
    maps, ball = torch.from_numpy(hdri)[None], Ball(size, size, angle)
    return {
        material: (render(maps, ball, rotation[None])[0] * outline(size)).numpy()
        for material, render in (("mirror", render_mirror), ("diffuse", render_diffuse))
    }

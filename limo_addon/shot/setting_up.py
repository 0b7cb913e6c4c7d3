"""Set Up Shot. Everything is read first, so bad input leaves the scene as it was."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from .. import LimoError, preferences
from ..compat.render import has_denoiser
from ..footage import SOLVED
from ..jobs import Job
from ..opening import FootageOptions, conform_plate, open_footage
from ..scene.cameras import frame_kept, keep_track, middle_of
from ..scene.light_groups import depsgraph_of, rendered_objects
from ..scene.maps import Maps, maps_of, texture_of
from ..scene.paths import project_folder, relative, resolve
from ..scene.restoring import Changes
from .balls import update_balls
from .camera import LEVEL, match_camera
from .catchers import update_ground, update_surface
from .colour import artists_view, show_plate_plainly
from .composite import update_composite, view_cg_through
from .default_file import tidy_default_file
from .edits import Settings
from .layers import update_probe_layers
from .plate import load_plate, match_format, show_behind

CATCHERS = ("ground", "depth", "none")
_SAMPLES = 128


@dataclass
class Shot:
    camera: bpy.types.Object
    plate: bpy.types.Image
    whole_camera: bool  # False if the camera was found from one frame of several, in a quick look.
    notes: list[str]  # What was changed beyond the shot itself, and what to look out for.


def set_up_shot_job(
    footage: str | Path | None = None,
    *,
    catcher: str = "ground",
    balls: bool = False,
    probe: bpy.types.Object | None = None,
    view_on_cg: bool = False,
    **reading: Any,
) -> Job[Shot]:
    """Make the scene render CG and its shadows over the plate, in the world's light.

    Without `footage`, the plate is what the world was estimated from, read in the same way.
    `catcher` is "ground", "depth" or "none". `reading` takes the options of `FootageOptions`.
    """
    options = FootageOptions(**reading)
    scene = options.scene or bpy.context.scene
    if catcher not in CATCHERS:
        raise LimoError(f"catcher: {catcher!r} is not one of {', '.join(CATCHERS)}")
    texture_of(scene.world)
    maps, find_scene = maps_of(scene.world), keep_track(scene, "scenes")
    place = Vector(middle_of(scene, probe)) if probe else None
    source, frame = resolve(footage or ""), scene.frame_current
    if not footage:
        source, as_estimated = _footage_of(maps)
        options = FootageOptions(**as_estimated | reading)
    solved = scene.world.get(SOLVED) or not scene.camera
    if not solved and scene.camera.type != "CAMERA":
        raise LimoError(f"{scene.camera.name}: the scene's camera must be a camera")
    opened = yield from open_footage(source, options)
    about = yield from conform_plate(source, options)
    with tempfile.TemporaryDirectory() as scratch:
        albedo, surface = None, None
        if catcher == "ground":
            albedo, hdri = Path(scratch) / "ground.exr", maps.files[maps.shown_on(frame)]
            yield from preferences.find_backend().run("Reading the ground", "ground", hdri, albedo)
        if catcher == "depth" or (solved and maps.has_depth):
            surface = yield from read_surface(maps, frame - opened.offset, opened.aspect)
        scene = find_scene()
        plate = load_plate(about, opened.offset)
        settings = Settings(scene)
        match_format(scene, settings, about, opened.offset)
        if solved:
            height = float(surface["height"]) if surface else 0
            match_camera(scene, _found_cameras(maps), opened.offset, opened.aspect, height)
            scene.world[SOLVED] = False  # From now on the camera is the artist's.
        update_ground(scene, albedo)
    show_behind(scene.camera.data, plate)
    with frame_kept(scene):
        if surface and about["frames"][1:]:
            scene.frame_set(int(surface["frame"]) + opened.offset)
        matrix = scene.camera.evaluated_get(depsgraph_of(scene)).matrix_world.normalized()
    update_surface(scene, surface if catcher == "depth" else None, matrix)
    update_balls(scene, balls, place)
    notes = _prepare_renderer(scene, settings, catcher != "none")
    if settings.first and scene.render.filepath in ("/tmp/", "/tmp\\", "//"):
        folder = project_folder(source) / f"{opened.name}_composite"
        scene.render.filepath = relative(folder / f"{opened.name}.####")
    update_composite(scene, plate)
    update_probe_layers(scene)
    notes += show_plate_plainly(scene, settings)
    try:
        view_cg_through(scene, artists_view(scene) if view_on_cg else None)
    except LimoError as error:
        notes.append(str(error))
    notes += tidy_default_file(scene, solved) if settings.first else []
    whole = not solved or len(maps.files) >= len(about["frames"])
    return Shot(scene.camera, plate.image, whole, notes + _other_lamps(scene))


def _footage_of(maps: Maps) -> tuple[Path, dict[str, Any]]:
    """What the maps were estimated from, and how it was read."""
    sidecar = (maps.result or maps.first.parent) / "limo.json"
    about = json.loads(sidecar.read_bytes()) if sidecar.exists() else {}
    if about.get("command") not in ("estimate", "balls"):
        raise LimoError("Choose the footage first")
    reading = {name: about["settings"][name] for name in ("time", "sequence", "colorspace")}
    return Path(about["source"]), reading | {"frame_offset": maps.offset}


def read_surface(maps: Maps, number: int, aspect: float) -> Job[dict[str, Any]]:
    """The estimate's depth on its nearest frame, as a mesh in the camera's space."""
    with tempfile.TemporaryDirectory() as scratch:
        target, result = Path(scratch) / "surface.npz", maps.result or maps.first.parent
        arguments = [str(each) for each in (result, max(number, 0), aspect, target)]
        yield from preferences.find_backend().run("Reading the depth", "surface", *arguments)
        with np.load(target) as arrays:
            return dict(arrays)


def _found_cameras(maps: Maps) -> list[dict[str, Any]]:
    if maps.result is None:
        return [LEVEL]
    return json.loads((maps.result / "cameras.json").read_bytes())["frames"]


def _prepare_renderer(scene: bpy.types.Scene, settings: Settings, shadows: bool) -> list[str]:
    notes = []
    if shadows and settings.first and scene.render.engine != "CYCLES":
        scene.render.engine = "CYCLES"
        notes.append("The render engine is now Cycles, which alone can catch shadows")
    elif shadows and scene.render.engine != "CYCLES":
        notes.append(
            "Only Cycles can catch shadows: this engine puts the CG over the plate without"
        )
    if settings.first:
        if scene.cycles.samples == scene.cycles.bl_rna.properties["samples"].default:
            scene.cycles.samples = _SAMPLES
        scene.cycles.use_denoising &= has_denoiser()
    return notes


def _other_lamps(scene: bpy.types.Scene) -> list[str]:
    names = [o.name for o in rendered_objects(scene) if o.type == "LIGHT" and "limo_key" not in o]
    return [f"These add to the footage's light: {', '.join(names)}"] if names else []


def render_shot(*, scene: bpy.types.Scene | None = None, animation: bool = True) -> Path:
    """Render and save every frame, or the current one. Returns the first file."""
    scene = scene or bpy.context.scene
    frame = scene.frame_start if animation else scene.frame_current
    with Changes() as changes:
        if not animation:  # A still would be saved without its number.
            changes.callback(setattr, scene, "frame_start", scene.frame_start)
            changes.callback(setattr, scene, "frame_end", scene.frame_end)
            scene.frame_start = scene.frame_end = frame
        try:
            bpy.ops.render.render(animation=True, scene=scene.name)
        except RuntimeError as error:
            raise LimoError(str(error).strip().removeprefix("Error: ")) from error
        return Path(scene.render.frame_path(frame=frame))

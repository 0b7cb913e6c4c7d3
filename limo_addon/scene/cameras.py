"""The scene's camera and probe on each frame of the footage, as the backend's shot file."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

from .. import LimoError
from ..jobs import Job, Status, finish
from .paths import resolve

_SLICE = 0.04  # Seconds of work between redraws.


def keep_track(block: bpy.types.ID, collection: str) -> Callable[[], Any]:
    """Undo invalidates references to data, so a job looks its data up anew after each pause."""
    uid, name = block.session_uid, block.name

    def find() -> Any:
        for candidate in getattr(bpy.data, collection):
            if candidate.session_uid == uid:
                return candidate
        raise LimoError(f"{name} was deleted while LiMo was working")

    return find


def clip_offset(first_file: Path, first_number: int) -> int | None:
    """Scene frame less footage frame, if the footage is loaded as a Movie Clip."""
    for clip in bpy.data.movieclips:
        path = resolve(bpy.path.abspath(clip.filepath, library=clip.library))
        head = path.stem.rstrip("0123456789")
        if clip.source == "SEQUENCE" and head != path.stem:
            if path.with_stem(head) == first_file.with_stem(first_file.stem.rstrip("0123456789")):
                return clip.frame_start - clip.frame_offset - int(path.stem[len(head) :])
        elif path == first_file:
            return clip.frame_start - clip.frame_offset - first_number
    return None


def export_shot(
    find_scene: Callable[[], bpy.types.Scene],
    find_probe: Callable[[], bpy.types.Object | None],
    numbers: list[int],
    frame_offset: int,
    aspect: float,
    find_others: dict[str, Callable[[], bpy.types.Object]] | None = None,
) -> Job[dict[str, Any]]:
    """A still takes the camera as it is now. The current frame is put back at every pause.

    `find_others` gives further probes, by name.
    """
    entries: list[dict[str, Any]] = []
    while len(entries) < len(numbers):
        scene, deadline = find_scene(), time.monotonic() + _SLICE
        with ExitStack() as stack:
            probe = stack.enter_context(evaluated(scene, find_probe()))
            others = {
                name: stack.enter_context(evaluated(scene, find()))
                for name, find in (find_others or {}).items()
            }
            stack.enter_context(frame_kept(scene))
            for number in numbers[len(entries) :]:
                if len(numbers) > 1:
                    scene.frame_set(number + frame_offset)
                entries.append(describe_frame(scene, probe, number, aspect))
                if others:
                    entries[-1]["probes"] = {n: middle_of(scene, o) for n, o in others.items()}
                if time.monotonic() > deadline:
                    break
        yield Status("Reading the camera", len(entries), len(numbers))
    return {"version": 1, "frames": entries}


def camera_rotations(scene: bpy.types.Scene, numbers: list[int], offset: int) -> dict[int, Matrix]:
    """By scene frame."""
    shot = finish(export_shot(lambda: scene, lambda: None, numbers, offset, 1))
    matrices = {
        entry["frame"] + offset: Matrix(entry["camera_to_world"]) for entry in shot["frames"]
    }
    return {frame: matrix.to_3x3().normalized() for frame, matrix in matrices.items()}


def _depsgraph(scene: bpy.types.Scene) -> bpy.types.Depsgraph:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        return bpy.context.evaluated_depsgraph_get()


@contextmanager
def frame_kept(scene: bpy.types.Scene) -> Iterator[None]:
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        if (frame, subframe) != (scene.frame_current, scene.frame_subframe):
            scene.frame_set(frame, subframe=subframe)


@contextmanager
def evaluated(
    scene: bpy.types.Scene, probe: bpy.types.Object | None
) -> Iterator[bpy.types.Object | None]:
    """Blender does not animate a disabled object, unless something visible follows it."""
    if probe is None or probe.evaluated_get(_depsgraph(scene)).is_evaluated:
        yield probe
        return
    follower = bpy.data.objects.new("LiMo probe", None)
    try:
        follower.parent, follower.location = probe, local_middle(probe)
        scene.collection.objects.link(follower)
        yield follower
    finally:
        bpy.data.objects.remove(follower)


def describe_frame(
    scene: bpy.types.Scene, probe: bpy.types.Object | None, number: int, aspect: float
) -> dict[str, Any]:
    depsgraph = _depsgraph(scene)
    camera = scene.camera.evaluated_get(depsgraph)
    if camera.type != "CAMERA" or camera.data.type != "PERSP":
        raise LimoError(f"{camera.name}: the scene's camera must be a perspective camera")
    if camera.matrix_world.determinant() <= 0:
        raise LimoError(f"{camera.name}: the camera's scale must be positive")
    data = camera.data
    upright = data.sensor_fit == "VERTICAL" or (data.sensor_fit == "AUTO" and aspect < 1)
    fitted = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    width = aspect if upright else 1  # In units of the side that the sensor is fitted to.
    entry = {
        "frame": number,
        "fov": math.degrees(2 * math.atan(fitted * width / 2 / data.lens)),
        "shift": [data.shift_x / width, data.shift_y / width],
        "camera_to_world": [list(row) for row in camera.matrix_world],
    }
    if probe:
        entry["probe"] = middle_of(scene, probe)
    return entry


def middle_of(scene: bpy.types.Scene, thing: bpy.types.Object) -> list[float]:
    """Of its bounds, since a model's origin is often on the floor."""
    thing = thing.evaluated_get(_depsgraph(scene))
    return list(thing.matrix_world @ local_middle(thing))


def local_middle(thing: bpy.types.Object) -> Vector:
    return (Vector(thing.bound_box[0]) + Vector(thing.bound_box[6])) / 2

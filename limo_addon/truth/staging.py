"""One scene of a data set: build or open it, choose its views, and film them."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .. import LimoError
from ..generate.api import add_cameras, generate_scene
from ..generate.sight import Sight
from ..scene.light_groups import assign_light_groups, depsgraph_of, light_sources
from ..scene.rendering import Passes
from ..scene.restoring import Changes
from .checks import check_filmable
from .clips import Plan, plan_view
from .filming import daylight_nodes, film, sun_lamps
from .maps import find_suns, take_over
from .placing import Placer, Pose
from .sources import Box, object_boxes


def render_views(task: dict[str, Any], folder: Path) -> Iterator[dict[str, Any]]:
    """The task has the fields of the backend's `Recipe`, and a seed."""
    scene = bpy.context.scene
    poses, about = stage(scene, task)
    dimmed = {"light", "all"} & set(task["motions"])
    lights = assign_light_groups(scene, Changes()) if task["light_passes"] or dimmed else []
    suns = find_suns(scene, folder)
    plans = plan_views(scene, task, poses, suns)
    size = tuple(task["size"])
    plate = Passes(size=size, samples=task["samples"], denoise=task["denoise"], geometry=True)
    maps = Passes(size=size, samples=task["map_samples"], denoise=bool(task.get("denoise_maps")))
    views = film(scene, plans, plate, maps, task["map_width"], suns, folder)
    yield {**about, "blender": bpy.app.version_string, "lights": lights, "views": views}


def stage(scene: bpy.types.Scene, task: dict[str, Any]) -> tuple[list[Pose], dict[str, Any]]:
    """Make the scene ready to film. Returns its views, and its room and panorama."""
    about: dict[str, Any] = {"room": None, "panorama": None}
    if task["blend"]:
        check_filmable(scene)
        take_over(scene, task)
        cameras = add_cameras(scene, task["views"], task["seed"])
    else:
        choices = {
            name: task[name] for name in ("room", "style", "time", "sky", "assets", "panoramas")
        }
        choices["lights"] = task.get("switches")
        made = generate_scene(
            task["kind"].upper(),
            task["seed"],
            scene=scene,
            cameras=task["views"],
            **{name: value for name, value in choices.items() if value},
        )
        scene.frame_set(scene.frame_current)
        check_filmable(scene)
        take_over(scene, task)
        cameras = made.cameras
        about = {"room": made.room, "panorama": made.panorama and str(made.panorama)}
    depsgraph_of(scene).update()
    aspect = task["size"][0] / task["size"][1]
    poses = [
        Pose(camera.matrix_world.normalized(), camera.data.sensor_width / camera.data.lens, aspect)
        for camera in cameras
    ]
    lens = bpy.data.cameras.new("LiMo view")
    lens.sensor_fit, lens.clip_start, lens.clip_end = "HORIZONTAL", 0.01, 1e5
    scene.camera = Changes().add_object(scene, lens.name, lens)
    scene.timeline_markers.clear()
    # The plate must show the light that the maps hold, no less.
    scene.cycles.sample_clamp_direct = scene.cycles.sample_clamp_indirect = 0
    scene.cycles.film_exposure, scene.render.use_motion_blur = 1, False
    scene.cycles.denoising_prefilter, scene.cycles.seed = "FAST", task["seed"]
    return poses, about


def plan_views(
    scene: bpy.types.Scene, task: dict[str, Any], poses: list[Pose], suns: list[Box]
) -> list[Plan]:
    lights, sight = suns + object_boxes(scene), Sight(scene)
    # Where lamps cannot change the balance of the light, the daylight turns instead.
    daylight = {*sun_lamps(scene), *[scene.world] * bool(daylight_nodes(scene))}
    only = daylight >= set(light_sources(scene)) - {scene.world}
    turning = bool(daylight) and (only or task["kind"] == "outdoor")
    plans = []
    for motion in task["motions"]:
        for index, pose in enumerate(poses):
            placer = Placer(pose, sight, lights, random.Random(f"{task['seed']} {motion} {index}"))
            counts = task["frames"], task["probes"], task["targeted"]
            if plan := plan_view(placer, motion, *counts, turning):
                plans.append(plan)
    if not plans:
        raise LimoError("No view has room for a probe")
    return plans

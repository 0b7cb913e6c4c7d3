"""Rendering the planned views of a scene. Whatever two frames share is rendered once."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..compat.render import shader_tree
from ..scene.light_groups import rendered_objects, used_nodes
from ..scene.rendering import Passes, prepare_render, render_to
from ..scene.restoring import Changes, forget_renders
from .clips import Plan
from .maps import find_suns, render_maps
from .placing import RADIUS, Pose
from .sources import Box


def film(
    scene: bpy.types.Scene,
    plans: list[Plan],
    plate: Passes,
    maps: Passes,
    width: int,
    suns: list[Box],
    folder: Path,
) -> list[dict[str, Any]]:
    """Returns the views, as the backend's `limo.dataset.finishing` reads them."""
    poses: dict[float, dict[Any, Pose]] = {}
    points: dict[float, dict[Any, None]] = {}
    for plan in plans:
        for frame, (turn, pose) in enumerate(zip(plan.turns, plan.poses, strict=True)):
            poses.setdefault(turn, {})[_key(pose)] = pose
            here = (path[frame][:] for path in plan.probes.values())
            points.setdefault(turn, {}).update(dict.fromkeys(here))
    files: dict[Any, Any] = {}
    for index, turn in enumerate(poses):
        with Changes() as changes:
            if turn:
                _turn_daylight(scene, changes, turn)
                forget_renders(scene)  # The plates must turn with the maps.
            for key, pose in poses[turn].items():
                files[turn, key] = f"plate-{len(files)}.exr"
                render_plate(scene, pose, plate, folder / files[turn, key])
            seen = find_suns(scene, folder) if turn else suns
            positions = np.array(list(points[turn]))
            places = render_maps(scene, positions, width, maps, seen, folder / f"maps-{index}")
            files |= {(turn, p): place for p, place in zip(points[turn], places, strict=True)}
    return [_describe(plan, files) for plan in plans]


def render_plate(scene: bpy.types.Scene, pose: Pose, passes: Passes, path: Path) -> None:
    """Through the scene's camera, which must be LiMo's own."""
    lens = scene.camera.data
    scene.camera.matrix_world, lens.lens = pose.matrix, lens.sensor_width / pose.span
    with Changes() as changes:
        prepare_render(scene, changes, passes)
        render_to(scene, path)


def daylight_nodes(scene: bpy.types.Scene) -> list[bpy.types.Node]:
    nodes = set(used_nodes(shader_tree(scene.world))) if scene.world else ()
    return [node for node in nodes if node.type in ("TEX_ENVIRONMENT", "TEX_SKY")]


def sun_lamps(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [o for o in rendered_objects(scene) if o.type == "LIGHT" and o.data.type == "SUN"]


def _turn_daylight(scene: bpy.types.Scene, changes: Changes, turn: float) -> None:
    for sun in sun_lamps(scene):
        changes.set(sun, matrix_world=Matrix.Rotation(turn, 4, "Z") @ sun.matrix_world)
    for node in daylight_nodes(scene):
        if node.type == "TEX_SKY":
            changes.set(node, sun_rotation=node.sun_rotation - turn)
        else:
            x, y, z = node.texture_mapping.rotation
            changes.set(node.texture_mapping, rotation=(x, y, z - turn))


def _key(pose: Pose) -> tuple[Any, ...]:
    return pose.span, *(row[:] for row in pose.matrix)


def _describe(plan: Plan, files: dict[Any, Any]) -> dict[str, Any]:
    frames = []
    for frame, (turn, pose) in enumerate(zip(plan.turns, plan.poses, strict=True)):
        probes = {
            name: {
                "position": path[frame][:],
                "screen": pose.project(path[frame]),
                **files[turn, path[frame][:]],
            }
            for name, path in plan.probes.items()
        }
        frames.append(
            {
                "fov": math.degrees(2 * math.atan(pose.span / 2)),
                "camera_to_world": [row[:] for row in pose.matrix],
                "plate": files[turn, _key(pose)],
                "probes": probes,
            }
        )
    return {
        "motion": plan.motion,
        "placements": plan.placements,
        "radius": RADIUS,
        "frames": frames,
    }

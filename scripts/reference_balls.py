"""Balls that Cycles renders inside a scene: what `limo bench` holds the true maps against.

The backend runs this in Blender, as it does render_task.py.
"""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from limo_addon.compat import empty_node_tree
from limo_addon.scene.rendering import Passes, prepare_render, render_to
from limo_addon.scene.restoring import Changes
from limo_addon.truth import filming, maps, staging, tasks

RADIUS = 0.005


def set_up_ball(scene: bpy.types.Scene, changes: Changes) -> tuple[Any, Any]:
    """A small white ball, and an orthographic camera that it just fills."""
    mesh, shape = bpy.data.meshes.new("Ball"), bmesh.new()
    bmesh.ops.create_icosphere(shape, subdivisions=5, radius=RADIUS)
    shape.to_mesh(mesh)
    mesh.shade_smooth()
    for name, kind in (("diffuse", "Diffuse"), ("mirror", "Anisotropic")):
        tree = empty_node_tree(changes.own(bpy.data.materials.new(name)))
        shader, output = (
            tree.nodes.new(f"ShaderNode{n}") for n in (f"Bsdf{kind}", "OutputMaterial")
        )
        shader.inputs["Color"].default_value = 1, 1, 1, 1
        shader.inputs["Roughness"].default_value = 0
        tree.links.new(shader.outputs[0], output.inputs[0])
    mesh.materials.append(None)
    lens = bpy.data.cameras.new("Ball")
    lens.type, lens.ortho_scale, lens.clip_start = "ORTHO", 2 * RADIUS, RADIUS / 4
    changes.set(scene, camera=changes.add_object(scene, "Ball camera", lens))
    # The ball takes a bounce of its own, and the maps show what a camera would.
    cycles = scene.cycles
    changes.set(
        cycles, max_bounces=cycles.max_bounces + 1, diffuse_bounces=cycles.diffuse_bounces + 1
    )
    changes.set(cycles, pixel_filter_type="BOX", sample_clamp_indirect=0)
    return changes.add_object(scene, "Ball", mesh), scene.camera


def render_ball(rig: Any, material: str, matrix: Matrix, passes: Passes, path: Path) -> None:
    """`matrix` has the ball's position and the camera's rotation."""
    ball, camera = rig
    if ball.location != matrix.translation:
        ball.location = matrix.translation
    if ball.data.materials[0] != bpy.data.materials[material]:
        ball.data.materials[0] = bpy.data.materials[material]
    camera.matrix_world = matrix @ Matrix.Translation((0, 0, 2 * RADIUS))
    with Changes() as changes:
        prepare_render(bpy.context.scene, changes, passes)
        render_to(bpy.context.scene, path)


def build_test_room(lights: list[str]) -> list[Vector]:
    """A roofless room with a light of each type that is named. Returns the probes."""
    bpy.ops.mesh.primitive_cube_add(size=4, location=(0, 0, 2))
    shape = bmesh.new()
    shape.from_mesh(mesh := bpy.context.object.data)
    shape.faces.remove(max(shape.faces, key=lambda face: face.normal.z))
    shape.to_mesh(mesh)
    for name, kind, place, settings in (
        ("sun", "SUN", (0, 0, 9), {"angle": math.radians(0.53), "energy": 3}),
        ("point", "POINT", (1, 0.7, 2.5), {"shadow_soft_size": 0}),
        ("spot", "SPOT", (-0.6, 0.3, 3), {"spot_size": 1.2, "spot_blend": 1}),
        ("area", "AREA", (0.3, -1, 3), {"size": 0.2}),
    ):
        bpy.ops.object.light_add(type=kind, location=place, rotation=(0.25, -0.1, 0))
        bpy.context.object.name = name
        for setting, value in {"energy": 100, **settings}.items():
            setattr(bpy.context.object.data, setting, value)
    tree = empty_node_tree(glow := bpy.data.materials.new("Glow"))
    shader, output = (tree.nodes.new(f"ShaderNode{n}") for n in ("Emission", "OutputMaterial"))
    shader.inputs["Strength"].default_value = 300
    tree.links.new(shader.outputs[0], output.inputs[0])
    for name, place, scale in (
        ("emissive bulb", (-1, -1.2, 1.5), (0.03, 0.03, 0.03)),
        ("emissive strip", (0, 1.6, 2.7), (1, 0.005, 0.005)),
    ):
        bpy.ops.mesh.primitive_ico_sphere_add(location=place, scale=scale)
        bpy.context.object.name = name
        bpy.context.object.data.materials.append(glow)
    for found in bpy.context.scene.objects:
        found.hide_render = found.name not in (*lights, "Cube")
    return [Vector((0.1, 0.2, 1.4)), Vector((-0.7, 0.5, 0.5))]


def check_maps(task: dict[str, Any], folder: Path) -> Iterator[dict[str, Any]]:
    """For each probe, its map, and both sides of a diffuse ball."""
    scene = bpy.context.scene
    if task["kind"]:
        poses, _ = staging.stage(scene, task)
        suns = maps.find_suns(scene, folder)
        plans = staging.plan_views(scene, task, poses, suns)
        points = [path[0] for plan in plans for path in plan.probes.values()]
    else:
        points, suns = build_test_room(task["lights"]), []
        maps.take_over(scene, task)
    # Else Cycles denies a diffuse ball the light that glossy surfaces reflect.
    scene.cycles.caustics_reflective = scene.cycles.caustics_refractive = True
    passes = Passes(size=(16, 16), samples=task["map_samples"], denoise=task["denoise_maps"])
    places = maps.render_maps(
        scene, np.array(points), task["map_width"], passes, suns, folder / "m"
    )
    passes = Passes(size=(task["balls"], task["balls"]), samples=task["samples"])
    with Changes() as changes:
        rig = set_up_ball(scene, changes)
        for point, place in zip(points, places, strict=True):
            for side in (0, math.pi):
                turn = Matrix.Rotation(side + 0.5, 4, "Z") @ Matrix.Rotation(math.pi / 2, 4, "X")
                names = [f"ball-{place['index']}-{side:.0f}-{seed}.exr" for seed in (0, 1)]
                for scene.cycles.seed, name in enumerate(names):
                    matrix = Matrix.Translation(point) @ turn
                    render_ball(rig, "diffuse", matrix, passes, folder / name)
                yield {**place, "balls": names, "rotation": [row[:] for row in turn.to_3x3()]}


def time_plain_recipe(task: dict[str, Any], folder: Path) -> Iterator[dict[str, Any]]:
    """CPU seconds for a plate and for each trial ball; and LiMo's map, to compare the noise.

    The plain recipe gets every favour short of LiMo's method: building the scene is free, Cycles
    keeps its data between renders, and only the ball's own pixels are rendered. Each ball and map
    is rendered twice, so that the two differ only by noise.
    """
    scene = bpy.context.scene
    poses, _ = staging.stage(scene, task)
    suns = maps.find_suns(scene, folder)
    plan = staging.plan_views(scene, task, poses, suns)[0]
    for samples in (1, task["samples"]):  # The first loads the scene.
        plate = Passes(size=task["size"], samples=samples, denoise=task["denoise"], geometry=True)
        start = time.process_time()
        filming.render_plate(scene, plan.poses[0], plate, folder / "plate.exr")
    seconds, matrix = time.process_time() - start, plan.poses[0].matrix.copy()
    matrix.translation, size = plan.probes["p00"][0], (task["balls"], task["balls"])
    ours: list[dict[str, str | int]] = []
    balls: list[float] = []
    for scene.cycles.seed in (0, 1):
        passes = Passes(size=size, samples=task["map_samples"], denoise=task["denoise_maps"])
        stem = folder / f"map-{len(ours)}"
        position = np.array([matrix.translation])
        ours += maps.render_maps(scene, position, task["map_width"], passes, suns, stem)
    with Changes() as changes:
        rig = set_up_ball(scene, changes)
        for material, denoise, samples in task["trials"]:
            for scene.cycles.seed in (0, 1):  # The second is timed, when the ball is in place.
                path, start = (
                    folder / f"ball-{len(balls)}-{scene.cycles.seed}.exr",
                    time.process_time(),
                )
                passes = Passes(size=size, samples=samples, denoise=denoise)
                render_ball(rig, material, matrix, passes, path)
            balls.append(time.process_time() - start)
    rotation = [row[:] for row in matrix.to_3x3()]
    yield {"plate": seconds, "balls": balls, "maps": ours, "rotation": rotation}


tasks.main(Path(sys.argv[-1]), {"check": check_maps, "plain": time_plain_recipe})

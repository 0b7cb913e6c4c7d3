"""Render what `limo bench` needs to judge a whole composite: DIR/insertions/<scene>/*.exr.

    blender --background --python scripts/make_insertions.py -- DIR

A ball stands in a generated scene. It is rendered there, and then put over the empty plate by
Set Up Shot, in the light of the baked probe and in that of our estimate. Needs LIMO_PYTHON.
"""

import sys
import tempfile
from pathlib import Path

import bpy
from mathutils import Vector

sys.path.append(str(Path(__file__).resolve().parent.parent))
from limo_addon import api
from limo_addon.compat import empty_node_tree
from limo_addon.compat.render import plain_exr
from limo_addon.generate.api import generate_scene
from limo_addon.scene.rendering import set_format
from limo_addon.scene.restoring import Changes
from limo_addon.shot.camera import ray_through

SCENES = [(kind, seed) for kind in ("INDOOR", "OUTDOOR") for seed in (9001, 9002, 9003)]
SIZE, SAMPLES = (192, 128), 48
RADIUS = 0.06  # Of the ball's distance.
_AROUND = [step / 4 for step in range(-6, 7)]  # In radii: close enough to find a post.


def find_place(scene: bpy.types.Scene) -> tuple[Vector, float] | None:
    """A ball's centre and radius, on level ground that is clear for some way around."""
    depsgraph, eye = bpy.context.evaluated_depsgraph_get(), scene.camera.matrix_world.translation

    def seen(direction: Vector) -> Vector:
        return scene.ray_cast(depsgraph, eye, direction.normalized())[1]

    for v in (0.8, 0.7, 0.6, 0.5):
        for u in (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8):
            ground = seen(ray_through(scene, scene.camera, u, v))
            radius = RADIUS * (ground - eye).length
            ring = [ground + radius * Vector((x, y, 0)) for x in _AROUND for y in _AROUND]
            if all((seen(point - eye) - point).length < 0.3 * radius for point in ring):
                return ground + Vector((0, 0, radius)), radius
    return None


def add_ball(centre: Vector, radius: float) -> bpy.types.Object:
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=centre)
    ball = bpy.context.object
    ball.data.shade_smooth()
    ball.data.materials.append(bpy.data.materials.new("Grey plastic"))
    tree = empty_node_tree(ball.active_material)
    shader, output = (
        tree.nodes.new(f"ShaderNode{k}") for k in ("BsdfPrincipled", "OutputMaterial")
    )
    shader.inputs["Base Color"].default_value = (0.3, 0.3, 0.3, 1)
    tree.links.new(shader.outputs[0], output.inputs[0])
    return ball


def render(scene: bpy.types.Scene, path: Path) -> None:
    with Changes() as changes:
        set_format(scene, changes, plain_exr())
        changes.set(scene.render, filepath=str(path))
        bpy.ops.render.render(write_still=True)


def insert(kind: str, seed: int, folder: Path, scratch: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    generated = generate_scene(kind, seed, sky=True)
    scene = generated.scene
    for scene.camera in generated.cameras:
        if place := find_place(scene):
            break
    else:
        print(f"Skipped {kind} {seed}: no camera sees clear, level ground")
        return
    (scene.render.resolution_x, scene.render.resolution_y), scene.cycles.samples = SIZE, SAMPLES
    scene.render.resolution_percentage, scene.cycles.use_denoising = 100, True
    ball, frame = add_ball(*place), scene.frame_current
    render(scene, folder / "truth.exr")
    ours = api.render_and_estimate(scratch, probe=ball, frames=(frame, frame), compare=True)
    print(f"{kind} {seed}: {ours}")

    for thing in set(scene.objects) - {ball}:
        thing.hide_render = True
    scene.render.film_transparent, ball.is_holdout = False, True
    with Changes() as changes:  # The ball is black on a plain grey.
        changes.set(scene, world=changes.own(bpy.data.worlds.new("Grey")))
        render(scene, folder / "mask.exr")
    ball.is_holdout = False
    for name, maps in (("estimate", ours.directory), ("true_map", scratch / "baked")):
        api.import_hdris(maps)
        api.set_up_shot(ours.footage)
        bpy.data.objects["LiMo Ground"].location.z = place[0].z - place[1]
        render(scene, folder / f"{name}.exr")
    ball.hide_render = True
    render(scene, folder / "plate.exr")


if __name__ == "__main__":
    for kind, seed in SCENES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(sys.argv[-1]).absolute() / "insertions" / f"{kind.lower()}_{seed}"
            insert(kind, seed, folder, Path(scratch))

"""The demo's Blender half: a tracked camera, three objects, and the finished shot."""

import json
import math
import sys
from pathlib import Path

import bpy
from mathutils import Matrix, Vector

sys.path.append(str(Path(__file__).resolve().parent.parent))
from limo_addon import api


def add_camera(scene: bpy.types.Scene, folder: Path) -> bpy.types.Object:
    track = json.loads((folder / "track.json").read_bytes())
    bpy.ops.object.camera_add(location=(0, 0, 1.6))
    camera = scene.camera = bpy.context.object
    camera.data.angle = math.radians(track["fov"])
    for frame, rotation in enumerate(track["rotations"], 1):
        camera.rotation_euler = Matrix(rotation).to_euler("XYZ", camera.rotation_euler)
        camera.keyframe_insert("rotation_euler", frame=frame)
    scene.frame_end = len(track["rotations"])
    return camera


def dress(thing: bpy.types.Object, name: str, grey: float, metallic: float, rough: float) -> None:
    bpy.ops.object.shade_smooth()
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (grey, grey, grey, 1)
    inputs["Metallic"].default_value, inputs["Roughness"].default_value = metallic, rough
    thing.name = name
    thing.data.materials.append(material)


def main(folder: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.cycles.samples = 32
    camera = add_camera(scene, folder)
    scene.frame_set(scene.frame_end // 2)
    left, middle, right = (camera.matrix_world @ Vector((x, -0.4, -3.2)) for x in (-0.9, 0, 0.9))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3, location=left)
    dress(bpy.context.object, "Chrome", 1, 1, 0)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3, location=right)
    dress(bpy.context.object, "Grey", 0.18, 0, 1)
    bpy.ops.mesh.primitive_monkey_add(size=0.7, location=middle)
    bpy.context.object.rotation_euler.z = camera.rotation_euler.z + 0.3
    dress(bpy.context.object, "Suzanne", 0.6, 0, 0.4)
    print(api.estimate(folder / "plate.mp4", folder / "hdri"))
    api.set_up_shot(catcher="none")  # The objects float.
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"))


if __name__ == "__main__":
    main(Path(sys.argv[-1]))

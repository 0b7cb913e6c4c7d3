"""Runs in Blender: saves a small scene as a user would have it, and broken copies of it."""

import sys
from pathlib import Path

import bpy

folder = Path(sys.argv[-1])


def save(name, keep=("CAMERA", "MESH", "LIGHT"), texture=None, outdoors=False):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.cycles.max_bounces = 2
    if "MESH" in keep:
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.5))
        if outdoors:
            bpy.ops.mesh.primitive_plane_add(size=12)
        else:
            bpy.ops.mesh.primitive_cube_add(size=6, location=(0, 0, 3))
    if "LIGHT" in keep and not outdoors:
        for label, place, colour in (
            ("Lampe é", (1, 2, 4), (1, 0, 0)),
            ("b", (-2, 0, 3), (0, 1, 1)),
        ):
            bpy.ops.object.light_add(type="POINT", location=place)
            lamp = bpy.context.object
            lamp.name, lamp.data.color, lamp.data.energy = label, colour, 200
    if "CAMERA" in keep:
        bpy.ops.object.camera_add(location=(0, -2.7, 1.6), rotation=(1.3, 0, 0))
        bpy.context.object.data.lens = 24
    if texture:
        scene.world = bpy.data.worlds.new("Sky")
        scene.world.use_nodes = True
        scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 256
        tree = scene.world.node_tree
        node = tree.nodes.new("ShaderNodeTexEnvironment")
        node.image = bpy.data.images.load(str(folder / "sky.exr"))
        node.image.filepath = str(folder / texture)
        tree.links.new(node.outputs[0], tree.nodes["Background"].inputs[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"))


save("my room")
save("yard", texture="sky.exr", outdoors=True)
save("blind", ("MESH", "LIGHT"))
save("bare", ("CAMERA", "LIGHT"))
save("dark", ("CAMERA", "MESH"))
save("pink", texture="gone.exr")

"""Runs in Blender: renders views and balls under a map, as references for the tests."""

import json
import math
import sys
from pathlib import Path

import bpy
from mathutils import Matrix, Vector

folder = Path(sys.argv[-1])
job = json.loads((folder / "job.json").read_text())
bpy.ops.wm.read_homefile(use_empty=True)
scene = bpy.context.scene
scene.render.engine = "CYCLES"
scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
scene.cycles.pixel_filter_type = "BOX"
scene.render.image_settings.file_format = "OPEN_EXR"
scene.world = bpy.data.worlds.new("World")
scene.world.use_nodes = True
scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 1024
tree = scene.world.node_tree
texture = tree.nodes.new("ShaderNodeTexEnvironment")
texture.image = bpy.data.images.load(str(folder / "map.exr"))
tree.links.new(texture.outputs[0], tree.nodes["Background"].inputs[0])
bpy.ops.object.camera_add()
camera = scene.camera = bpy.context.object
rotation = Matrix(job["rotation"]).to_4x4()


def render(name, width, height, samples):
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.cycles.samples, scene.render.filepath = samples, str(folder / name)
    bpy.ops.render.render(write_still=True)


camera.matrix_world = rotation
camera.data.angle = math.radians(job["fov"])
camera.data.shift_x, camera.data.shift_y = job["shift"]
render("view.exr", 96, 64, 16)

bpy.ops.mesh.primitive_uv_sphere_add(segments=192, ring_count=96)
bpy.ops.object.shade_smooth()
material = bpy.data.materials.new("Ball")
material.use_nodes = True
bpy.context.object.data.materials.append(material)
camera.data.shift_x = camera.data.shift_y = 0
for angle in job["angles"]:
    camera.data.type, camera.data.ortho_scale = "PERSP" if angle else "ORTHO", 2
    camera.data.angle = math.radians(angle or 30)
    camera.matrix_world = rotation @ Matrix.Translation((0, 0, 1 / math.sin(camera.data.angle / 2)))
    for name, kind, samples in (("mirror", "Anisotropic", 32), ("diffuse", "Diffuse", 512)):
        shader = material.node_tree.nodes.new(f"ShaderNodeBsdf{kind}")
        shader.inputs["Color"].default_value = (1, 1, 1, 1)
        shader.inputs["Roughness"].default_value = 0
        output = material.node_tree.nodes["Material Output"]
        material.node_tree.links.new(shader.outputs[0], output.inputs[0])
        render(f"{name}{angle}.exr", 64, 64, samples)

camera.data.type = "ORTHO"
metal = material.node_tree.nodes["Principled BSDF"]
metal.inputs["Base Color"].default_value, metal.inputs["Metallic"].default_value = (1, 1, 1, 1), 1
material.node_tree.links.new(metal.outputs[0], output.inputs[0])
for name, roughness in (("matte", 0.5), ("glossy", 0.2)):
    metal.inputs["Roughness"].default_value = roughness
    render(f"{name}0.exr", 64, 64, 512)

# Two small balls off the axis, as a crew would film them.
camera.data.type, camera.data.angle, camera.matrix_world = (
    "PERSP",
    math.radians(job["fov"]),
    rotation,
)
ball = bpy.context.object
for (kind, grey), place in zip(
    (("Anisotropic", 0.6), ("Diffuse", 0.18)), job["places"], strict=True
):
    copy = bpy.data.objects.new(kind, ball.data.copy())
    copy.location = rotation @ Vector(place)
    copy.visible_diffuse = copy.visible_glossy = copy.visible_shadow = False
    scene.collection.objects.link(copy)
    copy.data.materials[0] = finish = material.copy()
    shader = finish.node_tree.nodes.new(f"ShaderNodeBsdf{kind}")
    shader.inputs["Color"].default_value, shader.inputs["Roughness"].default_value = (
        (grey, grey, grey, 1),
        0,
    )
    finish.node_tree.links.new(
        shader.outputs[0], finish.node_tree.nodes["Material Output"].inputs[0]
    )
ball.hide_render = True
texture.image = bpy.data.images.load(str(folder / "sunny.exr"))
render("photo.exr", 720, 480, 48)

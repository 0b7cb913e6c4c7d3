"""Run in Blender: press Estimate Lighting with `limo-image`, then render a white ball."""

import math
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).resolve().parents[1]))
from limo_addon import registration

folder, checkpoint = map(Path, sys.argv[sys.argv.index("--") + 1 :])
bpy.ops.wm.read_homefile(use_empty=True)
registration.register()
scene = bpy.context.scene
scene.render.resolution_x = scene.render.resolution_y = 16
bpy.ops.object.camera_add(rotation=(math.pi / 2, 0, 0))
scene.camera = bpy.context.object
scene.camera.data.angle = math.radians(60)

scene.limo.predictor, scene.limo.checkpoint = "LIMO_IMAGE", str(checkpoint)
scene.limo.depth = str(folder / "z.exr")
bpy.ops.limo.estimate(filepath=str(folder / "plate.png"), directory=str(folder / "out"))

bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 2.2, 0))
scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 32, False
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.filepath = str(folder / "ball.exr")
bpy.ops.render.render(write_still=True)

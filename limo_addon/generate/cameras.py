"""Camera objects from views, and views from camera objects."""

import math

import bpy
from mathutils import Matrix

from .. import LimoError
from .sight import View


def make_camera(collection: bpy.types.Collection, view: View, scale: float = 1) -> bpy.types.Object:
    """`scale` is the length of a metre, or of whatever stands for one."""
    lens = bpy.data.cameras.new("View")
    lens.sensor_fit, lens.lens = "HORIZONTAL", lens.sensor_width / 2 / math.tan(view.fov / 2)
    lens.clip_start, lens.clip_end, lens.display_size = 0.03 * scale, 1000 * scale, 0.3 * scale
    camera = bpy.data.objects.new("View", lens)
    camera.matrix_world = view.matrix
    collection.objects.link(camera)
    return camera


def existing_views(scene: bpy.types.Scene) -> list[View]:
    if cameras := [found for found in scene.objects if found.type == "CAMERA"]:
        return [_view_of(camera) for camera in sorted(cameras, key=lambda camera: camera.name)]
    raise LimoError(f"{scene.name} has no camera: add one, or choose an object to aim at")


def _view_of(camera: bpy.types.Object) -> View:
    position, rotation, _ = camera.matrix_world.decompose()
    fov = camera.data.angle if camera.data.type == "PERSP" else math.radians(60)
    return View(Matrix.LocRotScale(position, rotation, None), fov)

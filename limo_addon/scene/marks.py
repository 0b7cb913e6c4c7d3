"""Objects that mark where a reference ball is in the footage."""

import math

import bpy
from mathutils import Matrix, Vector

from .. import LimoError
from .cameras import describe_frame, evaluated, frame_kept


def add_mark(scene: bpy.types.Scene, name: str) -> bpy.types.Object:
    if not scene.camera:
        raise LimoError("The scene needs a camera, to mark a ball through")
    mark = bpy.data.objects.new(name, None)
    mark.empty_display_type, mark.empty_display_size = "SPHERE", 0.1
    mark.location = scene.camera.matrix_world.normalized() @ Vector((0, 0, -2))
    mark.show_name = mark.show_in_front = True
    scene.collection.objects.link(mark)
    return mark


def circle_of(
    scene: bpy.types.Scene, mark: bpy.types.Object, frame: int | None, aspect: float
) -> str:
    """The backend's U,V,R for an Empty or a sphere mesh, on a scene frame or as it is now."""
    with evaluated(scene, mark) as followed, frame_kept(scene):
        if frame is not None:
            scene.frame_set(frame)
        entry = describe_frame(scene, followed, 0, aspect)
    radius = max(mark.dimensions) / 2 or mark.empty_display_size * max(mark.matrix_world.to_scale())
    x, y, z = Matrix(entry["camera_to_world"]).normalized().inverted() @ Vector(entry["probe"])
    width = max(-z, 1e-9) * 2 * math.tan(math.radians(entry["fov"]) / 2)
    u, v = 0.5 + x / width - entry["shift"][0], 0.5 - (y / width - entry["shift"][1]) * aspect
    if not (0 < u < 1 and 0 < v < 1 and radius <= width / 2):
        raise LimoError(f"{mark.name}: is not in the camera's view on the footage's first frame")
    return f"{u:.5f},{v:.5f},{radius / width:.5f}"

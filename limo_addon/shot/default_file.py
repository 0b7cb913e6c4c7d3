"""The camera, lamp and cube of Blender's default file, which suit no footage."""

import bpy
from mathutils import Matrix

_CUBE = 0.06  # Its half-width, over its distance from the camera.


def is_untouched_startup(thing: bpy.types.Object | None) -> bool:
    """The camera or the lamp of Blender's default file, where that file has it."""
    places = {"CAMERA": (7.3589, -6.9258, 4.9583), "LIGHT": (4.0762, 1.0055, 5.9039)}
    if not thing or thing.type not in places or thing.animation_data or thing.constraints:
        return False
    return all(abs(a - b) < 1e-3 for a, b in zip(thing.location, places[thing.type], strict=True))


def tidy_default_file(scene: bpy.types.Scene, new_camera: bool) -> list[str]:
    """Only what the artist has not touched. Returns what was done."""
    notes, untouched = [], list(filter(is_untouched_startup, scene.objects))
    for lamp in (thing for thing in untouched if thing.type == "LIGHT"):
        lamp.hide_render = lamp.hide_viewport = True
        notes.append(f"{lamp.name}, the default file's lamp, is now off")
    cube = scene.objects.get("Cube") if new_camera and len(untouched) == 2 else None
    plain = cube and cube.type == "MESH" and len(cube.data.vertices) == 8
    if cube and plain and cube.matrix_basis == Matrix.Identity(4) and not cube.animation_data:
        size = _CUBE * scene.camera.location.length
        cube.scale, cube.location.z, cube.rotation_euler.z = (size,) * 3, size, 0.5
        notes.append("The default file's cube now stands on the ground")
    return notes

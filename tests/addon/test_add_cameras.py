"""Add Cameras, on scenes that the generator did not make."""

import math

import bpy
import pytest
from addon_support import module
from mathutils import Vector


def cube(location, half):
    bpy.ops.mesh.primitive_cube_add(location=location)
    bpy.context.object.scale = half
    return bpy.context.object


def camera(location, tilt=82):
    bpy.ops.object.camera_add(location=location, rotation=(math.radians(tilt), 0, 0))
    bpy.context.object.data.lens = 24
    return bpy.context.object


def room(unit=1.0):
    """A cube seen from inside, as people model one, about a fat pillar and a table."""
    for location, half in [
        ((0, 0, 1.5), (4, 4, 1.5)),
        ((1.5, 0, 1.5), (0.9, 0.9, 1.6)),
        ((-1, 2, 0.4), (0.8, 0.5, 0.4)),
        ((0, 0, -1), (500, 500, 0.1)),
    ]:
        cube(Vector(location) * unit, Vector(half) * unit)
    return camera(Vector((-1, -3.2, 1.6)) * unit)


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_cameras_stay_in_the_room_and_clear_of_everything_at_any_scale(scene, unit):
    scene.camera = guide = room(unit)
    added = module("generate.api").add_cameras(scene, 12, 3)
    assert len(added) == 12
    assert scene.camera == guide
    for x, y, z in (found.location / unit for found in added):
        assert max(abs(x), abs(y)) < 3.8
        assert 0.2 < z < 2.8
        assert max(abs(x - 1.5), abs(y)) > 1.05


def test_what_only_the_viewport_hides_still_counts_and_stays_hidden(scene):
    room()
    walls, pillar = scene.objects["Cube"], scene.objects["Cube.001"]
    walls.hide_viewport = True
    pillar.hide_set(True)
    for x, y, _ in (found.location for found in module("generate.api").add_cameras(scene, 30)):
        assert max(abs(x), abs(y)) < 3.8
        assert max(abs(x - 1.5), abs(y)) > 1.05
    assert walls.hide_viewport and pillar.hide_get()


def test_a_camera_at_eye_level_guides_a_wide_scene(scene):
    cube((0, 0, -0.1), (500, 500, 0.1))
    cube((0, 120, 40), (90, 10, 40))
    camera((0, 0, 1.6), tilt=90)
    assert all(0.5 < found.location.z < 3 for found in module("generate.api").add_cameras(scene))


def test_the_operator_follows_its_seed(scene):
    def places(seed):
        before = set(scene.objects)
        bpy.ops.limo.add_cameras(seed=seed)
        added = set(scene.objects) - before
        found = sorted(each.location[:] for each in added)
        bpy.data.batch_remove(added)
        return found

    room()
    assert len(places(1)) == 4
    assert places(1) == places(1) != places(2)


def test_a_lone_object_before_a_camera_is_enough(scene):
    cube((0, 0, 0), (1, 1, 1))
    camera((0, -10, 5), tilt=63)
    for found in module("generate.api").add_cameras(scene):
        graph, ahead = bpy.context.evaluated_depsgraph_get(), -found.matrix_basis.col[2].xyz
        assert scene.ray_cast(graph, found.location, ahead)[0]


def test_a_subject_is_seen_from_where_nothing_hides_it(scene):
    cube((0, 0, -0.1), (50, 50, 0.1))
    cube((1.6, 0, 10), (0.1, 50, 10))
    scene.limo_generate.subject = cube((0, 0, 1), (1, 1, 1))
    cube((0, 0, 1), (1.4, 1.4, 1.4)).hide_render = True
    bpy.ops.limo.add_cameras(cameras=8)
    places = [found.location for found in scene.objects if found.type == "CAMERA"]
    assert len(places) == 8
    assert all(place.x < 1.5 and place.z > 0 for place in places)
    assert scene.camera


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: camera((0, 0, 0)), "has no geometry"),
        (lambda: cube((0, 0, 0), (1, 1, 1)), "has no camera"),
        (lambda: (cube((0, -9, 0), (1, 1, 1)), camera((0, 0, 0))), "No camera sees any geometry"),
    ],
)
def test_a_scene_that_cannot_guide_cameras_says_why(scene, build, message):
    build()
    before = set(bpy.data.objects)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.limo.add_cameras()
    assert set(bpy.data.objects) == before

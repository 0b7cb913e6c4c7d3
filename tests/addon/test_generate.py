"""Procedural scenes: what they hold, how they look, and what they leave alone."""

import math
import shutil

import bpy
import numpy as np
import pytest
from addon_support import blender, module, read_image, write_image

DATA = ("scenes", "collections", "objects", "meshes", "materials", "lights", "worlds", "images")


@pytest.fixture
def generate():
    return module("generate.api").generate_scene


def inventory():
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in DATA}


def contents(scene):
    return {
        found.name: (
            np.round(found.matrix_basis, 5).tolist(),
            [v.co[:] for v in found.data.vertices] if found.type == "MESH" else None,
            getattr(found.data, "energy", None),
        )
        for found in scene.objects
    }


def picture(scene, folder, samples=6):
    scene.render.resolution_x, scene.render.resolution_y = 48, 32
    scene.cycles.samples, scene.cycles.use_denoising = samples, False
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(folder / "view.exr")
    bpy.ops.render.render(write_still=True, scene=scene.name)
    return read_image(folder / "view.exr")


def strength(world):
    return next(n for n in world.node_tree.nodes if n.type == "BACKGROUND").inputs["Strength"]


@pytest.mark.parametrize("kind", ["INDOOR", "OUTDOOR"])
def test_the_operator_fills_an_empty_file_as_the_function_does(scene, generate, kind):
    assert bpy.ops.limo.generate_scene(kind=kind, seed=1) == {"FINISHED"}
    assert sum(found.type == "CAMERA" for found in scene.objects) == 4
    assert scene.camera.name in scene.objects
    first, held = contents(scene), inventory()
    generate(kind, 2)
    assert contents(scene) != first
    generate(kind, 1)
    assert contents(scene) == first
    assert inventory() == held  # Nothing piles up.


def test_every_room_builds_with_its_own_furniture_and_clear_views(generate):
    expected = {"bedroom": "Bed", "kitchen": "Kitchen", "office": "Desk", "living room": "Sofa"}
    expected |= {"bathroom": "Bath", "warehouse": "Rack", "garage": "Vehicle", "cafe": "Table"}
    for style, rooms in module("generate.indoor").STYLES.items():
        for seed, room in enumerate(rooms):
            made = generate("INDOOR", seed, style=style, room=room)
            names = {found.name.partition(".")[0] for found in made.scene.objects}
            assert expected.get(room, "Wall") in names, room
            graph = bpy.context.evaluated_depsgraph_get()
            for camera in made.cameras:
                eye, ahead = camera.location, -camera.matrix_world.col[2].xyz
                assert made.scene.ray_cast(graph, eye, (0, 0, 1))[0], "outside"
                assert not made.scene.ray_cast(graph, eye, ahead, distance=0.5)[0]
                assert 0.4 < eye.z < 2.7


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "INDOOR", "time": "day"},
        {"kind": "INDOOR", "time": "night"},
        {"kind": "INDOOR", "style": "hall"},
        {"kind": "OUTDOOR"},
        {"kind": "OUTDOOR", "sky": True},
    ],
)
def test_views_are_exposed_at_strength_one(generate, tmp_path, options):
    assert 0.04 < picture(generate(seed=7, **options).scene, tmp_path).clip(0, 1).mean() < 0.45


def test_each_counted_switch_lights_the_view_and_no_light_lacks_one(generate, tmp_path):
    made = generate("INDOOR", 1, room="office", lights=7)
    assert len(made.switches) == 7
    daylight = strength(made.world).default_value
    for switch in [*made.switches, None]:
        for found in made.scene.objects:
            found.hide_render = found.get("limo_light", switch) != switch
        strength(made.world).default_value = daylight * (switch == made.world["limo_light"])
        mean = picture(made.scene, tmp_path, 2).mean()
        assert mean > 0.002 if switch else mean == 0, switch


def test_the_physical_sky_is_brightest_where_its_sun_lamp_is(generate, tmp_path):
    made = generate("OUTDOOR", 12, sky=True)
    (sun,) = (found for found in made.scene.objects if found.type == "LIGHT")
    toward = sun.matrix_basis.col[2].xyz
    for found in made.scene.objects:
        found.hide_render = found.type == "MESH"
    means = []
    for turn in range(4):
        way = toward.copy()
        way.rotate(module("generate.pieces").pose(turn=turn * math.pi / 2))
        made.scene.camera.rotation_euler = way.to_track_quat("-Z", "Y").to_euler()
        made.scene.camera.data.angle = 0.2
        means.append(picture(made.scene, tmp_path, 1).mean())
    assert means[0] > 1.3 * max(means[1:])


def test_the_users_work_stays_as_it_was(scene, generate):
    bpy.ops.mesh.primitive_cube_add()
    scene.limo_generate.home, world, before = "kitchen", scene.world, contents(scene)
    bpy.ops.limo.generate_scene(kind="INDOOR", seed=1)
    assert (contents(scene), scene.world, scene.camera) == (before, world, None)
    assert scene.render.engine != "CYCLES"
    assert bpy.context.scene != scene
    assert "Kitchen" in bpy.context.scene.objects
    assert bpy.context.scene.limo_generate.home == "kitchen"


@pytest.mark.parametrize(
    "edit",
    [
        lambda made: setattr(made.cameras[0].location, "x", -1),
        lambda made: setattr(made.cameras[0].data, "lens", 85),
        lambda made: setattr(made.scene.objects["Floor"].data.vertices[0].co, "z", 1),
        lambda made: setattr(strength(made.world), "default_value", 99),
    ],
)
def test_a_generated_scene_that_was_edited_is_kept(scene, generate, edit):
    edit(generate("INDOOR", 1))
    before = contents(scene)
    assert generate("INDOOR", 2).scene != scene
    assert contents(scene) == before


def test_an_untouched_scene_is_replaced_also_after_reopening(generate, tmp_path):
    generate("INDOOR", 1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    generate("OUTDOOR", 1)
    assert len(bpy.data.scenes) == 1
    assert "Floor" not in bpy.data.objects


def test_settings_and_the_world_of_an_empty_scene_survive(scene, generate):
    scene.cycles.samples, scene.render.resolution_x, mine = 7, 333, scene.world
    for seed in (1, 2):
        generate("OUTDOOR", seed)
    assert (scene.cycles.samples, scene.render.resolution_x) == (7, 333)
    assert scene.world["limo_previous_world"] == mine


def test_generating_into_a_scene_keeps_what_the_user_put_among_the_generated(scene, generate):
    mine = bpy.data.objects.new("Mine", None)
    generate("INDOOR", 1, scene=scene).collection.objects.link(mine)
    generate("OUTDOOR", 1, scene=scene)
    assert "Mine" in scene.objects
    assert "Floor" not in scene.objects


@pytest.fixture
def panoramas(tmp_path):
    for name in ("field", "hall"):
        write_image(tmp_path / "maps" / f"{name}.exr", np.full((8, 16, 3), 50.0))
    return tmp_path / "maps"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,setting\nfield,outdoor\nhall,indoor\n", "utf-8"),
        ('Name; Setting\r\n"field";Outdoor \r\n\r\nhall;indoor', "utf-8-sig"),
        ("sep=;\nMy maps\nname;setting\nfield;outdoor\n", "utf-8"),
        ("setting\tname\noutdoor\tfield.exr\n", "utf-16"),
    ],
)
def test_an_index_says_which_panoramas_are_outdoors(panoramas, text, encoding):
    (panoramas / "index.csv").write_text(text, encoding)
    assert module("generate.panoramas").list_panoramas(panoramas) == [panoramas / "field.exr"]


def test_the_seed_picks_a_panorama_whose_scale_does_not_matter(generate, panoramas, tmp_path):
    files = sorted(panoramas.iterdir())
    picked = {generate("OUTDOOR", seed, panoramas=files, cameras=1).panorama for seed in range(5)}
    assert picked == set(files)
    assert 0.05 < picture(bpy.context.scene, tmp_path).mean() < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "INDOOR", "room": "igloo"}, "Unknown room 'igloo'.*bedroom"),
        ({"kind": "INDOOR", "cameras": 0}, "at least 1"),
        ({"kind": "INDOOR", "lights": 90}, "has space for"),
        ({"kind": "INDOOR", "assets": "nowhere"}, "no such folder or asset library"),
        ({"kind": "OUTDOOR", "panoramas": "nowhere"}, "no such file or folder"),
        ({"kind": "OUTDOOR", "panoramas": "cut.exr"}, "cut.exr: not an image"),
        ({"kind": "OUTDOOR", "panoramas": "photo.exr"}, "photo.exr: 8x8 is not a panorama"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(
    scene, generate, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.exr").write_bytes(b"v/1\x01")
    write_image(tmp_path / "photo.exr", np.ones((8, 8, 3)))
    generate("INDOOR", 3, cameras=1)
    before = contents(scene), inventory(), scene.world, scene.camera
    with pytest.raises(module("api").LimoError, match=message):
        generate(seed=1, **options)
    assert (contents(scene), inventory(), scene.world, scene.camera) == before


def test_a_saved_scene_renders_elsewhere_without_the_add_on(
    generate, tmp_path, panoramas, blender_executable
):
    expected = picture(generate("OUTDOOR", 3, panoramas=panoramas).scene, tmp_path)
    bpy.context.scene.render.filepath = "//again.exr"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    moved = shutil.move(tmp_path, tmp_path.with_name("moved scene"))
    script = f"import bpy; bpy.ops.wm.open_mainfile(filepath={str(moved / 'scene.blend')!r})"
    script += "; bpy.ops.render.render(write_still=True)"
    blender(blender_executable, "--python-expr", script, BLENDER_USER_RESOURCES=moved / "profile")
    np.testing.assert_allclose(read_image(moved / "again.exr"), expected, atol=1e-3)

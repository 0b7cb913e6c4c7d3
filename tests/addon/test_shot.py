import bpy
import numpy as np
import pytest
from addon_support import (
    add_ball,
    look_at,
    module,
    read_image,
    sunny,
    write_image,
    write_plates,
)

NOISE = np.random.default_rng(0).random((3, 40, 60, 3)) ** 3  # Colours that AgX cannot show.


@pytest.fixture
def shot(scene, tmp_path):
    """Frames 1001, 1002 and 1004 of a plate, under a sun."""
    for number, pixels in zip((1001, 1002, 1004), NOISE, strict=True):
        write_image(tmp_path / "plates" / f"plate.{number}.png", pixels)
    write_image(tmp_path / "sky" / "sky.exr", sunny())
    bpy.ops.limo.import_hdris(directory=str(tmp_path / "sky"))
    scene.limo.footage = str(tmp_path / "plates" / "plate.1002.png")
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 256
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    look_at((6, 0, 3), (0, 0, 0.5))
    return tmp_path


def rendered(frame):
    bpy.context.scene.frame_set(frame)
    return read_image(module("api").render_shot(animation=False))


def nodes():
    return module("compat.compositor").find_tree(bpy.context.scene).nodes


@pytest.mark.parametrize("view", ["AgX", "Filmic"])
def test_the_plate_comes_through_under_any_view_transform(shot, scene, view):
    scene.view_settings.view_transform, scene.view_settings.exposure = view, 1
    scene.limo.view_on_cg = view == "Filmic"
    assert bpy.ops.limo.set_up_shot() == {"FINISHED"}
    assert (scene.frame_start, scene.frame_end, scene.render.resolution_x) == (1001, 1004, 60)
    assert scene.camera.data.background_images[0].image.source == "SEQUENCE"
    scene.view_settings.view_transform = view
    assert bpy.ops.limo.render() == {"FINISHED"}
    for frame, number in ((1001, 1001), (1002, 1002), (1003, 1002), (1004, 1004)):
        picture = read_image(shot / "plates" / "limo" / "plate_composite" / f"plate.{frame}.png")
        assert (
            np.abs(picture - read_image(shot / "plates" / f"plate.{number}.png")).max() < 1.01 / 255
        )


def test_cg_and_its_shadow_go_over_the_plate(shot, scene):
    write_image(shot / "grey.png", np.full((40, 60, 3), 0.5))
    scene.limo.footage = str(shot / "grey.png")
    add_ball((0, 0, 0.5), 0.5)
    bpy.ops.limo.set_up_shot()
    scene.cycles.use_denoising = True
    plate, picture = read_image(shot / "grey.png"), rendered(1)
    assert np.abs(picture - plate)[:4].max() < 1.01 / 255
    assert picture[24, 24, 0] < 0.6 * plate[24, 24, 0]  # The sun is behind, on the right.
    assert np.abs(picture - plate)[24, 40].max() < 0.03
    scene.limo.view_on_cg = True
    bpy.ops.limo.set_up_shot()
    through_agx = rendered(1)
    assert (picture - through_agx)[14:20, 28:34].max() > 0.1
    assert np.abs(through_agx - picture)[24:, :25].max() < 2.01 / 255


def test_a_second_set_up_updates_and_keeps_edits(shot, scene):
    scene.limo.add_balls = True
    bpy.ops.limo.set_up_shot()
    ground, ball = bpy.data.objects["LiMo Ground"], bpy.data.objects["LiMo Grey Ball"]
    ground.location.z, ground.name, ball.location.x = -0.5, "Floor", 9
    scene.render.resolution_percentage, scene.frame_end = 50, 1003
    over, blur = nodes()["LiMo CG Over Plate"], nodes().new("CompositorNodeBlur")
    module("shot.nodes").splice(over.outputs[0], blur.inputs[0], blur.outputs[0])
    counts = [len(each) for each in (bpy.data.objects, bpy.data.images, nodes())]
    bpy.ops.limo.set_up_shot()
    assert [len(each) for each in (bpy.data.objects, bpy.data.images, nodes())] == counts
    scene.limo.footage, scene.limo.add_balls = str(write_plates(shot / "new", [1] * 9, 1000)), False
    bpy.ops.limo.set_up_shot()
    assert (ground.location.z, ball.location.x, ball.hide_render) == (-0.5, 9, True)
    assert (scene.render.resolution_x, scene.render.resolution_percentage) == (192, 50)
    assert (scene.frame_start, scene.frame_end) == (1000, 1003)
    assert [link.to_node for link in over.outputs[0].links] == [blur]
    assert "new" in nodes()["LiMo Plate"].image.filepath
    assert rendered(1003)[16, 24] == pytest.approx([0.8, 0.35, 0.35], abs=0.01)


@pytest.mark.skipif(bpy.app.version < (5, 3), reason="needs a stack of compositor effects")
@pytest.mark.parametrize("earlier", [False, True])
def test_the_artists_effects_act_on_the_composite(shot, scene, earlier):
    if earlier:
        bpy.ops.limo.set_up_shot()
    tree = bpy.data.node_groups.new("Half", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
    darken = tree.nodes.new("CompositorNodeExposure")
    darken.inputs["Exposure"].default_value = -1
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], darken.inputs[0])
    tree.links.new(darken.outputs[0], module("compat.compositor").ensure_output(tree))
    effect = scene.compositor_effects.new("Half")
    effect.node_group = tree
    bpy.ops.limo.set_up_shot()
    assert len(tree.nodes) == 3 and len(scene.compositor_effects) == 2
    plate = read_image(shot / "plates" / "plate.1002.png")
    assert rendered(1002).sum() / plate.sum() == pytest.approx(0.72, abs=0.03)


def test_bad_footage_leaves_the_scene_as_it_was(shot, scene):
    with pytest.raises(RuntimeError, match=r"gone\.mov: no such file"):
        module("api").set_up_shot(shot / "gone.mov")
    assert (len(scene.objects), scene.render.film_transparent) == (1, False)


def test_three_clicks_from_the_default_file(tmp_path):
    bpy.ops.wm.read_homefile()
    scene = bpy.context.scene
    scene.limo.footage = str(write_plates(tmp_path, [1, 0.5]))
    bpy.ops.limo.estimate()
    bpy.ops.limo.set_up_shot()
    assert (scene.camera.name, scene.limo.solve_camera) == ("LiMo Camera", False)
    assert bpy.data.objects["Light"].hide_render and scene.render.engine == "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 16
    plate = read_image(tmp_path / "plate.1002.png")
    assert np.abs(rendered(1002) - plate).max() > 0.1  # The cube is in view.
    # Without the plate, the camera sees the world, which must show the same picture.
    bpy.data.objects["Cube"].hide_render = bpy.data.objects["LiMo Ground"].hide_render = True
    scene.render.film_transparent = scene.render.use_compositing = False
    assert np.median(np.abs(rendered(1002) - plate)) < 0.01

    scene.frame_set(1002)
    assert module("api").draw_preview(tmp_path / "card.png").stat().st_size > 1000
    assert module("api").make_review(scene.limo.footage).stat().st_size > 1000
    bpy.ops.limo.quick_look()
    assert [file.name for file in tmp_path.glob("limo/*quick*/hdri.*")] == ["hdri.1002.exr"]


def test_each_object_is_lit_by_its_own_probe(shot, scene):
    api, lighting = module("api"), module("scene.lighting")
    add_ball((0, -1.5, 0.5), 0.8)
    other = add_ball((0, 1.5, 0.5), 0.8)
    sun = module("shot.camera").ray_through(scene, scene.camera, 0.5, 0.5).normalized() * -1
    write_image(shot / "red" / "a.exr", sunny(sun, 2, 0.05) * (1, 0, 0))
    write_image(shot / "blue" / "a.exr", sunny(sun, 2, 0.05) * (0, 0, 1))
    lighting.light_scene(scene, shot / "red", "two", 0, {other: shot / "blue"})
    for world in bpy.data.worlds:
        world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 256
    bpy.ops.limo.set_up_shot()
    for _ in ("with the whole maps", "with key lights"):
        picture = rendered(1001)
        assert picture[20, 17, 0] > 0.7 and picture[20, 17, 1:].max() < 0.01
        assert picture[20, 43, 2] > 0.6 and picture[20, 43, :2].max() < 0.01
        api.extract_key_lights()
    api.import_hdris(shot / "red")
    assert len(scene.view_layers) == 1 and rendered(1001)[20, 43, 0] > 0.7


def test_one_photo_among_others_stays_the_plate(tmp_path, scene):
    write_plates(tmp_path, [1, 0.5])
    module("api").estimate(tmp_path / "plate.1002.png", tmp_path / "out", sequence=False)
    module("api").set_up_shot()
    image = scene.camera.data.background_images[0].image
    assert (image.source, image.filepath[-14:]) == ("FILE", "plate.1002.png")

import json

import bpy
import numpy as np
import pytest
from addon_support import add_camera, module, read_image, render, write_image

FRAMES = 30


def pools(size=(24, 36)):
    y, x = np.mgrid[: size[0], : size[1]] / size[1]
    albedo = np.random.default_rng(0).uniform(0.5, 0.9, (*size, 1))
    spots = [(0.2, 0.2, (0.6, 0.5, 0.4)), (0.8, 0.2, (0.3, 0.35, 0.4)), (0.5, 0.4, (0.2, 0.2, 0.1))]
    return np.array(
        [albedo / (1 + ((x - a) ** 2 + (y - b) ** 2) / 0.05)[..., None] * c for a, b, c in spots]
    )


def film(folder, lights, suffix="png", first=1):
    generator = np.random.default_rng(1)
    levels = generator.uniform(0.3, 1.3, (FRAMES, 3)).clip(0, 1) * (
        generator.random((FRAMES, 3)) < 0.6
    )
    for number, row in enumerate(levels, first):
        write_image(folder / f"shot.{number:04d}.{suffix}", np.tensordot(row, lights, 1))
    return levels


def shown(mixer):
    width, height = mixer.preview.size
    return np.array(mixer.preview.pixels).reshape(height, width, 4)[::-1, :, :3]


@pytest.fixture
def decomposed(scene, tmp_path):
    levels = film(tmp_path / "in", pools(), first=101)
    result = bpy.ops.limo.decompose_lights(
        filepath=str(tmp_path / "in/shot.0110.png"), directory=str(tmp_path / "out")
    )
    assert result == {"FINISHED"}
    return scene.limo_mixer, levels


def test_levels_are_keyed_and_the_preview_follows_every_control(decomposed, scene):
    (mixer, levels), lights = decomposed, pools()
    for frame in (101, 117, 130):
        scene.frame_set(frame)
        assert [light.level for light in mixer.lights] == pytest.approx(
            levels[frame - 101], abs=0.02
        )
        assert shown(mixer) == pytest.approx(np.tensordot(levels[frame - 101], lights, 1), abs=0.02)
    mixer.animated = False
    for light in mixer.lights:
        light.level = 0.5
    scene.frame_set(105)
    assert shown(mixer) == pytest.approx(lights.sum(0) / 2, abs=0.01)
    mixer.lights[1].solo, mixer.lights[1].colour = True, (1, 0, 0.5, 1)
    assert shown(mixer) == pytest.approx(lights[1] * (0.5, 0, 0.25), abs=0.01)
    assert all(max(light.image.preview.image_pixels_float[:][::4]) > 0.2 for light in mixer.lights)


def test_a_match_outlasts_a_change_of_frame_and_the_residual_shows_a_stranger(
    decomposed, scene, tmp_path
):
    mixer, _ = decomposed
    target = np.tensordot([0.2, 0.9, 0.5], pools(), 1)
    target[:6, :6] += 0.3
    write_image(tmp_path / "target.exr", target)
    mixer.mask, mixer.lights[0].solo = "0.25,0,1,1", True
    bpy.ops.limo.match_target(filepath=str(tmp_path / "target.exr"))
    scene.frame_set(120)
    assert [light.level for light in mixer.lights] == pytest.approx([0.2, 0.9, 0.5], abs=0.02)
    mixer.view = "RESIDUAL"
    assert shown(mixer)[:6, :6].min() > 0.5 and shown(mixer)[6:].max() < 0.03
    mixer.animated = True
    scene.frame_set(121)
    bpy.ops.limo.show_residual()
    assert shown(mixer).max() < 0.04


def test_a_saved_mixer_reopens_and_new_lights_lose_the_old_keys(decomposed, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mix.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "mix.blend"))
    scene = bpy.context.scene
    scene.frame_set(117)
    expected = np.tensordot(decomposed[1][16], pools(), 1)
    assert shown(scene.limo_mixer) == pytest.approx(expected, abs=0.02)
    (tmp_path / "out/levels.csv").write_text("frame,light.01,light.02,light.03\n1,0.25,0.5,1\n")
    bpy.ops.limo.load_lights(directory="//out")
    scene.frame_set(110)
    assert [light.level for light in scene.limo_mixer.lights] == [0.25, 0.5, 1]
    assert len(bpy.data.images) == 4


def test_bad_input_leaves_the_mixer_as_it_was(decomposed, tmp_path):
    mixer, _ = decomposed
    before = [light.image for light in mixer.lights]
    for number in range(1, 6):
        write_image(tmp_path / f"still/a.{number}.png", pools()[0])
    with pytest.raises(RuntimeError, match="the light never changes"):
        bpy.ops.limo.decompose_lights(filepath=str(tmp_path / "still"))
    (tmp_path / "out/light.03.exr").write_bytes(b"cut")
    with pytest.raises(RuntimeError, match=r"light\.03\.exr"):
        bpy.ops.limo.load_lights(directory=str(tmp_path / "out"))
    with pytest.raises(RuntimeError, match="Render Light Passes first"):
        bpy.ops.limo.write_mix()
    assert [light.image for light in mixer.lights] == before and len(bpy.data.images) == 4


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffframe;light.01;light.02\r\n1001;0,5;1\r\n1002;2,5E-01;0\r\n;;\r\n",
        'Levels\n\n"Frame","note","light.02","light.01"\n"1,002",x,0%,25%\n1001.0,,100%,50%\n',
        "sep=;\nframe\tlight.01\tlight.02\t\n1001\t.5\t1\t\n1002\t0.25\t0\t\n",
    ],
)
def test_levels_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "levels.csv").write_text(text, encoding="utf-8", newline="")
    levels = module("mixer.levels").read_levels(tmp_path / "levels.csv", ["light.01", "light.02"])
    assert list(levels.items()) == [(1001, [0.5, 1]), (1002, [0.25, 0])]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,0,5", "more cells"),
        ("1,", "'' is not a level"),
        ("1,1\n1,0", "line 3: frame 1 appears twice"),
    ],
)
def test_doubtful_levels_name_their_line(tmp_path, rows, cause):
    (tmp_path / "levels.csv").write_text(f"frame,light.01\n{rows}\n")
    with pytest.raises(module("api").LimoError, match=cause):
        module("mixer.levels").read_levels(tmp_path / "levels.csv", ["light.01"])


def test_hdris_give_a_world_with_a_slider_for_each_light(scene, tmp_path):
    lights = np.zeros((3, 64, 128, 3))
    lights[0, 20:24, 30:34], lights[1, 30:33, 70:73], lights[2, 5:15, 100:110] = (90, 70, 50), 60, 2
    levels = film(tmp_path / "in", lights, "exr")
    for file in (tmp_path / "in").iterdir():
        write_image(file, read_image(file) + 0.2)
    mix = module("mixer.api").decompose_lights(tmp_path / "in", tmp_path / "out")
    assert scene.world == mix.world and list(mix.levels)[-1] == "Ambient" and len(mix.levels) == 4
    assert json.loads((tmp_path / "out/lights.json").read_text())["maps"]
    camera = add_camera()
    camera.rotation_euler, camera.data.type = (np.pi / 2, 0, -np.pi / 2), "PANO"
    camera.data.panorama_type = "EQUIRECTANGULAR"
    scene.cycles.filter_width = 0.01
    for frame in (3, 8):
        truth = np.tensordot(levels[frame - 1], lights, 1) + 0.2
        assert render(frame, tmp_path, (128, 64)) == pytest.approx(truth, rel=0.03, abs=0.3)
    scene.limo_mixer.lights["Ambient"].solo = True
    assert render(8, tmp_path, (128, 64)) == pytest.approx(0.2, abs=0.02)


def test_a_mix_of_the_scenes_passes_is_written_back_to_its_lights(scene, tmp_path):
    bpy.ops.mesh.primitive_plane_add(size=8)
    bpy.ops.object.camera_add(location=(0, -5, 3), rotation=(1.1, 0, 0))
    scene.camera = bpy.context.object
    shared, glow = bpy.data.lights.new("Bulb", "POINT"), bpy.data.materials.new("Glow")
    shared.energy = 60
    tree = module("compat").empty_node_tree(glow)
    emission, output = (
        tree.nodes.new("ShaderNodeEmission"),
        tree.nodes.new("ShaderNodeOutputMaterial"),
    )
    tree.links.new(emission.outputs[0], output.inputs[0])
    for side, x in (("Left", -1.5), ("Right", 1.5)):
        scene.collection.objects.link(lamp := bpy.data.objects.new(f"{side} lamp", shared))
        lamp.location = x, 0, 1
        bpy.ops.mesh.primitive_cube_add(size=0.8, location=(x, 1.5, 0.5))
        bpy.context.object.name = f"{side} box"
        bpy.context.object.data.materials.append(glow)
    before = render(1, tmp_path, samples=32)
    bpy.ops.limo.render_light_passes(directory=str(tmp_path / "passes"))
    mixer = scene.limo_mixer
    names = ["Left_box", "Left_lamp", "Mine", "Right_box", "Right_lamp"]
    assert mixer.lights.keys() == names == sorted(bpy.context.view_layer.lightgroups.keys())
    assert np.abs(shown(mixer) - before).mean() < 0.01 * before.mean()
    for levels in ([0, 0, 0, 0, 0], [0.2, 1, 0.5, 2, 0.3]):
        for light, level in zip(mixer.lights, levels, strict=True):
            light.level = level
        mixer.lights["Left_lamp"].colour = 1, 0.3, 0.1, 1
        bpy.ops.limo.write_mix()
    after = render(1, tmp_path, samples=32)
    assert (
        np.abs(shown(mixer) - after).mean()
        < 0.08 * after.mean()
        < np.abs(before - after).mean() / 4
    )

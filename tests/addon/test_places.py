"""Light at a place in the scene: rendered footage, proxies, further probes and on-set HDRIs."""

import json

import bpy
import numpy as np
import pytest
from addon_support import add_ball, look_at, module, read_image, render, sunny, write_image
from mathutils import Vector


def add_empty(name, location):
    bpy.ops.object.empty_add(location=location)
    bpy.context.object.name = name
    return bpy.context.object


def add_glowing_wall(y, colour):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, y, 1), scale=(2, 1.5, 2))
    material = bpy.data.materials.new("Glow")
    material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = colour, 1
    inputs["Base Color"].default_value = (0, 0, 0, 1)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


@pytest.fixture
def stage(scene, tmp_path):
    """A red block and a blue one, on a floor."""
    write_image(tmp_path / "sky" / "sky.exr", sunny(power=0))
    bpy.ops.limo.import_hdris(directory=str(tmp_path / "sky"))
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 16
    walls = [add_glowing_wall(-1.5, (0.9, 0, 0, 1)), add_glowing_wall(1.5, (0, 0, 0.9, 1))]
    bpy.ops.mesh.primitive_plane_add(size=30)
    floor = bpy.context.object
    look_at((8, 0, 2), (0, 0, 0.7))
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 96, 64, 4
    return [*walls, floor]


def redness(folder):
    red, _, blue = read_image(folder / "hdri.0001.exr")[64:192].mean((0, 1))
    return red / blue


def test_render_and_estimate_lights_each_probe_by_its_surroundings(stage, scene, tmp_path):
    ball, own_world = add_ball((1.4, -1.5, 1), 0.3), scene.world
    other = add_empty("Other: blue", (1.4, 1.5, 1))
    lighting = module("api").render_and_estimate(
        tmp_path / "out", probe=ball, own_probes=[other], frames=(1, 1), compare=True
    )
    assert scene.world == lighting.world != own_world and not ball.hide_render
    assert redness(tmp_path / "out") > 2 * redness(tmp_path / "out" / "probes" / "Other__blue")
    assert redness(tmp_path / "out" / "baked") > 2
    assert 0 < lighting.errors["irradiance_error"] < 1 and "baked probe" in str(lighting)
    assert [layer.world_override is None for layer in scene.view_layers] == [True, False]

    for thing in stage:
        thing.hide_render = thing.hide_viewport = True
    module("api").set_up_shot(catcher="depth")
    surface = bpy.data.objects["LiMo Depth Surface"]
    bpy.context.view_layer.update()
    for start, way, place in (
        ((4, 1.5, 1), (-1, 0, 0), (1, 1.5, 1)),
        ((3, 0, 1), (0, 0, -1), (3, 0, 0)),
    ):
        hit = scene.ray_cast(bpy.context.evaluated_depsgraph_get(), start, way)
        assert hit[4] == surface and (hit[1] - Vector(place)).length < 0.1


def test_hidden_proxies_give_their_depth(stage, scene, tmp_path):
    write_image(tmp_path / "plate.png", np.random.default_rng(0).random((64, 96, 3)))
    scene.limo.proxy = proxy = bpy.data.collections.new("Proxy")
    proxy.objects.link(stage[0])
    proxy.hide_render = stage[0].hide_render = True
    scene.limo.probe = add_empty("Probe", (30, 0, 1))
    bpy.ops.limo.estimate(filepath=str(tmp_path / "plate.png"), directory=str(tmp_path / "out"))
    assert stage[0].hide_render and len(bpy.data.scenes) == 1
    assert "off" in scene.world["limo_warnings"]
    for thing in stage:  # Only the estimate's depth is left to click on.
        thing.hide_viewport = True
    bpy.ops.limo.place_probe(point=(0.29, 0.45))
    assert scene.limo.probe.location.x == pytest.approx(1.3, abs=0.15)


def test_an_on_set_hdri_is_turned_to_the_plate(scene, tmp_path):
    generator = np.random.default_rng(0)
    hdri = generator.uniform(0.05, 0.8, (32, 64, 3)).repeat(8, 0).repeat(8, 1)
    write_image(tmp_path / "sky" / "sky.exr", hdri)
    write_image(tmp_path / "set.exr", 7 * np.roll(hdri, 150, 1))
    bpy.ops.limo.import_hdris(directory=str(tmp_path / "sky"))
    look_at((0, 0, 1.6), (1, 2, 1.6), lens=24)
    plate = tmp_path / "render.exr"
    render(1, tmp_path, (192, 128))
    scene.limo.on_set = str(tmp_path / "set.exr")
    bpy.ops.limo.estimate(filepath=str(plate), directory=str(tmp_path / "out"))
    used = read_image(module("scene.maps").maps_of(scene.world).first)
    assert np.median(np.abs(used / hdri - 1)) < 0.03
    assert json.loads((tmp_path / "out" / "on_set" / "limo.json").read_text())["command"] == "align"

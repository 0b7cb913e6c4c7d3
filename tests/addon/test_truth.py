import math
import time

import bpy
import numpy as np
import pytest
from addon_support import ROOT, add_camera, blender, module, read_image


@pytest.fixture
def probe(scene):
    """A cube that moves away from a lamp of no size, inside a shade that casts no shadow."""
    scene.world, scene.frame_start, scene.frame_end = None, 1001, 1002
    bpy.ops.object.light_add(type="POINT", location=(0, 2, 0))
    lamp = bpy.context.object
    lamp.data.energy, lamp.data.shadow_soft_size, lamp.visible_transmission = 100, 0, False
    lamp.data.cycles.use_multiple_importance_sampling = False
    bpy.ops.mesh.primitive_ico_sphere_add(radius=0.05, location=(0, 2, 0))
    bpy.context.object.visible_shadow = False
    bpy.ops.mesh.primitive_cube_add(size=0.5)
    for frame, bpy.context.object.location.y in ((1001, 0), (1002, -2)):
        bpy.context.object.keyframe_insert("location", frame=frame)
    scene.limo_truth.bake_width, scene.limo_truth.bake_samples = "128", 8
    return bpy.context.object


def state(scene):
    """Every plain setting that a render could touch, and which data there is."""
    owners = [scene, scene.render, scene.render.image_settings, scene.cycles, *scene.view_layers]
    owners += [*bpy.data.objects, *bpy.data.lights, *bpy.data.worlds]
    values = [
        (p.identifier, getattr(owner, p.identifier))
        for owner in owners
        for p in owner.bl_rna.properties
        if p.type not in ("POINTER", "COLLECTION") and not getattr(p, "is_array", False)
        if p.identifier != "use_nodes"  # Blender 5 warns of it.
    ]
    data = bpy.data.materials, bpy.data.meshes, bpy.data.cameras, scene.view_layers[0].lightgroups
    return values, [blocks.keys() for blocks in data], bpy.data.filepath


def test_a_baked_probe_holds_the_lamp_on_every_frame(scene, probe, tmp_path):
    before = state(scene)
    assert bpy.ops.limo.bake_probe(directory=str(tmp_path)) == {"FINISHED"}
    assert state(scene) == before
    weights = np.sin((np.arange(64) + 0.5) * math.pi / 64)[:, None] * (math.pi / 64) ** 2
    for frame, distance in ((1001, 2), (1002, 4)):
        light = read_image(tmp_path / f"hdri.{frame}.exr")[..., 1] * weights
        # +Y is a quarter of the way from the left.
        assert light[31:33, 31:33].sum() == pytest.approx(100 / (4 * math.pi * distance**2), 0.02)
        assert light.sum() == pytest.approx(light[31:33, 31:33].sum())
    assert module("api").import_hdris(tmp_path).frames == [1001, 1002]


def test_a_cancel_or_an_error_leaves_the_scene_and_writes_nothing(scene, probe, tmp_path):
    api, before = module("truth.api"), state(scene)
    job = api.bake_probe_job(probe, tmp_path / "out", frames=(1, 500), width=32)
    while next(job).done < 1:
        time.sleep(0.01)
    job.close()
    assert state(scene) == before and not list(tmp_path.iterdir())
    bpy.data.objects["Point"].hide_render = True
    before = state(scene)
    with pytest.raises(api.LimoError, match=r"^The scene has no light"):
        api.bake_probe(probe, tmp_path / "out")
    assert state(scene) == before and not list(tmp_path.iterdir())


def test_rendering_passes_puts_every_setting_back(scene, probe, tmp_path):
    rendering = module("scene.rendering")
    add_camera()
    scene.render.image_settings.file_format = "JPEG"
    passes = rendering.Passes(size=(8, 8), samples=1, geometry=True, lights=True)
    before = state(scene)
    job = rendering.render_frames(scene, [1001, 1002], tmp_path, passes)
    assert module("jobs").finish(job) == ["Point"]
    assert len(list(tmp_path.glob("render.100?.exr"))) == 2 and state(scene) == before
    with pytest.raises(module("api").LimoError):
        module("jobs").finish(
            rendering.render_frames(scene, [5], tmp_path / "render.1001.exr", passes)
        )
    assert state(scene) == before


def test_cells_cover_each_texel_once():
    cells, sources = module("truth.cells"), module("truth.sources")
    ways = np.array([[0.0, 0, 1], [-1, 0, 0], [0.6, 0, -0.8]])  # A pole, the seam, and neither.
    suns = sources.as_sources([sources.sun_box(way, 0.005) for way in ways])
    levels = cells.tile_sphere(np.zeros(3), suns, 64, False)
    covered = sum(np.bincount(c.texels(), c.solid_angles(), 64 * 32) for c in levels)
    assert covered == pytest.approx(cells.whole_map(64).solid_angles())
    for way in ways:
        assert sum((c.directions() @ way > math.cos(0.01)).sum() for c in levels) > 64


def test_the_button_and_the_script_fill_one_data_set(scene, tmp_path, blender_executable):
    settings, scene.limo_generate.cameras = scene.limo_truth, 1
    settings.count = settings.probes = settings.samples = 1
    settings.width = settings.height = 32
    settings.map_width, settings.map_samples = "128", 2
    assert bpy.ops.limo.generate_dataset(directory=str(tmp_path)) == {"FINISHED"}
    assert (tmp_path / "scenes/indoor-home-000001/still-00/probes/p00/hdri.0001.exr").exists()
    flags = "--kind=indoor --seeds=1 --views=1 --probes=1 --size=32x32 --map-width=128"
    script = ["--python", ROOT / "scripts/generate.py", "--", "-o", tmp_path, *flags.split()]
    done = blender(blender_executable, *script, "--map-samples=2", "--samples=1")
    assert done.returncode == 0 and "0 scenes rendered, 1 already there" in done.stdout
    done = blender(blender_executable, *script)
    assert done.returncode == 2 and "another --samples" in done.stderr

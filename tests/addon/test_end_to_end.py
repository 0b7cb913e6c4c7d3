import json
import zipfile

import bpy
import pytest
from addon_support import (
    ROOT,
    add_camera,
    blender,
    corners,
    prepare_render,
    quarters,
    read_image,
    write_plates,
)

LEVELS = [1.0, 1.0, 0.4, 0.7]
RENDER = """
import bpy
assert not hasattr(bpy.types.Scene, "limo")
scene = bpy.context.scene
scene.render.use_persistent_data = {persistent}
scene.render.filepath = "//renders/"
scene.frame_start, scene.frame_end = 1000, 1005
bpy.ops.render.render(animation=True)
scene.frame_set(1003)
scene.render.filepath = "//renders/back"
bpy.ops.render.render(write_still=True)
"""


@pytest.mark.parametrize("persistent", [False, True], ids=["saved first", "saved last, persistent"])
def test_a_moved_project_renders_every_frame_without_the_add_on(
    scene, tmp_path, blender_executable, persistent
):
    project = tmp_path / "my shot é"
    first = write_plates(project / "plates", LEVELS)
    camera = add_camera()
    camera.data.shift_x = 0.15
    for frame in (1001, 1004):
        camera.keyframe_insert("rotation_euler", frame=frame)
        camera.rotation_euler.z += 1.5
    if persistent:
        bpy.ops.limo.estimate(filepath=str(first), directory=str(project / "light"))
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(project / "shot.blend"))
        bpy.ops.limo.estimate(filepath="//plates/plate.1002.png", directory="//light")
    prepare_render(scene)
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "shot.blend"))
    moved = project.rename(tmp_path / "farm")

    script = RENDER.format(persistent=persistent)
    done = blender(
        blender_executable,
        moved / "shot.blend",
        "--python-expr",
        script,
        BLENDER_USER_RESOURCES=tmp_path / "bare",
    )
    assert done.returncode == 0, done.stderr
    names = ["1000", "1001", "1002", "1003", "1004", "1005", "back"]
    for name, level in zip(names, [LEVELS[0], *LEVELS, LEVELS[-1], LEVELS[2]], strict=True):
        rendered = corners(read_image(moved / "renders" / f"{name}.exr"))
        assert rendered == pytest.approx(corners(quarters(level)), rel=0.03), name


def test_the_batch_script_lights_and_saves_a_scene(scene, tmp_path, blender_executable):
    first = write_plates(tmp_path / "plates", LEVELS[:2])
    add_camera()
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    batch = [tmp_path / "shot.blend", "--python", ROOT / "scripts" / "estimate.py", "--"]
    steps = ["--probe=Camera", "--shot=ground", "--render", "--save", tmp_path / "lit" / "a.blend"]
    done = blender(blender_executable, *batch, first, *steps)
    assert done.returncode == 0, done.stderr
    composite = read_image(tmp_path / "lit" / "limo" / "plate_composite" / "plate.1002.png")
    assert composite == pytest.approx(read_image(first.with_name("plate.1002.png")), abs=1 / 255)
    cameras = json.loads((tmp_path / "limo" / "plate_v001" / "cameras.json").read_text())
    assert cameras["frames"][1]["probe"] == [1, 2, 3]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "lit" / "a.blend"))
    assert all(path.startswith("//") for path in bpy.utils.blend_paths(local=True))
    assert (
        bpy.data.images["LiMo plate"].filepath.replace("\\", "/")
        == "//../limo/plate_v001/hdri.1001.exr"
    )


@pytest.mark.parametrize("profile", ["installed", "checkout"])
def test_the_batch_script_fails_with_status_2(tmp_path, blender_executable, profile):
    variables = {"BLENDER_USER_RESOURCES": tmp_path / "bare"} if profile == "checkout" else {}
    batch = ["--python", ROOT / "scripts" / "estimate.py", "--", tmp_path / "gone.mov"]
    failed = blender(blender_executable, *batch, "--save", tmp_path / "a.blend", **variables)
    assert failed.returncode == 2 and "gone.mov: no such file" in failed.stderr
    assert not (tmp_path / "a.blend").exists()


def test_the_zip_carries_the_backend_and_nothing_stray(extension_zip):
    names = zipfile.ZipFile(extension_zip).namelist()
    assert {"backend/limo/predict/weights/builtin.safetensors", "pyproject.toml"} <= set(names)
    assert not [name for name in names if name.startswith((".", "tests", "out")) or ".pyc" in name]

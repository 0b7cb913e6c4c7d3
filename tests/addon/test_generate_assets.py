"""Assets, laid out as Blender's libraries, BlenderKit and Poly Haven store them."""

import bpy
import numpy as np
import pytest
from addon_support import module, write_image

CATALOGUE = "5e2d6f0a-1b3c-4d5e-8f90-a1b2c3d4e5f6"


def block(name, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(30, 40, 50))
    made = bpy.context.object
    made.name, made.data.name, made.scale = name, f"{name} mesh", size
    return made


def save(path, *blocks):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.data.libraries.write(str(path), set(blocks), fake_user=True)
    bpy.ops.wm.read_homefile(use_empty=True)


def generate(*arguments, **options):
    return module("generate.api").generate_scene(*arguments, **options)


def box(name):
    sight = module("generate.sight")
    return sight.bounds(sight.Sight(bpy.context.scene), [bpy.context.scene.objects[name]])


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "bibliothèque"
    collection = bpy.data.collections.new("GothicBed_01")
    collection.objects.link(block("frame", (140, 200, 90)))  # In centimetres.
    collection.asset_mark()
    save(folder / "GothicBed_01" / "GothicBed_01.blend", collection)
    root, body = bpy.data.objects.new("Roadster", None), block("body", (1.8, 4.2, 1.3))
    body.parent = root
    root.asset_mark()
    root.asset_data.catalog_id = CATALOGUE
    save(folder / "models" / "roadster_1f2e" / "roadster.blend", root, body, block("x", (9, 9, 9)))
    (folder / "blender_assets.cats.txt").write_text(f"VERSION 1\n{CATALOGUE}:Things/Cars:Cars\n")
    save(folder / "trees" / "old one.blend", block("trunk", (2, 2, 7)))
    save(folder / "materials" / "a.blend", bpy.data.materials.new("Mossy ground"))
    lamp = block("table_lamp", (0.2, 0.2, 0.4))
    lamp.asset_mark()
    save(folder / "things.blend", lamp)
    return folder


def test_roles_come_from_names_catalogues_and_folders(library):
    found = {asset.name: asset.role for asset in module("generate.catalogue").list_assets(library)}
    assert found == {
        "GothicBed_01": "Bed",
        "Roadster": "Vehicle",
        "old one": "Tree",
        "Mossy ground": "Ground",
        "table_lamp": "Prop",
    }


def test_outdoor_assets_keep_their_size_and_stand_on_the_ground(library):
    bpy.ops.preferences.asset_library_add(directory=str(library))
    name = bpy.context.preferences.filepaths.asset_libraries[-1].name
    generate("OUTDOOR", 1, room="vehicle", assets=name)
    low, high = box("Vehicle")
    assert (low.z, high.z) == pytest.approx((0, 1.3), abs=1e-3)
    assert high.x - low.x == pytest.approx(4.2, rel=0.1)
    assert bpy.data.objects["Ground"].active_material.name == "Mossy ground"
    assert bpy.data.objects["Tree"].instance_collection.name == "old one"
    assert "x" not in bpy.data.objects
    generate("OUTDOOR", 1)
    assert not {"body mesh", "trunk mesh"} & set(bpy.data.meshes.keys())


def test_furniture_in_other_units_is_fitted_to_its_place(library):
    generate("INDOOR", 1, room="bedroom")
    least, most = box("Bed")
    generate("INDOOR", 1, room="bedroom", assets=library)
    low, high = box("Bed")
    assert bpy.data.objects["Bed"].instance_collection
    assert np.all(np.array(low - least) > -0.06) and np.all(np.array(high - most) < 0.06)
    assert (high - low).length > 1.5


@pytest.mark.parametrize("suffix", ["glb", "obj", "fbx", "usdc"])
def test_exchange_formats_load_without_touching_the_users_scene(scene, tmp_path, suffix):
    mine = block("Mine", (8, 6, 5))
    export = {"glb": bpy.ops.export_scene.gltf, "fbx": bpy.ops.export_scene.fbx}
    export |= {"obj": bpy.ops.wm.obj_export, "usdc": bpy.ops.wm.usd_export}
    export[suffix](filepath=str(tmp_path / f"house.{suffix}"))
    scene.render.fps = 50
    generate("OUTDOOR", 1, room="building", assets=tmp_path)
    low, high = box("Building")
    assert high.z - low.z == pytest.approx(5, abs=1e-3)
    assert (list(scene.objects), scene.render.fps) == ([mine], 50)
    assert mine.select_get(view_layer=scene.view_layers[0])
    assert len(bpy.data.scenes) == 2


def test_a_missing_texture_is_named(tmp_path):
    write_image(tmp_path / "paint.png", np.ones((2, 2, 3)))
    car, material = block("car", (2, 4, 1.5)), bpy.data.materials.new("Paint")
    texture = module("compat").empty_node_tree(material).nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(tmp_path / "paint.png"))
    car.data.materials.append(material)
    save(tmp_path / "car.blend", car)
    (tmp_path / "paint.png").unlink()
    with pytest.raises(RuntimeError, match=r"car\.blend: its texture .*paint\.png is missing"):
        generate("OUTDOOR", 1, room="vehicle", assets=tmp_path)
    assert not bpy.data.objects and not bpy.data.images


@pytest.mark.parametrize("name", ["car.blend", "car.glb", "car.obj"])
def test_a_broken_download_is_named(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>")
    with pytest.raises(module("api").LimoError, match=name):
        generate("OUTDOOR", 1, room="vehicle", assets=tmp_path)
    assert len(bpy.data.scenes) == 1

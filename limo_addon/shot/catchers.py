"""Shadow catchers: level ground, or the surfaces of the plate's depth."""

import zlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..compat import empty_node_tree
from ..scene.images import LINEAR, load_image
from .edits import add_part, show_part

GROUND, SURFACE = "Ground", "Depth Surface"
_HALF_WIDTH = 100
_ALBEDO = "LiMo Albedo"


def update_ground(scene: bpy.types.Scene, albedo: Path | None) -> None:
    """A plane at z = 0. Without a map of its `albedo`, it is not wanted."""
    ground = show_part(scene, GROUND, albedo is not None)
    if albedo is None:
        return
    if ground is None:
        mesh = bpy.data.meshes.new("LiMo Ground")
        corners = _HALF_WIDTH * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
        mesh.from_pydata(corners.tolist(), [], [(0, 1, 2, 3)])
        ground = _add_catcher(scene, GROUND, mesh)
        _show_the_map(ground.active_material.node_tree)
    material = ground.active_material
    if texture := material and material.node_tree.nodes.get(_ALBEDO):
        earlier, texture.image = texture.image, load_image(albedo, LINEAR)
        if earlier and not earlier.users:
            bpy.data.images.remove(earlier)
        texture.image.name = "LiMo Ground"
        texture.image.pack()
        texture.image.filepath_raw = "//limo_ground.exr"  # Where unpacking would put it.


def update_surface(scene: bpy.types.Scene, surface: dict[str, Any] | None, place: Any) -> None:
    """From the backend's mesh, and the camera's matrix on its frame. An edited one is kept."""
    catcher = show_part(scene, SURFACE, surface is not None)
    if surface is None or (catcher and catcher.get("limo_checksum") != _checksum(catcher)):
        return
    if catcher is None:
        catcher = _add_catcher(scene, SURFACE, bpy.data.meshes.new("LiMo Depth Surface"))
        # The maps hold these surfaces already: they must not shade the CG a second time.
        for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
            setattr(catcher, f"visible_{ray}", False)
    used, faces = np.unique(surface["faces"], return_inverse=True)
    catcher.data.clear_geometry()
    points = surface["points"].reshape(-1, 3)[used]
    catcher.data.from_pydata(points.tolist(), [], faces.reshape(-1, 4).tolist(), shade_flat=False)
    catcher.matrix_basis = place
    catcher["limo_checksum"] = _checksum(catcher)


def _checksum(catcher: bpy.types.Object) -> str:
    points = np.empty(3 * len(catcher.data.vertices), "f")
    catcher.data.vertices.foreach_get("co", points)
    return str(zlib.crc32(points.tobytes() + np.array(catcher.matrix_basis, "f").tobytes()))


def _add_catcher(scene: bpy.types.Scene, role: str, mesh: bpy.types.Mesh) -> bpy.types.Object:
    """EEVEE has no shadow catcher, so there it only holds out what lies behind it."""
    catcher = add_part(scene, role, mesh)
    catcher.is_shadow_catcher, catcher.display_type = True, "BOUNDS"
    mesh.materials.append(bpy.data.materials.new(catcher.name))
    tree = empty_node_tree(mesh.materials[0])
    for row, (engine, kind) in enumerate((("CYCLES", "BsdfDiffuse"), ("EEVEE", "Holdout"))):
        shader, output = (tree.nodes.new(f"ShaderNode{k}") for k in (kind, "OutputMaterial"))
        shader.location, output.location, output.target = (0, -200 * row), (200, -200 * row), engine
        tree.links.new(shader.outputs[0], output.inputs[0])
    return catcher


def _show_the_map(tree: bpy.types.NodeTree) -> None:
    """Look to the CG just as the map does in that direction, but for the CG's own shadow."""
    kinds = ("NewGeometry", "VectorMath", "TexEnvironment", "LightPath", "MixRGB")
    geometry, away, texture, path, mix = nodes = [tree.nodes.new(f"ShaderNode{k}") for k in kinds]
    for node, x in zip(nodes, (-1100, -900, -700, -400, -200), strict=True):
        node.location.x = x
    away.operation, away.inputs["Scale"].default_value, texture.name = "SCALE", -1, _ALBEDO
    tree.links.new(geometry.outputs["Incoming"], away.inputs[0])
    tree.links.new(away.outputs[0], texture.inputs[0])
    # To the camera it is plain grey, since a shadow is measured as a ratio.
    tree.links.new(path.outputs["Is Camera Ray"], mix.inputs[0])
    tree.links.new(texture.outputs[0], mix.inputs[1])
    diffuse = next(node for node in tree.nodes if node.type == "BSDF_DIFFUSE")
    tree.links.new(mix.outputs[0], diffuse.inputs[0])

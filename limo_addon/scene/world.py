"""An animated World from native nodes, which renders without the add-on."""

import re
from itertools import pairwise
from pathlib import Path

import bpy
from mathutils import Matrix

from .. import LimoError, compat
from .paths import relative


def make_world(name: str, files: dict[int, Path], frame_offset: int) -> bpy.types.World:
    """The file numbered N lights scene frame N + `frame_offset`. Other frames hold a map."""
    image = _load(next(iter(files.values())))
    image.name = name
    world = bpy.data.worlds.new(name)
    world["limo_version"] = 1
    tree = compat.empty_node_tree(world)
    texture, background, output = nodes = [
        tree.nodes.new(f"ShaderNode{kind}")
        for kind in ("TexEnvironment", "Background", "OutputWorld")
    ]
    for node, x in zip(nodes, (-320, 0, 200), strict=True):
        node.location.x = x
    tree.links.new(texture.outputs[0], background.inputs[0])
    tree.links.new(background.outputs[0], output.inputs[0])
    texture.image = image
    if len(files) > 1:
        image.source = "SEQUENCE"
        _play(texture.image_user, list(files), frame_offset)
    return world


def follow_camera(world: bpy.types.World, rotations: dict[int, Matrix]) -> None:
    """Key a turn that centres the map on the camera's view, with its top along the camera's."""
    tree = world.node_tree
    texture = next(node for node in tree.nodes if node.type == "TEX_ENVIRONMENT")
    coordinates, mapping = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("TexCoord", "Mapping"))
    coordinates.location.x, mapping.location.x = -720, -520
    tree.links.new(coordinates.outputs["Generated"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], texture.inputs[0])
    along_x, turn = Matrix(((0, 0, -1), (-1, 0, 0), (0, 1, 0))), mapping.inputs["Rotation"]
    for frame, rotation in rotations.items():
        turn.default_value = (along_x @ rotation.transposed()).to_euler("XYZ", turn.default_value)
        turn.keyframe_insert("default_value", frame=frame)


def use_world(scene: bpy.types.Scene, world: bpy.types.World) -> None:
    if scene.world:  # Blender would drop a world that nothing uses when it saves.
        world["limo_previous_world"] = scene.world
    scene.world = world
    if scene.render.use_persistent_data:  # Frees maps that Cycles holds under the same names.
        scene.render.use_persistent_data = False
        scene.render.use_persistent_data = True


def _load(file: Path) -> bpy.types.Image:
    image = bpy.data.images.load(str(file))
    try:
        image.colorspace_settings.name = _linear_rec709(image)
        if image.size[0] == 0:
            raise LimoError(f"{file}: not an image, or cut off")
    except LimoError:
        bpy.data.images.remove(image)
        raise
    image.filepath_raw = relative(file)
    return image


def _linear_rec709(image: bpy.types.Image) -> str:
    """Each OpenColorIO configuration has a name of its own for it."""
    names = image.colorspace_settings.bl_rna.properties["name"].enum_items.keys()
    for pattern in (r"\blin(ear)?[\W_]+((rec|bt)\W?709|srgb)", r"^linear$"):
        if found := [name for name in names if re.search(pattern, name, re.IGNORECASE)]:
            return min(found, key=len)
    raise LimoError("The OpenColorIO configuration has no linear Rec.709 color space")


def _play(user: bpy.types.ImageUser, numbers: list[int], frame_offset: int) -> None:
    # Blender shows file clamp(frame - start + 1, 0, duration) + offset. Making the first map
    # that 0 holds it on earlier frames, which would otherwise render magenta.
    first = numbers[0]
    user.frame_start = first + frame_offset + 1
    user.frame_duration = numbers[-1] - first
    user.frame_offset = first
    user.use_auto_refresh = True  # Else a render with persistent data keeps its first map.
    for before, after in pairwise(numbers):
        if after > before + 1:  # Step the offset back across a gap, to hold the map before it.
            for number in range(before, after + 1):
                user.frame_offset = first if number == after else first + before - number
                user.keyframe_insert("frame_offset", frame=number + frame_offset)

"""An animated World from native nodes, which renders without the add-on."""

from pathlib import Path

import bpy
from mathutils import Euler, Matrix

from .. import compat
from ..compat.animation import find_curve
from .animating import bake
from .images import LINEAR, hold_across_gaps, load_image, play
from .restoring import forget_renders

VERSION = 2
PREVIOUS = "limo_previous_world"
KEY_LIGHTS = "limo_key_lights"  # The collection of lamps that were taken out of a world's maps.
PROBE_WORLDS = "limo_probe_worlds"  # The worlds of objects that have a probe of their own.


def make_world(name: str, files: dict[int, Path], frame_offset: int) -> bpy.types.World:
    """The file numbered N lights scene frame N + `frame_offset`. Other frames hold a map."""
    image = load_image(next(iter(files.values())), LINEAR)
    image.name = name
    world = bpy.data.worlds.new(name)
    world["limo_version"] = VERSION
    tree = compat.empty_node_tree(world)
    texture, background, output = nodes = [
        tree.nodes.new(f"ShaderNode{kind}")
        for kind in ("TexEnvironment", "Background", "OutputWorld")
    ]
    for node, x in zip(nodes, (-520, 0, 200), strict=True):
        node.location.x = x
    tree.links.new(texture.outputs[0], background.inputs[0])
    tree.links.new(background.outputs[0], output.inputs[0])
    texture.image = image
    if len(files) > 1:
        image.source = "SEQUENCE"
        play(texture.image_user, list(files), frame_offset)
        hold_across_gaps(texture.image_user, list(files), frame_offset)
    return world


def find_node(world: bpy.types.World | None, kind: str) -> bpy.types.Node | None:
    """The first node of a type, in a world that LiMo made."""
    nodes = world.node_tree.nodes if world and "limo_version" in world else ()
    return next((node for node in nodes if node.type == kind), None)


def with_probes(world: bpy.types.World | None) -> list[bpy.types.World]:
    return [world, *filter(None, world.get(PROBE_WORLDS, {}).values())] if world else []


def follow_camera(world: bpy.types.World, rotations: dict[int, Matrix]) -> None:
    """Key a turn that centres the map on the camera's view, with its top along the camera's."""
    tree = world.node_tree
    coordinates, mapping = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("TexCoord", "Mapping"))
    coordinates.location.x, mapping.location.x = -1120, -720
    tree.links.new(coordinates.outputs["Generated"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], find_node(world, "TEX_ENVIRONMENT").inputs[0])  # type: ignore[union-attr]
    along_x, turns = Matrix(((0, 0, -1), (-1, 0, 0), (0, 1, 0))), [Euler()]
    for rotation in rotations.values():
        turns.append((along_x @ rotation.transposed()).to_euler("XYZ", turns[-1]))
    bake(mapping.inputs["Rotation"], "default_value", list(rotations), turns[1:], "LINEAR")


def camera_turn(world: bpy.types.World, frame: int) -> Matrix:
    """From a map's own space to the world's: no turn, unless `follow_camera` keyed one."""
    for node in world.node_tree.nodes:
        if node.type == "MAPPING" and node.vector_type == "POINT":
            socket = node.inputs["Rotation"]
            path = socket.path_from_id("default_value")
            curves = [find_curve(world.node_tree, path, axis) for axis in range(3)]
            pairs = zip(curves, socket.default_value, strict=True)
            angles = [curve.evaluate(frame) if curve else value for curve, value in pairs]
            return Euler(angles).to_matrix().transposed()
    return Matrix.Identity(3)


def use_world(scene: bpy.types.Scene, world: bpy.types.World) -> None:
    """The previous world's key lights leave the scene with it."""
    if scene.world:  # Blender would drop a world that nothing uses when it saves.
        world[PREVIOUS] = scene.world
    for previous in with_probes(scene.world):
        if (lamps := previous.get(KEY_LIGHTS)) in scene.collection.children.values():
            scene.collection.children.unlink(lamps)
    scene.world = world
    forget_renders(scene)

"""A World with one slider per light, from native nodes."""

from typing import Any

import bpy

from .. import compat
from .controls import GROUP_NODE


def make_mixer_world(name: str, lights: Any) -> bpy.types.World:
    world = bpy.data.worlds.new(name)
    tree = compat.empty_node_tree(world)
    kinds = ("TexCoord", "Mapping", "Group", "Background", "OutputWorld")
    coordinates, mapping, group, background, output = (
        _add(tree, f"ShaderNode{kind}", index, 0) for index, kind in enumerate(kinds)
    )
    group.name, group.node_tree = GROUP_NODE, _sum_of(name, lights)
    tree.links.new(coordinates.outputs["Generated"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], group.inputs[-1])
    tree.links.new(group.outputs[0], background.inputs["Color"])
    tree.links.new(background.outputs[0], output.inputs["Surface"])
    return world


def _sum_of(name: str, lights: Any) -> bpy.types.NodeTree:
    """Its inputs are each light's level and colour, and then the direction."""
    tree = bpy.data.node_groups.new(f"{name} Lights", "ShaderNodeTree")
    new_socket = tree.interface.new_socket
    for light in lights:
        level = new_socket(light.name, socket_type="NodeSocketFloat")
        level.subtype, level.default_value, level.min_value, level.max_value = "FACTOR", 1, 0, 2
        new_socket(f"{light.name} Color", socket_type="NodeSocketColor").default_value = (1,) * 4
    new_socket("Vector", socket_type="NodeSocketVector")
    new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    inputs, total = _add(tree, "NodeGroupInput", 0, 0).outputs, None
    for row, light in enumerate(lights):
        texture = _add(tree, "ShaderNodeTexEnvironment", 1, row)
        solo = _add(tree, "ShaderNodeMath", 2, row)
        gain, added = (_add(tree, "ShaderNodeVectorMath", column, row) for column in (3, 4))
        texture.image, solo.name, solo.label = light.image, light.key, "Solo"
        solo.operation, gain.operation, added.operation = "MULTIPLY", "SCALE", "MULTIPLY_ADD"
        solo.inputs[1].default_value = 1
        for start, end in (
            (inputs[2 * len(lights)], texture.inputs[0]),
            (inputs[2 * row], solo.inputs[0]),
            (inputs[2 * row + 1], gain.inputs[0]),
            (solo.outputs[0], gain.inputs["Scale"]),
            (texture.outputs[0], added.inputs[0]),
            (gain.outputs[0], added.inputs[1]),
            *([(total, added.inputs[2])] if total else []),
        ):
            tree.links.new(start, end)
        total = added.outputs[0]
    tree.links.new(total, _add(tree, "NodeGroupOutput", 5, 0).inputs[0])
    return tree


def _add(tree: bpy.types.NodeTree, kind: str, column: int, row: int) -> bpy.types.Node:
    node = tree.nodes.new(kind)
    node.location = 280 * column, -300 * row
    return node

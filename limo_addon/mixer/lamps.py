"""Writing a mix back to the lamps, emissive objects and world whose passes it is of."""

from typing import Any

import bpy
import numpy as np

from ..compat.animation import find_curve
from ..compat.render import shader_tree
from ..scene.light_groups import emits, light_sources, used_nodes

_GAIN = "LiMo Mix"  # The node that multiplies an emission's colour.
_COLOURS = {"EMISSION": "Color", "BACKGROUND": "Color"}
_COLOURS |= dict.fromkeys(("BSDF_PRINCIPLED", "PRINCIPLED_VOLUME"), "Emission Color")


def remember_sources(scene: bpy.types.Scene, lights: Any) -> None:
    """Mixes are relative to the passes, so writing one twice gives the same as writing it once."""
    for block in light_sources(scene):
        if light := lights.get(block.lightgroup):
            source = light.sources.add()
            source.block = block
            if _is_lamp(block):
                source.energy, source.colour = block.data.energy, block.data.color
            for owner in _emitters(block):
                for node in used_nodes(shader_tree(owner)):
                    if node.label == _GAIN:
                        source.colour = node.inputs[1].default_value


def write_gain(source: Any, gain: np.ndarray) -> str | None:
    """Returns why the source will not show this [3] gain, if it will not."""
    block, level = source.block, float(gain.max())
    if block is None:
        return "A light of the passes has been deleted"
    if not (block.is_editable and (not _is_lamp(block) or block.data.is_editable)):
        return f"{block.name} is linked from another file"
    if not _is_lamp(block):
        colour = gain * source.colour
        done = [_multiply(_own(block, owner), colour) for owner in _emitters(block)]
        return None if all(done) else f"{block.name} has an emission that LiMo cannot scale alone"
    if any(o.data == block.data and o.lightgroup != block.lightgroup for o in bpy.data.objects):
        block.data = block.data.copy()
    block.data.energy = source.energy * level
    block.data.color = gain / level * source.colour if level else source.colour
    if any(find_curve(block.data, name, 0) for name in ("energy", "color")):
        return f"{block.name} is keyed, and its keys will undo the mix"
    return None


def _is_lamp(block: Any) -> bool:
    return isinstance(block, bpy.types.Object) and block.type == "LIGHT"


def _emitters(block: Any) -> list[Any]:
    if isinstance(block, bpy.types.World):
        return [block]
    return [m for m in dict.fromkeys(slot.material for slot in block.material_slots) if emits(m)]


def _own(block: Any, owner: Any) -> Any:
    """A copy of the material, if an object of another light group has it too."""
    others = (o for o in bpy.data.objects if o.lightgroup != block.lightgroup)
    if block == owner or not any(s.material == owner for o in others for s in o.material_slots):
        return owner
    copy = owner.copy()
    for slot in block.material_slots:
        if slot.material == owner:
            slot.link = "OBJECT"
            slot.material = copy
    return copy


def _multiply(owner: Any, colour: np.ndarray) -> bool:
    if shader_tree(owner) is None:  # A world of one colour.
        owner.use_nodes = True
        owner.node_tree.nodes["Background"].inputs["Color"].default_value = (*owner.color, 1)
    nodes = [node for node in used_nodes(owner.node_tree) if node.type in _COLOURS]
    if not (nodes and owner.is_editable) or any(
        node.id_data != owner.node_tree and node.id_data.users > 1 for node in nodes
    ):
        return False
    for node in nodes:
        tree, socket = node.id_data, node.inputs[_COLOURS[node.type]]
        feeder = socket.links[0].from_socket if socket.is_linked else None
        if feeder and feeder.node.label == _GAIN:
            gain = feeder.node
        else:
            gain = tree.nodes.new("ShaderNodeVectorMath")
            gain.label, gain.operation = _GAIN, "MULTIPLY"
            gain.location = node.location.x - 180, node.location.y - 200
            gain.inputs[0].default_value = socket.default_value[:3]
            if feeder:
                tree.links.new(feeder, gain.inputs[0])
            tree.links.new(gain.outputs[0], socket)
        gain.inputs[1].default_value = colour
    return True

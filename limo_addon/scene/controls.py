"""Exposure, white balance and rotation, which act on a world and its key lights together.

The rotation is a Mapping node's, and the others are custom properties of the world. Drivers carry
them to the lamps, and to the worlds of further probes.
"""

import math

import bpy

from .. import LimoError
from .animating import Source, add_slider, drive
from .maps import texture_of
from .world import VERSION, find_node

ROTATION, GAIN = "LiMo Rotation", "LiMo Gain"
SLIDERS = {
    "exposure": ("Brightens the world and its key lights, in stops", 4),
    "warmth": ("From blue to orange: stops of red over blue", 2),
    "tint": ("From green to magenta", 1),
}
# Stops of each channel, per unit of warmth and of tint. Both leave luminance about as it was.
_BALANCE = ((0.5, 0.5), (-0.1, -0.2), (-0.5, 0.5))


def has_controls(world: bpy.types.World | None) -> bool:
    background = find_node(world, "BACKGROUND")
    return bool(background and all(name in background.id_data.nodes for name in (ROTATION, GAIN)))


def add_controls(world: bpy.types.World, leader: bpy.types.World | None = None) -> None:
    """Also to a world of the first version. With a `leader`, that world's controls rule."""
    if has_controls(world):
        return
    texture, background = texture_of(world), find_node(world, "BACKGROUND")
    if not background:
        raise LimoError(f"{world.name}: has lost its Background node")
    tree, world["limo_version"] = world.node_tree, VERSION
    mapping, gain = tree.nodes.new("ShaderNodeMapping"), tree.nodes.new("ShaderNodeVectorMath")
    mapping.name = mapping.label = ROTATION
    gain.name = gain.label = GAIN
    mapping.vector_type, gain.operation = "TEXTURE", "MULTIPLY"
    mapping.location.x, gain.location.x = -920, -200

    start = texture.inputs[0]
    while start.links and start.links[0].from_node.type == "MAPPING":
        start = start.links[0].from_node.inputs[0]
    coordinates = find_node(world, "TEX_COORD") or tree.nodes.new("ShaderNodeTexCoord")
    coordinates.location.x = -1120
    tree.links.new(coordinates.outputs["Generated"], mapping.inputs[0])
    tree.links.new(mapping.outputs[0], start)
    for link in texture.outputs[0].links:
        tree.links.new(gain.outputs[0], link.to_socket)
    tree.links.new(texture.outputs[0], gain.inputs[0])

    if leader:
        follow_rotation(mapping.inputs["Rotation"], "default_value", leader)
        drive(background.inputs["Strength"], "default_value", -1, "s", s=_strength(leader))
    else:
        for name, (text, reach) in SLIDERS.items():
            add_slider(world, f"limo_{name}", 0.0, text, soft_min=-reach, soft_max=reach, step=5)
    gain.inputs[1].default_value = (1, 1, 1)
    for channel in range(3):
        sources = gain_sources(leader or world)
        del sources["s"]
        drive(
            gain.inputs[1], "default_value", channel, f"pow(2, e) * {balance(channel)}", **sources
        )


def adjust(world: bpy.types.World, rotation: float | None, **sliders: float | None) -> None:
    """`rotation` is in degrees about +Z. None leaves a control as it is."""
    add_controls(world)
    if rotation is not None:
        rotation_socket(world).default_value[2] = math.radians(rotation)
    for name, value in sliders.items():
        if value is not None:
            world[f"limo_{name}"] = float(value)
    world.update_tag()


def rotation_socket(world: bpy.types.World) -> bpy.types.NodeSocket:
    return world.node_tree.nodes[ROTATION].inputs["Rotation"]


def follow_rotation(owner: bpy.types.bpy_struct, name: str, world: bpy.types.World) -> None:
    path = f"node_tree.{rotation_socket(world).path_from_id('default_value')}"
    for axis in range(3):
        drive(owner, name, axis, "turn", turn=(world, f"{path}[{axis}]"))


def gain_sources(world: bpy.types.World) -> dict[str, Source]:
    """For a driver: e, w and t are the sliders, and s is the Background's strength."""
    return {name[0]: (world, f'["limo_{name}"]') for name in SLIDERS} | {"s": _strength(world)}


def balance(channel: int) -> str:
    return "pow(2, {} * w + {} * t)".format(*_BALANCE[channel])


def _strength(world: bpy.types.World) -> Source:
    socket = find_node(world, "BACKGROUND").inputs["Strength"]  # type: ignore[union-attr]
    return world, f"node_tree.{socket.path_from_id('default_value')}"

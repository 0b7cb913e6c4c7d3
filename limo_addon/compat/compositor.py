"""What differs between Blender versions in the compositor."""

from typing import TypeAlias

import bpy

Socket: TypeAlias = bpy.types.NodeSocket
_GROUPS = bpy.app.version >= (5, 0)
_EFFECTS = bpy.app.version >= (5, 3)


def find_tree(scene: bpy.types.Scene) -> bpy.types.NodeTree | None:
    if _EFFECTS:
        return effect.node_group if (effect := _find_effect(scene)) else None
    return scene.compositing_node_group if _GROUPS else scene.node_tree


def ensure_tree(scene: bpy.types.Scene) -> bpy.types.NodeTree:
    """One that is this scene's alone. From 5.0, a copy of a scene shares the original's."""
    if not _GROUPS:
        scene.use_nodes = True
    elif not (tree := find_tree(scene)):
        _set_tree(scene, bpy.data.node_groups.new("Compositing", "CompositorNodeTree"))
    elif tree.library or [find_tree(each) for each in bpy.data.scenes].count(tree) > 1:
        _set_tree(scene, own := tree.copy())
        for node in own.nodes:
            if node.type == "R_LAYERS" and node.scene and find_tree(node.scene) == tree:
                layer, node.scene = node.layer, scene
                node.layer = layer if layer in scene.view_layers else node.layer
    return find_tree(scene)


def _find_effect(scene: bpy.types.Scene) -> bpy.types.bpy_struct | None:
    """The one that holds LiMo's nodes, or else the last that starts afresh from the render."""
    stack = [effect for effect in scene.compositor_effects if effect.node_group][::-1]
    ours = (e for e in stack if any(node.name.startswith("LiMo ") for node in e.node_group.nodes))
    fresh = (
        effect
        for effect in stack
        if effect.enable_for_render and any(n.type == "R_LAYERS" for n in effect.node_group.nodes)
    )
    return next(ours, None) or next(fresh, None)


def _set_tree(scene: bpy.types.Scene, tree: bpy.types.NodeTree) -> None:
    if not _EFFECTS:
        scene.compositing_node_group = tree
    elif effect := _find_effect(scene):
        effect.node_group = tree
    else:  # First in the stack, so that the artist's effects act on the whole picture.
        tree.nodes.new("CompositorNodeRLayers").scene = scene
        effect = scene.compositor_effects.new("LiMo")
        effect.node_group = tree
        if len(scene.compositor_effects) > 1:
            with bpy.context.temp_override(scene=scene):
                bpy.ops.scene.move_compositor_effect_to_index(name=effect.name, index=0)


def ensure_output(tree: bpy.types.NodeTree) -> Socket:
    """The socket whose picture becomes the render."""
    kind = "NodeGroupOutput" if _GROUPS else "CompositorNodeComposite"
    if _GROUPS and not any(getattr(i, "in_out", "") == "OUTPUT" for i in tree.interface.items_tree):
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    found = next((node for node in tree.nodes if node.bl_idname == kind), None)
    return (found or tree.nodes.new(kind)).inputs[0]


def add_mix(tree: bpy.types.NodeTree, blend: str, clamp: bool = False) -> bpy.types.Node:
    node = tree.nodes.new("ShaderNodeMix" if _GROUPS else "CompositorNodeMixRGB")
    if _GROUPS:
        node.data_type, node.clamp_result = "RGBA", clamp
    else:
        node.use_clamp = clamp
    node.blend_type = blend
    return node


def mix_sockets(node: bpy.types.Node) -> tuple[Socket, Socket, Socket, Socket]:
    """The factor, the two pictures, and the result."""
    first, second = (socket for socket in node.inputs if socket.type == "RGBA")
    return node.inputs[0], first, second, next(s for s in node.outputs if s.type == "RGBA")


def fit_to_render(scale: bpy.types.Node) -> None:
    if _GROUPS:
        scale.inputs["Type"].default_value = "Render Size"
        for axis in "XY":
            scale.inputs[f"Extension {axis}"].default_value = "Extend"
    else:
        scale.space = "RENDER_SIZE"

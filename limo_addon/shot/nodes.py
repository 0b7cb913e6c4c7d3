"""Adding to a compositor tree, and taking away again, around whatever the artist has built."""

import bpy

from ..compat.compositor import Socket, ensure_output, ensure_tree
from ..scene.light_groups import rendered_layer


def main_render(scene: bpy.types.Scene) -> bpy.types.Node:
    """The Render Layers node of the scene's own view layer. A new tree shows just that."""
    scene.render.use_compositing = True
    tree, name = ensure_tree(scene), rendered_layer(scene).name
    nodes = (n for n in tree.nodes if n.type == "R_LAYERS" and (n.scene, n.layer) == (scene, name))
    node = next(nodes, None) or add_render(scene, name)
    if not (output := ensure_output(tree)).links:
        tree.links.new(node.outputs["Image"], output)
    return node


def add_render(scene: bpy.types.Scene, layer: str) -> bpy.types.Node:
    node = ensure_tree(scene).nodes.new("CompositorNodeRLayers")
    node.scene, node.layer = scene, layer
    return node


def named(node: bpy.types.Node, name: str, x: float, y: float) -> bpy.types.Node:
    node.name = node.label = name
    node.location = x, y
    return node


def splice(source: Socket, into: Socket, result: Socket) -> None:
    """Whatever took `source` takes `result`, and `source` goes `into` the new nodes."""
    tree = source.id_data
    for target in [link.to_socket for link in source.links]:
        tree.links.new(result, target)
    tree.links.new(source, into)


def bypass(into: Socket, result: Socket) -> None:
    """The reverse of `splice`."""
    for target in [link.to_socket for link in result.links] if into.links else ():
        into.id_data.links.new(into.links[0].from_socket, target)

"""Everything that differs between Blender versions."""

import bpy


def path_options(*others: str) -> set[str]:
    """From 4.5, a path property must declare that it takes `//` paths."""
    return {*others, "PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else {*others}


def empty_node_tree(owner: bpy.types.World | bpy.types.Material) -> bpy.types.NodeTree:
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return owner.node_tree

"""Everything that differs between Blender versions."""

import bpy


def path_options(*others: str) -> set[str]:
    """From 4.5, a path property must declare that it takes `//` paths."""
    return {*others, "PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else {*others}


def empty_node_tree(world: bpy.types.World) -> bpy.types.NodeTree:
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    world.node_tree.nodes.clear()
    return world.node_tree

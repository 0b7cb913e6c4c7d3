"""How materials differ between Blender versions."""

import bpy


def empty_shader_tree(material: bpy.types.Material) -> bpy.types.NodeTree:
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material.node_tree

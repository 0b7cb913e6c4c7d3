"""A Cycles light group for each switch: a lamp, an emissive object, the world, or several."""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..compat.render import remove_light_group, shader_tree
from .restoring import Changes, forget_renders

SWITCH = "limo_light"  # A custom property. Sources with the same value share a group.
_EMISSION = {
    "EMISSION": ("Strength", "Color"),
    "BACKGROUND": ("Strength", "Color"),
    "BSDF_PRINCIPLED": ("Emission Strength", "Emission Color"),
    "PRINCIPLED_VOLUME": ("Emission Strength", "Emission Color"),
}


def used_nodes(tree: bpy.types.NodeTree | None) -> Iterator[bpy.types.Node]:
    """The nodes that feed an output, through groups too."""
    if tree is None:
        return
    feeders: dict[bpy.types.Node, list[bpy.types.Node]] = {}
    for link in tree.links:
        if not link.is_muted:
            feeders.setdefault(link.to_node, []).append(link.from_node)
    waiting = [n for n in tree.nodes if n.type == "GROUP_OUTPUT" or n.type.startswith("OUTPUT_")]
    while waiting:
        node = waiting.pop()
        waiting += feeders.pop(node, [])
        if not node.mute:
            yield node
            if node.type == "GROUP":
                yield from used_nodes(node.node_tree)


def emits(owner: bpy.types.Material | bpy.types.World | None) -> bool:
    """Whether a material or a world may give off light."""
    if owner is None:
        return False
    if (tree := shader_tree(owner)) is None:
        return isinstance(owner, bpy.types.World) and max(owner.color) > 0
    for node in used_nodes(tree):
        if node.type in _EMISSION:
            strength, colour = (node.inputs[name] for name in _EMISSION[node.type])
            if (strength.is_linked or strength.default_value > 0) and (
                colour.is_linked or max(colour.default_value[:3]) > 0
            ):
                return True
        elif node.type == "OUTPUT_WORLD" and any(
            link.from_socket.type != "SHADER" for link in node.inputs["Surface"].links
        ):
            return True
    return False


def depsgraph_of(scene: bpy.types.Scene) -> bpy.types.Depsgraph:
    with bpy.context.temp_override(scene=scene, view_layer=rendered_layer(scene)):
        return bpy.context.evaluated_depsgraph_get()


def rendered_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    """The view layer that LiMo renders: the first that is enabled."""
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def rendered_objects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Those of the view layer that a render shows, and those that they instance."""

    def within(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
        if not (layer.exclude or layer.collection.hide_render):
            yield from layer.collection.objects
            for child in layer.children:
                yield from within(child)

    found = {o for o in within(rendered_layer(scene).layer_collection) if not o.hide_render}
    if scene.background_set:
        found.update(rendered_objects(scene.background_set))
    for instance in depsgraph_of(scene).object_instances:
        if instance.is_instance and instance.parent.original in found:
            found.add(instance.object.original)
    return sorted((o for o in found if not o.hide_render), key=lambda o: o.name_full)


def light_sources(scene: bpy.types.Scene) -> list[Any]:
    """The lamps, the emissive objects and, unless it is black, the world."""
    glowing = {material for material in bpy.data.materials if emits(material)}
    # Geometry Nodes may set materials that the object itself does not list.
    evaluated = {
        instance.object.original
        for instance in depsgraph_of(scene).object_instances
        if any(
            s.material and s.material.original in glowing for s in instance.object.material_slots
        )
    }
    sources = [
        source
        for source in rendered_objects(scene)
        if (source.type == "LIGHT" and not source.data.cycles.is_portal)
        or source in evaluated
        or any(slot.material in glowing for slot in source.material_slots)
    ]
    return sources + [scene.world] * emits(scene.world)


def assign_light_groups(scene: bpy.types.Scene, changes: Changes) -> list[str]:
    """Put every source in a light group, so that the groups' passes sum to the render.

    A source keeps a group that it has. Else its group is named after its `limo_light` property,
    or after itself. Returns the names, sorted; the pass of each is `Combined_<name>`.
    """
    layer, names = rendered_layer(scene), {}
    taken = {group.name for group in layer.lightgroups}
    own = set(taken)
    if own:
        changes.callback(setattr, layer, "active_lightgroup_index", layer.active_lightgroup_index)
    for source in light_sources(scene):
        if source.lightgroup in own:
            names[f"own {source.lightgroup}"] = source.lightgroup
            continue
        switch = str(source.get(SWITCH, source.name))
        if switch not in names:
            # Cycles takes only these characters, and cuts a pass's name off at 63.
            name = stem = re.sub(r"[^A-Za-z0-9]+", "_", switch).strip("_")[:40] or "light"
            while name in taken:
                name = f"{stem}_{len(names) + len(name)}"
            taken.add(name)
            names[switch] = layer.lightgroups.add(name=name).name
            changes.callback(remove_light_group, scene, layer, name)
        changes.set(source, lightgroup=names[switch])
    forget_renders(scene)  # Else the world stays in its earlier group.
    return sorted(names.values())

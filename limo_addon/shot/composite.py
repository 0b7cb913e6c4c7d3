"""The compositor's nodes: the plate, darkened by the shadows, under the CG.

Nodes are made once and found again by name, so the artist can add others anywhere between them.
"""

import bpy

from ..compat.compositor import add_mix, ensure_output, fit_to_render, mix_sockets
from ..scene.images import hold_across_gaps
from ..scene.light_groups import rendered_layer
from ..scene.restoring import Changes
from .layers import PROBE_NODE
from .nodes import bypass, main_render, named, splice
from .plate import Plate

_PLATE, _FIT, _SHADOWS, _OVER = "LiMo Plate", "LiMo Fit", "LiMo Shadows", "LiMo CG Over Plate"
_TOUCHED, _MASK = "LiMo Touched by CG", "LiMo Touched Mask"
_TO_VIEW, _FROM_VIEW = "LiMo CG View", "LiMo CG Linear"
_NODES = (_PLATE, _FIT, _SHADOWS, _TOUCHED, _MASK, _OVER)


def update_composite(scene: bpy.types.Scene, plate: Plate) -> None:
    scene.render.film_transparent = True
    layer = rendered_layer(scene)
    layer.cycles.use_pass_shadow_catcher = True
    with Changes() as changes:  # Only so are both shadow passes there. Their links outlast it.
        changes.callback(layer.update_render_passes)
        changes.set(scene.render, engine="CYCLES")
        for settings in (scene.cycles, layer.cycles):
            changes.set(settings, use_denoising=True)
        layer.update_render_passes()
        _update_nodes(scene, plate)


def _update_nodes(scene: bpy.types.Scene, plate: Plate) -> None:
    render = main_render(scene)
    tree, (x, y) = render.id_data, render.location
    fresh = {name for name in _NODES if name not in tree.nodes}
    if _PLATE in fresh:
        named(tree.nodes.new("CompositorNodeImage"), _PLATE, x - 250, y - 450)
    if _FIT in fresh:
        fit_to_render(named(tree.nodes.new("CompositorNodeScale"), _FIT, x + 50, y - 450))
    if _SHADOWS in fresh:
        named(_mix_with(tree, "MULTIPLY", 1), _SHADOWS, x + 550, y - 300)
    # The denoiser shifts the shadow pass, most of all along the picture's edges. So the pass counts
    # only where its noisy form is not exactly white.
    if _TOUCHED in fresh:
        named(_mix_with(tree, "DIFFERENCE", 1), _TOUCHED, x + 50, y - 700)
    if _MASK in fresh:
        named(_mix_with(tree, "MULTIPLY", 1e4, clamp=True), _MASK, x + 300, y - 700)
    if _OVER in fresh:
        named(tree.nodes.new("CompositorNodeAlphaOver"), _OVER, x + 800, y)
    image, fit, over = (tree.nodes[name] for name in (_PLATE, _FIT, _OVER))
    share, lit, shadows, shaded = mix_sockets(tree.nodes[_SHADOWS])
    _, background, foreground, result = mix_sockets(over)
    image.image = plate.image
    plate.play_on(image)
    if plate.image.source == "SEQUENCE":
        hold_across_gaps(image, plate.numbers, plate.offset)
    if _OVER in fresh:
        splice(_last_mix(render.outputs["Image"]), foreground, result)
        if (output := ensure_output(tree).node).location.x < x + 1000:
            output.location = x + 1000, y
    wiring = [(image.outputs[0], fit.inputs[0]), (fit.outputs[0], lit), (shaded, background)]
    _, noisy, _, difference = mix_sockets(tree.nodes[_TOUCHED])
    _, faint, _, mask = mix_sockets(tree.nodes[_MASK])
    wiring += [(difference, faint), (mask, share)]
    wiring += [(render.outputs["Shadow Catcher"], shadows)]
    wiring += [(render.outputs["Noisy Shadow Catcher"], noisy)]
    for source, target in wiring:
        if not target.links:
            tree.links.new(source, target)


def view_cg_through(scene: bpy.types.Scene, spaces: tuple[str, str, str] | None) -> None:
    """`spaces` are linear, the view's and plain sRGB. The view then bends the CG alone."""
    tree = main_render(scene).id_data
    first, second = tree.nodes.get(_TO_VIEW), tree.nodes.get(_FROM_VIEW)
    if spaces is None:
        for node in filter(None, (first, second)):
            bypass(node.inputs[0], node.outputs[0])
            tree.nodes.remove(node)
        return
    if not (first and second):
        view_cg_through(scene, None)
        over = tree.nodes[_OVER]
        foreground, (x, y) = mix_sockets(over)[2], over.location
        first = named(tree.nodes.new("CompositorNodeConvertColorSpace"), _TO_VIEW, x - 400, y + 180)
        second = named(tree.nodes.new(first.bl_idname), _FROM_VIEW, x - 200, y + 180)
        for link in foreground.links:
            tree.links.new(link.from_socket, first.inputs[0])
        tree.links.new(first.outputs[0], second.inputs[0])
        tree.links.new(second.outputs[0], foreground)
    linear, view, srgb = spaces
    first.from_color_space, first.to_color_space = linear, view
    second.from_color_space, second.to_color_space = srgb, linear


def _mix_with(
    tree: bpy.types.NodeTree, blend: str, value: float, clamp: bool = False
) -> bpy.types.Node:
    """Of black and a grey, until its inputs are linked."""
    node = add_mix(tree, blend, clamp)
    _, first, second, _ = mix_sockets(node)
    first.default_value, second.default_value = (0, 0, 0, 1), (value, value, value, 1)
    return node


def _last_mix(socket: bpy.types.NodeSocket) -> bpy.types.NodeSocket:
    """The CG, once the objects that have their own probes are mixed in."""
    for link in socket.links:
        if PROBE_NODE in link.to_node:
            return _last_mix(mix_sockets(link.to_node)[3])
    return socket

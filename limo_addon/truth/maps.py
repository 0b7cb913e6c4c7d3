"""Rendering the true light at points of a scene. The backend sums the renders into maps."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import LimoError
from ..compat.render import plain_exr, shader_tree
from ..scene.light_groups import emits, light_sources, rendered_objects, used_nodes
from ..scene.rendering import Passes, prepare_render, render_to, set_format
from ..scene.restoring import Changes
from .atlas import set_up_atlas
from .cells import Cells, Floats, tile_sphere, whole_map
from .layout import lay_out
from .sources import Box, as_sources, object_boxes, sky_boxes, sun_box

_MOST_PIXELS, _MOST_ROWS = 2**21, 2**13  # In one render.
_LEAST_ANGLE = math.radians(0.1)  # Rays cannot hit a light of no size.
_SURVEY_WIDTH = 1024  # Its rays are closer together than the sun is wide.


def take_over(scene: bpy.types.Scene, task: dict[str, Any]) -> None:
    """Settings for a throwaway scene. Its viewport, which rays are cast at, becomes its render."""
    for collection in scene.collection.children_recursive:
        collection.hide_viewport = collection.hide_render
    for found in scene.objects:
        found.hide_viewport = False
        if found.type in ("GPENCIL", "GREASEPENCIL"):  # Drawn over the render, and gives no light.
            found.hide_render = True
    scene.render.use_persistent_data = True
    scene.render.threads_mode, scene.render.threads = "FIXED", task["threads"]
    if kind := task.get("device"):
        _use_device(scene, kind)


def _use_device(scene: bpy.types.Scene, kind: str) -> None:
    scene.cycles.device = "CPU" if kind == "CPU" else "GPU"
    if kind != "CPU":
        settings = bpy.context.preferences.addons["cycles"].preferences
        known = kind in [item[0] for item in settings.get_device_types(bpy.context)]
        devices = settings.get_devices_for_type(kind) if known else []
        if not any(device.type == kind for device in devices):
            raise LimoError(f"Cycles finds no {kind} device")
        settings.compute_device_type = kind
        for device in devices:
            device.use = device.type == kind


def render_maps(
    scene: bpy.types.Scene,
    positions: Floats,
    width: int,
    passes: Passes,
    suns: list[Box],
    stem: Path,
) -> list[dict[str, str | int]]:
    """Render maps at [N, 3] positions. Returns each one's file, and its place among that file's.

    Beside each `.exr` lies an `.npz` with each pixel's texel and solid angle, and how many top rows
    are `fine` cells on lights. If objects cast no shadow, an `.unveiled.exr` repeats those rows
    without them.
    """
    places: list[dict[str, str | int]] = []
    with Changes() as changes:
        _show_lights(scene, changes, positions)
        sources = as_sources(object_boxes(scene) + suns)
        veils = _veils(scene)
        prepare_render(scene, changes, passes)
        most = min(_MOST_PIXELS, _MOST_ROWS * width)
        while len(places) < len(positions):
            first, pixels = len(places), 0
            tilings: list[list[Cells]] = []
            path = stem.with_name(f"{stem.name}-{first}.exr")
            for position in positions[first:]:
                places.append({"file": path.name, "index": len(tilings)})
                tilings.append(tile_sphere(position, sources, width, bool(veils)))
                if (pixels := pixels + sum(len(c.index) for c in tilings[-1])) > most:
                    break
            atlas = lay_out(tilings, positions[first:], margins=scene.cycles.use_denoising)
            fine = len(atlas.texels) - atlas.coarse
            texels, weights = atlas.texels[::-1], atlas.weights[::-1]
            np.savez(path.with_suffix(".npz"), texels=texels, weights=weights, fine=fine)
            with Changes() as rig:
                set_up_atlas(scene, rig, atlas.rays)
                render_to(scene, path)
            if veils and fine:
                with Changes() as rig:
                    for veil in veils:
                        rig.set(veil, visible_transmission=False)
                    set_up_atlas(scene, rig, atlas.rays[:, atlas.coarse :])
                    render_to(scene, path.with_suffix(".unveiled.exr"))
    return places


def _veils(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Objects that cast no shadow. They hide a lamp from a ray, yet let its light through."""
    shapes = (shown for shown in rendered_objects(scene) if shown.type not in ("LIGHT", "CAMERA"))
    return [shape for shape in shapes if shape.visible_diffuse and not shape.visible_shadow]


def find_suns(scene: bpy.types.Scene, folder: Path) -> list[Box]:
    """The world's small bright spots, found by looking at it from far above the scene."""
    nodes = list(used_nodes(shader_tree(scene.world))) if emits(scene.world) else []
    textures = [node for node in nodes if node.type.startswith("TEX_") and node.type != "TEX_COORD"]
    if all(node.type == "TEX_SKY" and not node.inputs[0].is_linked for node in textures):
        return [_sun_of(sky) for sky in textures if sky.sun_disc]
    cells, path = whole_map(_SURVEY_WIDTH), folder / "survey.exr"
    with Changes() as changes:
        changes.set(scene.world.cycles_visibility, transmission=True)
        prepare_render(scene, changes, Passes(size=(_SURVEY_WIDTH, _SURVEY_WIDTH), samples=1))
        set_format(scene, changes, plain_exr())
        set_up_atlas(scene, changes, lay_out([[cells]], np.array([[0, 0, 1e7]])).rays)
        render_to(scene, path)
        image = changes.own(bpy.data.images.load(str(path)))
        pixels = np.empty((len(cells.index), 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    return sky_boxes(cells, np.nan_to_num(pixels[:, :3]).sum(1, np.float64))


def _sun_of(sky: bpy.types.Node) -> Box:
    ring, turn = math.cos(sky.sun_elevation), sky.sun_rotation
    direction = [ring * math.sin(turn), ring * math.cos(turn), math.sin(sky.sun_elevation)]
    return sun_box(np.array(direction), sky.sun_size / 2)


def _show_lights(scene: bpy.types.Scene, changes: Changes, positions: Floats) -> None:
    """Let the atlas's rays see exactly what lights a diffuse ball."""
    for shown in rendered_objects(scene):
        changes.set(shown, visible_transmission=shown.visible_diffuse)
    if scene.world:
        visible = scene.world.cycles_visibility
        changes.set(visible, transmission=visible.diffuse)
    for source in light_sources(scene):
        if getattr(source, "type", None) != "LIGHT":
            continue
        lamp = source.data
        changes.set(lamp.cycles, use_multiple_importance_sampling=True)
        changes.set(lamp.cycles, max_bounces=lamp.cycles.max_bounces + 1)
        distances = np.linalg.norm(positions - source.matrix_world.translation, axis=1)
        least = float(distances.max()) * _LEAST_ANGLE
        if lamp.type == "SUN":
            changes.set(lamp, angle=max(lamp.angle, _LEAST_ANGLE))
        elif lamp.type == "AREA":
            changes.set(lamp, size=max(lamp.size, least), size_y=max(lamp.size_y, least))
        else:
            changes.set(lamp, shadow_soft_size=max(lamp.shadow_soft_size, least / 2))

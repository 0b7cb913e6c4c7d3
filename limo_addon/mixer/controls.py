"""A light's level and colour: the mixer's own properties, or its world's sockets."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..compat.animation import find_curve
from ..scene.animating import bake

AMBIENT, GROUP_NODE = "ambient", "Lights"

Control = tuple[Any, str]  # An owner, and the name of its property.


def controls(mixer: Any, index: int) -> tuple[Control, Control]:
    """Of the level, and of the colour. A world keeps its own, so that it renders without LiMo."""
    if (group := _group(mixer)) and len(group.inputs) > 2 * index + 1:
        level, colour = group.inputs[2 * index : 2 * index + 2]
        return (level, "default_value"), (colour, "default_value")
    return (mixer.lights[index], "level"), (mixer.lights[index], "colour")


def gains(mixer: Any, solo: bool = True) -> np.ndarray:
    """[K, 3] what each light's image is multiplied by."""
    pairs = [controls(mixer, index) for index in range(len(mixer.lights))]
    rows = np.array([getattr(*level) * np.array(getattr(*colour)[:3]) for level, colour in pairs])
    return rows * np.array(_heard(mixer))[:, None] if solo else rows


def apply_solo(mixer: Any) -> None:
    if group := _group(mixer):
        for light, heard in zip(mixer.lights, _heard(mixer), strict=True):
            if switch := group.node_tree.nodes.get(light.key):
                switch.inputs[1].default_value = heard


def dimmable(mixer: Any) -> list[str]:
    """The keys of the lights that levels.csv has. They come first."""
    return [light.key for light in mixer.lights if light.key != AMBIENT]


def set_levels(mixer: Any, levels: Sequence[float]) -> None:
    """Keys would undo this on the next frame, so they are muted."""
    mixer.animated = False
    for index, level in enumerate(levels):
        setattr(*controls(mixer, index)[0], level)


def key_levels(mixer: Any, levels: dict[int, list[float]]) -> None:
    frames = [number + mixer.frame_offset for number in levels]
    for index, curve in enumerate(np.array([*levels.values()]).T):
        owner, name = controls(mixer, index)[0]
        bake(owner, name, frames, curve)
        now = max(int(np.searchsorted(frames, mixer.id_data.frame_current, "right")) - 1, 0)
        setattr(owner, name, curve[now])
    mixer.animated = True


def play_keys(mixer: Any) -> None:
    for index in range(len(mixer.lights)):
        owner, name = controls(mixer, index)[0]
        if curve := find_curve(owner.id_data, owner.path_from_id(name), 0):
            curve.mute = not mixer.animated


def forget_keys(mixer: Any) -> None:
    """Curves go by a light's place in the list, and would drive the next lights that have it."""
    for light in mixer.lights:
        for name, index in [("level", 0), *(("colour", channel) for channel in range(4))]:
            if curve := find_curve(light.id_data, light.path_from_id(name), index):
                curve.keyframe_points.clear()
                curve.keyframe_points.insert(0, 0)
                light.keyframe_delete(name, index=index if name == "colour" else -1, frame=0)


def _heard(mixer: Any) -> list[bool]:
    soloed = any(light.solo for light in mixer.lights)
    return [light.solo or not soloed for light in mixer.lights]


def _group(mixer: Any) -> bpy.types.Node | None:
    return mixer.world.node_tree.nodes.get(GROUP_NODE) if mixer.world else None

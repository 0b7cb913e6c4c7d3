"""Baked keys and plain drivers, which play without the add-on and without running scripts."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..compat.animation import find_curve

Source = tuple[bpy.types.ID, str]  # A data-block, and a path from it to a number.

_INTERPOLATIONS = {"CONSTANT": 0, "LINEAR": 1}


def bake(
    owner: Any, name: str, frames: Sequence[int], values: Any, interpolation: str = "CONSTANT"
) -> None:
    """Replace a property's keys by [T] or [T, N] values. What never changes is set, not keyed.

    A custom property is named as `["name"]`.
    """
    rows, custom = np.asarray(values), name.startswith("[")
    path, block = name if custom else owner.path_from_id(name), owner.id_data
    columns = rows.reshape(len(rows), -1).T
    for index in range(len(columns)):
        if curve := find_curve(block, path, index):
            curve.keyframe_points.clear()
    if custom:
        owner[name[2:-2]] = rows[0].tolist()
    else:
        setattr(owner, name, rows[0].tolist())
    if (rows == rows[0]).all() and not find_curve(block, path, 0):
        return
    owner.keyframe_insert(name, frame=frames[0])
    for index, column in enumerate(columns):
        curve = find_curve(block, path, index)
        assert curve
        curve.keyframe_points.add(len(frames) - 1)
        curve.keyframe_points.foreach_set(
            "co", np.column_stack([frames, column]).astype("f").ravel()
        )
        curve.keyframe_points.foreach_set(
            "interpolation", [_INTERPOLATIONS[interpolation]] * len(frames)
        )
        curve.update()


def drive(owner: Any, name: str, index: int, expression: str, **sources: Source) -> None:
    """`index` is -1 for a single number. The expression must be one that needs no Python."""
    owner.driver_remove(name, index)
    curve = owner.driver_add(name, index)
    # Blender 4.2 maps the value through two keys, and would round one that lies close to either.
    curve.keyframe_points.clear()
    for label, (block, path) in sources.items():
        variable = curve.driver.variables.new()
        variable.name, target = label, variable.targets[0]
        target.id_type, target.id, target.data_path = block.id_type, block, path
    curve.driver.type, curve.driver.expression = "SCRIPTED", expression


def add_slider(block: bpy.types.ID, name: str, default: Any, text: str, **looks: Any) -> None:
    """A custom property for the artist. One that is there already keeps its value."""
    if name not in block:
        block[name] = default
    block.id_properties_ui(name).update(default=default, description=text, **looks)

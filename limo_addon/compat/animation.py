"""What differs between Blender versions in animation."""

import bpy


def find_curve(block: bpy.types.ID, path: str, index: int) -> bpy.types.FCurve | None:
    data = block.animation_data
    if not (data and data.action):
        return None
    if bpy.app.version < (4, 4):
        return data.action.fcurves.find(path, index=index)
    return (
        data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves.find(path, index=index)
    )

from typing import Any

import bpy
from bpy.props import StringProperty

from .. import LimoError, api
from ..compat import path_options
from ..jobs import Job
from .running import JobOperator


class FootageOperator(JobOperator):
    """Lights the scene from the footage in its settings, or from `filepath`."""

    bl_options = {"UNDO"}

    filepath: StringProperty(name="Footage", subtype="FILE_PATH", options=path_options("SKIP_SAVE"))
    directory: StringProperty(name="Output", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))

    def arguments(self, scene: bpy.types.Scene) -> dict[str, Any]:
        settings = scene.limo
        if not (self.filepath or settings.footage):
            raise LimoError("Choose the footage first")
        return {
            "footage": self.filepath or settings.footage,
            "directory": self.directory or settings.directory or None,
            "scene": scene,
            "time": settings.time.lower(),
            "solver": settings.solver.lower(),
            "sequence": settings.sequence,
            "frame_offset": settings.frame_offset,
            "colorspace": settings.colorspace or None,
            "save_spheres": settings.save_spheres,
        }

    def conclude(self, result: api.Lighting) -> None:
        report_lighting(self, result)


class LIMO_OT_estimate(FootageOperator, bpy.types.Operator):
    """Estimate the footage's light on every frame, and make it the scene's world"""

    bl_idname = "limo.estimate"
    bl_label = "Estimate Lighting"

    def start(self, context: bpy.types.Context) -> Job[api.Lighting]:
        scene = context.scene
        return api.estimate_job(
            probe=scene.limo.probe, depth=scene.limo.depth, **self.arguments(scene)
        )


def report_lighting(operator: bpy.types.Operator, lighting: api.Lighting) -> None:
    operator.report({"INFO"}, str(lighting))
    for warning in lighting.warnings:
        operator.report({"WARNING"}, warning)

import bpy
from bpy.props import StringProperty

from .. import LimoError, api
from ..compat import path_options
from ..jobs import Job
from .running import JobOperator


class LIMO_OT_estimate(JobOperator):
    """Estimate the footage's light on every frame, and make it the scene's world"""

    bl_idname = "limo.estimate"
    bl_label = "Estimate Lighting"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="Footage", subtype="FILE_PATH", options=path_options("SKIP_SAVE"))
    directory: StringProperty(name="Output", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))

    def start(self, context: bpy.types.Context) -> Job[api.Lighting]:
        settings = context.scene.limo
        if not (self.filepath or settings.footage):
            raise LimoError("Choose the footage first")
        return api.estimate_job(
            self.filepath or settings.footage,
            self.directory or settings.directory or None,
            scene=context.scene,
            probe=settings.probe,
            depth=settings.depth or None,
            time=settings.time.lower(),
            sequence=settings.sequence,
            frame_offset=settings.frame_offset,
            colorspace=settings.colorspace or None,
            save_spheres=settings.save_spheres,
        )

    def conclude(self, result: api.Lighting) -> None:
        report_lighting(self, result)


def report_lighting(operator: bpy.types.Operator, lighting: api.Lighting) -> None:
    operator.report({"INFO"}, str(lighting))
    for warning in lighting.warnings:
        operator.report({"WARNING"}, warning)

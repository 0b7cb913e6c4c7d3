from pathlib import Path

import bpy
from bpy.props import StringProperty

from .. import api
from ..compat import path_options
from ..jobs import Job
from .estimate import reading
from .running import JobOperator


class LIMO_OT_export(JobOperator, bpy.types.Operator):
    """Write the maps and key lights for another program, with your adjustments"""

    bl_idname = "limo.export"
    bl_label = "Export Lighting"

    directory: StringProperty(name="Output", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))

    def start(self, context: bpy.types.Context) -> Job[Path]:
        settings = context.scene.limo.export
        return api.export_lighting_job(
            self.directory or settings.directory,
            scene=context.scene,
            orientation=settings.orientation.lower(),
            file_format=settings.file_format.lower(),
            gamut=settings.gamut.lower(),
            width=settings.width,
            usd=settings.usd,
        )

    def conclude(self, result: Path) -> None:
        self.report({"INFO"}, f"Wrote {result}")


class LIMO_OT_review(JobOperator, bpy.types.Operator):
    """Make a movie of the plate beside the map, balls and brightness, and play it"""

    bl_idname = "limo.review"
    bl_label = "Review Movie"

    directory: StringProperty(name="Output", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))

    def start(self, context: bpy.types.Context) -> Job[Path]:
        scene = context.scene
        return api.make_review_job(scene.limo.footage, self.directory, **reading(scene))

    def conclude(self, result: Path) -> None:
        self.report({"INFO"}, f"Wrote {result}")
        if self.options.is_invoke and not bpy.app.background:
            bpy.ops.wm.path_open(filepath=str(result))

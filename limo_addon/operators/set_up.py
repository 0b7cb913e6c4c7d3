from pathlib import Path

import bpy

from .. import api
from ..jobs import Job
from .running import JobOperator


class LIMO_OT_set_up_backend(JobOperator, bpy.types.Operator):
    """Download torch and the model into a private environment. Afterwards LiMo works offline"""

    bl_idname = "limo.set_up_backend"
    bl_label = "Set Up Backend"

    extra: bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})

    def start(self, context: bpy.types.Context) -> Job[Path]:
        return api.set_up_backend_job(self.extra or None)

    def conclude(self, result: Path) -> None:
        self.report({"INFO"}, "LiMo's backend is ready")

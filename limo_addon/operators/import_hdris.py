import bpy
from bpy.props import BoolProperty, StringProperty

from .. import LimoError, api
from ..compat import path_options
from .estimate import report_lighting


class LIMO_OT_import_hdris(bpy.types.Operator):
    """Make a folder of numbered HDRIs the scene's animated world"""

    bl_idname = "limo.import_hdris"
    bl_label = "Import HDRIs"
    bl_options = {"UNDO"}

    directory: StringProperty(subtype="DIR_PATH", options=path_options("SKIP_SAVE"))
    filename: StringProperty(subtype="FILE_NAME", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.exr;*.hdr", options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            if not self.directory:
                raise LimoError("Choose a folder of HDRIs")
            path = api.resolve(self.directory) / self.filename
            offset = context.scene.limo.frame_offset
            report_lighting(self, api.import_hdris(path, scene=context.scene, frame_offset=offset))
        except (LimoError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

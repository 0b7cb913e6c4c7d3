from collections.abc import Callable

import bpy
from bpy.props import StringProperty

from .. import LimoError
from ..compat import path_options
from ..jobs import Job
from ..operators.running import JobOperator
from . import api


def _file() -> object:
    return StringProperty(name="File", subtype="FILE_PATH", options=path_options("SKIP_SAVE"))


def _folder() -> object:
    return StringProperty(name="Folder", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))


def _report(operator: bpy.types.Operator, mix: api.Mix) -> None:
    operator.report({"INFO"}, str(mix))
    for warning in mix.warnings:
        operator.report({"WARNING"}, warning)


def _at_once(operator: bpy.types.Operator, action: Callable[[], api.Mix]) -> set[str]:
    try:
        _report(operator, action())
    except (LimoError, OSError) as error:
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    return {"FINISHED"}


class _Mixing(JobOperator):
    bl_options = {"UNDO"}

    def conclude(self, result: api.Mix) -> None:
        _report(self, result)


class _Browsing(bpy.types.Operator):
    bl_options = {"UNDO"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class LIMO_OT_decompose_lights(_Mixing, bpy.types.Operator):
    """Split fixed-camera footage, photos, HDRIs or light passes into single lights"""

    bl_idname = "limo.decompose_lights"
    bl_label = "Decompose"

    filepath: _file()
    directory: _folder()

    def start(self, context: bpy.types.Context) -> Job[api.Mix]:
        mixer = context.scene.limo_mixer
        if not (self.filepath or mixer.footage):
            raise LimoError("Choose the footage first")
        return api.decompose_lights_job(
            self.filepath or mixer.footage,
            self.directory or mixer.directory,
            scene=context.scene,
            lights=mixer.count,
            method=mixer.method.lower(),
            auto_exposure=mixer.auto_exposure,
            colorspace=mixer.colorspace,
        )


class LIMO_OT_render_light_passes(_Mixing, bpy.types.Operator):
    """Give each lamp a light group, render this frame with Cycles, and mix the passes"""

    bl_idname = "limo.render_light_passes"
    bl_label = "Render Light Passes"

    directory: _folder()

    def start(self, context: bpy.types.Context) -> Job[api.Mix]:
        directory = self.directory or context.scene.limo_mixer.directory
        return api.render_light_passes_job(directory, scene=context.scene)


class LIMO_OT_match_target(_Mixing, bpy.types.Operator):
    """Set the levels that best reproduce the target"""

    bl_idname = "limo.match_target"
    bl_label = "Match Target"

    filepath: _file()

    def start(self, context: bpy.types.Context) -> Job[api.Mix]:
        mixer = context.scene.limo_mixer
        if not (self.filepath or mixer.target):
            raise LimoError("Choose the target first")
        return api.match_target_job(
            self.filepath or mixer.target,
            scene=context.scene,
            mask=mixer.mask,
            target_mask=mixer.target_mask,
            daylight=mixer.use_daylight,
        )


class LIMO_OT_show_residual(_Mixing, bpy.types.Operator):
    """Show where the mix differs from the footage's current frame"""

    bl_idname = "limo.show_residual"
    bl_label = "Compare with Frame"

    def start(self, context: bpy.types.Context) -> Job[api.Mix]:
        return api.show_residual_job(scene=context.scene)


class LIMO_OT_load_lights(_Browsing):
    """Load a folder of lights that was decomposed earlier"""

    bl_idname = "limo.load_lights"
    bl_label = "Load Lights"

    directory: _folder()

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _at_once(self, lambda: api.load_lights(self.directory, scene=context.scene))


class LIMO_OT_key_levels(_Browsing):
    """Replace the levels' keys by the curves of a levels.csv"""

    bl_idname = "limo.key_levels"
    bl_label = "Key Levels"

    filepath: _file()
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _at_once(self, lambda: api.key_levels(self.filepath, scene=context.scene))


class LIMO_OT_write_mix(bpy.types.Operator):
    """Set the scene's lamps, emissive objects and world so that it renders as the mix looks"""

    bl_idname = "limo.write_mix"
    bl_label = "Write to Lamps"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _at_once(self, lambda: api.write_mix_to_lamps(scene=context.scene))


class LIMO_OT_show_mix(bpy.types.Operator):
    """Show the mix at full size, in an Image Editor"""

    bl_idname = "limo.show_mix"
    bl_label = "Show Mix"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.screen and context.scene.limo_mixer.preview)

    def execute(self, context: bpy.types.Context) -> set[str]:
        windows = context.window_manager.windows
        areas = (a for window in windows for a in window.screen.areas if a.type == "IMAGE_EDITOR")
        if (area := next(areas, None)) is None:
            bpy.ops.wm.window_new()
            area = windows[-1].screen.areas[0]
            area.ui_type = "IMAGE_EDITOR"
        area.spaces.active.image = context.scene.limo_mixer.preview
        return {"FINISHED"}

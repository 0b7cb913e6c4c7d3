from typing import Any

import bpy
from bpy.props import StringProperty

from .. import LimoError
from ..compat import path_options
from ..jobs import Job
from ..operators.running import JobOperator
from . import api


class _Rendering(JobOperator):
    directory: StringProperty(name="Output", subtype="DIR_PATH", options=path_options("SKIP_SAVE"))

    def conclude(self, result: api.Rendered) -> None:
        self.report({"INFO"}, str(result))
        for warning in result.warnings:
            self.report({"WARNING"}, warning)


class LIMO_OT_bake_probe(_Rendering, bpy.types.Operator):
    """Render the exact HDRI at an object, with the lamps that a panoramic camera cannot see"""

    bl_idname = "limo.bake_probe"
    bl_label = "Bake Probe"

    def start(self, context: bpy.types.Context) -> Job[api.Rendered]:
        scene, settings = context.scene, context.scene.limo_truth
        if not (probe := settings.probe or context.view_layer.objects.active):
            raise LimoError("Choose the object at which to bake the light")
        return api.bake_probe_job(
            probe,
            self.directory or settings.bake_directory,
            scene=scene,
            frames=None if settings.animation else (scene.frame_current,) * 2,
            width=int(settings.bake_width),
            samples=settings.bake_samples,
        )


class LIMO_OT_generate_dataset(_Rendering, bpy.types.Operator):
    """Render plates, depth and true HDRIs for training. Press it again to resume"""

    bl_idname = "limo.generate_dataset"
    bl_label = "Render Data Set"

    def start(self, context: bpy.types.Context) -> Job[api.Rendered]:
        settings, scenes = context.scene.limo_truth, context.scene.limo_generate
        if not (directory := self.directory or settings.directory):
            raise LimoError("Choose a folder for the data set")
        if not settings.motions:
            raise LimoError("Choose at least one kind of motion")
        options: dict[str, Any] = {"open_file": True}
        if settings.source == "GENERATED":
            names = {"lights": "switches", "room": "room" if scenes.kind == "INDOOR" else "subject"}
            chosen = scenes.scene_options(scenes.kind) | {"kind": scenes.kind.lower()}
            options = {names.get(n, n): v for n, v in chosen.items() if v and n != "cameras"}
        return api.generate_dataset_job(
            directory,
            seeds=f"{scenes.seed}-{scenes.seed + settings.count - 1}",
            views=scenes.cameras,
            motion=sorted(settings.motions),
            probes=settings.probes,
            size=f"{settings.width}x{settings.height}",
            samples=settings.samples,
            map_width=settings.map_width,
            map_samples=settings.map_samples,
            light_passes=settings.light_passes,
            scheduler=settings.scheduler.strip() or None,
            **options,
        )

import bpy
from bpy.props import EnumProperty, IntProperty

from .. import LimoError
from ..operators import running
from . import api
from .settings import KINDS


class _Generating(bpy.types.Operator):
    """What a script leaves out comes from the panel."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Needs Object Mode, and no job running")
        return context.mode == "OBJECT" and running.current is None

    def run(self, context: bpy.types.Context) -> str:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        for name in ("kind", "seed", "cameras"):
            if hasattr(self, name) and not self.properties.is_property_set(name):
                setattr(self, name, getattr(context.scene.limo_generate, name))
        try:
            self.report({"INFO"}, self.run(context))
        except (LimoError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class LIMO_OT_generate_scene(_Generating):
    """Build a lit scene with cameras. If this scene holds your own work, a new one is made"""

    bl_idname = "limo.generate_scene"
    bl_label = "Generate Scene"

    kind: EnumProperty(name="Kind", items=KINDS, options={"SKIP_SAVE"})
    seed: IntProperty(name="Seed", options={"SKIP_SAVE"})
    cameras: IntProperty(name="Cameras", default=4, min=1, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> str:
        before, settings = context.scene, context.scene.limo_generate
        options = settings.scene_options(self.kind) | {"cameras": self.cameras}
        made = api.generate_scene(self.kind, self.seed, **options)
        if made.scene == before:
            return f"Generated {made.collection.name}"
        for name in settings.bl_rna.properties.keys():  # noqa: SIM118 (it iterates over values)
            if name not in ("rna_type", "subject"):
                setattr(made.scene.limo_generate, name, getattr(settings, name))
        return f"Generated {made.collection.name} in a new scene. {before.name} is as it was"


class LIMO_OT_add_cameras(_Generating):
    """Add cameras with clear views of what the existing ones show, or of the subject"""

    bl_idname = "limo.add_cameras"
    bl_label = "Add Cameras"

    seed: IntProperty(name="Seed", options={"SKIP_SAVE"})
    cameras: IntProperty(name="Cameras", default=4, min=1, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> str:
        subject = context.scene.limo_generate.subject
        added = api.add_cameras(context.scene, self.cameras, self.seed, subject=subject)
        return f"Added {', '.join(camera.name for camera in added)}"

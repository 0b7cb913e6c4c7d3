import bpy

from .operators import LIMO_OT_add_cameras, LIMO_OT_generate_scene
from .panel import LIMO_PT_generate
from .settings import GenerateSettings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (GenerateSettings, LIMO_OT_generate_scene, LIMO_OT_add_cameras, LIMO_PT_generate)
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.limo_generate = bpy.props.PointerProperty(type=GenerateSettings)


def unregister() -> None:
    del bpy.types.Scene.limo_generate
    _unregister_classes()

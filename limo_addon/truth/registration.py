import bpy

from .operators import LIMO_OT_bake_probe, LIMO_OT_generate_dataset
from .panels import LIMO_PT_bake, LIMO_PT_dataset
from .settings import TruthSettings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (TruthSettings, LIMO_OT_bake_probe, LIMO_OT_generate_dataset, LIMO_PT_dataset, LIMO_PT_bake)
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.limo_truth = bpy.props.PointerProperty(type=TruthSettings)


def unregister() -> None:
    del bpy.types.Scene.limo_truth
    _unregister_classes()

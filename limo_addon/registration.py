import bpy

from .operators import balls, estimate, import_hdris, running, set_up
from .panels import lighting
from .preferences import LimoPreferences
from .settings import LimoSettings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        LimoSettings,
        LimoPreferences,
        running.LIMO_OT_cancel,
        estimate.LIMO_OT_estimate,
        balls.LIMO_OT_measure_balls,
        balls.LIMO_OT_mark_ball,
        import_hdris.LIMO_OT_import_hdris,
        set_up.LIMO_OT_set_up_backend,
        lighting.LIMO_PT_lighting,
        lighting.LIMO_PT_balls,
        lighting.LIMO_PT_options,
    )
)


def register() -> None:
    _register_classes()
    bpy.types.Scene.limo = bpy.props.PointerProperty(type=LimoSettings)


def unregister() -> None:
    running.stop()
    del bpy.types.Scene.limo
    _unregister_classes()

import bpy

from . import worker
from .generate import registration as generate
from .mixer import registration as mixer
from .operators import balls, estimate, import_hdris, running, set_up
from .panels import lighting
from .preferences import LimoPreferences
from .settings import LimoSettings
from .truth import registration as truth

_FEATURES = (generate, truth, mixer)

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


@bpy.app.handlers.persistent
def _file_closes(*_: object) -> None:
    worker.stop_waiting()


def register() -> None:
    bpy.app.handlers.load_pre.append(_file_closes)
    _register_classes()
    bpy.types.Scene.limo = bpy.props.PointerProperty(type=LimoSettings)
    for feature in _FEATURES:
        feature.register()


def unregister() -> None:
    running.stop()
    worker.stop_waiting()
    bpy.app.handlers.load_pre.remove(_file_closes)
    for feature in reversed(_FEATURES):
        feature.unregister()
    del bpy.types.Scene.limo
    _unregister_classes()

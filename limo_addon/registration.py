import bpy

from . import previews, worker
from .export_settings import LimoExportSettings
from .generate import registration as generate
from .mixer import registration as mixer
from .operators import (
    balls,
    delivery,
    estimate,
    import_hdris,
    key_lights,
    probes,
    rendered,
    running,
    set_up,
    shot,
)
from .panels import finishing, lighting
from .preferences import LimoPreferences
from .settings import LimoOwnProbe, LimoSettings
from .truth import registration as truth

_FEATURES = (generate, truth, mixer)

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        LimoExportSettings,
        LimoOwnProbe,
        LimoSettings,
        LimoPreferences,
        running.LIMO_OT_cancel,
        estimate.LIMO_OT_estimate,
        balls.LIMO_OT_measure_balls,
        balls.LIMO_OT_mark_ball,
        import_hdris.LIMO_OT_import_hdris,
        set_up.LIMO_OT_set_up_backend,
        estimate.LIMO_OT_quick_look,
        rendered.LIMO_OT_render_and_estimate,
        probes.LIMO_OT_place_probe,
        probes.LIMO_OT_add_own_probes,
        probes.LIMO_OT_remove_own_probe,
        key_lights.LIMO_OT_key_lights,
        key_lights.LIMO_OT_merge_key_lights,
        key_lights.LIMO_OT_set_sun,
        shot.LIMO_OT_set_up_shot,
        shot.LIMO_OT_render,
        delivery.LIMO_OT_export,
        delivery.LIMO_OT_review,
        lighting.LIMO_PT_lighting,
        finishing.LIMO_PT_preview,
        finishing.LIMO_PT_adjust,
        finishing.LIMO_PT_shot,
        lighting.LIMO_PT_place,
        lighting.LIMO_PT_sources,
        lighting.LIMO_PT_balls,
        finishing.LIMO_PT_deliver,
        lighting.LIMO_PT_options,
    )
)


@bpy.app.handlers.persistent
def _file_closes(*_: object) -> None:
    previews.forget()
    worker.stop_waiting()


def register() -> None:
    bpy.app.handlers.load_pre.append(_file_closes)
    _register_classes()
    bpy.types.Scene.limo = bpy.props.PointerProperty(type=LimoSettings)
    for feature in _FEATURES:
        feature.register()


def unregister() -> None:
    running.stop()
    _file_closes()
    bpy.app.handlers.load_pre.remove(_file_closes)
    for feature in reversed(_FEATURES):
        feature.unregister()
    del bpy.types.Scene.limo
    _unregister_classes()

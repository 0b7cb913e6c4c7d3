import bpy

from . import operators, panels, preview, settings

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        settings.MixerSource,
        settings.MixerLight,
        settings.MixerSettings,
        operators.LIMO_OT_decompose_lights,
        operators.LIMO_OT_render_light_passes,
        operators.LIMO_OT_match_target,
        operators.LIMO_OT_show_residual,
        operators.LIMO_OT_load_lights,
        operators.LIMO_OT_key_levels,
        operators.LIMO_OT_write_mix,
        operators.LIMO_OT_show_mix,
        panels.LIMO_PT_mixer,
        panels.LIMO_PT_match,
        panels.LIMO_PT_mixer_options,
    )
)
_HANDLERS = {
    "frame_change_post": preview.on_frame,
    "load_post": preview.on_load,
    "undo_post": preview.on_undo,
    "redo_post": preview.on_undo,
}


def register() -> None:
    _register_classes()
    bpy.types.Scene.limo_mixer = bpy.props.PointerProperty(type=settings.MixerSettings)
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
    preview.forget()
    del bpy.types.Scene.limo_mixer
    _unregister_classes()

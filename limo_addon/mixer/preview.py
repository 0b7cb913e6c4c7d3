"""The live picture of the mix, as an Image and as the panel's thumbnail."""

from typing import Any

import bpy
import numpy as np

from . import controls

_THUMBNAIL = 256
_MOST_PIXELS = 2**20  # A larger preview would lag behind a slider.
_RESIDUAL_GAIN = 2

_pixels: dict[int, np.ndarray] = {}  # By the image's session_uid.
_references: dict[str, np.ndarray] = {}  # What the residual is taken from, by the mixer's folder.
_shown: dict[int, Any] = {}


def read_pixels(image: bpy.types.Image) -> np.ndarray:
    """[H, W, 4] at the preview's size, bottom row first."""
    width, height = image.size
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    image.buffers_free()
    step = int(np.ceil((width * height / _MOST_PIXELS) ** 0.5)) or 1
    return pixels[::step, ::step].copy()


def compare_to(mixer: Any, reference: np.ndarray) -> None:
    _references[mixer.folder] = reference
    _shown.clear()


def has_reference(mixer: Any) -> bool:
    return mixer.folder in _references


def forget() -> None:
    for cache in (_pixels, _references, _shown):
        cache.clear()


def refresh(mixer: Any) -> None:
    if not (mixer.preview and mixer.lights):
        return
    gains, images = controls.gains(mixer), [light.image for light in mixer.lights]
    state = (gains.tolist(), mixer.view, mixer.folder)
    if _shown.get(mixer.preview.session_uid) == state:
        return
    _shown[mixer.preview.session_uid] = state
    width, height = mixer.preview.size
    mix = np.zeros((height, width * 4), np.float32)
    for image, gain in zip(images, gains, strict=True):
        if image and gain.any():
            if image.session_uid not in _pixels:
                _pixels[image.session_uid] = read_pixels(image)
            if (pixels := _pixels[image.session_uid]).size == mix.size:  # Else its file is gone.
                mix += pixels.reshape(mix.shape) * np.tile(np.array([*gain, 0], np.float32), width)
    mix = mix.reshape(height, width, 4)
    if mixer.view == "RESIDUAL" and has_reference(mixer):
        mix = _RESIDUAL_GAIN * np.abs(_references[mixer.folder] - mix)
    mix[..., 3] = 1
    mixer.preview.pixels.foreach_set(mix.ravel())
    mixer.preview.update()
    _set_thumbnail(mixer.preview, mix)
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "IMAGE_EDITOR":
                area.tag_redraw()


def prepare(mixer: Any) -> None:
    """Thumbnails of newly loaded lights, and an image of their size for the mix."""
    forget()
    for light in mixer.lights:
        pixels = _pixels[light.image.session_uid] = read_pixels(light.image)
        _set_thumbnail(light.image, pixels)
    height, width = pixels.shape[:2]
    mixer.preview = mixer.preview or bpy.data.images.new("Light Mix", 1, 1, float_buffer=True)
    mixer.preview.generated_width, mixer.preview.generated_height = width, height


def _set_thumbnail(image: bpy.types.Image, pixels: np.ndarray) -> None:
    scale = _THUMBNAIL / max(pixels.shape[:2])
    rows, columns = (
        (np.arange(max(int(n * scale), 1)) / scale).astype(int) for n in pixels.shape[:2]
    )
    small = pixels[np.ix_(rows, columns)].clip(0, 1) ** (1 / 2.2)
    thumbnail = image.preview_ensure()
    thumbnail.image_size = len(columns), len(rows)
    thumbnail.image_pixels_float.foreach_set(small.ravel())


@bpy.app.handlers.persistent
def on_frame(scene: bpy.types.Scene, *_: Any) -> None:
    """Only the preview depends on this. Nothing that renders does."""
    if not bpy.app.is_job_running("RENDER") and not scene.limo_mixer.world:
        refresh(scene.limo_mixer)


@bpy.app.handlers.persistent
def on_load(*_: Any) -> None:
    forget()
    on_undo()


@bpy.app.handlers.persistent
def on_undo(*_: Any) -> None:
    _shown.clear()
    if bpy.context.scene and not bpy.app.background:
        on_frame(bpy.context.scene)

"""Reading and writing single images, through OpenImageIO."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from limo.errors import InputError
from limo.files import atomic, require_file
from limo.media import colour
from limo.media.plate import Picture, finite

MOST_PIXELS = 2**28

# Otherwise a cut-off JPEG reads as a whole one, padded with grey.
oiio.attribute("imageinput:strict", 1)

_UPRIGHT: dict[int, Callable[[NDArray[Any]], NDArray[Any]]] = {
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels, -1),
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: np.rot90,
}
_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0}  # By EXIF's resolution unit.


def read_picture(path: Path, space: str | None = None) -> Picture:
    """`space` overrides the file's own colour tags."""
    with _opened(path) as file:
        part, channels = _find(file, _colour_channels) or (0, [0, 0, 0])
        spec = file.spec(part, 0)
        pixels = _read(file, path, part, channels)
    if space is None and (primaries := spec.getattribute("chromaticities")):
        pixels, space = colour.from_primaries(pixels, primaries), colour.LINEAR
    aspect = pixels.shape[1] / pixels.shape[0] * _pixel_aspect(spec)
    orientation = spec.get_int_attribute("Orientation", 1)
    if orientation in _UPRIGHT:
        pixels = _UPRIGHT[orientation](pixels)
        aspect = 1 / aspect if orientation > 4 else aspect
    space = space or _tagged_space(spec, path, pixels.dtype.kind == "f")
    return Picture(np.ascontiguousarray(pixels), space, aspect, _fov(spec, aspect))


def read_linear(path: Path) -> NDArray[np.float32]:
    """[3, H, W] scene-linear Rec.709, finite and not negative."""
    picture = read_picture(path)
    return finite(colour.to_linear(picture.pixels, picture.space).transpose(2, 0, 1).copy())


def read_depth(path: Path) -> NDArray[np.float32]:
    """[H, W] values of the Z channel, else of the first."""
    with _opened(path) as file:
        part, channels = _find(file, _depth_channel) or (0, [0])
        depth = _read(file, path, part, channels)[..., 0]
    if depth.dtype.kind != "f":
        raise InputError(path, "depth must be a floating-point image, such as an EXR")
    return depth.astype(np.float32)


def read_exposure(path: Path) -> float | None:
    """How much of the scene's light the photo let in, by its EXIF, in units of its own."""
    with _opened(path) as file:
        spec = file.spec()
        seconds, aperture = (spec.get_float_attribute(n) for n in ("ExposureTime", "FNumber"))
        speed = spec.get_int_attribute("Exif:PhotographicSensitivity")
    return seconds * (speed or 100) / (aperture or 1) ** 2 if seconds > 0 else None


def write_image(path: Path, pixels: NDArray[Any]) -> None:
    """Atomically write [3, H, W] sRGB bytes as PNG, or linear floats as a 32-bit ZIP EXR."""
    channels, height, width = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, pixels.dtype.name.removesuffix("32"))
    if pixels.dtype.kind == "f":
        spec.attribute("compression", "zip:1")
        spec.attribute("oiio:ColorSpace", "lin_rec709_scene")
    with atomic(path) as scratch:
        file: Any = oiio.ImageOutput.create(str(scratch))
        interleaved = np.ascontiguousarray(pixels.transpose(1, 2, 0))
        if not (file.open(str(scratch), spec) and file.write_image(interleaved) and file.close()):
            raise InputError(path, f"cannot be written: {file.geterror()}")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_file(path)
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), hints)
    if file is None:
        reason = oiio.geterror().strip().partition("\n")[0]
        raise InputError(path, f"not an image that can be read, or cut off ({reason})")
    try:
        yield file
    finally:
        file.close()


def _find(
    file: Any, choose: Callable[[list[str]], tuple[int, list[int]] | None]
) -> tuple[int, list[int]] | None:
    """The part and channels that `choose` ranks first, across a multi-part file."""
    found, part = [], 0
    while part == 0 or (file.format_name() == "openexr" and file.seek_subimage(part, 0)):
        if choice := choose(list(file.spec().channelnames)):
            found.append((choice[0], part, choice[1]))
        part += 1
    file.geterror()
    return min(found)[1:] if found else None


def _colour_channels(names: list[str]) -> tuple[int, list[int]] | None:
    layers = [
        (0 if not layer else 1 if "Combined" in layer else 2, [names.index(n) for n in wanted])
        for layer in (name[:-1] for name in names if name.endswith("R"))
        if set(wanted := [layer + letter for letter in "RGB"]) <= set(names)
    ]
    return min(layers, default=(3, [names.index("Y")] * 3) if "Y" in names else None)


def _depth_channel(names: list[str]) -> tuple[int, list[int]] | None:
    wanted = [i for i, name in enumerate(names) if name == "Z" or name.lower().endswith("depth.z")]
    return (0, wanted[:1]) if wanted else None


def _read(file: Any, path: Path, part: int, channels: list[int]) -> NDArray[Any]:
    """[H, W, C] pixels of the display window."""
    spec = file.spec(part, 0)
    if max(spec.width * spec.height, spec.full_width * spec.full_height) > MOST_PIXELS:
        raise InputError(path, f"larger than the limit of {MOST_PIXELS // 10**6} megapixels")
    kind = str(spec.format) if str(spec.format) in ("uint8", "uint16") else "float"
    first, last = min(channels), max(channels)
    pixels = file.read_image(part, 0, first, last + 1, kind)
    if pixels is None or file.has_error:
        raise InputError(path, f"damaged or cut off ({file.geterror()})")
    if channels != list(range(first, last + 1)):
        pixels = pixels[..., np.array(channels) - first]
    if spec.roi == spec.roi_full:
        return pixels
    window = np.zeros((spec.full_height, spec.full_width, len(channels)), pixels.dtype)
    shared = oiio.intersection(spec.roi, spec.roi_full)
    if shared.width > 0 and shared.height > 0:
        rows, columns = np.ogrid[shared.ybegin : shared.yend, shared.xbegin : shared.xend]
        window[rows - spec.full_y, columns - spec.full_x] = pixels[rows - spec.y, columns - spec.x]
    return window


def _pixel_aspect(spec: Any) -> float:
    ratio = spec.get_float_attribute("PixelAspectRatio", 1.0)
    return ratio if 0.2 < ratio < 5 else 1.0


def _tagged_space(spec: Any, path: Path, floats: bool) -> str:
    tag = spec.get_string_attribute("oiio:ColorSpace")
    if floats:
        # OpenImageIO calls every untagged TIFF sRGB, but floats are linear by custom.
        return (tag.startswith(("lin_", "ACES")) and colour.known(tag)) or colour.LINEAR
    if "log" in tag.lower():
        raise InputError(path, "log footage does not say which curve it has; set --colorspace")
    profile = spec.get_string_attribute("ICCProfile:profile_description")
    if "P3" in profile:
        return colour.DISPLAY_P3
    return colour.ADOBE_RGB if "Adobe RGB" in profile else colour.SRGB


def _fov(spec: Any, aspect: float) -> float | None:
    """From EXIF, by way of the diagonal, which rotation and resizing leave alone."""
    density = spec.get_float_attribute("Exif:FocalPlaneXResolution")
    focal = spec.get_float_attribute("Exif:FocalLength")
    if equivalent := spec.get_float_attribute("Exif:FocalLengthIn35mmFilm"):
        diagonal = math.hypot(36, 24) / equivalent
    elif density > 0 and focal > 0:
        width = spec.get_int_attribute("Exif:PixelXDimension", spec.width)
        height = spec.get_int_attribute("Exif:PixelYDimension", spec.height)
        unit = _MILLIMETRES.get(spec.get_int_attribute("Exif:FocalPlaneResolutionUnit", 2), 25.4)
        diagonal = math.hypot(width, height) / density * unit / focal
    else:
        return None
    fov = math.degrees(2 * math.atan(diagonal / 2 * aspect / math.hypot(aspect, 1)))
    return fov if 0.1 < fov < 170 else None

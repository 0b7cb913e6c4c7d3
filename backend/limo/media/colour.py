"""Colour spaces, through OpenColorIO's built-in ACES studio configuration."""

import difflib
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from limo.errors import InputError
from limo.media import curves

# A name; an ICC profile; a gamma; or one of `_CURVES` with the name of other linear primaries.
Space = str | bytes | float | tuple[str, str]

SRGB = "sRGB Encoded Rec.709 (sRGB)"
LINEAR = "Linear Rec.709 (sRGB)"
DISPLAY_P3 = "sRGB Encoded P3-D65"
GAMMA_24 = "Gamma 2.4 Encoded Rec.709"
HLG = "Rec.2100-HLG - Display"
PQ = "Rec.2100-PQ - Display"
REC2020 = "Rec.2020"
CINEON = "Cineon"
_LINEAR_2020 = "Linear Rec.2020"

_SHORT_NAMES = {
    "srgb": SRGB,
    "linear": LINEAR,
    "linear rec.709": LINEAR,
    "rec.709": "Camera Rec.709",
    "rec709": "Camera Rec.709",
    "rec.1886": GAMMA_24,
    "display p3": DISPLAY_P3,
    "hlg": HLG,
    "pq": PQ,
    "adobe rgb": "Gamma 2.2 Encoded AdobeRGB",
    "standard": SRGB,
    "agx base srgb": "AgX",
    "filmic srgb": "Filmic",
}
# By the code points of ITU-T H.273. The rest read as sRGB, which is how Blender shows them.
BY_TRANSFER = {8: LINEAR, 16: PQ, 18: HLG}
_BY_PRIMARIES = {1: LINEAR, 9: _LINEAR_2020, 12: "Linear P3-D65"}
_CURVES = {SRGB: LINEAR, LINEAR: LINEAR, PQ: _LINEAR_2020, HLG: _LINEAR_2020}  # And own primaries.
_TRIAL = np.random.default_rng(0).integers(0, 256, (1, 64, 3), np.uint8)
_REC709_XY = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def known(name: str) -> str | None:
    """The configuration's own name for a colour space or one of its aliases."""
    space = _config().getColorSpace(_SHORT_NAMES.get(name.lower(), name))
    return space.getName() if space else None


def resolve(name: str) -> str:
    if found := known(name):
        return found
    names = [*_SHORT_NAMES, *_config().getColorSpaceNames()]
    close = [other for other in names if _letters(name) in _letters(other)][:4]
    close = close or difflib.get_close_matches(name, names, cutoff=0.4) or ["sRGB", "ACEScg"]
    raise InputError("--colorspace", f"{name!r} is unknown; try {', '.join(map(repr, close))}")


def from_code_points(primaries: int, transfer: int) -> Space:
    """What a movie's tags, or a PNG's cICP chunk, say."""
    curve = BY_TRANSFER.get(transfer, SRGB)
    gamut = _BY_PRIMARIES.get(primaries, _CURVES[curve])
    return curve if gamut == _CURVES[curve] else (curve, gamut)


@lru_cache(maxsize=8)
def from_profile(profile: bytes) -> Space | None:
    """None for an ICC profile that is not three curves and a matrix, as working spaces are."""
    try:
        linear = _transformed(_TRIAL, profile)
    except ocio.Exception:
        return None
    return SRGB if np.allclose(linear, to_linear(_TRIAL, SRGB), atol=2e-3) else profile


def to_linear(pixels: NDArray[Any], space: Space) -> NDArray[np.float32]:
    """[H, W, 3] integer codes or floats to scene-linear Rec.709, in a new array."""
    if pixels.dtype == np.uint8 and (table := _byte_table(space)) is not None:
        return np.asarray(cv2.LUT(pixels, table), np.float32)
    return _transformed(pixels, space)


def is_linear(space: Space) -> bool:
    return isinstance(space, str) and _config().getColorSpace(space).getEncoding() == "scene-linear"


def to_planes(pixels: NDArray[Any], space: Space, planes: NDArray[np.float32]) -> None:
    """`to_linear` of integer codes, clipped to 0..1, into an existing [3, H, W] array."""
    if pixels.dtype == np.uint8 and (table := _byte_table(space)) is not None:
        for codes, plane in zip(cv2.split(pixels), planes, strict=True):
            cv2.LUT(codes, table.clip(0, 1), plane)
    else:
        np.clip(to_linear(pixels, space).transpose(2, 0, 1), 0, 1, out=planes)


def from_primaries(pixels: NDArray[Any], xy: tuple[float, ...]) -> NDArray[np.float32]:
    """Linear pixels with these red, green, blue and white chromaticities, to Rec.709."""
    if np.allclose(xy, _REC709_XY, atol=1e-3):
        return pixels
    source, target = _to_xyz(xy), _to_xyz(_REC709_XY)
    # OpenEXR stores plain CIE XYZ with primaries at the corners, and no white to adapt from.
    if xy[:6] != (1, 0, 0, 1, 0, 0):
        gains = (_BRADFORD @ target.sum(1)) / (_BRADFORD @ source.sum(1))
        source = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ source)
    return np.asarray(cv2.transform(pixels, np.linalg.solve(target, source)), np.float32)


def _to_xyz(xy: tuple[float, ...]) -> NDArray[np.float64]:
    x, y = np.array(xy).reshape(4, 2).T
    xyz = np.stack([x, y, 1 - x - y])
    primaries, white = xyz[:, :3], xyz[:, 3] / y[3]
    scales = np.linalg.solve(primaries, white)
    return primaries * scales


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _transformed(pixels: NDArray[Any], space: Space) -> NDArray[np.float32]:
    if pixels.dtype.kind == "f":
        values = np.array(pixels, np.float32, order="C")
        if space != LINEAR:
            _processor(space, ocio.BIT_DEPTH_F32).applyRGB(values)
        return values
    # Told that they are codes, OpenColorIO looks the curve up: 15 times as fast for HLG and PQ.
    depth = ocio.BIT_DEPTH_UINT8 if pixels.dtype == np.uint8 else ocio.BIT_DEPTH_UINT16
    codes, values = np.ascontiguousarray(pixels), np.empty(pixels.shape, np.float32)
    shape = (*pixels.shape[1::-1], 3)
    strides = (codes.itemsize * count for count in (1, 3, 3 * shape[0]))
    source = ocio.PackedImageDesc(codes, *shape, depth, *strides)
    _processor(space, depth).apply(source, ocio.PackedImageDesc(values, *shape))
    return values


@lru_cache(maxsize=1)
def _config() -> Any:
    config = ocio.Config.CreateFromFile("ocio://studio-config-latest")
    # Standard-range video in wide primaries: the curve that other movies get, then the gamut.
    added = {REC2020: _steps((SRGB, _LINEAR_2020)), CINEON: curves.cineon()}
    for name, steps in (added | {"AgX": curves.agx(), "Filmic": curves.filmic()}).items():
        whole = ocio.GroupTransform([*steps, ocio.ColorSpaceTransform(LINEAR, "ACES2065-1")])
        config.addColorSpace(ocio.ColorSpace(name=name, toReference=whole))
    return config


def _steps(space: str | float | tuple[str, str]) -> list[Any]:
    if isinstance(space, float):
        return [ocio.ExponentTransform([space] * 3 + [1])]
    curve, gamut = (space, LINEAR) if isinstance(space, str) else space
    steps = [
        ocio.ColorSpaceTransform(curve, LINEAR if isinstance(space, str) else _CURVES[curve]),
        ocio.ColorSpaceTransform(gamut, LINEAR),
    ]
    if curve in (HLG, PQ):  # OpenColorIO's 1.0 is 100 nits; white paper is 203 (ITU-R BT.2408).
        steps.append(curves.matrix(np.eye(3) * 100 / 203))
    return steps


@lru_cache(maxsize=8)
def _processor(space: Space, depth: Any) -> Any:
    if isinstance(space, bytes):
        with tempfile.TemporaryDirectory() as folder:  # OpenColorIO takes a profile only as a file.
            (file := Path(folder, "profile.icc")).write_bytes(space)
            to_xyz = ocio.FileTransform(str(file), direction=ocio.TRANSFORM_DIR_INVERSE)
            steps = [to_xyz, curves.matrix(np.linalg.inv(_to_xyz(_REC709_XY)))]
            processor = _config().getProcessor(ocio.GroupTransform(steps))
    else:
        processor = _config().getProcessor(ocio.GroupTransform(_steps(space)))
    level = ocio.OPTIMIZATION_LOSSLESS if depth == ocio.BIT_DEPTH_F32 else ocio.OPTIMIZATION_DEFAULT
    return processor.getOptimizedCPUProcessor(depth, ocio.BIT_DEPTH_F32, level)


@lru_cache(maxsize=8)
def _byte_table(space: Space) -> NDArray[np.float32] | None:
    """The value of each code, if the space is just one curve on each of Rec.709's primaries."""
    greys = np.repeat(np.arange(256, dtype=np.float32)[None, :, None] / 255, 3, 2)
    table = _transformed(greys, space)[0, :, 1].copy()
    return table if np.allclose(table[_TRIAL], _transformed(_TRIAL, space), 1e-3, 1e-5) else None

"""Colour spaces, through OpenColorIO's built-in ACES studio configuration."""

import difflib
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from limo.errors import InputError

SRGB = "sRGB Encoded Rec.709 (sRGB)"
LINEAR = "Linear Rec.709 (sRGB)"
DISPLAY_P3 = "sRGB Encoded P3-D65"
ADOBE_RGB = "Gamma 2.2 Encoded AdobeRGB"
GAMMA_24 = "Gamma 2.4 Encoded Rec.709"
HLG = "Rec.2100-HLG - Display"
PQ = "Rec.2100-PQ - Display"
REC2020 = "Rec.2020"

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
}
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
    close = difflib.get_close_matches(name, names, cutoff=0.4) or ["sRGB", "linear", "ACEScg"]
    raise InputError("--colorspace", f"{name!r} is unknown; try {', '.join(map(repr, close))}")


def to_linear(pixels: NDArray[Any], space: str) -> NDArray[np.float32]:
    """[H, W, 3] integer codes or floats to scene-linear Rec.709."""
    if pixels.dtype == np.uint8 and (table := _byte_table(space)) is not None:
        return np.asarray(cv2.LUT(pixels, table), np.float32)
    values = np.array(pixels, np.float32, order="C")
    if pixels.dtype.kind == "u":
        values /= np.iinfo(pixels.dtype).max
    if space != LINEAR:
        _processor(space).applyRGB(values)
    return values


def to_planes(pixels: NDArray[Any], space: str, planes: NDArray[np.float32]) -> None:
    """`to_linear` of integer codes, clipped to 0..1, into an existing [3, H, W] array."""
    if pixels.dtype == np.uint8 and (table := _byte_table(space)) is not None:
        for codes, plane in zip(cv2.split(pixels), planes, strict=True):
            cv2.LUT(codes, table, plane)
    else:
        np.clip(to_linear(pixels, space).transpose(2, 0, 1), 0, 1, out=planes)


def from_primaries(pixels: NDArray[Any], xy: tuple[float, ...]) -> NDArray[np.float32]:
    """Linear pixels with these red, green, blue and white chromaticities, to Rec.709."""
    source, target = _to_xyz(xy), _to_xyz(_REC709_XY)
    # OpenEXR stores plain CIE XYZ with primaries at the corners, and no white to adapt from.
    if xy[:6] != (1, 0, 0, 1, 0, 0):
        gains = (_BRADFORD @ target.sum(1)) / (_BRADFORD @ source.sum(1))
        source = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ source)
    return (pixels @ np.linalg.solve(target, source).T).astype(np.float32)


def _to_xyz(xy: tuple[float, ...]) -> NDArray[np.float64]:
    x, y = np.array(xy).reshape(4, 2).T
    xyz = np.stack([x, y, 1 - x - y])
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])


@lru_cache(maxsize=1)
def _config() -> Any:
    config = ocio.Config.CreateFromFile("ocio://studio-config-latest")
    # Standard-range video in wide primaries: the curve that other movies get, then the gamut.
    steps = [
        ocio.ColorSpaceTransform(SRGB, LINEAR),
        ocio.ColorSpaceTransform("Linear Rec.2020", "ACES2065-1"),
    ]
    config.addColorSpace(ocio.ColorSpace(name=REC2020, toReference=ocio.GroupTransform(steps)))
    return config


@lru_cache(maxsize=8)
def _processor(space: str) -> Any:
    steps = [ocio.ColorSpaceTransform(space, LINEAR)]
    if space in (HLG, PQ):  # OpenColorIO's 1.0 is 100 nits; white paper is 203 (ITU-R BT.2408).
        steps.append(ocio.MatrixTransform.Scale([100 / 203] * 3 + [1]))
    processor = _config().getProcessor(ocio.GroupTransform(steps))
    return processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS)


@lru_cache(maxsize=8)
def _byte_table(space: str) -> NDArray[np.float32] | None:
    """The curve as a table, if the space has Rec.709 primaries."""
    reds = np.zeros((256, 1, 3), np.float32)
    reds[:, 0, 0] = np.arange(256) / 255
    linear = to_linear(reds, space)[:, 0]
    return None if np.abs(linear[:, 1:]).max() > 1e-5 else linear[:, 0].copy()

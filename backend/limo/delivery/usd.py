"""A USD stage of one dome light and the key lights, as text."""

from collections.abc import Iterable

import numpy as np

from limo.delivery.conventions import CONVENTIONS, Y_UP
from limo.delivery.options import Gamut, Orientation
from limo.geometry.rotation import Array, about, turned_toward
from limo.keylights.document import LitFrame

_SPACES = {Gamut.REC709: "lin_rec709_scene", Gamut.ACESCG: "lin_ap1_scene"}


def usd_stage(
    maps: dict[int, str],
    frames: list[LitFrame],
    orientation: Orientation,
    gamut: Gamut,
    rate: float,
) -> str:
    """`maps` are file names by frame. The lights are in Blender's axes.

    The stage is Z-up for Blender's orientation, and Y-up for any other.
    """
    z_up = orientation == Orientation.BLENDER
    axes = np.eye(3) if z_up else Y_UP
    turn = CONVENTIONS[orientation].heading - CONVENTIONS[Orientation.USD].heading
    space = f'(colorSpace = "{_SPACES[gamut]}")'
    dome = [
        "float inputs:intensity = 1",
        'token inputs:texture:format = "latlong"',
        *_animated("asset inputs:texture:file", {n: f"@./{maps[n]}@" for n in maps}, space),
        *_placed({next(iter(maps)): axes @ about(2, turn) @ Y_UP.T}),
    ]
    prims = _prim("DomeLight", "Dome", dome)
    for index in range(len(frames[0].lights) if frames else 0):
        prims += _prim("DistantLight", f"Key{index + 1}", _distant(frames, index, axes, space))
    head = [
        'defaultPrim = "Lighting"',
        f'upAxis = "{"Z" if z_up else "Y"}"',
        "metersPerUnit = 1",
        f"startTimeCode = {min(maps)}",
        f"endTimeCode = {max(maps)}",
        f"timeCodesPerSecond = {rate:.9g}",
        f"framesPerSecond = {rate:.9g}",
    ]
    return "\n".join(["#usda 1.0", "(", *_inset(head), ")", *_prim("Xform", "Lighting", prims), ""])


def _distant(frames: list[LitFrame], index: int, axes: Array, space: str) -> list[str]:
    lights = {entry.frame: entry.lights[index] for entry in frames}
    peaks = {n: max(light.irradiance) for n, light in lights.items()}
    colours = {
        n: _tuple(np.divide(light.irradiance, peaks[n]) if peaks[n] > 0 else np.ones(3))
        for n, light in lights.items()
    }
    # A light shines along its -Z, as a camera looks.
    aims = {n: turned_toward(np.eye(3), -axes @ light.direction) for n, light in lights.items()}
    return [
        "bool inputs:normalize = 1",  # The intensity is then the irradiance, at any angle.
        *_animated("float inputs:intensity", {n: f"{peak:.7g}" for n, peak in peaks.items()}),
        *_animated("color3f inputs:color", colours, space),
        *_animated("float inputs:angle", {n: f"{light.angle:.7g}" for n, light in lights.items()}),
        *_placed(aims),
    ]


def _placed(rotations: dict[int, Array]) -> list[str]:
    def text(rotation: Array) -> str:
        matrix = np.eye(4)
        matrix[:3, :3] = rotation.T  # USD multiplies row vectors.
        return f"({', '.join(map(_tuple, matrix.round(9)))})"

    values = {number: text(rotation) for number, rotation in rotations.items()}
    order = 'uniform token[] xformOpOrder = ["xformOp:transform"]'
    return [*_animated("matrix4d xformOp:transform", values), order]


def _animated(attribute: str, values: dict[int, str], metadata: str = "") -> list[str]:
    """The first value is also the default, for programs that read no time samples."""
    lines = [f"{attribute} = {next(iter(values.values()))} {metadata}".rstrip()]
    if len(set(values.values())) > 1:
        samples = (f"{number}: {value}," for number, value in values.items())
        lines += [f"{attribute}.timeSamples = {{", *_inset(samples), "}"]
    return lines


def _prim(kind: str, name: str, lines: list[str]) -> list[str]:
    return [f'def {kind} "{name}"', "{", *_inset(lines), "}"]


def _inset(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _tuple(values: Array) -> str:
    return f"({', '.join(f'{value:.7g}' for value in values)})"

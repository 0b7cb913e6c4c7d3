"""Errors between two maps, by way of the balls that they light."""

import torch
from torch import Tensor

from limo import tone
from limo.geometry.balls import Ball
from limo.geometry.equirect import Equirect, resize
from limo.geometry.rotation import Array
from limo.geometry.shading import irradiance, render_diffuse, render_mirror, spread_normals

_MIRROR, _DIFFUSE = Ball(256, 256), Ball(48, 48)
_NORMALS = spread_normals(512)


def ball_rmse(guess: Tensor, truth: Tensor, rotation: Array) -> dict[str, float]:
    """LiMo's RMSE, on 8-bit sRGB balls seen by a far camera with this rotation.

    Its squared error is summed over the channels, which makes it root 3 times the usual figure.
    """
    maps = torch.stack([resize(guess, 512), resize(truth, 512)])
    rotations = rotation[None].repeat(2, 0)
    crops = {
        "mirror": render_mirror(maps, _MIRROR, rotations)[..., _MIRROR.inside()],
        "diffuse": render_diffuse(maps, _DIFFUSE, rotations, Equirect(64, 32))[
            ..., _DIFFUSE.inside()
        ],
    }
    shown = {name: tone.to_bytes(pair) / 255 for name, pair in crops.items()}
    return {name: float((a - b).square().sum(0).mean().sqrt()) for name, (a, b) in shown.items()}


def irradiance_error(guess: Tensor, truth: Tensor) -> float:
    """Summed absolute error over summed value, across normals facing every way."""
    ours, true = (irradiance(hdri[None], _NORMALS) for hdri in (guess, truth))
    return float((ours - true).abs().sum() / true.sum())

"""White balls of any finish, seen from afar, exactly enough to measure with.

About the line of sight, a ball's response does not depend on azimuth. So shading is a circular
convolution along each ring of the map, which one FFT does.
"""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.balls import Ball
from limo.geometry.equirect import Equirect, resize
from limo.geometry.projection import pixel_centres
from limo.geometry.resample import reproject
from limo.geometry.rotation import Array
from limo.geometry.shading import render_mirror

FINISHES = ("mirror", "diffuse", "matte", "glossy")
_ROUGHNESS = {"matte": 0.5, "glossy": 0.2}  # Of a metal, as in Blender's Principled BSDF.
_GRID = Equirect(384, 192)


def render_finishes(
    hdri: Tensor, rotation: Array, size: int, finishes: tuple[str, ...] = FINISHES
) -> dict[str, Tensor]:
    """[3, size, size] linear crops, under a [3, H, W] map on the CPU."""
    ball, maps = Ball(size, size), resize(hdri[None], 512)
    spectrum = torch.fft.rfft(reproject(maps, Equirect.of(maps), _GRID, rotation.T[None])[0])
    rings = torch.view_as_real(spectrum).permute(2, 1, 0, 3).flatten(2)
    where = _GRID.locate(ball.normals(pixel_centres(size, size)))[None]
    crops = {}
    for finish in finishes:
        if finish == "mirror":
            crops[finish] = render_mirror(maps, ball, rotation[None])[0]
            continue
        shaded = (_response(finish) @ rings).unflatten(2, (3, 2)).permute(2, 1, 0, 3).contiguous()
        by_normal = torch.fft.irfft(torch.view_as_complex(shaded)).clamp_min(0)
        whole = F.pad(by_normal[None], (0, 0, 0, _GRID.height // 2), "replicate")
        crops[finish] = _GRID.sample(whole, where)[0]
    return crops


@lru_cache
def _response(finish: str) -> Tensor:
    """[frequency, normal's ring, light's ring], for a view along -Z. Nothing is absorbed."""
    lights = _GRID.pixel_directions()
    normals = lights[:, : _GRID.height // 2, 0].T
    to_light = torch.einsum("nc,chw->nhw", normals, lights).clamp_min(0)
    weight = to_light
    if finish in _ROUGHNESS:
        alpha2 = _ROUGHNESS[finish] ** 4
        halfway = F.normalize(lights + torch.tensor([0.0, 0, 1]).view(3, 1, 1), dim=0)
        aligned = torch.einsum("nc,chw->nhw", normals, halfway)
        to_view = normals[:, 2, None, None]
        # GGX with Smith's height-correlated masking, up to a factor per normal.
        masking = to_light * (alpha2 + (1 - alpha2) * to_view**2).sqrt()
        masking = masking + to_view * (alpha2 + (1 - alpha2) * to_light**2).sqrt()
        weight = to_light / masking / (aligned**2 * (alpha2 - 1) + 1) ** 2
    weight = weight * _GRID.solid_angles()
    return (
        torch.fft.rfft(weight / weight.sum((1, 2), keepdim=True)).real.permute(2, 0, 1).contiguous()
    )

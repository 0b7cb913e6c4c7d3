"""What one frame shows of the probe's surroundings."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Pinhole, inset
from limo.geometry.equirect import Equirect, enlarge
from limo.geometry.parallax import trace
from limo.geometry.projection import sample_clamped
from limo.geometry.resample import positions, reproject
from limo.predict.cameras import Viewpoint

FEATHER = 0.02  # Of the picture's width: the margin over which the seen blends into the guessed.


def observe(
    image: Tensor, viewpoint: Viewpoint, nearness: Tensor | None, grid: Equirect
) -> tuple[Tensor, Tensor]:
    """Put a [C, h, w] image on the probe's map. Also gives [1, H, W] `inset`, negative if unseen.

    Without inverse depth, the scene is taken to be far away, so the probe's place is immaterial.
    """
    camera = viewpoint.camera
    lens, rotations = camera.lens, camera.rotation[None]
    small = _shrunk(image, lens.span * grid.width / math.tau)
    pinhole = Pinhole(small.shape[3], small.shape[2], lens)
    distant = reproject(small, pinhole, grid, rotations)[0]
    margin = inset(positions(pinhole, grid, rotations, image.device), lens.aspect)[0]
    origin = camera.to_local(viewpoint.probe)
    if nearness is None or np.linalg.norm(origin) * float(nearness.max()) < 1e-3:
        return distant, margin

    coarse = Equirect(grid.width // 2, grid.height // 2)
    to_camera = image.new_tensor(camera.rotation.T)
    directions = to_camera @ coarse.pixel_directions(image.device).flatten(1)
    uv, hit, escaped = trace(nearness, lens, image.new_tensor(origin), directions)
    uv = uv.view(1, 2, coarse.height, coarse.width)
    hit, escaped = (mask.view(uv[:, :1].shape).float() for mask in (hit, escaped))
    layers = torch.cat(
        [sample_clamped(small, uv) * hit, inset(uv, lens.aspect) * hit, hit, escaped], 1
    )
    near, near_margin, hit, escaped = enlarge(layers, grid.width)[0].split([len(image), 1, 1, 1])
    seen = hit + escaped
    radiance = (near + distant * escaped) / seen.clamp_min(1e-6)
    return radiance, torch.where(seen > 0.5, near_margin + margin.clamp_min(0) * escaped, -1)


def coverage(margin: Tensor) -> Tensor:
    return (margin / FEATHER).clamp_(0, 1)


def _shrunk(image: Tensor, width: float) -> Tensor:
    """Average the image down to about the map's pitch, which interpolation alone would alias."""
    factor = width / image.shape[2]
    if factor > 0.7:
        return image[None]
    size = [max(round(side * factor), 2) for side in image.shape[1:]]
    small = F.interpolate(image[None].cpu(), size, mode="bilinear", antialias=True)
    return small.to(image.device)

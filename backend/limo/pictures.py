"""Pictures for people: the preview, and balls set into the plate."""

import math

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from limo import tone
from limo.geometry.balls import Ball, outline
from limo.geometry.camera import Pinhole
from limo.geometry.equirect import resize
from limo.geometry.projection import sample_clamped
from limo.geometry.rotation import Array
from limo.geometry.shading import render_diffuse, render_mirror
from limo.predict.viewpoint import Viewpoint

HEIGHT = 192
_PAPER = 0.02

Row = list[tuple[str, Tensor]]  # Labelled [3, HEIGHT, w] linear images.


def plate_tile(image: Tensor) -> Tensor:
    """Any [3, H, W] image, letterboxed to 16:9."""
    width = HEIGHT * 16 // 9
    scale = min(HEIGHT / image.shape[1], width / image.shape[2])
    size = [max(round(side * scale), 1) for side in image.shape[1:]]
    small = F.interpolate(image[None].clamp_max(1), size, mode="bilinear", antialias=True)[0]
    left, top = (width - size[1]) // 2, (HEIGHT - size[0]) // 2
    return F.pad(small, (left, width - size[1] - left, top, HEIGHT - size[0] - top), value=_PAPER)


def map_tiles(hdri: Tensor, rotation: Array, name: str = "map") -> Row:
    """The map, and a chrome and an 18% grey ball in its light, as the camera would see them."""
    maps = resize(hdri[None].cpu(), 2 * HEIGHT)
    mirror = render_mirror(maps, Ball(HEIGHT, HEIGHT), rotation[None])[0]
    grey = 0.18 * render_diffuse(maps, Ball(48, 48), rotation[None])[0]
    return [(name, maps[0]), ("chrome", ball_tile(mirror)), ("18% grey", ball_tile(grey))]


def ball_tile(crop: Tensor) -> Tensor:
    image = F.interpolate(crop[None].clamp(0, 1), HEIGHT, mode="bilinear", antialias=True)[0]
    return torch.lerp(torch.tensor(_PAPER), image, outline(HEIGHT))


def contact_sheet(rows: list[Row]) -> NDArray[np.uint8]:
    """[3, H, W] sRGB bytes. The rows' tiles must add up to the same width."""
    return np.vstack([np.hstack([_labelled(*tile) for tile in row]) for row in rows]).transpose(
        2, 0, 1
    )


def set_into_plate(plate: Tensor, crop: Tensor, angle: float, viewpoint: Viewpoint) -> Tensor:
    """Draw a [3, S, S] ball, `angle` degrees across, where the probe is in a [3, H, W] plate."""
    camera = viewpoint.camera
    local = Pinhole(plate.shape[2], plate.shape[1], camera.lens).pixel_directions()
    turn = torch.from_numpy(viewpoint.ball_rotation.T @ camera.rotation).float()
    x, y, z = (turn @ local.flatten(1)).view(local.shape)
    offset = torch.stack([x, -y]) / ((-z).clamp_min(1e-6) * math.tan(math.radians(angle) / 2))
    pixels_across = plate.shape[2] * math.radians(angle) / camera.lens.span
    cover = ((1 - offset.square().sum(0).sqrt()) * pixels_across / 2 + 0.5).clamp(0, 1) * (z < 0)
    return torch.lerp(plate, sample_clamped(crop[None], offset[None] / 2 + 0.5)[0], cover)


def _labelled(label: str, image: Tensor) -> NDArray[np.uint8]:
    framed = F.pad(image, (2, 2, 20, 2), value=_PAPER)
    pixels = tone.to_bytes(framed).permute(1, 2, 0).contiguous().numpy()
    cv2.putText(pixels, label, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (225,) * 3, 1, cv2.LINE_AA)
    return pixels

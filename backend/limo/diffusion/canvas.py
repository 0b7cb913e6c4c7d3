"""Frames as the models take them: their size, their exposure, the ball's place, and the maps."""

import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.diffusion.family import Family
from limo.geometry.camera import Lens
from limo.predict.conditions import condition_maps
from limo.predict.viewpoint import Viewpoint

SIZE = 512
BALL = 0.4  # Its diameter, in the picture's shorter sides.
LEEWAY = 1.5  # Stops by which a plate may miss the training exposure, and be left alone.
_LONGEST = 2.5  # Times the size.


def canvas_shape(aspect: float, size: int, cell: int) -> tuple[int, int]:
    """Height and width in whole tokens. The shorter is `size`, unless the other would be huge."""
    shorter = size * min(_LONGEST / max(aspect, 1 / aspect), 1)
    height, width = (shorter * max(ratio, 1) / cell for ratio in (1 / aspect, aspect))
    return max(round(height), 2) * cell, max(round(width), 2) * cell


def resized(image: Tensor, shape: tuple[int, int]) -> Tensor:
    """[C, H, W]"""
    return F.interpolate(image[None], shape, mode="bilinear", antialias=True)[0]


def ball_angle(lens: Lens, share: float = BALL) -> float:
    """Degrees across a central ball that takes this share of the shorter side."""
    return 2 * math.degrees(math.atan(share * lens.span / max(lens.aspect, 1) / 2))


def in_frame(viewpoint: Viewpoint, angle: float) -> Viewpoint:
    """With the probe swung about the camera, as little as it takes to show the whole ball."""
    camera, origin = viewpoint.camera, viewpoint.origin
    edges = camera.lens.points(torch.tensor([[0.0, 1], [1, 0]])).numpy()[:2]
    low, high = np.arctan(edges).T
    bearings = np.arctan2(origin[:2], -origin[2]).clip(low, high)
    direction = np.append(np.tan(bearings), -1)
    # Toward the top or bottom, a ball spans more of the horizontal bearings; and the reverse.
    widening = np.linalg.norm(direction) * np.cos(bearings)
    half = np.arcsin((math.sin(math.radians(angle) / 2) * widening).clip(0, 1))
    half = np.minimum(half, (high - low) / 2)
    direction[:2] = np.tan(bearings.clip(low + half, high - half))
    local = direction * np.linalg.norm(origin) / np.linalg.norm(direction)
    return replace(viewpoint, probe=camera.position + camera.rotation @ local)


def stops_short(plates: Tensor) -> float:
    """Of the training exposure, which puts the 95th percentile of grey at 0.95."""
    level = float(np.quantile(tone.grey(plates).numpy(), 0.95))
    return math.log2(0.95 / level) if level > 0 else 0


def to_signal(linear: Tensor) -> Tensor:
    return 2 * tone.encode(linear.clamp_min(1e-4)) - 1


def to_linear(signal: Tensor) -> Tensor:
    return tone.decode((signal / 2 + 0.5).clamp(0, 1))


def scaled_maps(
    family: Family, plate: Tensor, nearness: Tensor, viewpoint: Viewpoint, angle: float
) -> Tensor:
    """[5, 3, H, W] in -1..1: image, depth, normals, distance and direction, in that order."""
    maps = condition_maps(plate, nearness, viewpoint, angle)
    solid = maps.ball | (nearness > 0)
    depth, distance = (_log_scaled(values, solid) for values in (maps.depth, maps.distance))
    normals, direction = family.vectors(maps)
    return torch.stack([to_signal(maps.image), depth, normals, distance, direction])


def _log_scaled(lengths: Tensor, solid: Tensor) -> Tensor:
    """Two decades either side of the frame's geometric mean, in which the sky has no say."""
    logs = lengths.log10()
    return ((logs - logs[solid].mean()) / 2).clamp(-1, 1).expand(3, -1, -1)

"""What a shadow catcher is made of: the plate's surfaces, and the colour of its ground."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from limo.dataset.records import pass_file
from limo.delivery.estimates import read_estimated_cameras
from limo.errors import InputError
from limo.files import read_document
from limo.geometry.camera import Lens
from limo.geometry.equirect import resize
from limo.geometry.projection import pixel_centres
from limo.geometry.shading import irradiance
from limo.media.depth import DepthPass
from limo.media.maps import read_map
from limo.media.plate import Plate, plate_size
from limo.results import SIDECAR
from limo.schemas import Sidecar

_SIDE = 192  # Vertices along the plate's longer edge.
_STEEPEST = 3  # Degrees: a face seen more nearly edge-on than this spans a gap between two things.
_LEVEL = math.cos(math.radians(25))
_FLATTENED = 0.15  # Of the camera's height: an estimate this near the ground is the ground.
_MOST_ALBEDO = 2  # Beyond white, as a sunlit patch may be to a probe in the shade. Lamps are more.


def depth_surface(folder: Path, frame: int, aspect: float) -> dict[str, NDArray[Any]]:
    """`points` [H, W, 3] in the camera's space, NaN in the sky, and `faces` [N, 4] among them.

    `folder` is an estimate's result, and `frame` the nearest of its frames with depth. `height`
    is the camera's, over the level ground that it sees; 0 if it sees none.
    """
    cameras = read_estimated_cameras(folder)
    nearest = sorted(cameras, key=lambda number: abs(number - frame))
    saved = (cameras[number] for number in nearest if pass_file(folder, "depth", number).exists())
    if not (camera := next(saved, None)):
        raise InputError(folder, "has no depth; estimate the lighting from the footage first")
    width, height = plate_size(aspect, _SIDE)
    blank = Plate(camera.frame, np.empty((0, height, width), "f"), aspect)
    nearness = DepthPass(pass_file(folder, "depth", camera.frame), [camera.frame]).nearness(blank)
    lens = Lens(camera.fov or 60, aspect, camera.shift)
    rays, up = (
        lens.points(pixel_centres(width, height)).permute(1, 2, 0).numpy(),
        camera.rotation[2],
    )
    points, faces, normals = _mesh(rays, nearness)
    drops = -points.reshape(-1, 3)[faces[(normals @ up > _LEVEL), 0]] @ up
    drop = float(np.median(drops[drops > 0])) if (drops > 0).sum() > 0.02 * nearness.size else 0
    settings = read_document(folder / SIDECAR, Sidecar).settings
    if drop and not (settings.get("depth") or settings.get("proxy")):
        # An estimate's ground is lumpy, and would swallow whatever stands on z = 0.
        drop = camera.position[2] if abs(camera.position[2] / drop - 1) < _FLATTENED else drop
        ground = (-rays @ up / drop).clip(0)
        off = np.abs(ground / nearness.clip(1e-12) - 1) / _FLATTENED
        points, faces, _ = _mesh(rays, ground + (nearness - ground) * (off - 1).clip(0, 1))
    return {
        "points": points,
        "faces": faces,
        "frame": np.array(camera.frame),
        "height": np.array(drop),
    }


def _mesh(rays: NDArray[Any], nearness: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Points, faces and their unit normals, from [H, W, 3] rays and [H, W] inverse depth."""
    points = rays / np.where(nearness > 0, nearness, np.nan)[..., None]
    # One more row and column all round, so that the surface reaches past the plate's edge.
    points = np.pad(points, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    around = [index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]]
    faces = np.stack(around, -1)
    a, b, c, d = np.moveaxis(points.reshape(-1, 3)[faces], 2, 0)
    normals, toward = (
        v / np.linalg.norm(v, axis=-1, keepdims=True).clip(1e-30)
        for v in (np.cross(c - a, d - b), -(a + b + c + d))
    )
    facing = (normals * toward).sum(-1) > math.sin(math.radians(_STEEPEST))
    return points, faces[facing], normals[facing]


def ground_albedo(map_file: Path) -> NDArray[np.float32]:
    """A [3, H, W] map of the albedo with which level ground looks as the map shows it."""
    hdri = torch.from_numpy(read_map(map_file))
    lit = irradiance(hdri[None], torch.tensor([[0.0], [0], [1]]))[0, :, :, None]
    albedo = resize(hdri, min(hdri.shape[2], 512)) * math.pi / lit.clamp_min(1e-12)
    albedo[:, : albedo.shape[1] // 2] = albedo[:, albedo.shape[1] // 2, None]
    return albedo.clamp_max(_MOST_ALBEDO).numpy()

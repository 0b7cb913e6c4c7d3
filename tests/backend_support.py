"""Made-up scenes and small helpers for the backend's tests."""

import json
import subprocess
import sys

import numpy as np
import OpenImageIO as oiio
import torch
import torch.nn.functional as F

from limo import tone
from limo.geometry.camera import Lens
from limo.geometry.equirect import Equirect
from limo.geometry.rotation import orientation
from limo.geometry.views import photograph
from limo.media.stills import read_linear, write_image

LENS = Lens(65, 3 / 2)
TILTED = orientation(40, -25, 10)
SHIFTED = Lens(70, 3 / 2, (0.1, -0.05))
BALL_PLACES = [
    [-2.6, 1.0, -7.0],
    [2.4, -0.8, -7.5],
]  # Of unit chrome and grey balls, from the camera.
SUN = (-0.5, 0.6, 0.6)


def scenery(seed=0, width=1024):
    """A textured panorama that stays under white."""
    generator = torch.Generator().manual_seed(seed)
    size = (width // 2, width)
    layers = [torch.randn(1, 1, n, 2 * n, generator=generator) for n in (8, 32, 128)]
    layers.append(0.5 * torch.randn(1, 3, 6, 12, generator=generator))
    logs = sum(F.interpolate(layer, size, mode="bicubic") for layer in layers)
    return (0.15 * (0.35 * logs[0]).exp()).clamp_max(0.85)


def unit(*vector):
    return F.normalize(torch.tensor(vector, dtype=torch.float32), dim=0)


def lamp(direction, irradiance, degrees=1.0, width=512):
    """A map with one round light, of this RGB irradiance."""
    grid = Equirect(width, width // 2)
    cosine = torch.einsum("c,chw->hw", unit(*direction), grid.pixel_directions())
    disc = (cosine >= min(np.cos(np.radians(degrees / 2)), cosine.max())).float()
    return torch.tensor(irradiance).view(3, 1, 1) * disc / (disc * grid.solid_angles()).sum()


def sunny():
    return scenery(width=512) + lamp(SUN, (6.0, 5.0, 4.0))


def toward(hdri, direction):
    grid = Equirect.of(hdri)
    return grid.sample(hdri[None], grid.locate(unit(*direction)).view(1, 2, 1, 1)).flatten()


def plate(panorama, heading=0, pitch=0, lens=LENS, width=384):
    height = round(width / lens.aspect)
    return tone.to_bytes(
        photograph(panorama, lens, orientation(heading, pitch), width, height)
    ).numpy()


def write_frames(folder, plates, first=1):
    for number, pixels in enumerate(plates, first):
        write_image(folder / f"plate.{number:04d}.png", pixels)
    return folder


def write_raw(path, pixels, channels=None, **attributes):
    """[H, W, C] pixels, saved as another program would."""
    spec = oiio.ImageSpec(
        pixels.shape[1],
        pixels.shape[0],
        pixels.shape[2],
        pixels.dtype.name.replace("float32", "float"),
    )
    if channels:
        spec.channelnames = channels
    for name, value in attributes.items():
        if isinstance(value, tuple):
            spec.attribute(name, f"float[{len(value)}]", value)
        else:
            spec.attribute(name.replace("__", ":"), value)
    file = oiio.ImageOutput.create(str(path))
    assert (
        file.open(str(path), spec)
        and file.write_image(np.ascontiguousarray(pixels))
        and file.close()
    )
    return path


def write_shot(path, rotations, first=1, position=(0, 0, 0), **extra):
    frames = []
    for number, rotation in enumerate(rotations, first):
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = rotation, position
        frames.append({"frame": number, "fov": 65, "camera_to_world": matrix.tolist(), **extra})
    path.write_text(json.dumps({"version": 1, "frames": frames}))
    return path


def read_maps(folder):
    return {
        int(file.name.split(".")[1]): torch.from_numpy(read_linear(file))
        for file in sorted(folder.glob("hdri.*.exr"))
    }


def snapshot(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def limo(*arguments, **options):
    command = [sys.executable, "-m", "limo", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)

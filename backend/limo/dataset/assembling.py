"""From Blender's raw renders to plates and maps, each split by light."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from limo.dataset.layers import Pixels, layer, read_channels
from limo.media.plate import finite

SKY = 1e10


@dataclass(frozen=True)
class Plate:
    lights: Pixels  # [L, 3, H, W], summing to the plate.
    depth: Pixels  # [H, W]
    normals: Pixels  # [3, H, W]


def assemble_maps(path: Path, width: int, lights: list[str]) -> Pixels:
    """[probes, L, 3, h, w] maps: each texel is the mean of its cells, by their solid angles."""
    planes = _read_render(path)
    if (unveiled := path.with_suffix(".unveiled.exr")).exists():
        # Lamps that shine through objects which cast no shadow.
        for name, plane in _read_render(unveiled).items():
            top = planes[name][: len(plane)]
            np.maximum(top, plane, out=top)
    with np.load(path.with_suffix(".npz")) as cells:
        texels, weights = cells["texels"].ravel().astype(np.intp), cells["weights"].ravel()
    covered = np.bincount(texels, weights)
    shares = weights / covered[texels]
    parts = _by_light(planes, "Combined", lights)
    maps = [
        np.bincount(texels, plane * shares).astype(np.float32)
        for plane in parts.reshape(-1, len(texels))
    ]
    return np.reshape(maps, (len(parts), 3, -1, width // 2, width)).transpose(2, 0, 1, 3, 4)


def assemble_plate(path: Path, lights: list[str]) -> Plate:
    planes = _read_render(path)
    depth, normals = layer(planes, "Depth", "Z")[0], layer(planes, "Normal", "XYZ")
    depth = np.where(depth < 1e9, depth, np.float32(SKY))
    if "Noisy Image.R" not in planes:
        return Plate(_by_light(planes, "Combined", lights), depth, normals)
    noisy, clean = _by_light(planes, "Noisy Image", lights), finite(layer(planes, "Combined"))
    clean *= _lost_energy(noisy.sum(0), clean)
    shares = _smooth_shares(noisy, clean, depth, normals) if lights[1:] else 1
    return Plate(clean[None] * shares, depth, normals)


def _read_render(path: Path) -> dict[str, Pixels]:
    """With its colours in Rec.709."""
    planes, matrix = read_channels(path), np.load(path.with_name("to_rec709.npy"))
    if not np.allclose(matrix, np.eye(3), atol=1e-3):
        for name in [name[:-2] for name in planes if name.endswith(".R")]:
            converted = np.tensordot(matrix, layer(planes, name), 1)
            planes |= {f"{name}.{c}": plane for c, plane in zip("RGB", converted, strict=True)}
    return planes


def _by_light(planes: dict[str, Pixels], whole: str, lights: list[str]) -> Pixels:
    """[L, 3, H, W] parts that sum to the whole. Light in no group is shared among them."""
    total = finite(layer(planes, whole))
    if not lights[1:]:
        return total[None]
    parts = finite(np.stack([layer(planes, f"Combined_{name}") for name in lights])) + 1e-12
    return parts / parts.sum(0) * total


def _lost_energy(noisy: Pixels, clean: Pixels) -> Pixels:
    """The denoiser takes rare bright samples for noise. This smooth gain puts their light back."""

    def blurred(image: Pixels) -> Pixels:
        height, width = image.shape[1:]
        small = cv2.resize(image.transpose(1, 2, 0), (24, 16), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.5), (width, height)))

    # Relative to the picture, so that a lamp in view does not outweigh the wall around it.
    scale = 1 / (clean.mean(0) + np.median(clean) + 1e-12)
    gain = (blurred(noisy * scale) + 1e-6) / (blurred(clean * scale) + 1e-6)
    return gain.clip(0.8, 1.25).transpose(2, 0, 1)


def _smooth_shares(noisy: Pixels, clean: Pixels, depth: Pixels, normals: Pixels) -> Pixels:
    """Each light's share of each pixel. Denoising every pass would cost as much as the render.

    Shares hold no texture, so they are averaged widely, up to edges of geometry and of the light.
    """
    guide = np.concatenate([normals, 4 * np.log(depth.clip(1e-6))[None]])
    guide = np.concatenate([guide, 1.5 * np.log(clean + 0.05 * np.median(clean) + 1e-12)])
    parts = noisy / (clean + 1e-3 * clean.mean() + 1e-12)
    for step in (1, 2, 4, 8):
        for axis in (-1, -2):
            size = guide.shape[axis]
            total, weights = parts.copy(), np.ones_like(depth)
            for offset in (-step, step):
                beside = (np.arange(size) + offset).clip(0, size - 1)
                weight = np.exp(-np.square(guide.take(beside, axis) - guide).sum(0)) / 2
                total += parts.take(beside, axis) * weight
                weights += weight
            parts = total / weights
    parts += 1e-9
    return parts / parts.sum(0)

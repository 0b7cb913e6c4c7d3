"""From Blender's raw renders to plates and maps, each split by light."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limo.dataset.denoising import clean_map, lost_energy, smooth_shares
from limo.dataset.layers import Pixels, layer, read_channels
from limo.media.plate import finite

SKY = 1e10


@dataclass(frozen=True)
class Plate:
    lights: Pixels  # [L, 3, H, W], summing to the plate.
    depth: Pixels  # [H, W]
    normals: Pixels  # [3, H, W]


def assemble_maps(path: Path, width: int, lights: list[str]) -> Pixels:
    """[probes, L, 3, h, w] maps: each texel is the mean of its cells, by their solid angles.

    If the render was denoised, so are the texels that were not split on a light.
    """
    planes = _read_render(path)
    if (unveiled := path.with_suffix(".unveiled.exr")).exists():
        # Lamps that shine through objects which cast no shadow.
        for name, plane in _read_render(unveiled).items():
            top = planes[name][: len(plane)]
            np.maximum(top, plane, out=top)
    with np.load(path.with_suffix(".npz")) as cells:
        texels, weights = cells["texels"].ravel().astype(np.intp), cells["weights"].ravel()
        fine = int(cells["fine"]) * cells["texels"].shape[1]
    shares = weights / np.bincount(texels, weights)[texels]

    def gathered(parts: Pixels) -> Pixels:
        maps = [
            np.bincount(texels, plane * shares).astype(np.float32)
            for plane in parts.reshape(-1, len(texels))
        ]
        return np.reshape(maps, (len(parts), 3, -1, width // 2, width)).transpose(2, 0, 1, 3, 4)

    if "Noisy Image.R" not in planes:
        return gathered(_by_light(planes, "Combined", lights))
    maps = gathered(_by_light(planes, "Noisy Image", lights))
    clean = gathered(_by_light(planes, "Combined", []))[:, 0]
    split = np.zeros_like(clean[:, 0], bool)
    split.flat[texels[:fine]] = True
    return np.stack([clean_map(*probe) for probe in zip(maps, clean, split, strict=True)])


def assemble_plate(path: Path, lights: list[str]) -> Plate:
    planes = _read_render(path)
    depth, normals = layer(planes, "Depth", "Z")[0], layer(planes, "Normal", "XYZ")
    depth = np.where(depth < 1e9, depth, np.float32(SKY))
    if "Noisy Image.R" not in planes:
        return Plate(_by_light(planes, "Combined", lights), depth, normals)
    noisy, clean = _by_light(planes, "Noisy Image", lights), finite(layer(planes, "Combined"))
    clean *= lost_energy(noisy.sum(0), clean)
    geometry = np.concatenate([normals, 4 * np.log(depth.clip(1e-6))[None]])
    shares = smooth_shares(noisy, clean, geometry) if lights[1:] else 1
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

"""Balls of a known panorama, clean or spoilt, to measure the solvers with.

They come from `finishes` and from supersampling, never from a solver's own forward model.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.evaluate.protocol import LENS
from limo.geometry.balls import Ball
from limo.geometry.finishes import render_finishes
from limo.geometry.rotation import ALONG_X, orientation
from limo.geometry.shading import render_mirror
from limo.geometry.views import photograph
from limo.spheres import EXPOSURES, Brackets, Spheres


@dataclass(frozen=True)
class Faults:
    """Drawn anew for each image, as a generator's would be."""

    gain: float = 0  # Standard deviation, in stops.
    shift: float = 0  # Of all but the brightest exposure, at most, in diameters.
    noise: float = 0  # Standard deviation, in 8-bit codes.


CLEAN = Faults()
DISAGREEING = Faults(gain=0.2, shift=0.012)
NOISY = Faults(gain=0.07, noise=4)


def exposed(panorama: Tensor, heading: float = 0) -> Tensor:
    """The panorama, turned so that `heading` is +X, at the exposure of a plate that looks there."""
    turned = panorama.roll(round(heading / 360 * panorama.shape[2]), 2)
    return turned * tone.auto_exposure(photograph(turned, LENS, orientation(), 192, 128))


def true_crops(truth: Tensor, size: int) -> dict[str, Tensor]:
    """[3, size, size] radiance, averaged over each pixel, on black."""
    fine = Ball(1024, 1024)
    crops = {
        "mirror": render_mirror(truth[None], fine, ALONG_X[None])[0],
        "diffuse": render_finishes(truth, ALONG_X, fine.width, ("diffuse",))["diffuse"],
    }
    return {name: F.adaptive_avg_pool2d(crop * fine.inside(), size) for name, crop in crops.items()}


def photographed(
    frames: list[dict[str, Tensor]],
    evs: tuple[float, ...] = EXPOSURES,
    faults: Faults = CLEAN,
    seed: int = 0,
) -> Spheres:
    """As 8-bit sRGB files would hold them."""
    random = np.random.default_rng(seed)

    def record(crop: Tensor, ev: float) -> Tensor:
        moved = np.round(random.uniform(-1, 1, 2) * faults.shift * crop.shape[1] * (ev != evs[0]))
        linear = crop.roll(moved.astype(int).tolist(), (1, 2)) * 2 ** (
            ev + random.normal(0, faults.gain)
        )
        grain = torch.from_numpy(random.standard_normal(crop.shape, np.float32)) * faults.noise
        return tone.decode((tone.encode(linear) * 255 + grain).round().clamp(0, 255) / 255)

    balls = {}
    for name, first in frames[0].items():
        images = torch.stack([torch.stack([record(f[name], ev) for ev in evs]) for f in frames])
        balls[name] = Brackets(
            Ball(*first.shape[1:]), ALONG_X[None].repeat(len(frames), 0), evs, images
        )
    return Spheres.of(list(range(1, len(frames) + 1)), balls)

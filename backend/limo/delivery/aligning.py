"""`limo align`: an on-set HDRI, lined up with what an estimate saw and driven by its changes."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from limo import tone
from limo.delivery.estimates import confidence_file, read_confidence
from limo.delivery.options import AlignOptions
from limo.delivery.turning import sized, turned
from limo.errors import InputError
from limo.geometry.equirect import Equirect, blur, resize
from limo.geometry.rotation import Array, about
from limo.media.maps import find_maps, read_map
from limo.options import Time
from limo.predict.survey import evenly
from limo.progress import SILENT, Progress
from limo.results import refuse_own_input, staged
from limo.threads import mapped
from limo.writing import describe, write_maps

_GRID = Equirect(256, 128)
_WIDEST_STILL, _WIDEST_SHOT = 4096, 1024  # By default. Each frame is a file of its own.
_KEYFRAMES = 5
_TILTS = (-8, -4, 0, 4, 8)  # Degrees of pitch that an estimated camera may be off by.
_TILT_COST = 2e-4  # In correlation, per square degree.
_POOR_MATCH = 0.45


def align_hdri(
    hdri_file: Path, maps: Path, folder: Path, options: AlignOptions, progress: Progress = SILENT
) -> list[int]:
    """`maps` is a result of `limo estimate`. Returns the frame numbers."""
    hdri, files = torch.from_numpy(read_map(hdri_file)), find_maps(maps)
    refuse_own_input(folder, files.values())
    numbers = list(files)
    if not confidence_file(files[numbers[0]].parent, numbers[0]).exists():
        raise InputError(maps, "has no confidence maps; give a result of limo estimate")

    def evidence(number: int) -> tuple[Tensor, Tensor]:
        """The estimate, and the [H, W] weight of what the plate showed of it, unclipped."""
        confidence = read_confidence(confidence_file(files[number].parent, number))
        clipped, seen, _ = resize(confidence, _GRID.width)
        weight = ((seen > 0.9) & (clipped < 0.1)) * _GRID.solid_angles()
        return resize(torch.from_numpy(read_map(files[number])), _GRID.width), weight

    small = resize(hdri, _GRID.width)
    keys = evenly(numbers, _KEYFRAMES)
    views = [view for view in map(evidence, keys) if view[1].count_nonzero() >= 16]
    if not views:
        raise InputError(maps, "the plate shows too little that is unclipped to line an HDRI up")
    sidecar = describe("align", maps, [hdri_file, *files.values()], options, numbers)
    with staged(folder, sidecar, progress) as staging:
        if options.heading is None:
            rotation, match = find_rotation(small, views)
            if match < _POOR_MATCH:
                progress.warn(
                    f"{hdri_file.name} looks little like the plate (correlation {match:.2f}); "
                    "check its heading, or set it"
                )
        else:
            rotation = about(2, options.heading)
        heading = math.degrees(math.atan2(rotation[1, 0], rotation[0, 0]))
        progress.note(f"Turned {hdri_file.name} by {heading:.1f} degrees")
        width = options.width or min(hdri.shape[2], _WIDEST_SHOT if numbers[1:] else _WIDEST_STILL)
        placed = turned(sized(hdri, width), rotation)
        reference = turned(small, rotation)

        def frames() -> Iterator[tuple[int, Tensor]]:
            gain = _gain(reference, *views[0])
            for number, (seen, weight) in zip(numbers, mapped(evidence, numbers), strict=True):
                gain = _gain(reference, seen, weight) if weight.any() else gain
                yield number, placed * gain

        tracked = progress.track(frames(), "Matching the HDRI", len(numbers))
        write_maps(tracked, numbers, Time.ANIMATED, staging.output)
    return numbers


def find_rotation(hdri: Tensor, views: list[tuple[Tensor, Tensor]]) -> tuple[Array, float]:
    """The turn under which the HDRI's detail best matches the views', and their correlation."""
    known = _detail(hdri, torch.ones(hdri.shape[1:]))
    weights = sum(weight for _, weight in views) + torch.zeros(())
    shown = sum(_detail(seen, weight > 0) * weight for seen, weight in views) / (weights + 1e-12)
    inside = weights > 0
    directions, weight = _GRID.pixel_directions()[:, inside], weights[inside]
    target = shown[:, inside] * weight / (shown[:, inside].square() * weight).sum().sqrt()
    middle = (directions @ weight).numpy()
    facing = about(2, math.degrees(math.atan2(middle[1], middle[0])))

    def rotation(heading: float, pitch: float, roll: float) -> Array:
        return facing @ about(1, pitch) @ about(0, roll) @ facing.T @ about(2, heading)

    def correlations(rotations: Array) -> Tensor:
        local = torch.einsum("tji,jn->itn", torch.from_numpy(rotations).float(), directions)
        found = _GRID.sample(known[None], _GRID.locate(local)[None])[0]
        spread = (found.square() @ weight).sum(0).sqrt()
        return (found * target[:, None]).sum((0, 2)) / spread.clamp_min(1e-9)

    def costs(angles: Array) -> Array:
        matches = correlations(np.stack([rotation(*each) for each in angles])).numpy()
        return _TILT_COST * np.square(angles[:, 1:]).sum(1) - matches

    tried = np.array([[(heading, pitch, 0) for heading in range(0, 360, 2)] for pitch in _TILTS])
    start = tried.reshape(-1, 3)[np.concatenate([costs(row) for row in tried]).argmin()]
    simplex = start + np.vstack([np.zeros(3), 1.5 * np.eye(3)])
    settings = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-5}
    best = minimize(lambda x: costs(x[None])[0], start, method="Nelder-Mead", options=settings).x
    return rotation(*best), float(correlations(rotation(*best)[None]))


def _detail(hdri: Tensor, known: Tensor) -> Tensor:
    """Log radiance less its local mean, which exposure and white balance leave alone."""
    typical = tone.grey(hdri)[0][known > 0].median().clamp_min(1e-9)
    logs = (hdri / typical).clamp(1 / 30, 30).log() * known
    fine, coarse = (blur(logs, s) / blur(known.float(), s).clamp_min(1e-3) for s in (1.2, 10))
    return fine - coarse


def _gain(reference: Tensor, seen: Tensor, weight: Tensor) -> Tensor:
    """[3, 1, 1]. The middle half of the ratios, so that actors and parallax do not count."""
    inside = weight > 0
    ratios = (seen[:, inside] / reference[:, inside].clamp_min(1e-12)).clamp_min(1e-12).log()
    count = ratios.shape[1]
    middle = ratios.sort(1).values[:, count // 4 : count - count // 4]
    return middle.mean(1).exp().view(3, 1, 1)

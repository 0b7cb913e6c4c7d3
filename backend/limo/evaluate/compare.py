"""`limo evaluate`: a sequence of maps against the true one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from limo import pictures, tone
from limo.errors import InputError
from limo.evaluate import flicker, metrics
from limo.geometry.equirect import resize
from limo.geometry.finishes import FINISHES
from limo.geometry.rotation import ALONG_X, Array
from limo.media.maps import find_maps, read_map
from limo.media.stills import write_image
from limo.progress import SILENT, Progress
from limo.shot import read_cameras
from limo.writing import previewed

_PER_FRAME = {
    "rmse": metrics.rmse,
    "si_rmse": metrics.scale_invariant_rmse,
    "ssim": metrics.ssim,
    "angular_error": metrics.angular_error,
}


@dataclass(frozen=True, eq=False)
class Pair:
    number: int
    guess: Tensor
    truth: Tensor
    rotation: Array  # Of the camera that the balls are seen through.


def compare(
    guess: Path,
    truth: Path,
    shot: Path | None = None,
    picture: Path | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Means over the frames. The balls are seen through the shot's cameras, else along +X."""
    files = _pair(guess, truth)
    cameras = read_cameras(shot, list(files)) if shot else {}
    read = lru_cache(2)(lambda file: torch.from_numpy(read_map(file)))

    def pair(number: int) -> Pair:
        ours, true = map(read, files[number])
        return Pair(number, ours, true, cameras[number].rotation if cameras else ALONG_X)

    report = score(map(pair, progress.track(files, "Comparing", len(files))))
    if picture:
        rows = [
            _row(f"guess, frame {p.number}", p.guess, p.rotation)
            + _row("truth", p.truth, p.rotation)
            for p in map(pair, previewed(list(files)))
        ]
        write_image(picture, pictures.contact_sheet(rows))
    return report


def score(pairs: Iterable[Pair]) -> dict[str, Any]:
    """Means over the consecutive frames of one probe."""
    of_balls: dict[str, dict[str, list[float]]] = {finish: defaultdict(list) for finish in FINISHES}
    of_maps: dict[str, list[float]] = defaultdict(list)
    left_out = dict.fromkeys(("t_lpips", "t_lpips_diff", "warped_error"), "it needs two frames")
    last, earlier = None, None
    for pair in pairs:
        ours = metrics.shown_balls(pair.guess, pair.rotation)
        if not (last and last.truth is pair.truth and last.rotation is pair.rotation):
            true = metrics.shown_balls(pair.truth, pair.rotation)
        of_maps["irradiance_error"].append(metrics.irradiance_error(pair.guess, pair.truth))
        of_maps["key_light_error"].append(metrics.key_light_error(pair.guess, pair.truth))
        for finish, found in of_balls.items():
            for name, metric in _PER_FRAME.items():
                found[name].append(metric(ours[finish], true[finish]))
            if earlier:
                steps = (earlier[0][finish], ours[finish], earlier[1][finish], true[finish])
                found["warped_error"].append(flicker.warped_error(*steps))
                if isinstance(distance := flicker.load_lpips(), str):
                    left_out = dict.fromkeys(("t_lpips", "t_lpips_diff"), distance)
                    continue
                left_out = {}
                found["t_lpips"].append(distance(*steps[:2]))
                found["t_lpips_diff"].append(found["t_lpips"][-1] - distance(*steps[2:]))
        last, earlier = pair, (ours, true)
    return {
        "version": 1,
        "frames": len(of_maps["irradiance_error"]),
        "balls": {f: {n: abs(fmean(v)) for n, v in found.items()} for f, found in of_balls.items()},
        **{name: fmean(values) for name, values in of_maps.items()},
        "left_out": left_out,
    }


def _pair(guess: Path, truth: Path) -> dict[int, tuple[Path, Path]]:
    """By frame number. A single true map serves every frame."""
    ours, true = find_maps(guess), find_maps(truth)
    if len(true) == 1:
        true = dict.fromkeys(ours, *true.values())
    if missing := [number for number in ours if number not in true]:
        raise InputError(truth, f"has no map for frame {missing[0]} of {guess}")
    return {number: (file, true[number]) for number, file in ours.items()}


def _row(label: str, hdri: Tensor, rotation: Array) -> pictures.Row:
    balls = metrics.shown_balls(hdri, rotation)
    tiles = [(finish, pictures.ball_tile(tone.decode(ball))) for finish, ball in balls.items()]
    return [(label, resize(hdri, 2 * pictures.HEIGHT)), *tiles]

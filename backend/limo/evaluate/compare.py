"""`limo evaluate`: a sequence of maps against the true one."""

import sys
from collections import defaultdict
from contextlib import redirect_stdout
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


def compare(
    guess: Path,
    truth: Path,
    shot: Path | None = None,
    picture: Path | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Means over the frames. The balls are seen through the shot's cameras, else along +X."""
    pairs = _pair(guess, truth)
    cameras = read_cameras(shot, list(pairs)) if shot else {}
    with redirect_stdout(sys.stderr):  # A download reports on stdout, which may hold our JSON.
        distance = flicker.load_lpips() if len(pairs) > 1 else "it needs two frames"
    left_out = (
        dict.fromkeys(("t_lpips", "t_lpips_diff"), distance) if isinstance(distance, str) else {}
    )
    if len(pairs) == 1:
        left_out["warped_error"] = "it needs two frames"

    of_balls: dict[str, dict[str, list[float]]] = {finish: defaultdict(list) for finish in FINISHES}
    of_maps: dict[str, list[float]] = defaultdict(list)
    pictured = previewed(list(pairs)) if picture else []
    rows, earlier = [], None
    for number, files in progress.track(pairs.items(), "Comparing", len(pairs)):
        maps = [torch.from_numpy(read_map(file)) for file in files]
        rotation: Array = cameras[number].rotation if cameras else ALONG_X
        ours, true = (metrics.shown_balls(hdri, rotation) for hdri in maps)
        of_maps["irradiance_error"].append(metrics.irradiance_error(*maps))
        of_maps["key_light_error"].append(metrics.key_light_error(*maps))
        for finish, found in of_balls.items():
            for name, metric in _PER_FRAME.items():
                found[name].append(metric(ours[finish], true[finish]))
            if earlier:
                steps = (earlier[0][finish], ours[finish], earlier[1][finish], true[finish])
                found["warped_error"].append(flicker.warped_error(*steps))
                if not isinstance(distance, str):
                    found["t_lpips"].append(distance(*steps[:2]))
                    found["t_lpips_diff"].append(found["t_lpips"][-1] - distance(*steps[2:]))
        earlier = (ours, true)
        if number in pictured:
            rows.append(
                _row(f"guess, frame {number}", maps[0], ours) + _row("truth", maps[1], true)
            )
    if picture:
        write_image(picture, pictures.contact_sheet(rows))
    return {
        "version": 1,
        "frames": len(pairs),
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


def _row(label: str, hdri: Tensor, balls: dict[str, Tensor]) -> pictures.Row:
    tiles = [(finish, pictures.ball_tile(tone.decode(ball))) for finish, ball in balls.items()]
    return [(label, resize(hdri, 2 * pictures.HEIGHT)), *tiles]

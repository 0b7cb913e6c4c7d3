"""Undoing a camera's tone curve, from brackets whose exposures are known."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from limo.balls.crops import Image

_KNOTS = np.log([0.002, 0.006, 0.018, 0.06, 0.18, 0.35, 0.6, 0.85])
_ANCHOR = 4  # Mid grey keeps its value, so the map matches the photo's exposure.


def fit_response(exposures: list[Image], evs: tuple[float, ...]) -> Callable[[Image], Image]:
    """From the same pixels at each exposure, read as if sRGB. Gives those values' true ones.

    Equal quantiles of two exposures show equal light, however the pixels have moved. The
    correction is a smooth gain in the log, held toward none (after Debevec and Malik, 1997).
    """
    hats = np.eye(len(_KNOTS))
    rows, targets = [0.1 * np.diff(hats, 2, 0), 0.02 * hats, 100 * hats[[_ANCHOR]]], []
    targets.append(np.zeros(sum(map(len, rows))))
    levels = [np.quantile(image, np.linspace(0.02, 0.98, 49)) for image in exposures]
    for (bright, dark), stops in zip(pairwise(levels), -np.diff(evs), strict=True):
        held = (bright < 0.85) & (dark > 0.004)
        first, second = np.log(bright[held]), np.log(dark[held])
        rows.append(
            np.stack([np.interp(first, _KNOTS, h) - np.interp(second, _KNOTS, h) for h in hats], 1)
        )
        targets.append(stops * np.log(2) - (first - second))
    gains = np.linalg.lstsq(np.vstack(rows), np.concatenate(targets), rcond=None)[0]

    def correct(values: Image) -> Image:
        return (values * np.exp(np.interp(np.log(values + 1e-9), _KNOTS, gains))).astype(np.float32)

    return correct

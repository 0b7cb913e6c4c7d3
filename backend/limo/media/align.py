"""Lining up two exposures of one picture."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def displacement(
    bright: NDArray[np.float32], dark: NDArray[np.float32], stops: float, reach: int
) -> tuple[float, float]:
    """How many pixels right and down `dark` lies, up to `reach`. Both are [H, W], linear, 0..1."""
    # Only what both exposures hold is comparable: above the noise of one, under the other's clip.
    floor = min(0.002 * 2**stops, 0.4)
    first, second = (np.log(np.clip(image, floor, 0.8)) for image in (bright, dark * 2**stops))
    if min(first.std(), second.std()) < 1e-4:
        return 0, 0
    scores = cv2.matchTemplate(second, first[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if best < 0.5 or not (0 < x < 2 * reach and 0 < y < 2 * reach):
        return 0, 0
    return x - reach + peak_offset(scores[y, x - 1 : x + 2]), y - reach + peak_offset(
        scores[y - 1 : y + 2, x]
    )


def peak_offset(three: NDArray[Any]) -> float:
    """Where the parabola through three samples peaks, from the middle one."""
    before, middle, after = map(float, three)
    return 0.5 * (before - after) / min(before - 2 * middle + after, -1e-12)

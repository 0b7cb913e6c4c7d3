"""Which pixels the camera could not record."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Compression scatters white over the top few codes, and a ramp does not flicker as a step would.
_RAMP = np.round(np.clip((np.arange(256) - 244) / 9, 0, 1) * 255).astype(np.uint8)
_SQUARE = (np.arange(256, dtype=np.float32) / 255) ** 2


def clipping(codes: NDArray[np.uint8]) -> NDArray[np.float32]:
    """[H, W] in 0..1 from [H, W, 3] codes: 1 where every channel is clipped, 1/9 for one."""
    share = cv2.transform(cv2.LUT(codes, _RAMP), np.full((1, 3), 1 / 3))
    return np.asarray(cv2.LUT(share, _SQUARE), np.float32)

"""LiMo's errors over time, on consecutive frames of a ball from `shown_balls`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import cv2
import torch
from torch import Tensor

from limo.evaluate.metrics import SIZE, rmse
from limo.geometry.projection import pixel_centres, sample_clamped

Distance = Callable[[Tensor, Tensor], float]


def warped_error(before: Tensor, after: Tensor, true_before: Tensor, true_after: Tensor) -> float:
    """The RMSE between two frames, once the first is moved as the truth moved.

    The flow is OpenCV's DIS, where the paper's is RAFT.
    """
    now, then = ((image.mean(0) * 255).byte().numpy() for image in (true_after, true_before))
    method: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = method.calc(now, then, None)
    origins = pixel_centres(SIZE, SIZE) + torch.from_numpy(flow).permute(2, 0, 1) / SIZE
    return rmse(sample_clamped(before[None], origins[None])[0], after)


@cache
def load_lpips() -> Distance | str:
    """AlexNet's LPIPS, or the reason why it cannot be had."""
    try:
        import lpips

        with redirect_stdout(sys.stderr):  # A download reports on stdout, which may hold our JSON.
            network = lpips.LPIPS(net="alex", verbose=False)
    except ImportError:
        return "it needs the lpips package: pip install lpips"
    except (OSError, RuntimeError) as error:
        return f"AlexNet could not be loaded: {error}"

    @torch.no_grad()
    def distance(first: Tensor, second: Tensor) -> float:
        return float(network(first[None], second[None], normalize=True))

    return distance

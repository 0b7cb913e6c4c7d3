"""The picture that the tests of reading save in many ways."""

import numpy as np
import torch
from backend_support import plate, scenery

from limo import tone
from limo.media.footage import open_footage

CODES = plate(scenery(width=256))
LINEAR = tone.decode(torch.from_numpy(CODES) / 255).numpy()


def first(path, space=None):
    return next(open_footage(path, space).plates(384))


def interleaved(planes):
    return planes.transpose(1, 2, 0)


def flat(code):
    return np.full((3, 64, 96), code, np.uint8)


FLOATS = np.ascontiguousarray(interleaved(LINEAR))

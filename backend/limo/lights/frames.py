"""Streaming footage, all of whose frames must have one size."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from limo.errors import InputError
from limo.lights.solving import Array
from limo.media import stills
from limo.media.footage import Footage, Stills
from limo.media.plate import Picture
from limo.threads import mapped

Result = TypeVar("Result")


def each_frame(
    footage: Footage,
    numbers: Sequence[int],
    work: Callable[[int, Picture], Result],
    size: tuple[int, ...],
    others: str = "earlier frames",
) -> Iterator[Result]:
    """`work` on each frame, on several threads. `size` is the height and width of the `others`."""

    def checked(frame: tuple[int, Picture]) -> Result:
        height, width = frame[1].pixels.shape[:2]
        if (height, width) != size[:2]:
            cause = f"is {width}x{height}, but {others} are {size[1]}x{size[0]}"
            raise InputError(footage.files[frame[0]], f"{cause}; all must have the same size")
        return work(*frame)

    if isinstance(footage, Stills):
        return mapped(lambda number: checked((number, picture_of(footage, number))), numbers)
    return mapped(checked, zip(numbers, footage.pictures(numbers), strict=True))


def picture_of(footage: Footage, number: int) -> Picture:
    if isinstance(footage, Stills):
        return stills.read_picture(footage.files[number], footage.space)
    (picture,) = footage.pictures([number])
    return picture


def recorded_exposures(footage: Footage) -> Array | None:
    """Each photo's exposure by its EXIF, if all have one."""
    exposures = []
    for file in footage.files.values() if isinstance(footage, Stills) else ():
        if (exposure := stills.read_exposure(file)) is None:
            return None
        exposures.append(exposure)
    return np.array(exposures) if exposures else None

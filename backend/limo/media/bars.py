"""Letterbox and pillarbox bars, and the window of the frame that they leave to the picture.

Bars are dark, flat and paired, and end in a sharp, straight edge. A night sky or a dark wall
lacks at least one of these.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limo.media.colour import to_linear
from limo.media.plate import Picture

Pair = tuple[float, float]

# Levels are roughly 8-bit codes, whatever the footage's encoding.
_DARKEST_GREY = 28  # Above video's black, even when its range is misread.
_NOISE, _LIT = 1.5, 4
_RINGING = 8  # Pixels from an edge, within which compression disturbs a bar.
_THICKEST = 0.4  # Of the frame: a scope picture in an upright phone video has 0.38.
_SAMPLES = 192  # Along each line of pixels.


@dataclass(frozen=True)
class Window:
    """In 0..1 from the frame's top left."""

    left: float = 0
    top: float = 0
    width: float = 1
    height: float = 1

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The rows and columns of an [H, W, ...] image of the frame that lie wholly inside."""

        def run(start: float, length: float, size: int) -> slice:
            first = min(math.ceil(start * size - 1e-6), size - 1)
            return slice(first, max(math.floor((start + length) * size + 1e-6), first + 1))

        return run(self.top, self.height, shape[0]), run(self.left, self.width, shape[1])

    def crop(self, picture: Picture) -> Picture:
        if self == WHOLE:
            return picture
        inside = self.slices(picture.pixels.shape)
        aspect = picture.aspect * self.width / self.height
        # EXIF was written before the bars were added, so its diagonal is the picture's.
        share = math.hypot(1, 1 / picture.aspect) / math.hypot(1, 1 / aspect)
        fov = picture.fov and _scaled(picture.fov, share)
        blank = None if picture.blank is None else picture.blank[inside]
        return Picture(picture.pixels[inside], picture.space, aspect, fov, blank)

    def place(self, u: float, v: float) -> Pair:
        """A position in the frame, as one in the window."""
        return (u - self.left) / self.width, (v - self.top) / self.height

    def fov(self, of_frame: float) -> float:
        """The window's horizontal field of view, in degrees."""
        return of_frame if self.width == 1 else _scaled(of_frame, self.width)

    def shift(self, of_frame: Pair, aspect: float) -> Pair:
        """The window's lens shift. `aspect` is that of the picture inside."""
        u, v = self.place(0.5, 0.5)
        return of_frame[0] / self.width + (0.5 - u), of_frame[1] / self.width + (v - 0.5) / aspect

    def frame_lens(self, fov: float, aspect: float, shift: Pair) -> tuple[float, Pair]:
        """The whole frame's field of view and shift, given the window's."""
        frame = Window(*self.place(0, 0), 1 / self.width, 1 / self.height)
        return frame.fov(fov), frame.shift(shift, aspect * self.height / self.width)

    def in_frame(self, planes: NDArray[Any]) -> NDArray[Any]:
        """[C, H, W] planes of the window, with their edges carried on to the frame's."""
        (left, top), (right, bottom) = self.place(0, 0), self.place(1, 1)
        margins = np.multiply([[0, -top, -left], [0, bottom - 1, right - 1]], planes.shape)
        return np.pad(planes, margins.T.round().astype(int), "edge")


WHOLE = Window()


def find_window(pictures: Iterable[Picture]) -> Window:
    """What bars leave of these frames of one shot. It takes only as many as it needs."""
    window, brightest = WHOLE, None
    for picture in pictures:
        if not _has_dark_edges(picture):
            return WHOLE
        lines = _levels(picture, 0), _levels(picture, 1)
        if brightest and brightest[0].shape + brightest[1].shape != lines[0].shape + lines[1].shape:
            return WHOLE
        brightest = tuple(map(np.maximum, lines, brightest or lines))
        earlier, window = window, _window(*brightest)
        if window == earlier != WHOLE:
            break
    return window


def _has_dark_edges(picture: Picture) -> bool:
    outermost = (np.median(_levels(picture, axis, [0, -1]), 1) for axis in (0, 1))
    return any(pair.max() <= _DARKEST_GREY for pair in outermost)


def _levels(picture: Picture, axis: int, which: Any = np.s_[:]) -> NDArray[np.float32]:
    """[lines, `_SAMPLES`] brightness along rows, for axis 0, or along columns."""
    along = np.linspace(0, picture.pixels.shape[1 - axis] - 1, _SAMPLES).round().astype(int)
    codes = picture.pixels.swapaxes(0, axis)[which][:, along]
    grey = to_linear(codes, picture.space).clip(0).mean(2)
    if picture.blank is not None:
        grey[picture.blank.swapaxes(0, axis)[which][:, along]] = 0
    if codes.dtype.kind == "f":  # They have any scale, and a dim one must not look all black.
        grey /= np.clip(8 * picture.pixels[::16, ::16].mean(), 1e-12, 1)
    toe, curve = 3294 * grey, 269 * grey.clip(0.0031) ** (1 / 2.4) - 14
    return np.minimum(toe, curve)


def _window(rows: NDArray[np.float32], columns: NDArray[np.float32]) -> Window:
    left, right = _bars(columns)
    # With bars on all four sides, each pair is judged only between the other two.
    top, bottom = _bars(_between(rows, left, right))
    left, right = _bars(_between(columns, top, bottom))
    return Window(left, top, 1 - left - right, 1 - top - bottom)


def _between(lines: NDArray[np.float32], before: float, after: float) -> NDArray[np.float32]:
    return lines[:, round(before * _SAMPLES) : round((1 - after) * _SAMPLES)]


def _bars(lines: NDArray[np.float32]) -> Pair:
    """The thickness of the first and the last bar, as shares of the frame."""
    sides = lines, lines[::-1]
    first, last = map(_edge, sides)
    if not (first and last and 0.5 <= first / last <= 2):
        # The picture may itself be black along one bar, which is then as thick as the other.
        first = last = min(first or last, last or first)
    if first and _is_flat(sides[0][:first]) and _is_flat(sides[1][:last]):
        return first / len(lines), last / len(lines)
    return 0, 0


def _edge(lines: NDArray[np.float32]) -> int:
    """How many dark lines come before a sharp and straight edge; 0 if there is none."""
    profile = np.median(lines, 1)
    black = profile[0]
    lit = int(np.argmax(profile > black + _LIT))
    if not 0 < lit <= _THICKEST * len(lines):
        return 0
    near = profile[lit - 1 : lit + _RINGING]
    edge, rise = lit + int(np.diff(near).argmax()), near.max() - black
    sharp = np.diff(near).max() > 0.35 * rise
    straight = np.percentile(lines[max(edge - 3, 0)], 95) - black < max(0.3 * rise, _LIT)
    return edge if sharp and straight else 0


def _is_flat(bar: NDArray[np.float32]) -> bool:
    """But for subtitles, and the ringing along its inner edge."""
    outer = bar[: max(len(bar) - _RINGING, (len(bar) + 3) // 4)]
    black = np.median(outer)
    return bool(black <= _DARKEST_GREY and (np.abs(outer - black) <= _NOISE).mean() > 0.8)


def _scaled(fov: float, share: float) -> float:
    return 2 * math.degrees(math.atan(share * math.tan(math.radians(fov) / 2)))

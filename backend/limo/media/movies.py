"""Movies, through PyAV. Frame N is the picture on screen at (N - 1) / rate, as in Blender."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray

from limo.errors import InputError
from limo.files import atomic, require_file
from limo.media import colour
from limo.media.plate import Picture, plate_size

# By the code points of ITU-T H.273. Other movies read as sRGB, which is how Blender shows them.
_BY_TRANSFER = {8: colour.LINEAR, 16: colour.PQ, 18: colour.HLG}
_BY_PRIMARIES = {9: colour.REC2020, 12: colour.DISPLAY_P3}
# Without the last two flags, FFmpeg's conversion comes out over a code too dark.
_EXACT = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def timeline(path: Path) -> NDArray[np.int64]:
    """For each frame from 1, the index of the stored picture that it shows. Decodes nothing."""
    with _opened(path) as (container, stream):
        times: list[float] = []
        end = 0.0
        for packet in container.demux():
            if packet.size == 0 or packet.is_discard:
                continue
            if packet.is_corrupt:
                raise InputError(path, "the movie is damaged or cut off")
            stamp = packet.pts if packet.pts is not None else packet.dts or 0
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                times.append(float(stamp * packet.time_base))
        rate = float(stream.guessed_rate or 25)
        promised = (container.duration or 0) / av.time_base
    if not times:
        raise InputError(path, "the movie is cut off, or has no frames")
    if end < promised - max(1.5 / rate, 0.1):
        raise InputError(path, f"the movie is cut off at {end:.1f} s of {promised:.1f} s")
    if len(set(times)) < len(times):  # No usable time stamps.
        return np.arange(len(times))
    starts = (np.sort(times) - min(times)) * rate
    # The tolerance absorbs containers that round their stamps to a millisecond.
    return np.searchsorted(starts, np.arange(round(starts[-1]) + 1) + 0.1) - 1


def read_pictures(
    path: Path, indices: Iterable[int], side: int, space: str | None = None
) -> Iterator[Picture]:
    """The stored pictures at these rising indices, at most `2 * side` pixels long."""
    with _opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        frames, position, reformatter = container.decode(stream), -1, VideoReformatter()
        for index in indices:
            while position < index:
                frame, position = next(frames, None), position + 1
            if frame is None or frame.is_corrupt:
                raise InputError(path, f"the movie is damaged or cut off at frame {index + 1}")
            aspect = frame.width / frame.height * float(stream.sample_aspect_ratio or 1)
            width, height = plate_size(aspect, side)
            deep = frame.format.components[0].bits > 8
            pixels = reformatter.reformat(
                frame,
                min(frame.width, 2 * width),
                min(frame.height, 2 * height),
                "rgb48le" if deep else "rgb24",
                interpolation=_EXACT,
            ).to_ndarray()
            turns = round(frame.rotation / 90)
            tagged = _BY_TRANSFER.get(frame.color_trc) or _BY_PRIMARIES.get(frame.color_primaries)
            yield Picture(
                np.ascontiguousarray(np.rot90(pixels, turns)),
                space or tagged or colour.SRGB,
                1 / aspect if turns % 2 else aspect,
            )


def write_movie(path: Path, frames: Iterable[NDArray[np.uint8]], rate: int = 24) -> None:
    """Atomically write [3, H, W] sRGB frames of even size as H.264."""
    with atomic(path) as scratch, av.open(str(scratch.absolute()), "w") as container:
        stream = container.add_stream("libx264", Fraction(rate), {"crf": "16", "preset": "fast"})
        stream.codec_context.colorspace = 1  # Rec.709
        reformatter = VideoReformatter()
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.height, stream.width = pixels.shape[1:]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels.transpose(1, 2, 0)))
            flags = Interpolation.BILINEAR | Interpolation.ACCURATE_RND
            frame = reformatter.reformat(
                frame, format="yuv420p", dst_colorspace=Colorspace.ITU709, interpolation=flags
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    require_file(path)
    try:
        # An absolute path cannot be mistaken for a URL.
        with av.open(str(path.absolute()), metadata_errors="replace") as container:
            if not container.streams.video:
                raise InputError(path, "the file has no video")
            yield container, container.streams.best("video")
    except av.FFmpegError as error:
        raise InputError(path, f"not a movie, or cut off ({error.strerror})") from error

"""Timing and tags of movies."""

import re
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from media_support import write_clip
from sample_picture import first, flat

from limo import tone
from limo.errors import InputError
from limo.media.footage import open_footage
from limo.media.movies import write_movie


def test_hlg_reference_white_is_one(tmp_path):
    clip = write_clip(tmp_path / "hlg.mp4", [flat(191)] * 2, color_trc=18, color_primaries=9)
    assert first(clip).pixels[:3].mean() == pytest.approx(1, rel=0.04)


def test_a_dropped_frame_keeps_later_frames_in_time(tmp_path):
    stamps = [0, 1, 2, 3, 5, 6, 7, 8]
    clip = write_clip(
        tmp_path / "a.mp4", [flat(20 * (stamp + 1)) for stamp in stamps], stamps=stamps
    )
    plates = open_footage(clip).plates(32)
    shown = [round(float(tone.encode(torch.tensor(p.pixels[0, 0, 0]))) * 255 / 20) for p in plates]
    assert shown == [1, 2, 3, 4, 4, 6, 7, 8, 9]


@pytest.mark.parametrize("name", ["a.mkv", "take %d 100%.mp4"])
def test_a_movies_name_and_latin_1_tags_are_only_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_movie(Path(name), [flat(90)] * 2)
    stored = Path(name).read_bytes()
    assert b"Lavf" in stored
    Path(name).write_bytes(stored.replace(b"Lavf", "Café".encode("latin-1")))
    pictures = list(open_footage(Path(name)).pictures())
    assert [picture.pixels[9, 9, 0] for picture in pictures] == pytest.approx([90, 90], abs=1)


def test_a_movies_container_supplies_the_tags_that_its_pictures_lack(tmp_path):
    red = flat(40) * np.uint8([5, 1, 1])[:, None, None]
    path = write_clip(
        tmp_path / "a.mov", [red] * 2, "prores_ks", "yuv422p10le", color_primaries=1, color_trc=1
    )
    stored = bytearray(path.read_bytes())
    for match in re.finditer(b"icpf", stored):
        stored[match.end() + 16] = 2  # The frame's own matrix: unspecified.
    path.write_bytes(stored)
    assert next(open_footage(path).pictures()).pixels[9, 9] / 257 == pytest.approx(
        red[:, 0, 0], 0.02
    )


def test_a_tiny_movie_that_claims_to_last_for_days_is_refused(tmp_path):
    stamps = [*range(30), 10**7]
    with pytest.raises(InputError, match="limit of 1,048,574 frames"):
        open_footage(write_clip(tmp_path / "a.mkv", [flat(9)] * 31, stamps=stamps))


@pytest.mark.parametrize("name", ["cut.ts", "cut.mkv"])
def test_a_clip_cut_without_encoding_starts_at_its_first_whole_picture(tmp_path, name):
    gop = {
        "crf": "4",
        "x264-params": "open-gop=1:keyint=8:b-adapt=0:bframes=3:scenecut=0:repeat-headers=1",
    }
    whole = write_clip(tmp_path / "a.mp4", [flat(8 * i + 8) for i in range(24)], options=gop)
    with av.open(whole) as source, av.open(tmp_path / name, "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets[[i for i, p in enumerate(packets) if p.is_keyframe][1] :]:
            packet.stream = stream
            cut.mux(packet)
    pictures = open_footage(tmp_path / name).pictures()
    assert [round(p.pixels.mean() / 8) - 1 for p in pictures] == list(range(8, 24))

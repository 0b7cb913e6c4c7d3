"""Folders of numbered frames."""

import numpy as np
import OpenImageIO as oiio
import pytest
from backend_support import read_maps, write_frames, write_raw
from sample_picture import CODES, FLOATS, flat

from limo.errors import InputError
from limo.estimating import estimate
from limo.media import stills
from limo.media.depth import DepthPass
from limo.media.footage import open_footage
from limo.media.sequences import find_frames, find_siblings
from limo.options import EstimateOptions
from limo.progress import JsonProgress


def test_frames_are_streamed(tmp_path, monkeypatch):
    write_frames(tmp_path, [flat(9)] * 40)
    opened, read = [], stills.read_picture
    monkeypatch.setattr(stills, "read_picture", lambda *a: opened.append(a) or read(*a))
    for count, _ in enumerate(open_footage(tmp_path).plates(32), 1):
        assert len(opened) <= count + 8
    assert len(opened) == 40


@pytest.mark.parametrize(
    ("names", "asked", "expected"),
    [
        ("p.1001.exr p.1002.exr", "p.1002.exr", {1002: "p.1002.exr"}),
        (
            "p.1001.exr p.1003.exr q.1002.exr",
            "p.####.exr",
            {1001: "p.1001.exr", 1003: "p.1003.exr"},
        ),
        ("9.png 10.PNG ._9.png Thumbs.db", ".", {9: "9.png", 10: "10.PNG"}),
        ("p.7.png p.8.png poster.jpg", ".", {7: "p.7.png", 8: "p.8.png"}),
        ("b.png A.jpg", ".", {1: "A.jpg", 2: "b.png"}),
        ("p.7.png p.8.png a.jpg b.jpg", ".", {7: "p.7.png", 8: "p.8.png"}),
        ("p.007.fx.exr p.009.fx.exr", ".", {7: "p.007.fx.exr", 9: "p.009.fx.exr"}),
        ("p_20240131.1001.exr", "p_20240131.1001.exr", {1001: "p_20240131.1001.exr"}),
        ("IMG_20240131_120000.jpg", "IMG_20240131_120000.jpg", {1: "IMG_20240131_120000.jpg"}),
        (
            "20240201_000004.jpg 20240131_235959.jpg 20240201_000009.jpg",
            ".",
            {1: "20240131_235959.jpg", 2: "20240201_000004.jpg", 3: "20240201_000009.jpg"},
        ),
        ("photo.jpg", "photo.jpg", {1: "photo.jpg"}),
        ("take#2.jpg", "take#2.jpg", {2: "take#2.jpg"}),
        (
            "DSC_20240131120000.jpg DSC_20240131115959.jpg",
            ".",
            {1: "DSC_20240131115959.jpg", 2: "DSC_20240131120000.jpg"},
        ),
    ],
)
def test_frame_numbers(tmp_path, names, asked, expected):
    for name in names.split():
        (tmp_path / name).write_text("x")
    assert {n: file.name for n, file in find_frames(tmp_path / asked).items()} == expected


def test_ambiguous_folders_are_refused(tmp_path):
    for name in ("a.1.png", "a.2.png", "b.1.png", "b.2.png"):
        (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=r"a\.####\.png, b\.####\.png"):
        find_frames(tmp_path)
    assert list(find_frames(tmp_path, unrelated=True)) == [1, 2, 3, 4]
    assert list(find_siblings(tmp_path / "b.2.png").values()) == [
        tmp_path / "b.1.png",
        tmp_path / "b.2.png",
    ]
    (tmp_path / "a.01.png").write_text("x")
    with pytest.raises(InputError, match="is frame 1, and so is"):
        find_frames(tmp_path / "a.#.png")


def test_frames_of_mixed_sizes_are_refused(tmp_path):
    write_frames(tmp_path, [CODES, flat(9)])
    with pytest.raises(InputError, match=r"plate\.0002\.png: is 96x64"):
        list(open_footage(tmp_path).plates(64))


def test_one_file_of_a_depth_pattern_does_not_serve_every_frame(tmp_path):
    path = write_raw(tmp_path / "z.0001.exr", FLOATS[..., :1], ["Z"])
    assert DepthPass(path, [1, 2]).files == {1: path, 2: path}
    with pytest.raises(InputError, match="no depth for frame 2"):
        DepthPass(tmp_path / "z.####.exr", [1, 2])


def test_broken_frames_and_gaps_leave_the_other_frames_alone(tmp_path, capsys):
    specked = FLOATS.copy()
    specked[::31, ::29], specked[9, 9], specked[90, 90] = np.nan, np.inf, -np.inf
    frames = {1: FLOATS * 1e-12, 2: FLOATS, 3: -FLOATS, 4: specked, 5: FLOATS + 1e30, 9: FLOATS}
    for number, pixels in frames.items():
        write_raw(tmp_path / f"p.{number}.exr", pixels)
    options = EstimateOptions(width=64, fov=60)
    estimate(tmp_path / "p.#.exr", tmp_path / "all", options, JsonProgress())
    assert "3 frames are missing, starting at 6" in capsys.readouterr().out
    estimate(tmp_path / "p.2.exr", tmp_path / "one", options)
    maps, expected = read_maps(tmp_path / "all"), read_maps(tmp_path / "one")[2].mean().item()
    assert list(maps) == list(frames)
    assert all(
        np.isfinite(oiio.ImageBuf(str(p)).get_pixels()).all() for p in tmp_path.glob("all/h*")
    )
    assert max(maps[1].mean(), maps[3].mean()) < 1e-4 * expected
    assert [maps[n].mean().item() for n in (2, 4, 9)] == pytest.approx([expected] * 3, rel=0.05)

"""One picture, however it was saved."""

import struct
import zlib
from fractions import Fraction

import cv2
import numpy as np
import pytest
import torch
from backend_support import write_raw
from media_support import icc_profile, write_clip, write_luminance_chroma, write_parts
from PIL import Image
from sample_picture import CODES, FLOATS, LINEAR, first, interleaved

from limo import tone
from limo.errors import InputError
from limo.media import colour
from limo.media.footage import open_footage
from limo.media.movies import write_movie


def in_primaries(rows):
    return np.einsum("ij,jhw->hwi", rows, LINEAR).astype(np.float32)


def deep(values):
    return (values * 65535).round().astype(np.uint16)


def cineon(linear):
    return deep((685 + 300 * np.log10(linear * (1 - 0.0108) + 0.0108)) / 1023)


def pq(linear):
    power = (linear * 203 / 10000) ** 0.1593017578125
    return deep(((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375)


def write_png(path, pixels, kind, content):
    """With one chunk that describes its colour."""
    plain = cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()
    chunk = struct.pack(">I", len(content)) + kind + content
    path.write_bytes(plain[:33] + chunk + struct.pack(">I", zlib.crc32(chunk[4:])) + plain[33:])
    return path


def write_profiled(path, rows, colorants, gamma):
    codes = (in_primaries(rows) ** (1 / gamma) * 255).round().astype(np.uint8)
    Image.fromarray(codes).save(path, quality=99, icc_profile=icc_profile(colorants, gamma))


# From Rec.709, and then the profile's own primaries.
P3 = (
    [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
    [[0.5151, 0.2412, -0.001], [0.292, 0.6922, 0.0419], [0.1571, 0.0666, 0.7841]],
)
PROPHOTO = (
    [[0.5293, 0.3301, 0.1406], [0.0984, 0.8735, 0.0282], [0.0169, 0.1177, 0.8655]],
    [[0.7977, 0.288, 0], [0.1352, 0.7119, 0], [0.0313, 0.0001, 0.8249]],
)
TO_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]

SAVED = {
    "p3.jpg": lambda p: write_profiled(p, *P3, 2.2),
    "p3.webp": lambda p: write_profiled(p, *P3, 2.2),
    "prophoto.tif": lambda p: write_profiled(p, *PROPHOTO, 1.8),
    "progressive.JPEG": lambda p: Image.fromarray(interleaved(CODES)).save(
        p, quality=99, progressive=True
    ),
    "gamma 1.png": lambda p: write_png(p, deep(FLOATS), b"gAMA", struct.pack(">I", 100000)),
    "gamma 1.6.png": lambda p: write_png(p, deep(FLOATS**0.625), b"gAMA", struct.pack(">I", 62500)),
    "pq.png": lambda p: write_png(p, pq(in_primaries(TO_2020)), b"cICP", bytes([9, 16, 0, 1])),
    "32.tif": lambda p: write_raw(p, interleaved(CODES).astype(np.uint32) * 0x01010101),
    "video.dpx": lambda p: write_raw(p, deep(interleaved(CODES) / 255), oiio__BitsPerSample=10),
    "linear.dpx": lambda p: write_raw(p, deep(FLOATS), dpx__Transfer="Linear"),
    "ffmpeg.dpx": lambda p: write_raw(
        p, interleaved(CODES), dpx__Transfer="Linear", Software="Lavc"
    ),
    "odd metadata.jpg": lambda p: Image.fromarray(interleaved(CODES)).save(
        p, quality=99, extra=b"\xff\xe2\0\x14ICC_PROFILE\0\0\1junk"
    ),
    "2020.exr": lambda p: write_raw(
        p,
        in_primaries(TO_2020),
        colorInteropID="lin_rec2020_scene",
        oiio__ColorSpace="lin_rec2020_scene",
    ),
    "parts.exr": lambda p: write_parts(p, {"albedo": FLOATS / 9, "C": FLOATS}, tiled=True),
    "overscan.exr": lambda p: write_parts(p, {"a": np.pad(FLOATS, [(9, 9)] * 2 + [(0, 0)])}, 0, 9),
    "chroma.exr": lambda p: write_luminance_chroma(p, FLOATS),
    "spelt out.exr": lambda p: write_raw(p, FLOATS, ["rgba.red", "rgba.green", "rgba.blue"]),
    "matte.exr": lambda p: write_raw(p, np.dstack([FLOATS, FLOATS[..., 0] > 0.15])),
    "anamorphic.exr": lambda p: write_raw(p, FLOATS.repeat(2, 0), PixelAspectRatio=2.0),
    "anamorphic.mov": lambda p: write_clip(
        p, [CODES.repeat(2, 1)] * 2, sample_aspect_ratio=Fraction(2)
    ),
    "mirrored.mp4": lambda p: write_clip(p, [CODES[..., ::-1]] * 2, mirrored=True),
    "8.png": lambda p: write_raw(p, interleaved(CODES)),
    "16.png": lambda p: write_raw(p, interleaved(CODES).astype(np.uint16) * 257),
    "alpha.png": lambda p: write_raw(
        p,
        np.dstack([interleaved(CODES), np.full(CODES.shape[1:], 99, np.uint8)]),
        oiio__UnassociatedAlpha=1,
    ),
    "é à.TIF": lambda p: write_raw(p, interleaved(CODES)),
    "float.tif": lambda p: write_raw(p, interleaved(LINEAR)),
    "plain.exr": lambda p: write_raw(p, interleaved(LINEAR)),
    "layers.exr": lambda p: write_raw(
        p,
        interleaved(np.concatenate([LINEAR * 0, LINEAR])),
        [f"View.{layer}.{c}" for layer in ("Albedo", "Combined") for c in "RGB"],
    ),
    "portrait.jpg": lambda p: write_raw(
        p, np.rot90(interleaved(CODES)), Orientation=6, Compression="jpeg:99"
    ),
    "limited.mp4": lambda p: write_clip(p, [CODES] * 2),
    "full.mkv": lambda p: write_clip(p, [CODES] * 2, color_range=2),
    "deep.mov": lambda p: write_clip(p, [CODES] * 2, "prores_ks", "yuv422p10le"),
    "portrait.mp4": lambda p: write_clip(p, [np.rot90(CODES, 1, (1, 2))] * 2, rotation=-90),
    "own.mp4": lambda p: write_movie(p, [CODES] * 2),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_picture_reads_alike_however_it_was_saved(tmp_path, name):
    SAVED[name](tmp_path / name)
    read = first(tmp_path / name)
    assert read.aspect == pytest.approx(1.5)
    assert read.pixels[:3].mean((1, 2)) == pytest.approx(LINEAR.mean((1, 2)), rel=0.006)
    assert np.abs(read.pixels[:3] - LINEAR).mean() < 0.03 * LINEAR.mean()


def test_other_primaries_are_converted(tmp_path):
    red_in_acescg = np.full((16, 16, 3), [0.6131, 0.0702, 0.0206], np.float32)
    ap1 = (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767)
    tagged = first(write_raw(tmp_path / "tagged.exr", red_in_acescg, chromaticities=ap1))
    named = first(write_raw(tmp_path / "named.exr", red_in_acescg), "acescg")
    for read in (tagged, named):
        assert read.pixels[:3, 0, 0] == pytest.approx([1, 0, 0], abs=2e-3)


def test_an_unknown_colour_space_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match="try 'ACEScg'"):
        first(write_raw(tmp_path / "a.png", interleaved(CODES)), "ACES_cg")


def test_shrinking_keeps_the_energy_of_fine_detail_and_of_a_sun(tmp_path):
    speckle = np.random.default_rng(0).integers(0, 2, (1200, 1800, 1), np.uint8) * 255
    assert first(write_raw(tmp_path / "a.png", speckle)).pixels[0].mean() == pytest.approx(
        0.5, abs=0.01
    )
    sun = np.zeros((1200, 1800, 3), np.float32)
    sun[333, 777] = 1200 * 1800
    read = first(write_raw(tmp_path / "a.exr", sun))
    assert read.pixels[0].mean() == pytest.approx(1, rel=0.01)
    assert read.pixels[3].max() == 0


def test_broken_floats_are_mended(tmp_path):
    pixels = interleaved(LINEAR).copy()
    pixels[5, :3, 0] = np.nan, np.inf, -4
    read = first(write_raw(tmp_path / "a.exr", pixels))
    assert read.pixels[0, 5, :3].tolist() == pytest.approx([*LINEAR[0, 5, :2], 0], abs=0.03)


def test_field_of_view_comes_from_exif_after_rotation(tmp_path):
    tags = {"Exif__FocalLengthIn35mmFilm": 36}
    assert first(write_raw(tmp_path / "a.jpg", interleaved(CODES), **tags)).fov == pytest.approx(
        53.13, abs=0.01
    )
    upright = write_raw(tmp_path / "b.jpg", interleaved(CODES), Orientation=6, **tags)
    assert first(upright).fov == pytest.approx(36.87, abs=0.01)


@pytest.mark.parametrize("share", [0.02, 0.6, 0.97])
@pytest.mark.parametrize(
    "name",
    [
        *("8.png", "portrait.jpg", "progressive.JPEG", "p3.webp", "é à.TIF", "video.dpx"),
        *("plain.exr", "chroma.exr", "limited.mp4", "full.mkv", "deep.mov"),
    ],
)
def test_a_cut_off_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    if name.endswith("mkv"):
        write_clip(path, [np.roll(CODES, 9 * shift, 2) for shift in range(200)])
    else:
        SAVED[name](path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=name):
        list(open_footage(path).plates(64))


@pytest.mark.parametrize(
    ("view", "shown"),
    [  # As Blender 5.2 saves them.
        ("AgX", [[32] * 3, [118] * 3, [233] * 3, [167, 134, 111], [156, 179, 205], [80, 119, 58]]),
        (
            "filmic srgb",
            [[41] * 3, [128] * 3, [242] * 3, [172, 144, 118], [153, 185, 212], [89, 133, 70]],
        ),
    ],
)
def test_a_view_transform_is_undone(view, shown):
    scene = [
        [0.02] * 3,
        [0.18] * 3,
        [4] * 3,
        [0.45, 0.25, 0.15],
        [0.3, 0.6, 1.2],
        [0.08, 0.2, 0.05],
    ]
    found = colour.to_linear(np.uint8([shown]), colour.resolve(view))[0]
    assert (np.abs(found - scene).max(1) < 0.04 * np.max(scene, 1)).all()


def test_camera_log_must_be_named(tmp_path):
    grey = np.full((16, 16, 3), deep(np.array(420 / 1023)))
    path = write_raw(tmp_path / "a.dpx", grey, dpx__Transfer="Logarithmic")
    assert first(path, "S-Log3 S-Gamut3.Cine").pixels[:3] == pytest.approx(0.18, rel=0.002)
    with pytest.raises(InputError, match="does not say which curve"):
        first(path)


def test_a_clipped_picture_stays_clipped_in_any_encoding(tmp_path):
    bright = (FLOATS * 5).clip(0, 1)
    codes = tone.to_bytes(torch.from_numpy(bright)).numpy()
    expected = first(write_raw(tmp_path / "a.png", codes)).pixels[3].mean()
    assert expected > 0.05
    for read in (
        first(write_raw(tmp_path / "a.exr", bright.astype(np.float16), compression="dwaa")),
        first(write_raw(tmp_path / "a.dpx", cineon(bright)), "Cineon"),
        first(write_png(tmp_path / "b.png", pq(bright), b"cICP", bytes([1, 16, 0, 1]))),
    ):
        assert read.pixels[:3].mean() == pytest.approx(bright.mean(), rel=0.005)
        assert read.pixels[3].mean() == pytest.approx(expected, rel=0.05)
    for gain in (1.3, 5):
        unclipped = FLOATS * np.float32(gain / FLOATS.max())
        assert first(write_raw(tmp_path / "b.exr", unclipped)).pixels[3].max() == 0


@pytest.mark.parametrize(("name", "under"), [("a.png", 0), ("a.png", 255), ("a.tif", 0)])
def test_transparent_pixels_are_not_light(tmp_path, name, under):
    pixels = np.full((64, 96, 4), [90, 90, 90, 255], np.uint8)
    pixels[:25, 20:] = under, under, under, 0
    read = first(write_raw(tmp_path / name, pixels, oiio__UnassociatedAlpha=1))
    assert read.pixels[:3] == pytest.approx(0.1022, rel=0.01)
    assert read.pixels[3].max() == 0


def test_files_with_no_picture_to_read_are_refused(tmp_path):
    passes = [f"{layer}.{letter}" for layer in ("albedo", "normal") for letter in "RGB"]
    for cause, path in {
        "NaN": write_raw(tmp_path / "a.exr", FLOATS * np.nan),
        "albedo, normal": write_raw(tmp_path / "b.exr", np.dstack([FLOATS] * 2), passes),
        "chromaticities": write_raw(tmp_path / "c.exr", FLOATS, chromaticities=(0.3,) * 8),
    }.items():
        with pytest.raises(InputError, match=cause):
            first(path)


@pytest.mark.parametrize("side", [8000, 16000, 100000])
def test_a_tiny_file_that_claims_a_huge_image_is_refused(tmp_path, side):
    path = write_raw(tmp_path / "a.exr", FLOATS[:5, :7])
    own, claimed = (struct.pack("<4i", 0, 0, *ends) for ends in ((6, 4), (side - 1, side - 1)))
    before, _, after = path.read_bytes().rpartition(own)  # The display window comes last.
    path.write_bytes(before + claimed + after)
    with pytest.raises(InputError, match=f"{side}x{side}"):
        first(path)

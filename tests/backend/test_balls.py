"""Photographed balls. The photo is a Cycles render, with both balls off the camera's axis."""

import numpy as np
import pytest
import torch
from backend_support import (
    SUN,
    TILTED,
    read_maps,
    sunny,
    toward,
    write_frames,
    write_raw,
    write_shot,
)

from limo import fusing, tone
from limo.errors import InputError
from limo.evaluate.metrics import irradiance_error
from limo.geometry.equirect import flux
from limo.media.movies import write_movie
from limo.media.stills import write_image
from limo.options import BallOptions, Mark
from limo.progress import Progress

TRUTH = sunny()
CHROME = Mark(0.24, 0.33, 0.115)  # A little off, as a hand would put it.


class Listener(Progress):
    def __init__(self):
        self.heard = []

    def note(self, message):
        self.heard.append(message)


@pytest.fixture
def photo(cycles):
    return cycles[1]("photo")


@pytest.fixture
def measure(tmp_path):
    def run(footage, frames=1, progress=None, **options):
        shot = write_shot(tmp_path / "shot.json", [TILTED] * frames, fov=70)
        fusing.measure_balls(
            footage, tmp_path / "out", BallOptions(shot=shot, **options), progress or Progress()
        )
        return read_maps(tmp_path / "out")

    return run


@pytest.mark.parametrize("marks", [{"mirror": None, "diffuse": None}, {"mirror": CHROME}])
def test_an_hdr_photo_gives_the_world_it_was_taken_in(photo, measure, tmp_path, marks):
    write_image(tmp_path / "photo.exr", photo.numpy())
    hdri = measure(tmp_path / "photo.exr", marks=marks)[1]
    assert irradiance_error(hdri, TRUTH) < (0.03 if "diffuse" in marks else 0.1)
    assert toward(hdri, SUN).min() > 500


def test_a_grey_ball_alone_gives_the_irradiance_at_its_albedo(photo, measure, tmp_path):
    write_image(tmp_path / "photo.png", tone.to_bytes(photo).numpy())
    hdri = measure(tmp_path / "photo.png", marks={"diffuse": None}, albedo=0.36)[1]
    assert irradiance_error(2 * hdri, TRUTH) < 0.1


@pytest.mark.parametrize("contrast", [0, 0.5], ids=["sRGB", "tone curve"])
def test_hand_held_brackets_are_aligned_and_read_by_their_exif(photo, measure, tmp_path, contrast):
    (tmp_path / "card").mkdir()
    shots = [(0, (0, 0)), (-2, (3, -4)), (2, (-5, 2)), (-4, (6, 1)), (4, (-2, -3))]
    grey = float(tone.encode(torch.tensor(0.18)))
    for index, (stops, shake) in enumerate(shots):
        encoded = tone.encode(photo.roll(shake, (1, 2)) * 2**stops)
        encoded = encoded + contrast * 2 * encoded * (1 - encoded) * (encoded - grey)
        pixels = (encoded * 255).round().byte().permute(1, 2, 0).numpy()
        tags = {"ExposureTime": 2**stops / 100, "FNumber": 8.0, "Compression": "jpeg:97"}
        write_raw(tmp_path / "card" / f"IMG_{4711 + index}.JPG", pixels, **tags)
    maps = measure(tmp_path / "card")
    assert list(maps) == [1]
    assert irradiance_error(maps[1], TRUTH) < 0.05


def test_a_clip_is_tracked_through_a_switch_and_an_occlusion(photo, measure, tmp_path):
    frames = [photo.roll((n, 5 * n), (1, 2)) * (0.5 if n >= 6 else 1) for n in range(9)]
    frames[3] = torch.cat([torch.full((3, 480, 360), 0.1), frames[3][..., 360:]], 2)
    write_movie(tmp_path / "clip.mp4", (tone.to_bytes(frame).numpy() for frame in frames))
    listener = Listener()
    maps = measure(tmp_path / "clip.mp4", 9, listener)
    power = [float(flux(hdri).sum() / flux(TRUTH).sum()) for hdri in maps.values()]
    assert power == pytest.approx([1] * 6 + [0.5] * 3, rel=0.06)
    assert irradiance_error(maps[1], TRUTH) < 0.05
    assert any("out of sight on 1 frames from 4" in message for message in listener.heard)


def test_firelight_keeps_its_flicker(photo, measure, tmp_path):
    levels = np.random.default_rng(0).uniform(0.8, 1, 8)
    footage = write_frames(
        tmp_path / "take", [tone.to_bytes(photo * level).numpy() for level in levels]
    )
    power = [float(flux(hdri).sum() / flux(TRUTH).sum()) for hdri in measure(footage, 8).values()]
    assert power == pytest.approx(levels, rel=0.03)


def test_a_ball_that_fills_its_picture_is_taken_as_marked(cycles, measure, tmp_path):
    truth, rendered = cycles
    write_image(tmp_path / "probe.exr", rendered("mirror50").numpy())
    hdri = measure(
        tmp_path / "probe.exr", fov=50, marks={"mirror": Mark(0.5, 0.5, 0.5)}, reflectance=1
    )[1]
    assert irradiance_error(hdri, truth) < 0.03


def test_saved_crops_fuse_to_the_same_light(photo, measure, tmp_path):
    write_image(tmp_path / "photo.png", tone.to_bytes(photo).numpy())
    hdri = measure(tmp_path / "photo.png", save_spheres=True)[1]
    fusing.fuse(tmp_path / "out" / "spheres", tmp_path / "again")
    assert irradiance_error(read_maps(tmp_path / "again")[1], hdri) < 0.01


def test_brackets_with_a_photo_that_lost_its_exif_are_refused(measure, tmp_path):
    (tmp_path / "card").mkdir()
    for index, tags in enumerate([{"ExposureTime": 0.01}, {"ExposureTime": 0.1}, {}]):
        write_raw(tmp_path / "card" / f"{index}.jpg", np.zeros((64, 64, 3), np.uint8), **tags)
    with pytest.raises(InputError, match=r"2\.jpg: has no exposure time"):
        measure(tmp_path / "card")

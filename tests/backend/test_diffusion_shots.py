"""All that surrounds the model, which a faultless painter stands in for."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from backend_support import lamp, plate, read_maps, scenery, write_frames, write_shot
from diffusion_support import IMAGE, VIDEO, WALL, release, tiny_base, write_wall

from limo.diffusion import canvas
from limo.diffusion.brackets import blend, bracket
from limo.diffusion.painter import Painter
from limo.diffusion.predictor import windows
from limo.estimating import estimate
from limo.evaluate.metrics import irradiance_error
from limo.geometry.balls import Ball
from limo.geometry.camera import Camera, Lens, Pinhole
from limo.geometry.equirect import Equirect, blur
from limo.geometry.rotation import ALONG_X, orientation
from limo.geometry.shading import light_vectors, shade
from limo.media.stills import write_image
from limo.options import EstimateOptions, ScreenProbe
from limo.predict.conditions import condition_maps
from limo.predict.viewpoint import Viewpoint

CALM = blur(scenery(width=128), 6) * 0.8
SUNNY = CALM + blur(lamp((-0.6, 0.7, 0.5), (3.0, 2.5, 2.0), 12, 128), 4).clamp_min(0)


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """For each predictor. A checkpoint that lies in its base's folder needs no `--base`."""
    found = {}
    for name in (IMAGE, VIDEO):
        folder = tmp_path_factory.mktemp(name)
        path = release(name, tiny_base(name, folder).widened_weights(torch.bfloat16), folder)
        found[name] = EstimateOptions(predictor=name, checkpoint=path, fov=65, width=64, steps=2)
    return found


@pytest.fixture
def faultless(monkeypatch):
    """Paints true balls from the image model's normals, at the exposure that it is shown."""

    def install(hdri, grey):
        batches = []

        def paint(self, maps, queries):
            batches.append(queries)
            image, normals, rotation = maps[0, :, 0], maps[2, :, 0], torch.tensor(ALONG_X).float()
            height, width = image.shape[1:]
            sight = Pinhole(width, height, Lens(65, width / height)).pixel_directions()
            reflected = rotation @ (sight - 2 * (sight * normals).sum(0) * normals).flatten(1)
            grid, ball = Equirect.of(hdri), normals.any(0)
            balls = {
                "mirror": grid.sample(hdri[None], grid.locate(reflected.view(sight.shape))[None]),
                "diffuse": shade(light_vectors(hdri[None]), (rotation @ normals.flatten(1))[None]),
            }
            shown = canvas.to_linear(image)
            gain = shown[0, -1, 0] / grey
            return [
                torch.where(
                    ball, gain * 2**ev * balls[material].view(1, *shown.shape), shown
                ).clamp(0, 1)
                for material, ev in queries
            ]

        monkeypatch.setattr(Painter, "encode", lambda self, maps: maps)
        monkeypatch.setattr(Painter, "paint", paint)
        return batches

    return install


def still(folder, options, grey, shape=(96, 144), **changes):
    write_image(folder / "plate.exr", np.full((3, *shape), grey, np.float32))
    place = {
        "depth": write_wall(folder / "z.exr", shape),
        "shot": write_shot(folder / "s.json", [ALONG_X]),
    }
    estimate(
        folder / "plate.exr", folder / "out", replace(options[IMAGE], size=192, **place | changes)
    )
    return read_maps(folder / "out")[1]


@pytest.mark.parametrize(
    ("shape", "probe", "scale"),
    [
        ((96, 144), None, 1),
        ((160, 80), ScreenProbe(0.3, 0.8), 1),
        ((60, 144), ScreenProbe(1, 0), 1),  # In the corner, so the ball is brought into the frame.
        ((96, 144), None, 1 / 200),
        ((96, 144), None, 20),
    ],
)
def test_true_balls_give_the_true_map(options, faultless, tmp_path, shape, probe, scale):
    faultless(SUNNY * scale, 0.9 * scale)
    found = still(tmp_path, options, 0.9 * scale, shape, probe=probe)
    assert irradiance_error(found, scale * SUNNY) < 0.02


def test_with_no_probe_the_ball_is_central_and_halfway(options, faultless, tmp_path):
    faultless(CALM, 0.9)
    still(tmp_path, options, 0.9)
    (frame,) = json.loads((tmp_path / "out" / "cameras.json").read_text())["frames"]
    assert frame["probe"] == pytest.approx([WALL / 2, 0, 0], abs=1e-4)


def test_a_probe_at_the_camera_still_gets_a_ball(options, faultless, tmp_path):
    faultless(SUNNY, 0.9)
    shot = write_shot(tmp_path / "own.json", [ALONG_X], probe=[0, 0, 0], probes={"a": [3, 1, 0]})
    assert irradiance_error(still(tmp_path, options, 0.9, shot=shot), SUNNY) < 0.02
    assert irradiance_error(read_maps(tmp_path / "out" / "probes" / "a")[1], SUNNY) < 0.02


def test_a_bright_window_behind_the_ball_is_not_taken_for_a_sun():
    lens = Lens(65, 1)
    view = Viewpoint(Camera(lens, np.eye(3)), np.array([0, 0, -2.0]))
    ball = Ball(48, 48, canvas.ball_angle(lens))
    inside = condition_maps(torch.ones(3, 120, 120), torch.ones(120, 120), view, ball.angle).ball

    def paint(queries):
        return [
            torch.where(inside, 2.0 * 2**ev, 1).clamp_max(1).expand(1, 3, -1, -1)
            for _, ev in queries
        ]

    assert bracket(paint, [view], ball, 1, 10)["mirror"][0, -1].max() * 2**12 == pytest.approx(2)


def test_dark_exposures_are_skipped_and_the_batch_changes_nothing(options, faultless, tmp_path):
    def run(hdri, batch):
        batches, folder = faultless(hdri, 0.9), tmp_path / str(len(list(tmp_path.iterdir())))
        return still(folder, options, 0.9, batch=batch), [len(asked) for asked in batches]

    assert run(CALM, 1)[1] == [1, 1]
    (single, asked), (together, at_once) = run(SUNNY, 1), run(SUNNY, 10)
    assert asked == [1] * 6 and at_once == [10]  # The mirror to EV -9, and the diffuse to EV -3.
    assert torch.equal(single, together)


@pytest.mark.parametrize("length", [1, 20, 21, 22, 37, 38, 240])
def test_windows_cover_a_take_and_overlap(length):
    take = range(7, 7 + length)
    found = windows(take, 21)
    assert {index for window in found for index in window} == set(take)
    assert all(len(window) == min(21, length) for window in found)
    assert all(a.stop - b.start >= 5 for a, b in pairwise(found))
    assert windows(take, 1) == [range(index, index + 1) for index in take]


def test_a_light_that_only_one_window_shows_fades_in_proportion():
    gains = 8.0 ** -torch.arange(5).view(1, 5, 1, 1, 1).expand(1, 5, 3, 1, 1)
    bright, dark = (100 * gains).clamp_max(1), 0.1 * gains
    assert torch.allclose(blend([bright, dark], [1, 3]), (25.075 * gains).clamp_max(1))


@pytest.mark.parametrize("lens", [Lens(65, 2.4), Lens(110, 1.5, (0.1, -0.05)), Lens(20, 0.5)])
@pytest.mark.parametrize("probe", [(9, 9, -1), (-3, 0, 2), (0, -5, -0.1), (0, 0, 4)])
def test_a_probe_off_screen_is_brought_wholly_into_the_frame(lens, probe):
    angle = canvas.ball_angle(lens)
    view = canvas.in_frame(Viewpoint(Camera(lens, np.eye(3)), np.array(probe, float)), angle)
    assert np.linalg.norm(view.probe) == pytest.approx(np.linalg.norm(probe))
    shape = canvas.canvas_shape(lens.aspect, 128, 2)
    ball = condition_maps(torch.ones(3, *shape), torch.ones(shape), view, angle).ball[0]
    edge = torch.cat([ball[0], ball[-1], ball[:, 0], ball[:, -1]])
    assert ball.sum() > 1500 and edge.sum() < 40


def test_a_long_shot_in_chunks_equals_the_whole(options, tmp_path, monkeypatch):
    """Through the real video model, whose maps are encoded once for each window."""
    view = scenery(width=256)
    plates = [plate(view, heading=0.3 * n, width=48) for n in range(30)]
    footage = write_frames(tmp_path / "in", plates, 101)
    shot = write_shot(tmp_path / "s.json", [orientation(0.3 * n) for n in range(30)], 101)
    for number in range(101, 131):
        write_wall(tmp_path / "z" / f"z.{number:04d}.exr", (32, 48))
    chosen = replace(options[VIDEO], size=16, shot=shot, depth=tmp_path / "z")
    lengths, encode = [], Painter.encode
    monkeypatch.setattr(Painter, "encode", lambda s, m: lengths.append(m.shape[2]) or encode(s, m))
    estimate(footage, tmp_path / "whole", chosen)
    assert lengths == [21, 21]
    estimate(footage, tmp_path / "part", replace(chosen, frames=(120, 123)))
    whole, part = read_maps(tmp_path / "whole"), read_maps(tmp_path / "part")
    assert list(whole) == list(range(101, 131)) and list(part) == list(range(120, 124))
    assert all(torch.equal(part[number], whole[number]) for number in part)
    assert not torch.equal(whole[120], whole[123])


@pytest.mark.parametrize("name", [IMAGE, VIDEO])
def test_a_chunk_runs_on_estimated_depth_and_cameras(options, tmp_path, name):
    footage = write_frames(tmp_path / "in", [plate(scenery(width=256), width=96)] * 3)
    chosen = replace(options[name], size=16, fov=None, frames=(2, 2), save_spheres=True)
    estimate(footage, tmp_path / "out", chosen)
    assert read_maps(tmp_path / "out")[2].isfinite().all()
    assert len(list((tmp_path / "out" / "spheres").glob("*.0002.png"))) == 10

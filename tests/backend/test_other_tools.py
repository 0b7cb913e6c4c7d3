"""LiMo's and DiffusionLight's files, laid out and oriented as their authors' code has them."""

import math

import pytest
import torch
from backend_support import SUN, TILTED, lamp, read_maps, scenery, toward, write_shot

from limo import fusing, tone
from limo.errors import InputError
from limo.evaluate.metrics import irradiance_error
from limo.evaluate.trial_balls import true_crops
from limo.geometry.balls import Ball
from limo.geometry.camera import Camera, Lens
from limo.geometry.shading import render_diffuse, render_mirror
from limo.geometry.views import photograph
from limo.media.stills import write_image
from limo.options import FuseOptions, MapOptions, Mark
from limo.pictures import set_into_plate
from limo.predict.viewpoint import Viewpoint


def test_diffusionlight_balls_are_tenths_of_a_stop_in_gamma_24(tmp_path):
    sky = scenery(width=512)
    truths = {"a_evening_2": sky + lamp(SUN, (2.0, 2.0, 2.0), 20), "a_evening_10": sky / 4}
    for name, truth in truths.items():
        for tenths in ("00", "25", "50"):
            linear = true_crops(truth, 256)["mirror"] * 2 ** (-int(tenths) / 10)
            codes = (linear.clamp(0, 1) ** (1 / 2.4) * 255).round().byte()
            write_image(tmp_path / "square" / f"{name}_ev-{tenths}.png", codes.numpy())
    fusing.fuse(tmp_path, tmp_path / "out")
    for hdri, truth in zip(read_maps(tmp_path / "out").values(), truths.values(), strict=True):
        assert irradiance_error(hdri, truth) < 0.01
    (tmp_path / "square" / "a_evening_2_ev-25.png").unlink()
    with pytest.raises(InputError, match=r"a_evening_2_ev-.*no counterpart of .*ev-25"):
        fusing.fuse(tmp_path, tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "materials", "help_"),
    [
        ("sphere_{m}/pred_ev{ev}/frame{index}.png", "01", None),
        ("sphere_{m}_EV{ev}/frame_{index:04d}.png", "01", Mark(0.7, 0.4, 0.13)),
        ("frame_{number:04d}/sphere_{m}_{ev}.png", "01", "mask"),
        ("frame_{number:04d}/sphere_{m}_{ev}.png", "0", None),
    ],
)
def test_limos_whole_frames_land_in_world_space(tmp_path, name, materials, help_):
    truth, camera = scenery(width=512) + lamp(SUN, (3.0, 3.0, 3.0), 4), Camera(Lens(65, 1), TILTED)
    plate = photograph(truth, camera.lens, TILTED, 512, 512)
    for index in range(2):
        view = Viewpoint(camera, camera.to_world(0.7 - 0.03 * index, 0.4, 1))
        for m, render, size in zip(
            materials, (render_mirror, render_diffuse), (192, 96), strict=False
        ):
            crop = render(truth[None], Ball(size, size, 18), view.ball_rotation[None])[0]
            for ev in (0, -3, -6, -9, -12):
                frame = set_into_plate(plate, crop * 2**ev, 18, view)
                path = tmp_path / "in" / name.format(m=m, ev=ev, index=index, number=index + 1)
                write_image(path, tone.to_bytes(frame).numpy())
        if help_ == "mask":
            mask = set_into_plate(plate * 0, torch.ones(3, 4, 4), 18, view)
            write_image(path.with_name("sphere_mask.png"), (mask * 255).byte().numpy())
    shot = write_shot(tmp_path / "shot.json", [TILTED] * 2)
    options = FuseOptions(shot=shot, ball=help_ if isinstance(help_, Mark) else None)
    assert fusing.fuse(tmp_path / "in", tmp_path / "out", options) == [1, 2]
    for hdri in read_maps(tmp_path / "out").values():
        assert irradiance_error(hdri, truth) < (0.04 if materials == "01" else 0.08)


def test_limos_maps_are_y_up_in_camera_space(tmp_path):
    x, y, z = TILTED.T @ SUN / math.hypot(*SUN)
    u, v = 1 - math.atan2(x, z) % math.tau / math.tau, math.acos(y) / math.pi
    theirs = torch.full((3, 256, 512), 0.01)
    theirs[:, int(v * 256) - 2 : int(v * 256) + 3, int(u * 512) - 2 : int(u * 512) + 3] = 50
    write_image(tmp_path / "hdr" / "envmap_0007.exr", theirs.numpy())
    shot = write_shot(tmp_path / "shot.json", [TILTED], first=7)
    fusing.convert(tmp_path, tmp_path / "out", MapOptions(shot=shot))
    assert toward(read_maps(tmp_path / "out")[7], SUN).min() > 40

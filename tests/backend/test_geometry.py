import math

import numpy as np
import pytest
import torch
from backend_support import SHIFTED, TILTED, lamp, toward, unit

from limo.geometry.balls import Ball
from limo.geometry.camera import Lens, Pinhole
from limo.geometry.equirect import Equirect, blur, flux, resize
from limo.geometry.finishes import render_finishes
from limo.geometry.projection import pixel_centres
from limo.geometry.resample import reproject
from limo.geometry.rotation import ALONG_X, heading_of, orientation, turned_toward
from limo.geometry.shading import irradiance, render_diffuse, render_mirror
from limo.geometry.views import photograph


@pytest.mark.parametrize(
    ("uv", "direction"),
    [((0.5, 0.5), (1, 0, 0)), ((0.25, 0.5), (0, 1, 0)), ((0.3, 0.0), (0, 0, 1))],
)
def test_maps_follow_blenders_convention(uv, direction):
    assert Equirect(64, 32).directions(torch.tensor(uv)).tolist() == pytest.approx(
        direction, abs=1e-6
    )


@pytest.mark.parametrize(
    "projection", [Equirect(64, 32), Pinhole(48, 32, SHIFTED), Ball(64, 64), Ball(64, 64, 50)]
)
def test_locate_inverts_directions(projection):
    found = projection.locate(projection.pixel_directions())
    shown = projection.solid_angles() > 0
    expected = pixel_centres(projection.width, projection.height)
    assert (found - expected)[:, shown].abs().max() < 1e-4


def test_solid_angles_add_up():
    assert Equirect(64, 32).solid_angles().sum() == pytest.approx(4 * math.pi)
    cube_face = Pinhole(64, 64, Lens(90, 1)).solid_angles().sum()
    assert cube_face == pytest.approx(4 * math.pi / 6, rel=1e-3)
    near = Ball(512, 512, 60)
    facing_camera = near.solid_angles()[near.pixel_directions()[2] > 0].sum()
    assert facing_camera == pytest.approx(2 * math.pi, rel=2e-3)


@pytest.mark.parametrize("width", [32, 200, 1024])
def test_resizing_keeps_a_suns_power_and_colour(width):
    sun = lamp((0.2, 0.1, 1), (9.0, 6.0, 2.0))
    assert flux(resize(sun, width)).tolist() == pytest.approx([9, 6, 2], rel=1e-4)


@pytest.mark.parametrize("angle", [0, 40])
def test_white_furnace(angle):
    white, ball = torch.ones(1, 3, 256, 512), Ball(64, 64, angle)
    assert (render_mirror(white, ball, TILTED[None]) - 1).abs().max() < 1e-4
    assert (render_diffuse(white, ball, TILTED[None]) - 1).abs().max() < 0.006
    assert (blur(white, 10) - 1).abs().max() < 1e-4


def test_a_sun_lights_by_the_cosine_law():
    normals = torch.stack([unit(1, 0, 1), unit(0, 0, 1), unit(-1, 0, -0.5)], 1)
    lit = irradiance(lamp((1, 0, 1), (2.0, 2.0, 2.0))[None], normals)[0, 0]
    assert lit.tolist() == pytest.approx([2, math.sqrt(2), 0], abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_a_one_pixel_sun_survives_the_trip_through_a_ball(seed):
    direction = np.random.default_rng(seed).normal(size=3)
    hdri, ball = 0.1 + lamp(direction, (9.0, 6.0, 2.0), 0.1), Ball(256, 256, 20)
    crop = render_mirror(hdri[None], ball, TILTED[None])
    back = reproject(ball.extend(crop), ball, Equirect(512, 256), TILTED[None])[0]
    assert flux(back).tolist() == pytest.approx(flux(hdri).tolist(), rel=0.005)
    assert toward(back, direction).min() > 100


def test_orientations():
    assert orientation() == pytest.approx(ALONG_X)
    assert -orientation(90, 30)[:, 2] == pytest.approx([0, math.sqrt(0.75), 0.5])
    assert [heading_of(orientation(70, pitch)) for pitch in (-90, -20, 90)] == pytest.approx(
        [70] * 3
    )
    for target in ([0, 3, 4], [-5, 0, 0]):
        turned = turned_toward(ALONG_X, np.array(target, float))
        assert -5 * turned[:, 2] == pytest.approx(target)
        assert np.linalg.det(turned) == pytest.approx(1)


def mismatch(ours, reference):
    return float((ours - reference).abs().sum() / reference.sum())


def test_a_camera_sees_what_cycles_does(cycles):
    hdri, rendered = cycles
    assert mismatch(photograph(hdri, SHIFTED, TILTED, 96, 64), rendered("view")) < 0.003


@pytest.mark.parametrize("angle", [0, 50])
@pytest.mark.parametrize(
    ("name", "render"), [("mirror", render_mirror), ("diffuse", render_diffuse)]
)
def test_balls_match_cycles(cycles, name, render, angle):
    hdri, rendered = cycles
    inner = (pixel_centres(64, 64) - 0.5).norm(dim=0) < 0.46
    reference = rendered(f"{name}{angle}")[:, inner]
    right, wrong = (
        render(hdri[None], Ball(64, 64, a), TILTED[None])[0] for a in (angle, 50 - angle)
    )
    assert mismatch(right[:, inner], reference) < 0.012
    assert mismatch(wrong[:, inner], reference) > 0.05


@pytest.mark.parametrize(
    ("finish", "tolerance"), [("diffuse", 0.012), ("matte", 0.025), ("glossy", 0.02)]
)
def test_the_measuring_balls_match_cycles(cycles, finish, tolerance):
    hdri, rendered = cycles
    inner = (pixel_centres(64, 64) - 0.5).norm(dim=0) < 0.46
    ours = render_finishes(hdri, TILTED, 64)[finish]
    assert mismatch(ours[:, inner], rendered(f"{finish}0")[:, inner]) < tolerance

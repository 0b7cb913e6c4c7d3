import json
import math

import pytest
import torch
from backend_support import lamp, limo, scenery

from limo.errors import InputError
from limo.evaluate import flicker, metrics
from limo.evaluate.compare import compare
from limo.geometry.equirect import blur
from limo.media.stills import read_linear, write_image


def write_maps(folder, maps):
    for number, hdri in enumerate(maps, 1001):
        write_image(folder / f"hdri.{number}.exr", hdri.contiguous().numpy())
    return folder


def uniform(*colour):
    return torch.tensor(colour).view(3, 1, 1).expand(3, 32, 64)


def test_uniform_maps_give_the_figures_worked_out_by_hand(tmp_path):
    """Linear 0.2159 is code 128, and 0.0513 is code 64."""
    guess = write_maps(tmp_path / "guess", [uniform(0.2159, 0.0513, 0.0513)])
    truth = write_maps(tmp_path / "truth", [uniform(0.2159, 0.2159, 0.2159)])
    done = limo("evaluate", guess, truth, "--json", "--picture", tmp_path / "both.png", check=True)
    report = json.loads(done.stdout)
    assert list(report["balls"]) == ["mirror", "diffuse", "matte", "glossy"]
    for figures in report["balls"].values():
        assert figures["rmse"] == pytest.approx(math.sqrt(2) * 64 / 255, rel=1e-3)
        assert figures["si_rmse"] == pytest.approx(math.log(2) * math.sqrt(2) / 3, rel=1e-3)
        assert figures["angular_error"] == pytest.approx(
            math.degrees(math.acos(4 / math.sqrt(18))), rel=1e-3
        )
        assert 0.8 < figures["ssim"] < 0.95
    assert report["irradiance_error"] == pytest.approx(2 / 3 * (1 - 0.0513 / 0.2159), rel=1e-3)
    assert set(report["left_out"]) == {"t_lpips", "t_lpips_diff", "warped_error"}
    assert read_linear(tmp_path / "both.png").shape[2] > 2000


def test_key_light_error_is_the_angle_between_the_suns():
    sky = scenery(width=512)
    first, second = (sky + lamp((math.cos(a), math.sin(a), 0), (5.0, 5.0, 5.0)) for a in (3.0, 3.5))
    assert metrics.key_light_error(first, second) == pytest.approx(math.degrees(0.5), abs=0.7)


def test_warped_error_forgives_true_motion_but_not_flicker():
    sky = blur(scenery(width=512), 2)
    before, after = (metrics.shown_balls(sky.roll(turn, 2))["mirror"] for turn in (0, 6))
    moved = flicker.warped_error(before, after, before, after)
    assert moved < 0.4 * metrics.rmse(before, after)
    assert flicker.warped_error(before, after * 0.8, before, after) > 5 * moved


def test_t_lpips_is_reported_with_a_network_and_named_as_missing_without(tmp_path, monkeypatch):
    guess = write_maps(tmp_path / "guess", [uniform(v, v, v) for v in (0.2159, 0.0513, 0.2159)])
    truth = write_maps(tmp_path / "truth", [uniform(v, v, v) for v in (0.2159, 0.2159, 1.0)])
    monkeypatch.setattr(
        flicker, "load_lpips", lambda: lambda a, b: float((a - b).abs().max()) * 255
    )
    mirror = compare(guess, truth)["balls"]["mirror"]
    assert (mirror["t_lpips"], mirror["t_lpips_diff"]) == pytest.approx(
        (64, 64 - 127 / 2), abs=1e-3
    )
    monkeypatch.setattr(flicker, "load_lpips", lambda: "no network")
    report = compare(guess, truth)
    assert report["left_out"]["t_lpips"] == "no network"
    assert (
        "t_lpips" not in report["balls"]["mirror"]
        and report["balls"]["mirror"]["warped_error"] > 0.3
    )


def test_a_frame_without_a_truth_is_refused(tmp_path):
    guess, truth = (write_maps(tmp_path / str(n), [uniform(1.0, 1.0, 1.0)] * n) for n in (3, 2))
    with pytest.raises(InputError, match="no map for frame 1003"):
        compare(guess, truth)

"""Finding lights: accuracy, and what the footage cannot tell."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from backend_support import write_raw
from lights_support import decomposed, errors, read_levels, room, write_lapse
from scipy.optimize import lsq_linear

from limo.errors import InputError
from limo.evaluate.light_errors import estimation_error
from limo.evaluate.lights import estimate
from limo.evaluate.time_lapse import SUBSETS, Plan, compose, photograph
from limo.lights import decompose
from limo.lights.options import Method
from limo.lights.paper import factorise
from limo.lights.solving import bounded
from limo.lights.store import read_lights
from limo.media.movies import write_movie

STAGE = room(seed=20, lamps=4, spread=0.2)
LAMPS, SKY = STAGE.lamps[0], STAGE.sky[0, 0]
PLAIN = compose(STAGE, Plan(frames=80, hold=0), 0)


def shoot(levels, lights=LAMPS, gains=1):
    linear = np.tensordot(levels, lights, 1) * np.reshape(gains, (-1, 1, 1, 1))
    return photograph(linear, 0.5, np.random.default_rng(0))


@pytest.mark.parametrize("shared", [False, True])
def test_bounded_least_squares_agrees_with_scipy(shared):
    generator = np.random.default_rng(0)
    matrices, aims = generator.normal(size=(30, 12, 6)), 2 * generator.normal(size=(30, 12))
    matrices = matrices[[0] * 30] if shared else matrices
    gram, low = matrices.swapaxes(1, 2) @ matrices, np.array([0, 0, 0, 0, -np.inf, 0.5])
    found = bounded(gram[0] if shared else gram, np.einsum("bn,bnk->bk", aims, matrices), low, 1)
    for x, matrix, aim in zip(found, matrices, aims, strict=True):
        assert x == pytest.approx(lsq_linear(matrix, aim, (low, 1), "bvls").x, abs=1e-4)


@pytest.mark.parametrize("hold", [0, 4])
@pytest.mark.parametrize("subset", SUBSETS)
def test_each_subset_is_counted_and_beats_plain_nmf_threefold(subset, hold):
    lapse = compose(STAGE, replace(SUBSETS[subset], hold=hold), 1)
    ours = estimate(lapse.frames)
    assert len(ours.images) == len(lapse.lights) and ours.ambient is None
    assert bool(ours.about.daylight) == SUBSETS[subset].daylight
    theirs = estimate(lapse.frames[::3], Method.NMF, len(lapse.lights))
    our_error, their_error = (
        estimation_error(np.array([*found.images.values()]), lapse.lights)[0]
        for found in (ours, theirs)
    )
    assert our_error < their_error / 3


@pytest.mark.parametrize("dimmed", [False, True])
@pytest.mark.parametrize("kind", ["png", "jpg", "mp4"])
def test_light_that_never_goes_off_is_ambient(tmp_path, kind, dimmed):
    lapse = compose(
        room(20, size=(96, 128), spread=0.2, placements=1, suns=2),
        Plan(100, hold=0, dimmed=dimmed, ambient=0.5),
        2,
    )
    if kind == "mp4":
        write_movie(source := tmp_path / "lapse.mp4", lapse.frames.transpose(0, 3, 1, 2))
    else:
        source = write_lapse(tmp_path / "in", lapse.frames, kind)
    decomposed(source, tmp_path / "out")
    e_est, e_id = errors(tmp_path / "out", lapse.lights, lapse.levels)
    assert e_est < 0.1 and e_id < 0.01
    assert read_lights(tmp_path / "out").ambient.mean() == pytest.approx(SKY.mean() / 2, rel=0.1)


def test_clipped_light_is_recovered_from_dimmer_frames_at_any_size(tmp_path):
    lights = np.array([cv2.resize(5 * lamp, (173, 101)) for lamp in LAMPS])
    frames = shoot(PLAIN.levels, lights)
    assert np.mean(frames == 255) > 0.08 and lights.max() > 1.5
    decomposed(write_lapse(tmp_path / "in", frames), tmp_path / "out")
    assert max(errors(tmp_path / "out", lights, PLAIN.levels)) < 0.02
    total = sum(read_lights(tmp_path / "out").images.values())
    assert total.mean() == pytest.approx(lights.sum(0).mean(), rel=0.03)


def test_smooth_fades_are_lamps_and_not_daylight(tmp_path):
    turns = np.linspace(0, 1, 120)[:, None] * [1.5, 2.3, 3.1, 3.9] + [0, 0.3, 0.5, 0.8]
    levels = (0.3 + 0.9 * np.sin(2 * np.pi * turns)).clip(0, 1)
    decomposed(write_lapse(tmp_path / "in", shoot(levels)), tmp_path / "out")
    assert max(errors(tmp_path / "out", LAMPS, levels)) < 0.02


def test_a_long_run_still_finds_a_lamp_that_is_seldom_on(tmp_path, monkeypatch):
    monkeypatch.setattr(decompose, "_MOST_FRAMES", 60)
    levels = compose(STAGE, Plan(frames=400, hold=0), 3).levels
    levels[:, 3] = np.isin(np.arange(400), [101, 102, 103, 309, 310])
    decomposed(write_lapse(tmp_path / "in", shoot(levels)), tmp_path / "out")
    e_est, e_id = errors(tmp_path / "out", LAMPS, levels)
    assert e_est < 0.06 and e_id < 0.01  # Its image rests on very few frames.


def test_a_few_photos_each_add_a_light_to_the_first(tmp_path):
    photos = shoot(np.column_stack([np.eye(5, 4, -1), np.ones(5)]), np.array([*LAMPS, SKY / 3]))
    said = decomposed(write_lapse(tmp_path / "in", photos), tmp_path / "out")
    found = read_lights(tmp_path / "out")
    assert errors(tmp_path / "out", LAMPS, np.eye(5, 4, -1))[1] < 0.01
    assert found.ambient.mean() == pytest.approx(SKY.mean() / 3, rel=0.02)
    assert "fewer frames than lights" in said


@pytest.mark.parametrize("tagged", [False, True])
def test_auto_exposure_is_evened_out(tmp_path, tagged):
    levels = compose(STAGE, Plan(frames=120, hold=0, dimmed=tagged), 4).levels
    gains = 1 / (levels @ LAMPS.mean((1, 2, 3)))
    gains /= np.median(gains)
    folder = write_lapse(tmp_path / "in", [] if tagged else shoot(levels, gains=gains))
    for number, pixels in enumerate(shoot(levels, gains=gains) if tagged else []):
        write_raw(folder / f"photo{number}.jpg", pixels, ExposureTime=float(gains[number]) / 60)
    assert "stops of auto-exposure" in decomposed(folder, tmp_path / "out")
    e_est, e_id = errors(tmp_path / "out", LAMPS, levels)
    assert e_est < 0.1 and e_id < 0.01


def test_lights_that_always_switch_together_get_a_warning(tmp_path):
    lamps = room(seed=3, lamps=4, spread=0.15).lamps[0]
    lamps[1] = lamps[0, ::-1, ::-1]
    folder = write_lapse(tmp_path / "in", shoot(PLAIN.levels[:, [0, 0, 2, 3]], lamps))
    assert "Found 3 lights, not 4: lights that always switch together" in decomposed(
        folder, tmp_path / "a", lights=4
    )
    assert "always switch together" in decomposed(folder, tmp_path / "b")
    assert not decomposed(write_lapse(tmp_path / "plain", PLAIN.frames), tmp_path / "c")


def test_a_smaller_count_keeps_the_strongest(tmp_path):
    decomposed(write_lapse(tmp_path / "in", PLAIN.frames), tmp_path / "out", lights=3)
    assert read_levels(tmp_path / "out/levels.csv").shape == (80, 3)


def _still(people):
    pictures = STAGE.lamps.sum(1)[np.arange(30) % 6 * people] / 2
    return photograph(pictures, 1, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([np.roll(f, i // 6, 1) for i, f in enumerate(PLAIN.frames)], {}, "the camera moves"),
        ([np.roll(f, 3 * (i > 50), 0) for i, f in enumerate(PLAIN.frames)], {}, "the camera moves"),
        (
            [*PLAIN.frames[:9], PLAIN.frames[9, :40]],
            {},
            "0010.png: is 64x40, but earlier frames are 64x48",
        ),
        (PLAIN.frames[:3], {"lights": 4}, r"fewer frames \(3\) than lights \(4\)"),
        (PLAIN.frames[:1], {}, "single frame"),
        (_still(False), {}, "the light never changes"),
        (_still(False)[:3], {"method": Method.PCA, "lights": 2}, "the light never changes"),
        (_still(True), {}, "the light never changes"),
        (0 * PLAIN.frames[:5], {}, "the light never changes"),
    ],
)
def test_what_cannot_be_decomposed_says_why(tmp_path, frames, options, cause):
    with pytest.raises(InputError, match=cause):
        decomposed(write_lapse(tmp_path / "in", frames), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", [*Method][1:])
def test_the_papers_methods_recover_lights_that_do_not_overlap(method):
    lights = np.zeros((3, 12, 18, 3), np.float32)
    for index in range(3):
        lights[index, :, 6 * index : 6 * index + 6] = 0.8 - 0.25 * index
    levels = np.vstack([PLAIN.levels[:, :3], np.eye(3)]).astype(np.float32)
    frames = np.tensordot(levels, lights, 1)
    found_levels, found = factorise(frames, 3, method)
    assert np.abs(found_levels).max(0) == pytest.approx(1)
    assert np.abs(np.tensordot(found_levels, found, 1) - frames).mean() < 0.1 * frames.mean()
    if method not in (Method.PCA, Method.ICA):
        assert found.min() >= 0 and estimation_error(found, lights)[0] < 0.35


def test_a_papers_method_gives_full_size_images(tmp_path, monkeypatch):
    monkeypatch.setattr(decompose, "_PAPER_PIXELS", 24 * 32)
    levels = np.vstack([PLAIN.levels[:30], np.eye(4)])
    decomposed(write_lapse(tmp_path / "in", shoot(levels)), tmp_path / "out", method=Method.BPP_NMF)
    lights = np.array([*read_lights(tmp_path / "out").images.values()])
    rebuilt = np.tensordot(read_levels(tmp_path / "out/levels.csv"), lights, 1)
    assert np.abs(rebuilt - np.tensordot(levels, LAMPS, 1)).mean() < 0.003

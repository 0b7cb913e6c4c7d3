"""Footage that can mislead the search for lights, and seeded properties of the solvers."""

import numpy as np
import pytest
from backend_support import write_raw
from lights_support import Heard, decomposed, errors, read_levels, room, write_lapse
from media_support import write_clip
from scipy.optimize import nnls
from scipy.special import kl_div

from limo.errors import InputError
from limo.evaluate.time_lapse import Plan, compose, photograph
from limo.lights import paper
from limo.lights.curves import is_brief, without_strays
from limo.lights.images import Denoiser
from limo.lights.jobs import relight_to
from limo.lights.levels import find_levels
from limo.lights.options import MOST_PASSES
from limo.lights.sketch import Sketch
from limo.lights.solving import bounded, grams
from limo.lights.store import light_name, read_lights, save_image
from limo.media.footage import open_footage

STAGE = room(seed=20, lamps=4, spread=0.2)
LAMPS, SKY = STAGE.lamps[0], STAGE.sky[0, 0]
LEVELS = compose(STAGE, Plan(frames=100, hold=0), 0).levels
MIXES = np.tensordot(LEVELS, LAMPS, 1)


def filmed(folder, linear):
    """Decomposes into `folder/out`, and returns what the command had to say."""
    frames = photograph(linear, 0.5, np.random.default_rng(0))
    return decomposed(write_lapse(folder / "in", frames), folder / "out")


@pytest.mark.parametrize("seed", range(8))
def test_random_mixes_are_recovered_at_any_scale_and_in_any_order(seed):
    generator, count = np.random.default_rng(seed), 3 + seed * 9 // 7
    lamps = room(seed=40 + seed, lamps=count, size=(24, 32), placements=0, spread=0.15).lamps[0]
    levels = generator.uniform(0.2, 1, (15 * count, count)) ** (seed % 3 > 0)
    levels *= generator.random(levels.shape) < 0.6
    levels /= levels.max(0)
    frames = np.tensordot(levels, lamps, 1) + 0.05 * (seed % 2)
    frames *= 10.0 ** generator.integers(-4, 5) * generator.normal(1, 0.003, frames.shape)
    values = frames.transpose(0, 3, 1, 2).astype(np.float32)
    for order in (np.arange(len(levels)), generator.permutation(len(levels))):
        found = find_levels(Sketch(values[order], 0 * values[:, 0]))
        assert (found.count, found.ambient) == (count, bool(seed % 2))
        assert np.abs(levels[order, :, None] - found.lamps[:, None]).mean(0).min(1).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_codecs_blocks_are_not_lights(tmp_path, seed):
    lapse = compose(room(seed, 3, (96, 128), 1, spread=0.25), Plan(80, hold=2, noise=0.5), seed)
    frames = list(lapse.frames.transpose(0, 3, 1, 2))
    decomposed(write_clip(tmp_path / "a.mp4", frames, options={"crf": "23"}), tmp_path / "out")
    assert errors(tmp_path / "out", lapse.lights, lapse.levels)[1] < 0.02


@pytest.mark.parametrize("nested", [True, False])
def test_a_lamp_that_needs_another_is_not_one_that_takes_turns_with_it(tmp_path, nested):
    levels = (LEVELS > 0).astype(np.float32)
    levels[:, 1] *= levels[:, 2] == nested
    filmed(tmp_path, np.tensordot(levels, LAMPS, 1))
    assert max(errors(tmp_path / "out", LAMPS, levels)) < 0.02


@pytest.mark.parametrize("size", [1, 5, 70])
def test_bounded_least_squares_reaches_the_least_error_of_any_size_or_rank(size):
    generator = np.random.default_rng(size)
    matrix, aims = generator.random((90, size)), generator.normal(1, 1, (12, 90))
    matrix[:, -1] = matrix[:, 0]
    found = bounded(grams(np.ones((1, 90)), matrix)[0], aims @ matrix)
    least = [nnls(matrix, aim)[1] for aim in aims]
    assert found.min() >= 0
    assert np.linalg.norm(found @ matrix.T - aims, axis=1) == pytest.approx(least, rel=1e-4)


def test_a_newton_step_does_at_least_as_well_as_the_multiplicative_update():
    generator = np.random.default_rng(0)
    matrix, fixed, ours = (generator.random(shape) for shape in [(30, 40), (30, 4), (4, 40)])
    plain = ours
    for _ in range(15):
        ours, _ = paper._newton_step(matrix, fixed, ours)
        plain = plain * (fixed.T @ (matrix / (fixed @ plain))) / fixed.sum(0)[:, None]
        assert kl_div(matrix, fixed @ ours).sum() <= kl_div(matrix, fixed @ plain).sum() + 1e-6
    assert kl_div(matrix, fixed @ ours).sum() < kl_div(matrix, fixed @ plain).sum() - 0.05


@pytest.mark.parametrize("albedo", [0.1, 2.5])
def test_somebody_who_sits_still_is_not_a_lamp(tmp_path, albedo):
    linear = MIXES.copy()
    linear[30:65, 15:35, 40:47] = albedo * linear[30:65, 15:35, 40:47].mean((1, 2), keepdims=True)
    filmed(tmp_path, linear)
    e_est, e_id = errors(tmp_path / "out", LAMPS, LEVELS)
    assert e_est < 0.06 and e_id < 0.01


def test_a_spotlight_with_a_hard_edge_is_a_lamp(tmp_path):
    lamps = LAMPS.copy()
    lamps[3] = 0
    lamps[3, 10:18, 10:18] = 0.3
    filmed(tmp_path, np.tensordot(LEVELS, lamps, 1))
    assert errors(tmp_path / "out", lamps, LEVELS)[1] < 0.01


def test_a_sun_that_jumps_from_place_to_place_is_one_light(tmp_path):
    hours = np.arange(100) * 5 // 100
    filmed(tmp_path, MIXES / 2 + (SKY + STAGE.sun[0, 2 * hours] / 3) / 2)
    found = read_lights(tmp_path / "out")
    assert len(found.images) == 5 and found.about.daylight == "light.05"


def test_what_cannot_be_settled_gets_a_warning(tmp_path):
    metered = MIXES * 0.1 / MIXES.mean((1, 2, 3), keepdims=True)
    assert "Lock the exposure" in filmed(tmp_path / "metered", metered)
    turns = np.linspace(0, 1, 100)[:, None] * [4.5, 5.3, 6.1, 6.9]
    fades = np.tensordot((0.3 + 0.9 * np.sin(2 * np.pi * turns)).clip(0, 1), LAMPS, 1)
    day = np.tensordot(compose(STAGE, Plan(100, True), 0).daylight, [SKY, *STAGE.sun[0]], 1)
    assert "fade while the sun moves" in filmed(tmp_path / "fading", (fades + day) / 2)


def test_black_and_blown_frames_are_named_and_spoil_no_other(tmp_path):
    linear = MIXES + SKY / 2
    linear[10], linear[20] = 0, 5
    said = filmed(tmp_path, linear)
    assert "from 21 on, are blown out" in said and "from 11 on, are not a mix" in said
    levels, sound = read_levels(tmp_path / "out/levels.csv"), ~np.isin(range(100), [10, 20])
    assert levels.shape == (100, 4) and np.isfinite(levels).all()
    assert np.abs(LEVELS[sound, :, None] - levels[sound, None]).mean(0).min(1).max() < 0.01


def test_bad_pixels_and_gaps_change_nothing(tmp_path):
    generator, numbers = np.random.default_rng(0), [n for n in range(50) if n % 9]
    for number in numbers:
        frame = 3 * MIXES[number].astype(np.float32)
        frame[generator.integers(48, size=3), generator.integers(64, size=3), 1] = (
            np.nan,
            np.inf,
            -5,
        )
        write_raw(tmp_path / f"frame.{number:04d}.exr", frame)
    decomposed(tmp_path / "frame.####.exr", tmp_path / "out")
    assert max(errors(tmp_path / "out", 3 * LAMPS, LEVELS[numbers])) < 0.02
    written = np.loadtxt(tmp_path / "out/levels.csv", delimiter=",", skiprows=1)[:, 0]
    assert written.tolist() == numbers


def test_many_lights_keep_their_order_up_to_the_limit(tmp_path):
    lights = np.eye(120, dtype=np.float32).reshape(120, 5, 8, 3)
    for index, light in enumerate(lights):
        save_image(tmp_path / f"lights/{light_name(index)}.exr", light)
    save_image(tmp_path / "aim.exr", np.tensordot(wanted := np.linspace(0, 0.9, 120), lights, 1))
    target = open_footage(tmp_path / "aim.exr")
    relight_to(tmp_path / "lights", target, tmp_path / "out", None, (None, None), [], Heard())
    assert read_levels(tmp_path / "out/levels.csv")[0] == pytest.approx(wanted, abs=1e-3)
    for index in range(120, MOST_PASSES + 1):
        (tmp_path / f"lights/{light_name(index)}.exr").touch()
    with pytest.raises(InputError, match="has 257 lights; the most is 256"):
        read_lights(tmp_path / "lights")


def test_denoising_takes_noise_and_leaves_a_clean_image():
    lamp, guide = LAMPS[0], LAMPS.sum(0)
    noisy = lamp + np.random.default_rng(0).normal(0, 0.02, lamp.shape).astype(np.float32)
    cleaned = Denoiser(guide)(noisy, np.full((4, 4), 0.02, np.float32))
    assert np.std(cleaned - lamp) < 0.6 * np.std(noisy - lamp)
    assert Denoiser(guide)(lamp, np.zeros((4, 4), np.float32)) == pytest.approx(lamp)


def test_a_frame_out_of_order_does_not_make_a_lamp_of_the_sun():
    hours = np.arange(200)
    sun = np.exp(-(((hours - 60) / 8.0) ** 2))
    stray, blinks = np.where(hours == 199, 1, sun), 1.0 * (hours % 50 == 7)
    curves = np.column_stack([stray, blinks])
    assert not is_brief(curves).any()
    steady = without_strays(curves)
    assert is_brief(steady).tolist() == [True, False] and (steady[:, 1] == blinks).all()


def test_the_shade_around_a_passer_by_stays_out_of_the_lights(tmp_path):
    frames, present = MIXES.copy(), np.arange(len(MIXES)) % 7 == 0
    frames[present, 20:28, 28:36] *= 0.97
    frames[present, 22:26, 30:34] *= np.random.default_rng(0).uniform(0, 3, (15, 1, 1, 3))
    decomposed(write_lapse(tmp_path / "in", frames, "exr"), tmp_path / "out")
    ratio = sum(read_lights(tmp_path / "out").images.values()) / LAMPS.sum(0)
    assert ratio[20:22, 28:36].mean() == pytest.approx(ratio[:8].mean(), rel=0.0005)

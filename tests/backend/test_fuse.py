from dataclasses import replace

import numpy as np
import pytest
import torch
from backend_support import SUN, lamp, read_maps, scenery, sunny, toward

from limo import fusing, tone
from limo.balls.folder import SphereWriter
from limo.errors import InputError
from limo.evaluate.metrics import irradiance_error
from limo.evaluate.trial_balls import CLEAN, Faults, photographed, true_crops
from limo.fuse import temporal
from limo.fuse.fast import solve
from limo.geometry.balls import Ball
from limo.geometry.equirect import flux
from limo.geometry.rotation import ALONG_X, orientation
from limo.geometry.shading import render_diffuse, render_mirror
from limo.media.stills import write_image
from limo.nnls import nnls
from limo.options import FuseOptions, Time
from limo.spheres import EXPOSURES, Brackets, Spheres

SKY = scenery(width=512)
SUNNY = sunny()
DEVICES = [
    "cpu",
    *["cuda"] * torch.cuda.is_available(),
    *["mps"] * torch.backends.mps.is_available(),
]


def balls(*maps, evs=EXPOSURES, angle=0, rotation=ALONG_X, size=256, device="cpu", faults=CLEAN):
    """Exposures of both balls under each map."""
    if angle == 0:
        return photographed([true_crops(hdri, size) for hdri in maps], evs, faults).to(device)
    ball, rotations = Ball(size, size, angle), rotation[None].repeat(len(maps), 0)
    crops = (
        render(torch.stack(maps), ball, rotations) for render in (render_mirror, render_diffuse)
    )
    return Spheres(
        list(range(1, len(maps) + 1)), *(Brackets.expose(c, ball, rotations, evs) for c in crops)
    )


def save(spheres, folder, described=False):
    writer = SphereWriter(folder)
    writer.add(spheres)
    if described:
        writer.finish()
    return folder


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("evs", [EXPOSURES, (0, -3, -6), (0, -2.5)])
def test_a_sun_beyond_the_darkest_exposure_is_recovered(evs, device):
    hdri = solve(balls(SUNNY, evs=evs, device=device))[0].cpu()
    assert irradiance_error(hdri, SUNNY) < 0.01
    assert toward(hdri, SUN).min() > 2000


def test_clipped_lamps_each_get_their_own_power_and_colour():
    truth = SKY + lamp((-1, 1, 0.5), (4.0, 1.0, 0.5), 3) + lamp((0, -1, 1), (0.5, 1.0, 8.0), 2)
    hdri = solve(balls(truth, evs=(0, -3)))[0]
    for half in (slice(0, 256), slice(256, 512)):
        mask = torch.zeros(512)
        mask[half] = 1
        assert flux(hdri * mask).tolist() == pytest.approx(flux(truth * mask).tolist(), rel=0.03)


@pytest.mark.parametrize("missing", ["mirror", "diffuse"])
def test_either_ball_alone_passes_the_white_furnace(missing):
    grey = torch.full((3, 256, 512), 0.5)
    hdri = solve(Spheres(**{**vars(balls(grey)), missing: None}))[0]
    assert (hdri - 0.5).abs().max() < 0.04
    assert irradiance_error(hdri, grey) < 0.012


def test_a_dark_exposure_that_disagrees_leaves_no_ghost():
    spheres = balls(SKY)
    spheres.mirror.images[:, 2] = balls(SKY + lamp((-1, 0, 0), (1.0, 1.0, 1.0), 20)).mirror.images[
        :, 2
    ]
    assert toward(solve(spheres)[0], (-1, 0, 0)).max() < 1


@pytest.mark.parametrize("faults", [Faults(noise=4), Faults(shift=0.012)], ids=["noise", "shifts"])
def test_spoilt_exposures_keep_the_sun(faults):
    spheres = balls(SUNNY, faults=faults, evs=(0, -3, -6, -9, -12, -15))
    assert irradiance_error(solve(spheres)[0], SUNNY) < 0.02
    assert irradiance_error(solve(replace(spheres, diffuse=None))[0], SUNNY) < 0.04


def test_a_dark_exposure_at_the_wrong_level_is_brought_into_line():
    truth = SKY + lamp((-1, 0, 0.3), (3.0, 3.0, 3.0), 60)
    spheres = replace(balls(truth, evs=(0, -3)), diffuse=None)
    spheres.mirror.images[:, 1] *= 1.4
    assert irradiance_error(solve(spheres)[0], truth) < 0.02


def test_a_dim_mirror_is_corrected_by_the_diffuse_ball():
    spheres = replace(balls(SUNNY), mirror=balls(0.65 * SUNNY).mirror)
    assert irradiance_error(solve(spheres)[0], SUNNY) < 0.03


def test_a_glint_on_the_diffuse_ball_is_not_taken_for_light():
    spheres = balls(SUNNY, evs=(0, -3))
    spheres.diffuse.images[:, 0, :, 170:190, 150:170] *= 2
    assert irradiance_error(solve(spheres)[0], SUNNY) < 0.01


def test_a_light_in_the_outline_behind_the_ball_is_kept():
    truth = SKY + lamp((1, 0.06, 0.1), (3.0, 3.0, 3.0), 3)
    assert irradiance_error(solve(balls(truth))[0], truth) < 0.08


def test_a_large_map_holds_the_same_light_without_holes():
    hdri = solve(balls(SUNNY, evs=(0, -3, -6)), 2048)[0]
    assert hdri.shape == (3, 1024, 2048) and hdri.min() > 0.5 * SKY.min()
    assert irradiance_error(hdri, SUNNY) < 0.01


def test_a_moving_camera_and_probe_give_one_steady_world(tmp_path):
    writer = SphereWriter(tmp_path / "balls")
    for number in range(1, 9):
        moved = balls(
            SUNNY, angle=5 * number, rotation=orientation(9 * number, -4 * number), size=128
        )
        writer.add(replace(moved, numbers=[number]))
    writer.finish()
    fusing.fuse(tmp_path / "balls", tmp_path / "out")
    assert (
        max(irradiance_error(hdri, SUNNY) for hdri in read_maps(tmp_path / "out").values()) < 0.02
    )


def test_steadying_holds_only_a_window_of_a_long_shot():
    taken = []
    frames = ((taken.append(number) or number, SKY[:, ::8, ::8]) for number in range(200))
    assert max(len(taken) - number for number, _ in temporal.steady(frames)) <= 7


def test_frames_of_a_batch_do_not_affect_one_another():
    together = solve(balls(SKY, SUNNY, SKY * 0, evs=(0, -3)))
    assert irradiance_error(together[0], solve(balls(SKY, evs=(0, -3)))[0]) < 1e-4
    assert irradiance_error(together[1], solve(balls(SUNNY, evs=(0, -3)))[0]) < 1e-4
    assert together[2].abs().max() == 0


def test_nnls_meets_the_optimality_conditions():
    design = torch.randn(
        50, 30, 20, generator=torch.Generator().manual_seed(0), dtype=torch.float64
    )
    gram, target = design.mT @ design, design.sum(1)
    solution = nnls(gram, target)
    slope = (gram @ solution[..., None])[..., 0] - target
    assert solution.min() == 0 and solution.max() > 0
    assert slope.min() > -1e-9 and (slope * solution).abs().max() < 1e-9


def powers(maps):
    return np.array([float(flux(hdri).sum()) for _, hdri in temporal.steady(enumerate(maps))])


@pytest.mark.parametrize("seed", range(3))
def test_flicker_is_removed_yet_a_switch_keeps_its_frame(seed):
    levels = np.repeat([1.0, 2.0], 15) * np.random.default_rng(seed).normal(1, 0.04, 30)
    result = powers([SKY * level for level in levels]) / float(flux(SKY).sum())
    steps, before = np.diff(result), np.diff(levels)
    assert steps[14] > 0.9
    assert np.abs(np.delete(steps, 14)).mean() < 0.25 * np.abs(np.delete(before, 14)).mean()


@pytest.mark.parametrize(
    "levels",
    [
        [1, 1, 1.1],
        np.linspace(1, 2, 20),
        [1] * 5 + [3] + [1] * 5,
        1 + 0.2 * np.sin(np.arange(30) * 0.7),
    ],
    ids=["short", "fade", "flash", "candle"],
)
def test_clean_changes_pass_through(levels):
    assert powers([SKY * x for x in levels]) / float(flux(SKY).sum()) == pytest.approx(
        levels, rel=0.02
    )


def test_a_small_lamp_keeps_its_frame_under_noise():
    random, small = np.random.default_rng(0), lamp(SUN, (0.05, 0.05, 0.05), 8)
    maps = [(SKY + small * (n >= 10)) * random.normal(1, 0.03) for n in range(20)]
    seen = [float(toward(hdri, SUN).mean()) for _, hdri in temporal.steady(enumerate(maps))]
    assert (
        seen[9] < 1.1 * toward(SKY, SUN).mean() and seen[10] > 0.9 * toward(SKY + small, SUN).mean()
    )


def test_a_plain_folder_is_orthographic_along_x_and_ignores_the_background(tmp_path):
    spheres = balls(SUNNY)
    for material, brackets in spheres.materials.items():
        for ev, image in zip(brackets.evs, brackets.images[0], strict=True):
            on_white = torch.where(brackets.ball.inside(), image, 1)
            write_image(tmp_path / f"{material}_ev{ev:g}.1001.png", tone.to_bytes(on_white).numpy())
    assert fusing.fuse(tmp_path, tmp_path / "out") == [1001]
    assert irradiance_error(read_maps(tmp_path / "out")[1001], SUNNY) < 0.01


def test_a_near_ball_is_unwrapped_in_perspective_and_in_world_space(tmp_path):
    spheres = balls(SUNNY, angle=40, rotation=orientation(-100, -30))
    fusing.fuse(
        save(spheres, tmp_path / "balls", described=True), tmp_path / "out", FuseOptions(width=256)
    )
    hdri = read_maps(tmp_path / "out")[1]
    assert hdri.shape == (3, 128, 256)
    assert irradiance_error(hdri, SUNNY) < 0.015


def test_static_time_gives_the_mean(tmp_path):
    fusing.fuse(
        save(balls(SKY, SKY / 2), tmp_path / "balls"),
        tmp_path / "out",
        FuseOptions(time=Time.STATIC),
    )
    assert [
        irradiance_error(m, 0.75 * SKY) < 0.01 for m in read_maps(tmp_path / "out").values()
    ] == [True] * 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "mirror_ev-3.0002.png").unlink(), r"mirror_ev-3\.0002\.png: is missing"),
        (
            lambda f: [
                p.rename(str(p).replace(".0002.", ".0003.")) for p in list(f.glob("*.0002.png"))
            ],
            r"ev\S+\.0002\.png: is missing; if the gap",
        ),
        (lambda f: (f / "mirror_dark.png").write_text("x"), r"mirror_dark\.png: the name"),
        (
            lambda f: (f / "diffuse_ev0.0002.png").write_text("x"),
            r"diffuse_ev0\.0002\.png: not an image",
        ),
        (
            lambda f: write_image(f / "mirror_ev0.0002.png", np.zeros((3, 20, 20), np.uint8)),
            r"mirror_ev0\.0002\.png: is 20 pixels",
        ),
        (
            lambda f: (f / "spheres.json").write_text('{"version": 1, "albedo": 1}'),
            r"spheres\.json: albedo",
        ),
    ],
)
def test_a_spoilt_folder_is_refused_by_file(tmp_path, spoil, message):
    spoil(save(balls(SKY, SKY, size=32), tmp_path))
    with pytest.raises(InputError, match=message):
        fusing.fuse(tmp_path, tmp_path / "out")

"""Depth from each source, several probes, and what the estimator says of its own knowledge."""

import json

import numpy as np
import pytest
import torch
from backend_support import (
    LENS,
    limo,
    plate,
    read_maps,
    scenery,
    toward,
    write_frames,
    write_raw,
    write_shot,
)

from limo import estimating, tone
from limo.dataset.layers import layer, read_channels
from limo.errors import InputError
from limo.evaluate.metrics import irradiance_error
from limo.evaluate.protocol import trials
from limo.geometry.camera import Camera
from limo.geometry.equirect import resize
from limo.geometry.projection import pixel_centres
from limo.geometry.rotation import orientation
from limo.media.stills import read_depth, read_picture
from limo.options import EstimateOptions, ScreenProbe, Time
from limo.predict.depth import carried
from limo.predict.depth_model import aligned
from limo.progress import Progress
from limo.train.panoramas import find_panoramas

SCENE = scenery()
DOWN = orientation(0, -20)
SHADES = torch.rand(64, 64, 3, generator=torch.Generator().manual_seed(0))


def room(position, rotation=DOWN, size=(384, 256)):
    """The plate and depth of a tiled room from (-1, -2, 0) to (5, 2, 3), with a red left wall."""
    rays = LENS.points(pixel_centres(*size)).permute(1, 2, 0) @ torch.tensor(rotation.T).float()
    eye = torch.tensor(position).float()
    walls = torch.where(rays > 0, torch.tensor([5.0, 2, 3]), torch.tensor([-1.0, -2, 0]))
    depth = ((walls - eye) / rays).abs().amin(-1)
    x, y, z = (eye + rays * depth[..., None]).unbind(-1)
    row, column = ((value * 4 + 20.37).long() for value in (x + z, y))
    colour = 0.08 + 0.2 * SHADES[row + (z * 4).long(), column, :1].expand(-1, -1, 3)
    colour = torch.where((y > 1.999)[..., None], torch.tensor([0.7, 0.03, 0.03]), colour)
    return tone.to_bytes(colour.permute(2, 0, 1)).numpy(), depth


class Warnings(Progress):
    def __init__(self):
        self.heard = []

    def warn(self, message):
        self.heard.append(message)


@pytest.fixture
def film(tmp_path):
    """Estimates from these camera positions. `places` gives each frame's own shot-file keys."""

    def run(positions, places=lambda index: {}, name="run", given=(), offset=0, **options):
        folder, frames, warnings = tmp_path / name, [], Warnings()
        views = [room(position) for position in positions]
        write_frames(folder / "plates", [pixels for pixels, _ in views])
        (folder / "passes").mkdir()
        for index, (position, (_, depth)) in enumerate(zip(positions, views, strict=True)):
            if "proxy" in given:
                depth = depth.masked_fill(pixel_centres(384, 256)[0] > 0.3, 1e10)
            write_raw(folder / "passes" / f"depth.{index + 1:04d}.exr", depth[..., None].numpy())
            place = np.add(position, offset)
            path = write_shot(folder / "shot.json", [DOWN], index + 1, place, **places(index))
            frames += json.loads(path.read_text())["frames"]
        path.write_text(json.dumps({"version": 1, "frames": frames}))
        options |= dict.fromkeys(given, folder / "passes")
        options = EstimateOptions(shot=path, **options)
        estimating.estimate(folder / "plates", folder / "out", options, warnings)
        return folder / "out", warnings.heard

    return run


def saved_depth(out, number=1):
    return torch.from_numpy(read_depth(out / "depth" / f"depth.{number:04d}.exr"))


def redness(hdri):
    red, green, _ = hdri[:, 100:156, 112:144].mean((1, 2))  # Toward +Y.
    return float(red / green)


EYE = (0, 0, 1.5)


@pytest.mark.parametrize("time", [Time.ANIMATED, Time.STATIC])
def test_probes_of_one_run_equal_runs_of_their_own(film, time):
    probes = {"by the wall": [4.2, 1.8, 0.6], "zoë": [2.5, -0.5, 0.4]}
    shared = {"given": ["depth"], "time": time}
    out, _ = film([EYE] * 2, lambda _: {"probes": probes}, **shared)
    alone, _ = film([EYE] * 2, lambda _: {"probe": probes["by the wall"]}, "alone", **shared)
    wall, middle = (read_maps(out / "probes" / name) for name in probes)
    assert torch.allclose(wall[2], read_maps(alone)[2], rtol=1e-3, atol=1e-5)
    assert redness(wall[1]) > 10 > 2 * redness(middle[1])


def test_the_light_follows_a_moving_probe(film):
    def path(index):
        return {"probe": [4.2, -1 + 0.35 * index, 0.6]}

    moving = read_maps(film([EYE] * 9, path, given=["depth"])[0])
    for index in (0, 4, 8):
        resting, _ = film([EYE], lambda _, i=index: path(i), f"at{index}", given=["depth"])
        assert irradiance_error(moving[index + 1], read_maps(resting)[1]) < 0.06
    assert irradiance_error(moving[1], moving[9]) > 0.2


def test_a_travelling_camera_leaves_what_it_passed_where_it_was(film):
    """The last frame no longer shows the floor under the probe."""
    positions = [(0.2 * index, 0, 1.5) for index in range(13)]
    out, warnings = film(positions, lambda _: {"probe": [2.6, 0, 0.3]}, given=["depth"])
    maps = read_maps(out)
    assert (maps[13][:, 200:] - maps[1][:, 200:]).abs().mean() < 0.1 * maps[1][:, 200:].mean()
    assert warnings and "The probe is off screen on" in warnings[0] and "to 13" in warnings[0]


def test_hidden_and_off_screen_probes_work_and_are_flagged(film):
    probes = {"behind": [-0.5, 0, 1], "next door": [7, 0, 1], "on the floor": [3, 0, 0]}
    out, warnings = film([EYE], lambda _: {"probes": probes}, given=["depth"])
    assert [text.split(" on frame 1")[0] for text in warnings] == [
        "Probe 'behind' is off screen",
        "Probe 'next door' is hidden",
    ]
    for name in probes:
        assert 0.02 < read_maps(out / "probes" / name)[1].median() < 1
    below = read_picture(out / "probes/on the floor/confidence/confidence.0001.png").pixels[90:]
    assert below[..., 1].mean() > 240


def test_confidence_tells_seen_from_clipped_from_guessed(tmp_path):
    pixels = plate(SCENE)
    pixels[:, 100:156, 40:100] = 255
    shot = write_shot(tmp_path / "shot.json", [orientation()])
    estimating.estimate(
        write_frames(tmp_path / "in", [pixels]), tmp_path / "out", EstimateOptions(shot=shot)
    )
    image = read_picture(tmp_path / "out/confidence/confidence.0001.png").pixels
    shares = torch.from_numpy(image).permute(2, 0, 1) / 255
    found = [toward(shares, (x, y, 0)).round().tolist() for x, y in ((1, 0.4), (1, -0.3), (-1, 0))]
    assert found == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_a_passer_by_leaves_no_smear_in_a_pan(tmp_path):
    """The camera follows it, so it is in the middle of every frame."""
    headings = range(0, 121, 4)
    plates = [plate(SCENE, heading) for heading in headings]
    for pixels in plates:
        pixels[:, 70:220, 170:214] = np.array([230, 30, 230], np.uint8)[:, None, None]
    shot = write_shot(tmp_path / "shot.json", [orientation(heading) for heading in headings])
    options = EstimateOptions(shot=shot, frames=(1, 1))
    estimating.estimate(write_frames(tmp_path / "in", plates), tmp_path / "out", options)
    ours, true = read_maps(tmp_path / "out")[1], resize(SCENE, 512)
    passed = (..., slice(118, 145), slice(100, 200))
    assert (ours[passed] - true[passed]).abs().mean() < 0.08 * true[passed].mean()


def test_somebody_who_passes_a_probe_does_not_stay_in_its_map(tmp_path):
    """They stand where the probe otherwise looks out of the picture."""
    pixels, depth = room((0, 0, 1.5))
    (passes := tmp_path / "depth").mkdir()
    plates = [pixels.copy() for _ in range(30)]
    for index, shown in enumerate(plates):
        own = depth.clone()
        if index < 4:
            shown[:, :200, 230:290] = np.array([230, 30, 230], np.uint8)[:, None, None]
            own[:200, 230:290] = 1.8
        write_raw(passes / f"depth.{index + 1:04d}.exr", own[..., None].numpy())
    shot = write_shot(tmp_path / "shot.json", [DOWN] * 30)
    options = EstimateOptions(shot=shot, depth=passes, probe=ScreenProbe(0.5, 0.6, 1.7), width=128)
    estimating.estimate(write_frames(tmp_path / "in", plates), tmp_path / "out", options)
    maps = read_maps(tmp_path / "out")
    during, after = ((maps[n][2] > 5 * maps[n][1]).float().mean() for n in (1, 30))
    assert during > 0.02 and after == 0


def test_a_lamp_switched_in_mid_pan_does_not_lose_what_was_seen_before(tmp_path):
    lit = SCENE.clone()
    lit[:, :256] *= 0.3
    headings = range(0, 161, 8)
    plates = [plate(lit if heading > 120 else SCENE, heading) for heading in headings]
    shot = write_shot(tmp_path / "shot.json", [orientation(heading) for heading in headings])
    options = EstimateOptions(shot=shot, frames=(21, 21))
    estimating.estimate(write_frames(tmp_path / "in", plates), tmp_path / "out", options)
    ahead = (..., slice(132, 150), slice(230, 280))
    ours, true = read_maps(tmp_path / "out")[21][ahead], resize(SCENE, 512)[ahead]
    assert torch.corrcoef(torch.stack([ours.flatten(), true.flatten()]))[0, 1] > 0.9


def scale_of(out, position, number=1):
    return float((saved_depth(out, number) / room(position)[1]).median())


def test_a_real_field_lies_at_the_ground_under_a_sky(test_set, tmp_path):
    field = next(panorama for panorama in find_panoramas(test_set) if panorama.place == "sunrise")
    view = list(trials(field.load(), 2))[1]
    shot = write_shot(tmp_path / "shot.json", [view.camera.rotation], position=(0, 0, 7))
    footage = write_frames(tmp_path / "in", [view.plate.numpy()])
    estimating.estimate(footage, tmp_path / "out", EstimateOptions(shot=shot, save_depth=True))
    depth = saved_depth(tmp_path / "out")
    heights = 7 + LENS.points(pixel_centres(384, 256))[1] * depth
    assert heights[180:].abs().median() < 0.35
    assert depth[:20].median() > 1e9


def test_estimated_depth_is_steady_and_in_the_cameras_units(film):
    out, _ = film([EYE] * 3, save_depth=True)
    assert torch.allclose(saved_depth(out, 1), saved_depth(out, 3))
    higher, _ = film([EYE], name="higher", offset=(0, 0, 13.5), save_depth=True)
    assert scale_of(higher, EYE) == pytest.approx(10 * scale_of(out, EYE), rel=0.01)


def test_parallax_sets_the_scale_wherever_the_ground_is(film):
    positions = [(0, 0.04 * index, 1.5) for index in range(20)]
    out, _ = film(positions, offset=(0, 0, 30), save_depth=True, frames=(10, 10))
    assert scale_of(out, positions[9], 10) == pytest.approx(1, abs=0.15)


def test_proxies_are_exact_and_set_the_scale_of_the_rest(film):
    out, _ = film([EYE], given=["proxy"], offset=(0, 0, 30), save_depth=True)
    ratio = saved_depth(out) / room(EYE)[1]
    assert torch.allclose(ratio[:, :100], torch.ones(()), atol=1e-4)
    assert float(ratio[:, 130:].median()) == pytest.approx(1, abs=0.2)


def test_the_widest_lens_gives_finite_light(tmp_path):
    options = EstimateOptions(fov=179, probe=ScreenProbe(0.5, 0.5, 2), width=64)
    estimating.estimate(write_frames(tmp_path / "in", [plate(SCENE)]), tmp_path / "out", options)
    assert read_maps(tmp_path / "out")[1].min() > 0


def test_depth_is_carried_to_another_camera():
    moved = Camera(LENS, orientation(10, -25), np.array([0.3, 0.2, 1.4]))
    source = Camera(LENS, DOWN, np.array(EYE))
    found, shown = carried(1 / room(EYE, size=(96, 64))[1], source, moved)
    ratio = found * room(moved.position, moved.rotation, (96, 64))[1]
    assert 0.5 < shown.mean() < 0.95
    assert (ratio[shown > 0] - 1).abs().quantile(0.95) < 0.02


def test_relative_depth_is_aligned_whatever_its_scale_and_shift():
    true = 1 / room(EYE, size=(96, 64))[1]
    assert torch.allclose(aligned(7 * true + 3, true, shifted=True), true, atol=1e-5)


def test_a_depth_anything_folder_gives_the_depth(film, tmp_path):
    """Random weights, in the released model's classes and files."""
    import transformers

    backbone = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=4, num_attention_heads=2, out_indices=[1, 2, 3, 4]
    )
    backbone.reshape_hidden_states = False
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    model = transformers.DepthAnythingForDepthEstimation(config)
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(tmp_path / "model")
    named, _ = film([EYE], name="named", depth_model=str(tmp_path / "model"), save_depth=True)
    own, _ = film([EYE], save_depth=True)
    ours, theirs = (1 / saved_depth(out) for out in (own, named))
    assert (ours - theirs).abs().mean() > 0.05 * ours.mean()
    assert float(theirs.quantile(0.8)) == pytest.approx(float(ours.quantile(0.8)), rel=0.2)

    weights = tmp_path / "model" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-500])
    with pytest.raises(InputError, match="cannot be loaded as a depth model"):
        film([EYE], name="cut", depth_model=str(tmp_path / "model"))


def test_the_five_condition_maps(film):
    probe = np.array([2.5, 0, 0.6])
    out, _ = film([EYE], lambda _: {"probe": list(probe)}, given=["depth"], save_conditions=True)
    planes = read_channels(out / "conditions" / "conditions.0001.exr")
    normals, direction = layer(planes, "normals", "XYZ"), layer(planes, "direction", "XYZ")
    ball, depth = normals.any(0), room(EYE)[1].numpy()
    assert ball[128, 192] and not layer(planes, "image")[:, ball].any()
    assert planes["depth.Z"][~ball] == pytest.approx(depth[~ball], rel=1e-4)
    points = LENS.points(pixel_centres(384, 256)).numpy() * planes["depth.Z"]
    offsets = points - (DOWN.T @ (probe - EYE))[:, None, None]
    assert (direction * planes["distance.Z"])[:, ~ball] == pytest.approx(
        offsets[:, ~ball], abs=2e-3
    )
    assert (normals * planes["distance.Z"])[:, ball] == pytest.approx(offsets[:, ball], abs=2e-3)
    assert direction[2, 128, 192] > 0.99  # The ball's middle reflects the camera.


@pytest.mark.parametrize(
    ("probes", "cause"),
    [({"../up": [1, 0, 0]}, "folder's name"), ({"a": [1, 0, 0], "A": [2, 0, 0]}, "only in case")],
)
def test_names_that_cannot_be_folders_are_refused(tmp_path, probes, cause):
    shot = write_shot(tmp_path / "shot.json", [DOWN], probes=probes)
    footage = write_frames(tmp_path / "in", [plate(SCENE)])
    done = limo("estimate", footage, "-o", tmp_path / "out", "--shot", shot)
    assert done.returncode == 2 and cause in done.stderr and "shot.json" in done.stderr

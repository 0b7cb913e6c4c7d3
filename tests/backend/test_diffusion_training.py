"""Fine-tuning, and a tiny trained model all the way to Blender."""

import json
import sys
from dataclasses import replace

import pytest
import torch
from backend_support import read_maps, write_shot
from diffusion_support import FOV, IMAGE, VIDEO, release, room, tiny_base, write_rooms, write_wall
from safetensors.torch import load_file

from limo import cli, tone
from limo.diffusion import canvas, fitting
from limo.diffusion.base import filled
from limo.diffusion.family import QUERIES
from limo.diffusion.painter import load_painter
from limo.diffusion.training import fine_tune
from limo.errors import InputError
from limo.estimating import estimate
from limo.evaluate.metrics import irradiance_error
from limo.geometry.balls import Ball
from limo.geometry.camera import Camera, Lens
from limo.geometry.rotation import ALONG_X
from limo.geometry.shading import render_diffuse, render_mirror
from limo.media.stills import read_linear, write_image
from limo.options import EstimateOptions, FineTuneOptions
from limo.pictures import set_into_plate
from limo.predict.viewpoint import Viewpoint
from limo.progress import SILENT, Progress
from limo.results import sole_use
from limo.train.panoramas import reserved_signatures

CPU, SIZE = torch.device("cpu"), 20
ROOMS = [(1, (1, 0.6, 0.4)), (-1, (0.4, 0.6, 1)), (-1, (1, 0.6, 0.4)), (1, (0.4, 0.6, 1))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Our checkpoint, and options for the same weights in the released file's layout."""
    folder = tmp_path_factory.mktemp("trained")
    base, rooms = tiny_base(IMAGE, folder / "flux"), write_rooms(folder / "rooms", 32)
    course = f"--steps=1200 --batch=8 --rate=8e-3 --examples=128 --size={SIZE} --precision=fp32"
    places = [str(rooms), "-o", str(folder / "run"), "--base", base.source]
    assert cli.run(["fine-tune", *places, *course.split(), "--no-recompute"]) == 0
    ours = folder / "run" / "limo-image.safetensors"
    released = release(IMAGE, load_file(ours), folder / "flux")
    return ours, EstimateOptions(predictor=IMAGE, checkpoint=released, size=SIZE, width=64)


def test_the_balls_follow_the_material_the_exposure_and_the_light(trained):
    """In rooms of new colours, each ball is nearer to its own truth than to any other."""
    painter, lens = load_painter(trained[1], CPU, SILENT), Lens(FOV, 1)
    camera, angle, queries = Camera(lens), canvas.ball_angle(lens), QUERIES[:4]
    view, ball = Viewpoint(camera, camera.to_world(0.5, 0.5, 2)), Ball(16, 16, angle)
    painted, true = [], []
    for side, tint in ROOMS:
        plate, hdri = room(side, tint, (SIZE, SIZE))
        maps = canvas.scaled_maps(
            painter.family, plate, torch.full((SIZE, SIZE), 0.25), view, angle
        )
        inside = maps[2].any(0)
        clips = painter.paint(painter.encode(maps[:, :, None]), queries)
        for (material, ev), clip in zip(queries, clips, strict=True):
            render = render_mirror if material == "mirror" else render_diffuse
            crop = render(hdri[None], ball, ALONG_X[None])[0] * 2**ev
            painted.append(tone.encode(clip[0])[:, inside].flatten())
            true.append(tone.encode(set_into_plate(plate, crop, angle, view))[:, inside].flatten())
    errors = torch.cdist(torch.stack(painted), torch.stack(true)) / len(true[0]) ** 0.5
    assert errors.argmin(1).tolist() == list(range(len(true)))
    assert errors.diag().mean() < 0.08


@pytest.mark.parametrize(("side", "tint"), ROOMS[:2])
def test_its_map_beats_a_uniform_one(trained, tmp_path, side, tint):
    plate, hdri = room(side, tint)
    write_image(tmp_path / "plate.png", tone.to_bytes(plate).numpy())
    options = replace(trained[1], fov=FOV, depth=write_wall(tmp_path / "z.exr"))
    shot = write_shot(tmp_path / "shot.json", [ALONG_X])
    estimate(tmp_path / "plate.png", tmp_path / "out", replace(options, shot=shot))
    uniform = plate.mean((1, 2), keepdim=True).expand_as(hdri)
    ours, baseline = (
        irradiance_error(guess, hdri) for guess in (read_maps(tmp_path / "out")[1], uniform)
    )
    assert ours < 0.6 * baseline


def test_the_button_lights_a_blender_scene_with_it(trained, blender, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMO_PYTHON", sys.executable)
    write_image(tmp_path / "plate.png", tone.to_bytes(room(*ROOMS[0])[0]).numpy())
    write_wall(tmp_path / "z.exr")
    blender("tests/diffusion_world.py", tmp_path, trained[0])
    ball = torch.from_numpy(read_linear(tmp_path / "ball.exr"))
    left, right = ball[:, 6:10, 3:6].mean((1, 2)), ball[:, 6:10, 10:13].mean((1, 2))
    assert left.mean() > 1.5 * right.mean() and left[0] > 1.5 * left[2]


class Interrupting(Progress):
    def note(self, message):
        raise KeyboardInterrupt


@pytest.mark.parametrize(("name", "lora"), [(IMAGE, 0), (IMAGE, 2), (VIDEO, 0), (VIDEO, 2)])
def test_a_resumed_run_ends_where_a_whole_one_does(tmp_path, name, lora, monkeypatch):
    base, rooms = tiny_base(name, tmp_path / "base"), [write_rooms(tmp_path / "rooms", 2, 3)]
    before = base.widened_weights(torch.bfloat16)
    start = release(name, before, tmp_path / "base")
    options = FineTuneOptions(
        predictor=name,
        checkpoint=start,
        lora=lora,
        steps=4,
        rate=0.05,
        examples=2,
        size=16,
        save_every=2,
    )
    whole = load_file(fine_tune(rooms, tmp_path / "whole", options))
    with pytest.raises(KeyboardInterrupt):
        fine_tune(rooms, tmp_path / "run", options, progress=Interrupting())
    with sole_use(tmp_path / "run", True), pytest.raises(InputError, match="another run"):
        fine_tune(rooms, tmp_path / "run", options)
    steps, loss = [], fitting.flow_loss
    monkeypatch.setattr(fitting, "flow_loss", lambda *given: steps.append(1) or loss(*given))
    resumed = load_file(path := fine_tune(rooms, tmp_path / "run", options))
    assert len(steps) == 2 and all(torch.equal(resumed[key], whole[key]) for key in before)

    changed = {key for key in before if not torch.equal(whole[key], before[key].bfloat16())}
    assert f"{base.family.input_layer}.weight" in changed and any("to_q" in key for key in changed)
    assert ("proj_out.weight" in changed) == (not lora)
    state = load_file(tmp_path / "run" / "state" / "4" / "model.safetensors")
    assert ("proj_out.weight" in state) == (not lora)
    assert load_painter(EstimateOptions(predictor=name, checkpoint=path), CPU, SILENT).size == 16
    with pytest.raises(InputError, match="holds a run that differs in steps"):
        fine_tune(rooms, tmp_path / "run", replace(options, steps=5))


def test_a_merged_lora_acts_as_it_did_in_training(tmp_path):
    base = tiny_base(IMAGE, tmp_path)
    model = filled(
        base.empty_transformer(), base.widened_weights(torch.float32), torch.float32, CPU
    )
    text = {name: value[:1] for name, value in base.text(CPU, torch.float32).items()}
    given = (torch.randn(1, 18, 1, 4, 4), torch.tensor([0.5]), text)
    before = base.family.velocity(model, *given)
    fitting.add_lora(model, base.family, 2)
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter)
    weights = fitting.merged(model.state_dict(), torch.float32)
    after = base.family.velocity(
        filled(base.empty_transformer(), weights, torch.float32, CPU), *given
    )
    assert torch.allclose(after, base.family.velocity(model, *given), atol=1e-4)
    assert not torch.allclose(after, before, atol=1e-2)


def test_training_refuses_test_panoramas_and_files_that_are_not_its_own(tmp_path):
    base, rooms = tiny_base(IMAGE, tmp_path / "base"), write_rooms(tmp_path / "rooms", 1)
    options = FineTuneOptions(predictor=IMAGE, base=base.source, size=16, steps=1)
    (tmp_path / "limo-image.safetensors").write_text("mine")
    with pytest.raises(InputError, match="is not from this run"):
        fine_tune([rooms], tmp_path, options)
    with pytest.raises(InputError, match="not a data set"):
        fine_tune([tmp_path], tmp_path / "run", options)
    record = rooms / "scenes" / "room-0" / "scene.json"
    lit = {"name": "mine", "fingerprint": next(iter(reserved_signatures().values())).tolist()}
    record.write_text(json.dumps(json.loads(record.read_text()) | {"panorama": lit}))
    with pytest.raises(InputError, match="kept for testing"):
        fine_tune([rooms], tmp_path / "run", options)

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from backend_support import LENS, lamp, plate, read_maps, scenery
from safetensors import safe_open
from safetensors.torch import load_file

from limo import estimating
from limo.dataset.blender import Blender
from limo.dataset.generating import generate
from limo.dataset.recipe import Kind, Recipe
from limo.errors import InputError
from limo.evaluate.collection import compare_dataset
from limo.geometry.camera import Camera
from limo.geometry.equirect import resize
from limo.geometry.rotation import heading_of, orientation
from limo.geometry.views import photograph
from limo.media.stills import write_image
from limo.options import EstimateOptions, TrainOptions
from limo.predict.checkpoint import BUILTIN
from limo.progress import SILENT, BarProgress, Progress
from limo.train import fit
from limo.train.panoramas import Panorama, find_panoramas, split
from limo.train.rendered import Rendered
from limo.train.run import train

TINY = TrainOptions(views=64, steps=40, members=1)


def record(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["training"])


def test_fine_tuning_learns_and_serves_estimate(tmp_path):
    """Every place has a strong red lamp overhead, which no level view shows."""
    for seed in range(3):
        place = scenery(seed, 256) + lamp((0, 0, 1), (6.0, 1.0, 1.0), 20, 256)
        write_image(tmp_path / "data" / f"place{seed}.exr", place.numpy())
    weights = train([tmp_path / "data"], tmp_path / "run", replace(TINY, steps=60))
    write_image(tmp_path / "new.png", plate(scenery(9)))
    estimating.estimate(
        tmp_path / "new.png", tmp_path / "out", EstimateOptions(fov=65, checkpoint=weights)
    )
    red, green, _ = read_maps(tmp_path / "out")[1][:, :64].mean((1, 2))
    assert red > 2 * green

    first = record(weights)
    assert (len(first["trained_on"]), len(first["validated_on"])) == (2, 1)


@pytest.fixture
def places(tmp_path):
    for seed in range(3):
        write_image(tmp_path / "data" / f"place{seed}.exr", scenery(seed, 256).numpy())
    return tmp_path / "data"


class Killed(Progress):
    def track(self, items, stage, total):
        for done, item in enumerate(items):
            if stage.startswith("Training") and done == 3:
                raise KeyboardInterrupt
            yield item


def test_a_killed_run_resumes_to_the_same_weights(places, tmp_path, monkeypatch):
    options = replace(TINY, steps=5)
    whole = load_file(train([places], tmp_path / "run", options))
    for state in (tmp_path / "run" / "cache").glob("*.pt"):
        state.unlink()
    monkeypatch.setattr(fit, "_SAVE_EVERY", 2)
    with pytest.raises(KeyboardInterrupt):
        train([places], tmp_path / "run", options, progress=Killed())
    (state,) = (tmp_path / "run" / "cache").glob("*.pt")
    assert torch.load(state)["done"] == 2
    for shard in sorted((tmp_path / "run" / "cache").glob("*.safetensors"))[::2]:
        shard.write_bytes(shard.read_bytes()[:999])  # As a power cut leaves them.
    resumed = load_file(train([places], tmp_path / "run", options))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert not torch.equal(
        whole["members.0.key.weight"], load_file(BUILTIN)["members.0.key.weight"]
    )


def test_earlier_weights_are_kept_and_a_second_run_is_refused(places, tmp_path):
    class Intruding(Progress):
        def track(self, items, stage, total):
            if stage == "Training lighting head 1":
                with pytest.raises(InputError, match="another run is writing here"):
                    train([places], tmp_path / "run", TINY)
                refused.append(stage)
            return iter(items)

    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "builtin.safetensors").write_bytes(b"a week of training")
    refused, options = [], replace(TINY, steps=1)
    assert record(train([places], tmp_path / "run", options, progress=Intruding()))["trained_on"]
    assert refused
    kept = tmp_path / "run" / "superseded" / "builtin.safetensors"
    assert kept.read_bytes() == b"a week of training"


def test_two_processes_share_a_run(places, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    options = ["--views=64", "--steps=3", "--members=1", "--device=cpu"]
    command = [*launch, "-m", "limo", "train", places, "-o", tmp_path / "two", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote ") == 1
    two = load_file(tmp_path / "two" / "builtin.safetensors")
    one = load_file(train([places], tmp_path / "one", replace(TINY, steps=3)))
    # The first process draws what a lone one does, so a difference is the second one's doing.
    assert (two["members.0.key.weight"] - one["members.0.key.weight"]).abs().max() > 2e-4


@pytest.fixture(scope="module")
def rendered(blender, tmp_path_factory):
    """A room, and a street under one of Blender's own panoramas."""
    folder = tmp_path_factory.mktemp("rendered")
    small = {"views": 2, "probes": 2, "size": (72, 48), "samples": 2, "map_width": 32, "balls": 0}
    recipes = [Recipe(kind=kind, style="home", map_samples=2, **small) for kind in Kind]
    generate(folder, recipes, range(1, 2), Blender(os.environ["LIMO_BLENDER"]))
    return folder


def test_a_data_set_teaches_depth_and_its_test_panoramas_are_refused(rendered, tmp_path, capsys):
    options = replace(TINY, steps=3, remixes=1, from_scratch=True)
    weights = train([rendered], tmp_path, options, progress=BarProgress())
    assert record(weights)["scenes"] == {"training": 1, "validation": 0}
    assert "Refused 1 scenes" in capsys.readouterr().out
    assert len(list((tmp_path / "cache").glob("*.pt"))) >= 2


def test_a_mirrored_crop_of_a_view_agrees_with_its_probes_map():
    panorama, place = scenery(width=512), np.array([1.0, 2, 1.5])
    camera = Camera(LENS, orientation(70, -15, 5), place)
    plates = photograph(panorama, LENS, camera.rotation, 192, 128)[None]
    probes = [(p, resize(panorama, 128)[None]) for p in (place, camera.to_world(0.3, 0.5, 2))]
    frame = Rendered(plates, torch.ones(128, 192), camera, probes, indoor=True, metric=True)
    example = frame.view(1.0, 1.2, mirrored=True)
    (_, truth), (ahead, _) = example.lights
    found = photograph(truth, example.camera.lens, example.camera.rotation, 6, 6)
    shown = F.adaptive_avg_pool2d(example.scene, 6)
    assert abs(heading_of(example.camera.rotation)) < 1.5
    assert (found - shown).abs().sum() < 0.08 * shown.sum()
    u, v = example.camera.lens.project(torch.from_numpy(example.camera.to_local(ahead))[:, None])
    assert (float(u), float(v)) == pytest.approx((0.5 + 0.2 * 1.8, 0.5), abs=0.01)


def test_evaluate_reads_a_data_set(rendered, tmp_path):
    report = compare_dataset(Path("builtin"), rendered, SILENT)
    assert report["frames"] == 12 and 0.02 < report["balls"]["diffuse"]["rmse"] < 0.6
    shutil.copytree(rendered / "scenes", tmp_path / "perfect")
    assert compare_dataset(tmp_path / "perfect", rendered, SILENT)["irradiance_error"] == 0


def test_an_index_reads_as_a_spreadsheet_saves_it(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.exr").touch()
    text = "Name;Location Group\r\na;hall, east\r\n;\r\nb; hall, east\r\n"
    (tmp_path / "index.csv").write_bytes(text.encode("utf-8-sig"))
    assert [panorama.place for panorama in find_panoramas(tmp_path)] == ["hall, east"] * 2


def test_no_place_is_both_trained_and_validated_on():
    panoramas = [Panorama(Path(f"{index}.exr"), f"place{index // 3}") for index in range(60)]
    training, validation = ({p.place for p in part} for part in split(panoramas, 0.2, ("place4",)))
    assert (len(training), len(validation)) == (15, 4)
    assert not training & validation and "place4" not in training | validation


@pytest.mark.parametrize("which", range(8))
def test_a_disguised_test_panorama_is_refused(test_set, tmp_path, which):
    disguised = 3 * resize(find_panoramas(test_set)[which].load(), 512).flip(2).roll(77, 2)
    write_image(tmp_path / "holiday.exr", disguised.numpy())
    write_image(tmp_path / "home.exr", scenery(width=128).numpy())
    with pytest.raises(InputError, match=r"holiday\.exr: this is Blender's"):
        train([tmp_path], tmp_path / "run", TINY)


def test_the_shipped_weights_are_small_and_keep_their_validation_apart():
    shipped = record(BUILTIN)
    assert BUILTIN.stat().st_size <= 25e6
    assert shipped["validated_on"] and not set(shipped["trained_on"]) & set(shipped["validated_on"])

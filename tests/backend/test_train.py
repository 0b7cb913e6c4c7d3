import json
from pathlib import Path

import pytest
from backend_support import lamp, plate, read_maps, scenery
from safetensors import safe_open

from limo import estimating
from limo.errors import InputError
from limo.geometry.equirect import resize
from limo.media.stills import write_image
from limo.options import EstimateOptions, TrainOptions
from limo.predict.checkpoint import BUILTIN
from limo.train import fit
from limo.train.panoramas import Panorama, find_panoramas, split
from limo.train.run import train

TINY = TrainOptions(views=64, steps=40, members=1)


def record(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["training"])


def test_training_learns_resumes_and_serves_estimate(tmp_path, monkeypatch):
    """Every place has a strong red lamp overhead, which no level view shows."""
    for seed in range(3):
        place = scenery(seed, 256) + lamp((0, 0, 1), (6.0, 1.0, 1.0), 20, 256)
        write_image(tmp_path / "data" / f"place{seed}.exr", place.numpy())
    weights = train([tmp_path / "data"], tmp_path / "run", TINY)
    write_image(tmp_path / "new.png", plate(scenery(9)))
    estimating.estimate(
        tmp_path / "new.png", tmp_path / "out", EstimateOptions(fov=65, checkpoint=weights)
    )
    red, green, _ = read_maps(tmp_path / "out")[1][:, :64].mean((1, 2))
    assert red > 2 * green

    first = record(weights)
    assert (len(first["trained_on"]), len(first["validated_on"])) == (2, 1)
    monkeypatch.setattr(fit, "_fit", None)
    assert record(train([tmp_path / "data"], tmp_path / "run", TINY)) == first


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

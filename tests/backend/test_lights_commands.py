"""The three light commands, as users run them."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from backend_support import limo, snapshot, write_raw
from lights_support import Heard, decomposed, read_levels, room, write_lapse

from limo.errors import InputError
from limo.evaluate import light_speed
from limo.evaluate.light_errors import estimation_error, identification_error
from limo.evaluate.lights import measure_lights
from limo.evaluate.time_lapse import SUBSETS, compose, photograph
from limo.lights.jobs import identify_footage, relight_to
from limo.lights.store import About, Lights, light_name, read_lights, save_image, write_lights
from limo.media.footage import open_footage
from limo.media.stills import read_linear

STAGE = room(seed=20, lamps=4, spread=0.2)
LAMPS, PLAN = STAGE.lamps[0], replace(SUBSETS["All"], frames=200, hold=0)
WANTED = np.array([0.2, 1, 0, 0.6])


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder, lapse = tmp_path_factory.mktemp("lights"), compose(STAGE, PLAN, 5)
    source = write_lapse(folder / "in", lapse.frames, first=1001)
    done = limo("lights", "decompose", source, "-o", folder / "out")
    assert done.returncode == 0, done.stderr
    return folder / "out", lapse


@pytest.fixture
def known(tmp_path):
    images = {light_name(index): lamp for index, lamp in enumerate(LAMPS)}
    write_lights(tmp_path / "lights", Lights(images, None, None, About(names={"light.02": "Desk"})))
    return tmp_path / "lights"


def relit(known, target, masks=(None, None), off=()):
    path = known.with_name("target.png" if target.dtype == np.uint8 else "target.exr")
    write_raw(path, target if target.dtype == np.uint8 else target.astype(np.float32))
    relight_to(known, open_footage(path), known.with_name("relit"), None, masks, off, Heard())
    return read_levels(known.with_name("relit") / "levels.csv")[0]


def test_decompose_writes_the_contracts_files(found):
    folder, _ = found
    header, first, *rest = (folder / "levels.csv").read_text().splitlines()
    assert header == "frame,light.01,light.02,light.03,light.04,light.05"
    assert first.startswith("1001,") and len(rest) == 199
    levels = read_levels(folder / "levels.csv")
    assert levels.min() == 0 and (levels.max(0) == 1).all()
    assert json.loads((folder / "lights.json").read_text())["daylight"] == "light.05"
    assert (folder / "daylight.npz").exists() and not (folder / "ambient.exr").exists()


def test_identify_reads_another_day_past_people_without_torch(found, tmp_path, monkeypatch):
    (folder, first), second = found, compose(STAGE, replace(PLAN, frames=60), 6)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    monkeypatch.setenv("LIMO_DEBUG", "1")
    source = write_lapse(tmp_path / "in", second.frames)
    done = limo("lights", "identify", folder, source, "-o", tmp_path / "new/levels.csv")
    assert done.returncode == 0 and "numpy" in done.stderr and "torch" not in done.stderr
    matches = estimation_error(np.array([*read_lights(folder).images.values()]), first.lights)[1]
    truth = second.levels * second.lights.mean((1, 2, 3)) / first.lights.mean((1, 2, 3))
    assert (
        identification_error(read_levels(tmp_path / "new/levels.csv"), truth.clip(0, 1), matches)
        < 0.02
    )


def test_identify_says_when_frames_are_of_something_else(known, tmp_path):
    frames = compose(room(seed=21), replace(PLAN, frames=4), 0).frames
    footage = open_footage(write_lapse(tmp_path / "in", frames))
    identify_footage(known, footage, tmp_path / "levels.csv", heard := Heard())
    assert "are not a mix of these lights" in heard.text
    with pytest.raises(InputError, match="is 64x30, but the lights are 64x48"):
        small = open_footage(write_lapse(tmp_path / "small", frames[:, :30]))
        identify_footage(known, small, tmp_path / "levels.csv", heard)


def test_relight_makes_daylight_up_from_lamps(found, tmp_path):
    folder, _ = found
    save_image(tmp_path / "day.exr", STAGE.sky[0, 0])
    done = limo(
        "lights",
        "relight",
        folder,
        tmp_path / "day.exr",
        "-o",
        tmp_path / "out",
        "--off",
        "daylight",
    )
    assert done.returncode == 0, done.stderr
    levels, lights = read_levels(tmp_path / "out/levels.csv")[0], read_lights(folder).images
    image = read_linear(tmp_path / "out/relit.exr").transpose(1, 2, 0)
    assert image == pytest.approx(np.tensordot(levels, [*lights.values()], 1), abs=1e-4)
    assert levels[-1] == 0 and image.mean() == pytest.approx(STAGE.sky[0, 0].mean(), rel=0.2)


def test_relight_ignores_clipping_people_and_size(known):
    generator, target = np.random.default_rng(0), np.tensordot(WANTED, LAMPS, 1)
    crowded = np.tensordot(WANTED, STAGE.lamps[1], 1)
    assert relit(known, photograph(crowded, 1, generator)) == pytest.approx(WANTED, abs=0.02)
    assert relit(known, cv2.resize(target, (128, 96), interpolation=0)) == pytest.approx(
        WANTED, abs=0.01
    )
    assert relit(known, 9 * target).max() == 1 and relit(known, target, off=["desk"])[1] == 0
    for index, lamp in enumerate(LAMPS):
        save_image(known / f"{light_name(index)}.exr", 6 * lamp)
    clipped = photograph(6 * target, 0, generator)
    assert np.mean(clipped == 255) > 0.1
    assert relit(known, clipped, ("0,0,1,1", None)) == pytest.approx(WANTED, abs=0.02)


def test_a_patch_of_sun_does_not_decide_the_match(known):
    target = np.tensordot(WANTED, LAMPS, 1)
    target[20:26, 30:36] += 30 * target.mean()
    assert relit(known, target, ("0,0,1,1", None)) == pytest.approx(WANTED, abs=0.05)


def test_relight_matches_a_masked_region_or_another_scenes(known, tmp_path):
    target, mask = np.tensordot(WANTED, LAMPS, 1), np.zeros((48, 64, 1), np.uint8)
    target[:, 48:], mask[:, :48] = 3, 255
    picture = str(write_raw(tmp_path / "mask.png", mask))
    for region in (picture, "0,0,0.75,1"):
        assert relit(known, target, (region, None)) == pytest.approx(WANTED, abs=0.01)
    elsewhere = np.full((200, 200, 3), 2.0)
    elsewhere[100:, :100] = cv2.resize(target[:, :48], (100, 100))
    assert relit(known, elsewhere, (picture, "0,0.5,0.5,1")) == pytest.approx(WANTED, abs=0.05)
    for masks, cause in [((None, None), "not the shape"), (("1,1,0,0", "0,0,1,1"), "a box runs")]:
        with pytest.raises(InputError, match=cause):
            relit(known, elsewhere, masks)


def test_light_groups_are_taken_as_they_are(tmp_path):
    names = [f"ViewLayer.Combined{name}.{c}" for name in ("", "_key", "_rim") for c in "RGB"]
    for number, level in ((1, 0.25), (2, 1)):
        key, rim = level * LAMPS[0], LAMPS[1]
        write_raw(
            tmp_path / f"pass.{number}.exr", np.dstack([key + rim + LAMPS[2], key, rim]), names
        )
    decomposed(tmp_path / "pass.#.exr", tmp_path / "out")
    lights = read_lights(tmp_path / "out")
    assert lights.about.names == {"light.01": "key", "light.02": "rim"}
    assert np.array([*lights.images.values(), lights.ambient]) == pytest.approx(LAMPS[:3], abs=1e-5)
    assert read_levels(tmp_path / "out/levels.csv").tolist() == [[0.25, 1], [1, 1]]


def test_nothing_of_the_users_or_of_an_earlier_result_is_overwritten(found, tmp_path):
    folder = shutil.copytree(found[0], tmp_path / "lights")
    frame, notes = found[0].with_name("in") / "frame.1001.png", tmp_path / "notes.csv"
    notes.write_text("my,notes\n")
    before = snapshot(tmp_path)
    for arguments, cause in [
        (("relight", folder, frame, "-o", folder), "holds a result of `limo lights decompose`"),
        (("identify", folder, frame, "-o", notes), "is not a file of levels"),
        (("identify", tmp_path, frame, "-o", tmp_path / "a.csv"), "holds no light.NN.exr"),
        (("decompose", frame.parent, "-o", folder, "--method", "magic"), "bpp-nmf-sparse"),
    ]:
        done = limo("lights", *arguments)
        assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1
    assert snapshot(tmp_path) == before


def test_a_rerun_with_fewer_lights_leaves_no_stale_ones(found, tmp_path):
    folder = shutil.copytree(found[0], tmp_path / "lights")
    (folder / "levels.csv").write_text("\ufeffframe;light.01\r\n1001;0,5\r\n", encoding="utf-8")
    decomposed(found[0].with_name("in"), folder, lights=3)
    assert len(read_lights(folder).images) == 3 and (folder / "superseded/light.05.exr").exists()


def test_the_bench_reports_every_subset_and_skips_missing_data(tmp_path, monkeypatch):
    heard = Heard()
    assert measure_lights(None, heard) == {} and "Skipped" in heard.text
    small = room(seed=20, lamps=3, size=(24, 32), placements=1, suns=3, spread=0.2)
    for placement in range(2):
        for kind, renders in (("lamp", small.lamps), ("sky", small.sky), ("sun", small.sun)):
            for index, image in enumerate(renders[placement]):
                save_image(tmp_path / f"lights/office-4/{placement}/{kind} {index}.exr", image)
    for name, plan in SUBSETS.items():
        monkeypatch.setitem(SUBSETS, name, replace(plan, frames=60, hold=0))
    monkeypatch.setattr("limo.evaluate.lights._DAYS", 1)
    row = measure_lights(tmp_path, heard)["Lights, office-4: e_ID"]["Artificial-Static"]
    assert row["limo"] < row["oracle"] + 0.005 and row["limo"] < row["nmf"] / 3
    tables = light_speed.measure_light_speed(tmp_path, heard, frames=40, size=(64, 48))
    assert all(
        value > 0 for table in tables.values() for row in table.values() for value in row.values()
    )

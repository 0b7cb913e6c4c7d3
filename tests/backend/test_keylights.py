import json
import math

import numpy as np
import pytest
import torch
from backend_support import SUN, lamp, limo, read_maps, scenery, snapshot, sunny, unit

from limo.delivery.options import KeyLightOptions
from limo.errors import InputError
from limo.evaluate.keylights import irradiance_errors, measure_keylights, split
from limo.geometry.equirect import blur
from limo.keylights.extracting import extract_key_lights
from limo.media.stills import write_image
from limo.progress import SILENT


def degrees_off(direction, truth):
    return math.degrees(math.acos(min(np.dot(direction, unit(*truth).tolist()), 1)))


def extract(tmp_path, maps, **options):
    for number, hdri in enumerate(maps, 1001):
        write_image(tmp_path / "maps" / f"hdri.{number}.exr", hdri.numpy())
    extract_key_lights(tmp_path / "maps", tmp_path / "out", KeyLightOptions(**options))
    frames = json.loads((tmp_path / "out" / "keylights.json").read_text())["frames"]
    assert [entry["frame"] for entry in frames] == list(range(1001, 1001 + len(maps)))
    return [entry["lights"] for entry in frames]


@pytest.mark.parametrize("width", [128, 512, 2048])
@pytest.mark.parametrize("direction", [SUN, (-1, 0, 0.2), (0, 0.02, 1)], ids=["", "seam", "pole"])
def test_a_sun_leaves_the_map_with_its_direction_and_energy(width, direction):
    sky = scenery(width=width)
    rest, (sun,) = split(sky + lamp(direction, (6.0, 5.0, 4.0), max(900 / width, 1), width))
    assert degrees_off(sun.direction, direction) < 1
    assert sun.irradiance == pytest.approx((6, 5, 4), rel=0.01)
    assert rest.max() < 1 and rest.min() >= 0


@pytest.mark.parametrize("degrees", [0.5, 1, 1.5])
def test_a_blurred_sun_is_taken_whole(degrees):
    _, (sun,) = split(scenery(width=512) + blur(lamp(SUN, (20.0,) * 3), degrees).relu())
    assert degrees_off(sun.direction, SUN) < 1 and sun.irradiance[0] == pytest.approx(20, rel=0.1)


def test_lamps_keep_their_size_and_the_irradiance():
    lamps = lamp((1, 0, 1), (1.0, 0.8, 0.5), 20) + lamp((0, -1, 0.3), (0.2, 0.3, 0.5), 6)
    hdri = scenery(width=512) + lamps
    rest, lights = split(hdri)
    assert [light.angle for light in lights] == pytest.approx([20, 6], rel=0.1)
    assert irradiance_errors(hdri, rest, lights).max() < 0.02
    assert irradiance_errors(hdri, rest, lights[:1]).max() > 0.1


def test_real_panoramas_keep_their_irradiance(test_set):
    table = measure_keylights(test_set.parent, SILENT)["Key lights"]
    for row in table.values():
        assert row["mean irradiance error, %"] < 0.5 and row["worst, %"] < 2
    assert max(table[name]["degrees from the sun's peak"] for name in ("city", "sunrise")) < 1


def test_lights_keep_their_identity_as_they_move_swap_rank_and_go_off(tmp_path):
    sky, steps = scenery(width=512), range(8)
    moving = [(math.cos(0.2 * k), math.sin(0.2 * k), 0.5) for k in steps]
    levels = [3.0, 3.0, 0.0, 0.0, 0.5, 0.5, 3.0, 3.0]
    maps = [
        sky + lamp(way, (1.0,) * 3, 3) + lamp(SUN, (level,) * 3, 3)
        for way, level in zip(moving, levels, strict=True)
    ]
    for (fixed, passing), way, level in zip(extract(tmp_path, maps), moving, levels, strict=True):
        assert degrees_off(fixed["direction"], SUN) < 1
        assert degrees_off(passing["direction"], way) < 1
        assert fixed["irradiance"] == pytest.approx([level] * 3, abs=0.03)
    assert max(hdri.max() for hdri in read_maps(tmp_path / "out").values()) < 1


def test_after_a_cut_the_new_sun_is_a_new_light(tmp_path):
    before, after = extract(tmp_path, [sunny(), sunny().roll(200, 2)], count=1)
    assert sorted(light["irradiance"][0] > 5 for light in before) == [False, True]
    assert [a["irradiance"][0] for a in after[::-1]] == pytest.approx(
        [b["irradiance"][0] for b in before], abs=0.01
    )


@pytest.mark.parametrize("hdri", [scenery(width=256), torch.zeros(3, 4, 8)], ids=["soft", "black"])
def test_a_map_with_no_key_light_is_unchanged(tmp_path, hdri):
    assert extract(tmp_path, [hdri]) == [[]]
    assert torch.equal(read_maps(tmp_path / "out")[1001], hdri)


def test_the_command_spares_its_input(tmp_path):
    write_image(tmp_path / "maps" / "hdri.0001.exr", sunny().numpy())
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="holds the input"):
        extract_key_lights(tmp_path / "maps", tmp_path / "maps", KeyLightOptions())
    assert snapshot(tmp_path) == before
    assert limo("keylights", "maps", "-o", "out", cwd=tmp_path).returncode == 0
    failed = limo("keylights", "gone", "-o", "out", cwd=tmp_path)
    assert (failed.returncode, failed.stderr) == (2, "limo: gone: no such file\n")

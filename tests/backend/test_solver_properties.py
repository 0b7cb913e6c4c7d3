"""What must hold of the solvers and key lights, tried on seeded random and senseless input."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import torch
import torch.nn.functional as F
from random_cases import NORMALS, any_map, any_turn

from limo.delivery.turning import turned
from limo.evaluate.metrics import irradiance_error
from limo.fuse import fast, paper, temporal
from limo.geometry.balls import Ball
from limo.geometry.equirect import flux
from limo.geometry.rotation import (
    about,
    orientation,
)
from limo.geometry.shading import irradiance, render_diffuse, render_mirror
from limo.keylights.extracting import take_lights
from limo.keylights.finding import find_spots
from limo.keylights.tracks import follow_lights
from limo.lights import solving
from limo.nnls import nnls
from limo.spheres import Brackets, Spheres


def test_nnls_agrees_with_scipy_at_any_scale_and_from_any_start(random):
    size = int(random.integers(1, 25))
    design = random.normal(size=(8, 40, size)) + random.normal(size=(8, 40, 1)) * 5  # Correlated.
    design, wanted = design * 10 ** random.uniform(-2, 2, size), random.normal(size=(8, 40))
    wanted[0], wanted[1] = 0, -design[1].sum(1)
    expected = np.stack(
        [scipy.optimize.nnls(*pair)[0] for pair in zip(design, wanted, strict=True)]
    )
    matrix, scale = torch.from_numpy(design), 10 ** random.uniform(-9, 9)
    target = (torch.from_numpy(wanted)[:, None] @ matrix)[:, 0] * scale
    for start in (None, torch.from_numpy(random.random((8, size)) < 0.5)):
        found = nnls(matrix.mT @ matrix, target, start).numpy() / scale
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-8)


def balls_of(hdri, turn, angle, evs=(0.0, -4.0, -8.0, -12.0)):
    ball, turns = Ball(96, 96, angle), turn[None]
    crops = (render(hdri[None], ball, turns) for render in (render_mirror, render_diffuse))
    return Spheres([1], *(Brackets.expose(crop, ball, turns, evs) for crop in crops))


def each_ball(spheres, change):
    return Spheres.of([1], {name: change(found) for name, found in spheres.materials.items()})


def test_fusing_gives_back_the_light_however_the_balls_are_seen_and_exposed(random):
    turn, angle, stops = any_turn(random), random.uniform(0, 40), random.uniform(-12, 12)
    hdri = any_map(random, facing=-turn[:, 2])
    spheres = balls_of(hdri, turn, angle, (0.0, -3.0, -6.0))
    (fused,) = fast.solve(spheres, 256)
    assert fused.min() >= 0 and irradiance_error(fused, hdri) < 0.02

    exposed = each_ball(spheres, lambda b: replace(b, evs=tuple(ev - stops for ev in b.evs)))
    assert irradiance_error(fast.solve(exposed, 256)[0], fused * 2**stops) < 1e-3
    swapped = each_ball(spheres, lambda b: replace(b, images=b.images.flip(2)))
    assert irradiance_error(fast.solve(swapped, 256)[0], fused.flip(0)) < 1e-3
    world = any_turn(random)
    moved = each_ball(spheres, lambda b: replace(b, rotations=world @ b.rotations))
    assert irradiance_error(fast.solve(moved, 256)[0], turned(fused, world)) < 0.015


def test_the_papers_solver_follows_the_exposure():
    spheres = balls_of(any_map(np.random.default_rng(0), lamps=0), orientation(), 0, (0.0, -3.0))
    spheres = each_ball(
        spheres, lambda b: replace(b, ball=Ball(12, 12), images=b.images[..., ::8, ::8])
    )
    darker = each_ball(spheres, lambda b: replace(b, evs=(-5.0, -8.0)))
    (_, first), (_, second) = (next(paper.solve([s], 64, steps=12)) for s in (spheres, darker))
    assert irradiance_error(second, 32 * first) < 1e-3


SENSELESS = {
    "black": torch.zeros_like,
    "white": torch.ones_like,
    "one channel": lambda images: images * torch.tensor([1.0, 0, 0]).view(3, 1, 1),
    "one pixel": lambda images: F.pad(torch.ones_like(images[..., :1, :1]), (40, 55, 40, 55)),
    "noise": lambda images: torch.rand(images.shape, generator=torch.Generator().manual_seed(0)),
    "reversed": lambda images: images.flip(1),
}


@pytest.mark.parametrize("spoil", SENSELESS.values(), ids=SENSELESS)
def test_senseless_balls_still_give_finite_light(spoil):
    spheres = balls_of(any_map(np.random.default_rng(0)), orientation(), 10)
    mirror, diffuse = (replace(b, images=spoil(b.images)) for b in spheres.materials.values())
    pairs = [(mirror, diffuse), (mirror, spheres.diffuse), (spheres.mirror, diffuse)]
    for pair in [*pairs, (mirror, None), (None, diffuse)]:
        hdri = fast.solve(Spheres([1], *pair), 64)
        assert hdri.isfinite().all() and hdri.min() >= 0


def test_steadying_follows_the_exposure_and_spares_the_neighbours_of_a_bad_frame(random):
    sky, gain = any_map(random, 64), 10 ** random.uniform(-4, 4)
    levels = random.normal(1, 0.03, 20)
    levels[[6, 13]] = 0, 50

    def steadied(gain):
        frames = temporal.steady(enumerate(sky * float(level * gain) for level in levels))
        return np.array([float(flux(hdri)[0] / flux(sky)[0]) for _, hdri in frames]) / gain

    result = steadied(1)
    assert steadied(gain) == pytest.approx(result, rel=1e-3)
    assert result[[6, 13]] == pytest.approx([0, 50])
    assert np.abs(np.delete(result, [6, 13]) - 1).max() < 0.05


def split(hdri):
    rest = hdri.numpy().copy()
    return take_lights(rest, follow_lights([find_spots(rest)], 4), 0), torch.from_numpy(rest)


def test_key_lights_and_the_rest_add_up_and_follow_the_map(random):
    hdri, gain, columns = any_map(random), 10 ** random.uniform(-5, 5), int(random.integers(256))
    lights, rest = split(hdri)
    assert len(lights) == 2 and rest.min() >= 0 and (rest <= hdri).all()
    total = irradiance(rest[None], NORMALS)[0]
    for light in lights:
        facing = (torch.tensor(light.direction) @ NORMALS).relu()
        total += torch.tensor(light.irradiance)[:, None] * facing
    assert (total / irradiance(hdri[None], NORMALS)[0] - 1).abs().max() < 0.02

    turn = about(2, -360 * columns / 256)
    for light, other in zip(lights, split(hdri.roll(columns, 2) * gain)[0], strict=True):
        assert other.direction == pytest.approx(turn @ light.direction, abs=0.003)
        assert np.divide(other.irradiance, gain) == pytest.approx(light.irradiance, rel=0.01)


def test_a_large_batch_is_solved_as_its_problems_are_alone(random):
    size = random.integers(1, 25)
    rows = random.standard_normal((256, 40, size))
    rows[::2, :, -1] = rows[::2, :, 0]  # Singular.
    gram, target = rows.mT @ rows, rows.mT @ random.standard_normal((256, 40, 3))
    alone = np.array([solving.solve(*problem) for problem in zip(gram, target, strict=True)])
    assert solving.solve(gram, target) == pytest.approx(alone, abs=1e-7)

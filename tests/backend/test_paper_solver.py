import pytest
import torch
from backend_support import SUN, lamp, scenery

from limo.evaluate.metrics import irradiance_error
from limo.evaluate.trial_balls import photographed, true_crops
from limo.fuse import paper
from limo.geometry.equirect import flux

TRUTH = scenery(width=512) + lamp(SUN, (2.0, 1.5, 1.0), 30)
CROPS = true_crops(TRUTH, 24)


def test_the_monte_carlo_renderer_is_unbiased():
    brackets, noise = photographed([CROPS]).diffuse, torch.Generator().manual_seed(0)
    rendered = sum(paper.render(TRUTH[None], brackets, "diffuse", noise)[0] for _ in range(16)) / 16
    expected = CROPS["diffuse"][:, brackets.ball.inside()]
    assert (rendered - expected).abs().sum() / expected.sum() < 0.02


def test_the_pyramid_has_eight_levels_and_wraps_around():
    pyramid = paper.Pyramid(torch.ones(3))
    assert [level.shape[-1] for level in pyramid.levels] == [4, 8, 16, 32, 64, 128, 256, 512]
    with torch.no_grad():
        pyramid.levels[2][..., 0] = 1
        logs = pyramid().log2()[0, 0, 100]
    assert logs[1:40].tolist() == pytest.approx(logs.flip(0)[:39].tolist(), abs=1e-5)
    assert logs[-1] > 0.5


def test_it_recovers_a_light_that_the_brightest_exposure_clips():
    ((number, hdri),) = paper.solve([photographed([CROPS], (0, -3, -6))], steps=400)
    assert number == 1 and irradiance_error(hdri, TRUTH) < 0.06


def test_the_temporal_term_pulls_frames_together_across_windows(monkeypatch):
    monkeypatch.setattr(paper, "WINDOW", 1)
    spheres = photographed([{"mirror": CROPS["mirror"] * level} for level in (0.5, 0.54)], (0,))

    def jump(coupled):
        first, second = (flux(hdri).sum() for _, hdri in paper.solve([spheres], 64, coupled, 100))
        return abs(second / first - 1)

    assert jump(True) < 0.5 * jump(False)

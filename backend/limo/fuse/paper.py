"""The optimiser of "Lighting in Motion", from section 7 of its supplement. Equations cite that.

Where the text is silent, this follows the authors' code: tau is 0.9, Adam's second beta is 0.99,
the diffuse ball samples a 128x64 map, and neighbouring frames are held fixed within a step.
Equation 15 gains the 1 / pi of a white surface.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.equirect import Equirect, resize
from limo.geometry.projection import pixel_centres
from limo.progress import SILENT, Progress
from limo.spheres import Brackets, Spheres
from limo.threads import batched

STEPS = 1000  # Per frame.
WINDOW = 21  # Frames optimised together.
_GRID, _SAMPLED = Equirect(512, 256), Equirect(128, 64)
_LEVELS, _RATE, _LAMBDA, _TAU, _SAMPLES = 8, 5e-3, 0.1, 0.9, 64


class Pyramid(torch.nn.Module):
    """A map's log2, as a Laplacian pyramid that wraps around."""

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        shapes = [(1, 3, _GRID.height >> n, _GRID.width >> n) for n in reversed(range(_LEVELS))]
        levels = [start.new_zeros(shape) for shape in shapes]
        levels[0] += start.log2().view(3, 1, 1)
        self.levels = torch.nn.ParameterList(levels)

    def forward(self) -> Tensor:
        """[1, 3, H, W] linear radiance."""
        coarsest, *finer = self.levels
        for level in finer:
            coarsest = _expand(_expand(coarsest, -2), -1) + level
        return torch.exp2(coarsest)


@dataclass(eq=False)
class _Frame:
    number: int
    balls: dict[str, Brackets]  # Each of one frame, with images in sRGB.
    pyramid: Pyramid
    latest: Tensor  # The pyramid's map, as its neighbours see it.


def solve(
    batches: Iterable[Spheres],
    width: int = 512,
    coupled: bool = True,
    steps: int = STEPS,
    progress: Progress = SILENT,
) -> Iterator[tuple[int, Tensor]]:
    """Frame numbers and [3, H, W] maps. Without `coupled`, there is no temporal term."""
    frames = (
        _start(spheres, index) for spheres in batches for index in range(len(spheres.numbers))
    )
    before: list[_Frame] = []  # The last window's last frame, which the next one continues from.
    for window in batched(frames, WINDOW if coupled else 1):
        _optimise(window, before, steps, progress)
        before = window[-1:] if coupled else []
        for frame in window:
            yield frame.number, resize(frame.latest[0], width)


def _start(spheres: Spheres, index: int) -> _Frame:
    one = slice(index, index + 1)
    balls = {
        name: replace(b, rotations=b.rotations[one], images=tone.encode(b.images[index]))
        for name, b in spheres.materials.items()
    }
    first = next(iter(spheres.materials.values()))
    shown = first.images[index, 0][:, first.ball.inside(first.images.device)]
    pyramid = Pyramid(shown.mean(1).clamp_min(1e-4) / 2 ** first.evs[0] / first.albedo)
    return _Frame(spheres.numbers[index], balls, pyramid, pyramid().detach())


def _optimise(window: list[_Frame], before: list[_Frame], steps: int, progress: Progress) -> None:
    random, noise = np.random.default_rng(0), torch.Generator().manual_seed(0)
    optimisers = [
        torch.optim.Adam(f.pyramid.parameters(), _RATE, (0.9, 0.99), fused=True) for f in window
    ]
    chain = before + window
    order = [index for _ in range(steps) for index in random.permutation(len(window)).tolist()]
    stage = f"Optimising frames {window[0].number}-{window[-1].number}"
    for index in progress.track(order, stage, len(order)):
        frame, place = window[index], index + len(before)
        material = list(frame.balls)[random.integers(len(frame.balls))]
        brackets = frame.balls[material]
        exposure = random.integers(len(brackets.evs))
        neighbours = chain[max(place - 1, 0) : place] + chain[place + 1 : place + 2]
        hdri = frame.pyramid()
        frame.latest = hdri.detach()
        maps = torch.cat([hdri, *(neighbour.latest for neighbour in neighbours)])
        inside = brackets.ball.inside(hdri.device)
        lit = render(maps, brackets, material, noise) * brackets.albedo
        own, *others = tone.curve(lit * 2 ** brackets.evs[exposure])  # 7
        target = brackets.images[exposure][:, inside]
        unsaturated = ~((own > _TAU) & (target > _TAU))  # 9
        loss = (own - target).square() + _LAMBDA / 2 * sum((own - o.detach()).abs() for o in others)
        optimisers[index].zero_grad()
        (unsaturated * loss).mean().backward()  # 8
        optimisers[index].step()
    for frame in window:
        frame.latest = frame.pyramid().detach()


def render(maps: Tensor, brackets: Brackets, material: str, noise: torch.Generator) -> Tensor:
    """[T, 3, N] radiance at a random point in each of the ball's pixels."""
    ball = brackets.ball
    centres = pixel_centres(ball.width, ball.height)[:, ball.inside()]
    uv = (centres + (torch.rand(centres.shape, generator=noise) - 0.5) / ball.width).to(maps.device)
    to_world = maps.new_tensor(brackets.rotations[0])
    if material == "mirror":
        where = _GRID.locate(to_world @ ball.directions(uv))  # 10
        return _GRID.sample(maps, where[None, :, None])[:, :, 0]

    small = resize(maps, _SAMPLED.width)
    normals = (to_world @ ball.normals(uv)).T
    directions = _SAMPLED.pixel_directions(maps.device).flatten(1)
    luminance = tone.grey(small[0].detach()).flatten()  # 11
    weighted = directions * luminance * _SAMPLED.solid_angles(maps.device).flatten()
    draws = torch.rand(len(normals), _SAMPLES, generator=noise).to(maps.device)
    samples, totals = [], []
    for part, draw in zip(normals.split(64), draws.split(64), strict=True):
        running = (part @ weighted).relu_().cumsum_(1)  # 12
        totals.append(running[:, -1].clone())
        samples.append(torch.searchsorted(running, draw * totals[-1][:, None]))  # 13
    # By 14, a sample's cosine over its density is the total weight over its luminance.
    ratios = (small.flatten(2) / luminance).flatten(0, 1).T
    means = F.embedding_bag(torch.cat(samples), ratios.contiguous(), mode="mean")
    return (means.T * torch.cat(totals) / math.pi).unflatten(0, (-1, 3))  # 15


def _expand(image: Tensor, axis: int) -> Tensor:
    """Double one axis with Burt and Adelson's 1-4-6-4-1 filter: wrapping across, clamped down."""
    size = image.shape[axis]
    first, last = image.narrow(axis, 0, 1), image.narrow(axis, size - 1, 1)
    padded = torch.cat([last, image, first] if axis == -1 else [first, image, last], axis)
    before, after = padded.narrow(axis, 0, size), padded.narrow(axis, 2, size)
    even, odd = torch.lerp((before + after) / 2, image, 0.75), (image + after) / 2
    return torch.stack([even, odd], axis).flatten(axis - 1, axis)

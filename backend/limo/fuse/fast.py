"""The fast solver.

The mirror ball is a resampling of the map, so it is simply unwrapped. What it leaves open is
linear in the diffuse ball: the power of each clipped light, and a smooth gain where the two balls
disagree. One small non-negative least-squares problem per frame and channel settles both.
"""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.fuse.brackets import merge
from limo.geometry.equirect import Equirect, enlarge
from limo.geometry.resample import reproject
from limo.geometry.rotation import Array
from limo.geometry.shading import CELLS, light_vectors, spread_normals, world_normals
from limo.nnls import nnls
from limo.spheres import Brackets, Spheres

_BLOCKS = 20  # The diffuse ball is smooth, so it is averaged to this many blocks across.
# Number of gain lobes, and how firmly they are held at 1, against a mean squared relative error.
_WITH_MIRROR, _WITHOUT_MIRROR = (32, 1e-2), (128, 1e-5)
_LIGHT_RIDGE = 1e-5


def solve(spheres: Spheres, width: int = 512) -> Tensor:
    """[T, 3, width / 2, width] world maps. `width` is a multiple of 32."""
    maps, clipped = _unwrap(spheres, Equirect(width, width // 2))
    known = None
    if spheres.seen:
        guessed = 1 - spheres.seen.weight
        known = spheres.seen.radiance * spheres.seen.weight
        maps *= guessed
        clipped = None if clipped is None else clipped * guessed
    if spheres.diffuse:
        prior = _WITH_MIRROR if spheres.mirror else _WITHOUT_MIRROR
        gain, extra = _fit(spheres.diffuse, spheres.rotations, maps, clipped, known, *prior)
        maps *= enlarge(gain, width)
        if clipped is not None:
            maps.addcmul_(clipped, F.interpolate(extra, maps.shape[-2:]))
    return maps if known is None else maps.add_(known)


def _unwrap(spheres: Spheres, grid: Equirect) -> tuple[Tensor, Tensor | None]:
    """First maps, and the mask of their clipped lights if a diffuse ball can measure those."""
    if spheres.mirror is None:
        assert spheres.diffuse
        radiance, _ = merge(spheres.diffuse)
        mean = radiance[..., spheres.diffuse.ball.inside(radiance.device)].mean(-1)
        return mean[..., None, None].repeat(1, 1, grid.height, grid.width), None
    ball = spheres.mirror.ball
    radiance, clipped = merge(spheres.mirror)
    maps = reproject(ball.extend(radiance), ball, grid, spheres.rotations)
    if spheres.diffuse is None or clipped.max() == 0:
        return maps, None
    return maps, reproject(ball.extend(clipped), ball, grid, spheres.rotations)


def _fit(
    diffuse: Brackets,
    rotations: Array,
    maps: Tensor,
    clipped: Tensor | None,
    known: Tensor | None,
    lobe_count: int,
    stiffness: float,
) -> tuple[Tensor, Tensor]:
    """On `CELLS`: the gain for `maps`, and the radiance to add where they are `clipped`."""
    normals, observed, trust = _observe(diffuse, rotations)
    level = observed.mean(-1, keepdim=True) + 1e-12
    weight = (trust / trust.shape[-1]).sqrt() / (observed + 0.25 * level)

    def response(vectors: Tensor) -> Tensor:
        return (normals.mT[:, None] @ (vectors / math.pi)).relu_()

    lobes = _lobes(lobe_count, maps.device)
    columns = response(light_vectors(maps)) @ lobes
    ridge = torch.full_like(columns[:, :, 0], stiffness / lobe_count)
    if known is not None:
        observed = observed - response(light_vectors(known)).sum(-1)
    if clipped is not None:
        vectors = light_vectors(clipped)
        area = vectors.square().sum(2).sqrt()
        cells = area.topk(max(int((area > 0).sum(-1).max()), 1)).indices
        # A light's unknown is its power, in units that would light the ball to its mean level.
        unit = (math.pi * level / area.clamp_min(1e-12) * (area > 0)).gather(2, cells)
        lights = vectors.gather(3, cells[:, :, None].expand(-1, -1, 3, -1)) * unit[:, :, None]
        columns = torch.cat([columns, response(lights)], -1)
        ridge = torch.cat([ridge, _LIGHT_RIDGE * _smallness(area).gather(2, cells)], -1)

    # The systems are tiny but ill-conditioned: double precision, which MPS lacks.
    design = (columns * weight[..., None]).flatten(0, 1).cpu().double()
    ridge = ridge.flatten(0, 1).cpu().double()
    target = (design.mT @ (observed * weight).flatten(0, 1).cpu().double()[..., None])[..., 0]
    target[:, :lobe_count] += ridge[:, :lobe_count]
    solution = nnls(design.mT @ design + ridge.diag_embed(), target)
    solution = solution.float().to(maps.device).unflatten(0, (-1, 3))

    gain = solution[..., :lobe_count] @ lobes.T
    extra = torch.zeros_like(gain)
    if clipped is not None:
        extra.scatter_(2, cells, solution[..., lobe_count:] * unit)
    shape = (CELLS.height, CELLS.width)
    return gain.unflatten(-1, shape), extra.unflatten(-1, shape)


def _observe(diffuse: Brackets, rotations: Array) -> tuple[Tensor, Tensor, Tensor]:
    """[T, 3, N] world normals, radiance and trust, for the blocks of the diffuse ball."""
    radiance, clipped = merge(diffuse)
    inside = diffuse.ball.inside(radiance.device)
    normals = world_normals(diffuse.ball, rotations, radiance.device).view(radiance.shape)
    size = diffuse.ball.width
    blocks = min(_BLOCKS, size)
    pool = torch.eye(blocks)[torch.arange(size) * blocks // size].to(radiance.device)
    count = (pool.T @ inside.float() @ pool).flatten()

    def means(values: Tensor) -> Tensor:
        return ((pool.T @ (values * inside) @ pool).flatten(-2) / count)[..., count > 0]

    share = count[count > 0] / count.max()
    return means(normals), means(radiance), share * (1 - 4 * means(clipped)).clamp_min(0)


def _smallness(area: Tensor) -> Tensor:
    """How many times smaller each cell's clipped area is than its largest neighbour's.

    A ridge in this proportion gives even radiance to a light that spans several cells, without
    favouring a large window over a small sun elsewhere.
    """
    grid = area.unflatten(-1, (CELLS.height, CELLS.width))
    wrapped = torch.cat([grid[..., -1:], grid, grid[..., :1]], -1)
    largest = F.max_pool2d(wrapped, 3, 1, (1, 0)).flatten(-2)
    return (largest / area.clamp_min(1e-12)).clamp(1, 1e4)


@lru_cache(maxsize=4)
def _lobes(count: int, device: torch.device) -> Tensor:
    """[cells, count] smooth weights that sum to 1 in every direction."""
    closeness = CELLS.pixel_directions().flatten(1).T @ spread_normals(count)
    return (closeness * count / 3).softmax(1).to(device)

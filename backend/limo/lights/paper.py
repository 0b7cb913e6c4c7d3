"""The methods of LIT (Tsesmelis et al., 2017): factorisations, and its Algorithm 1 for scaling.

Frames are the rows of a [T, P] matrix. Each method gives [T, K] levels and [K, P] images.
"""

import warnings
from typing import Any

import numpy as np

from limo.lights.options import Method
from limo.lights.pnmu import pnmu
from limo.lights.solving import Array, bounded

Factors = tuple[Array, Array]

_ROUNDS, _TOLERANCE, _TINY = 100, 1e-4, 1e-9


def factorise(frames: Array, count: int, method: Method) -> Factors:
    """[T, H, W, 3] linear frames to [T, K] levels in 0..1 and [K, H, W, 3] images."""
    matrix, shape = frames.reshape(len(frames), -1), frames.shape[1:]
    match method:
        case Method.BPP_NMF | Method.BPP_NMF_SPARSE:
            levels, images = bpp_nmf(matrix, count, method == Method.BPP_NMF_SPARSE)
        case Method.DNA_NMF:
            levels, images = dna_nmf(matrix, count)
        case Method.PNMU | Method.PNMU_SPARSE:
            levels, images = pnmu(matrix, shape, count, method == Method.PNMU_SPARSE)
        case _:
            levels, images = _scikit_learn(matrix, count, method)
    # Algorithm 1: a light is its basis image, weighted as in the frame where it is strongest.
    strongest = levels[np.abs(levels).argmax(0), np.arange(count)]
    strongest *= np.where(strongest * images.sum(1) < 0, -1, 1)  # PCA and ICA leave the sign open.
    levels = levels / np.where(strongest == 0, 1, strongest)
    return levels, (images * strongest[:, None]).reshape(count, *shape).astype(np.float32)


def bpp_nmf(matrix: Array, count: int, sparse: bool) -> Factors:
    """Alternating exact non-negative least squares (Kim and Park, 2011).

    The sparse form penalises each frame's squared l1 norm of levels, and the images' squares.
    """
    penalty = float(matrix.mean()) * sparse
    levels, last = _start(matrix, count)[0], np.inf
    total = float(np.einsum("tp,tp->", matrix, matrix, dtype=float))
    for _ in range(_ROUNDS):
        gram = levels.T @ levels + penalty * np.eye(count)
        images = bounded(gram, (levels.T.astype(np.float32) @ matrix).T).T
        gram, target = images @ images.T + penalty, matrix @ images.T.astype(np.float32)
        levels = bounded(gram, target)
        loss = total + np.sum(levels * (levels @ gram - 2 * target)) + penalty * np.sum(images**2)
        if last - loss < _TOLERANCE * loss:
            break
        last = loss
    return levels, images


def dna_nmf(matrix: Array, count: int) -> Factors:
    """The Kullback-Leibler loss, by the diagonalised Newton algorithm (Van hamme, 2013)."""
    levels, images = _start(matrix, count)
    last = np.inf
    for _ in range(_ROUNDS):
        images, _ = _newton_step(matrix, levels, images)
        transposed, loss = _newton_step(matrix.T, images.T, levels.T)
        levels = transposed.T
        if last - loss < _TOLERANCE * loss:
            break
        last = loss
    return levels, images


def _newton_step(matrix: Array, fixed: Array, moving: Array) -> tuple[Array, float]:
    """Each column keeps the better of a limited Newton step and the multiplicative update."""
    model, totals = fixed @ moving + _TINY, fixed.sum(0)[:, None] + _TINY
    ratio = matrix / model
    slope = fixed.T @ ratio / totals - 1
    curvature = (fixed**2).T @ (ratio / model) / totals + _TINY
    shrunk = moving * np.maximum(
        moving * curvature / (moving * curvature + np.abs(slope) + _TINY), 0.01
    )
    newton = np.where(slope < 0, shrunk, moving + np.minimum(slope / curvature, 4 * moving))
    newton *= matrix.sum(0) / ((totals * newton).sum(0) + _TINY)
    options = [moving * (1 + slope), newton]
    # Both keep each column's sum, so only the logarithmic term of the loss is left.
    losses = [
        np.einsum("ij,ij->j", matrix, np.log((matrix + _TINY) / (fixed @ option + _TINY)))
        for option in options
    ]
    return np.where(losses[0] < losses[1], *options), float(np.minimum(*losses).sum())


def _start(matrix: Array, count: int) -> Factors:
    generator, scale = np.random.default_rng(0), 2 * np.sqrt(matrix.mean() / count)
    shapes = (len(matrix), count), (count, matrix.shape[1])
    levels, images = (scale * generator.random(shape, np.float32) for shape in shapes)
    return levels, images


def _scikit_learn(matrix: Array, count: int, method: Method) -> Factors:
    from sklearn.decomposition import NMF, PCA, FastICA
    from sklearn.exceptions import ConvergenceWarning

    kind: Any = {Method.NMF: NMF, Method.PCA: PCA, Method.ICA: FastICA}[method]
    model = kind(count, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        levels = model.fit_transform(matrix)
    images = model.mixing_.T if method == Method.ICA else model.components_
    if method == Method.NMF:
        return levels, images
    # These take the mean frame out. Levels are of the frames themselves, so it goes back in.
    return levels + np.linalg.lstsq(images.T, model.mean_, rcond=None)[0], images

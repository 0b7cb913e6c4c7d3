"""Many small least-squares problems at once."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_PATIENCE, _MOST_ROUNDS, _RIDGE = 3, 200, 1e-6
_MANY = 200  # Problems in a batch.


def bounded(
    gram: Array, target: Array, low: Array | float = 0, high: Array | float = np.inf
) -> Array:
    """Minimise x' gram x / 2 - target' x over low <= x <= high, for [B, K] targets.

    Block principal pivoting (Kim and Park, 2011), with upper bounds. `gram` is [B, K, K], or one
    [K, K] for all, and then problems that share a free set share a factorisation.
    """
    gram, target = _conditioned(gram), target.astype(float)
    count, size = target.shape
    solution = np.zeros_like(target)
    side = np.zeros((count, size), np.int8)  # -1 at the lower bound, 0 free, 1 at the upper.
    fewest, patience = np.full(count, size + 1), np.full(count, _PATIENCE)
    tolerance = 1e-10 * np.abs(target).max(1, keepdims=True)
    rank, open_ = np.arange(1, size + 1), np.arange(count)
    for _ in range(_MOST_ROUNDS):
        matrix, right, at = gram if gram.ndim == 2 else gram[open_], target[open_], side[open_]
        free, held = at == 0, np.where(at < 0, low, np.where(at > 0, high, 0))
        x = held + _solve_free(matrix, (right - _times(matrix, held)) * free, free)
        solution[open_] = x
        wrong = (x < low) | (x > high) | (at * (_times(matrix, x) - right) > tolerance[open_])
        errors = wrong.sum(1)
        if not errors.any():
            break
        # Swapping every wrong variable at once can cycle; swapping only the last one cannot.
        best, left = fewest[open_], patience[open_] - 1
        patience[open_] = np.where(errors < best, _PATIENCE, left)
        fewest[open_] = np.minimum(best, errors)
        last = rank == (wrong * rank).max(1, keepdims=True)
        swap = wrong & (last | (patience[open_, None] >= 0))
        side[open_] = np.where(swap, np.where(x > high, 1, -1) * free, at)
        open_ = open_[errors > 0]
    return solution.clip(low, high)


def solve(gram: Array, target: Array) -> Array:
    """[B, K, N] solutions for [B, K, K] normal equations, which may be singular."""
    if gram.ndim == 3 and len(gram) >= _MANY:
        return _eliminate(_conditioned(gram), target).astype(target.dtype)
    return np.linalg.solve(_conditioned(gram), target).astype(target.dtype)


def _eliminate(gram: Array, target: Array) -> Array:
    """Gauss's method on all the problems at once, which is twice as fast as LAPACK on each."""
    (count, size, _), columns = gram.shape, target.shape[-1]
    rows = np.empty((size, size + columns, count))
    problems = rows.transpose(2, 0, 1)
    problems[..., :size], problems[..., size:] = gram, target
    pivots, found = np.einsum("kkb->kb", rows[:, :size]), rows[:, size:]
    for k in range(1, size):
        rows[k, k:] -= np.einsum("jb,jnb->nb", rows[:k, k] / pivots[:k], rows[:k, k:])
    for k in reversed(range(size)):
        found[k] -= np.einsum("jb,jnb->nb", rows[k, k + 1 : size], found[k + 1 :])
        found[k] /= pivots[k]
    return found.transpose(2, 0, 1)


def outers(rows: Array) -> Array:
    """[N, K (K + 1) / 2] the distinct products of each row's entries, for `summed`."""
    columns, (first, second) = rows.T.astype(np.float32, order="C"), _pairs(rows.shape[1])[0]
    return (columns[first] * columns[second]).T


def summed(weights: Array, products: Array) -> Array:
    """[B, K, K] sums of `outers`, under [B, N] weights."""
    places = _pairs(math.isqrt(2 * products.shape[1]))[1]
    return np.take(weights.astype(np.float32, copy=False) @ products, places, axis=1)


@cache
def _pairs(size: int) -> tuple[tuple[Array, ...], Array]:
    """The indices of a symmetric matrix's distinct entries, and which of them each entry is."""
    pairs, places = np.triu_indices(size), np.zeros((size, size), int)
    places[pairs] = places[pairs[::-1]] = np.arange(len(pairs[0]))
    return pairs, places


def grams(weights: Array, rows: Array) -> Array:
    """[B, K, K] sums of the outer products of [N, K] rows, under [B, N] weights."""
    return summed(weights, outers(rows))


def regress(columns: Array, targets: Array) -> Array:
    return np.linalg.lstsq(columns, targets, rcond=1e-6)[0]


def unexplained(columns: Array, targets: Array) -> Array:
    """What is left of the targets outside the span of the columns."""
    return targets - columns @ regress(columns, targets)


def extremes(rows: Array, count: int) -> list[int]:
    """Rows picked one by one, each the farthest from the span of those before it."""
    picked = []
    for _ in range(count):
        picked.append(best := int(np.einsum("ij,ij->i", rows, rows).argmax()))
        rows = rows - np.outer(rows @ rows[best], rows[best]) / (rows[best] @ rows[best] + 1e-24)
    return picked


def _conditioned(gram: Array) -> Array:
    gram = gram.astype(float)
    diagonal = np.einsum("...ii->...i", gram)
    diagonal += _RIDGE * (diagonal + _RIDGE * diagonal.max(-1, keepdims=True)) + 1e-30
    return gram


def _times(gram: Array, vectors: Array) -> Array:
    return vectors @ gram if gram.ndim == 2 else (gram @ vectors[..., None])[..., 0]


def _solve_free(gram: Array, right: Array, free: Array) -> Array:
    def restricted(masks: Array) -> Array:
        return np.where(masks[:, None] & masks[..., None], gram, np.eye(free.shape[1]))

    if gram.ndim == 3:
        return np.linalg.solve(restricted(free), right[..., None])[..., 0]
    packed = np.packbits(np.ascontiguousarray(free), axis=1)
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return _times(np.linalg.inv(restricted(free[first]))[group], right)

"""Which mixes of some curves are single lights' levels.

Any mix fits the frames equally well. But a light gets switched off, which puts many frames exactly
on one face of the cone of levels, and it holds a setting. So its curve takes few values and makes
few steps, while a mix of lights has all of theirs. We search for such curves from many starts, and
keep the independent ones of least entropy.
"""

import numpy as np

from limo.lights.curves import OFF, is_abrupt, peaked, tops
from limo.lights.solving import Array, grams, regress, solve, unexplained


_EFFORT = 200_000


def novelty(span: Array, noise: float) -> Array:
    """[T] weights under which a state that is held for many frames counts once."""
    squares = (span**2).sum(1)
    distances = squares[:, None] + squares - 2 * span @ span.T
    return 1 / (distances <= np.maximum(8 * span.shape[1] * noise**2, 2e-4 * squares)).sum(1)


def separate(span: Array, weights: Array, given: Array, hints: Array) -> Array:
    """[T, R - G] curves which, with the G `given` ones, span the same as the [T, R] `span`."""
    weights = weights / weights.sum()
    root = np.sqrt(weights)[:, None]
    basis = np.linalg.qr(span * root)[0] / root
    given = basis @ (basis.T @ (given * weights[:, None]))
    fresh = np.linalg.svd(unexplained((given * root), basis * root), full_matrices=False)[0]
    fresh = fresh[:, : span.shape[1] - given.shape[1]] / root
    sizes, count = np.linalg.norm(np.diff(span, axis=0), axis=1).cumsum(), 2 * fresh.shape[1]
    jumps = np.unique(np.searchsorted(sizes, (np.arange(count) + 0.5) / count * sizes[-1]))
    steps = _fewest_steps(basis, np.diff(basis, axis=0)[jumps], bool(given.size))
    # Few frames give few hints, but then many blind starts cost little.
    blind = np.random.default_rng(0).standard_normal((span.shape[1], min(_EFFORT // (span.size * span.shape[1]), 150)))
    starts = np.hstack([hints, basis @ blind, independent(fresh, weights), steps])
    starts -= weights @ starts
    starts = starts[:, _distinct(starts, weights)]
    starts = np.hstack([starts, -starts])
    pool = np.hstack([_faces(basis, weights, starts), _two_valued(basis, weights, starts), steps])
    chosen = _choose(pool, fresh, given, weights)
    for _ in range(3):
        # With the others held, the best face for one curve is the cone of least volume.
        duals = np.linalg.pinv(np.hstack([chosen, given]) * root)[: chosen.shape[1]].T / root
        steps = _fewest_steps(basis, (duals.T * weights) @ basis, bool(given.size))
        pool = np.hstack([chosen, steps, _faces(basis, weights, np.hstack([duals, -duals]))])
        before, chosen = chosen, _choose(pool, fresh, given, weights)
        if np.abs(unexplained(np.ones((len(span), 1)), chosen - before)).max() < 2 * OFF:
            break
    return chosen


def sharpen(span: Array, curves: Array) -> Array:
    """The nearest curves in the span that are exactly off, or steady, wherever these nearly are."""
    basis = np.linalg.qr(span)[0]
    steps, abrupt = np.diff(basis, axis=0), is_abrupt(curves)
    for width in (3 * OFF, 2 * OFF, 2 * OFF, OFF, OFF):
        curves = curves / tops(curves)
        off, full = curves < width, np.abs(curves - 1) < width
        full &= (off | full).mean(0) > 0.9
        emphasis = np.where(off | full, 1 / (1 + ((curves - full) / width) ** 2), 0.02)
        aims = basis.T @ (emphasis * np.where(off | full, full, curves))
        held = 1 / (1 + (np.diff(curves, axis=0) / (width / 2)) ** 2) ** 2
        held *= 3 * (abrupt & (held.mean(0) > 0.6)) * (held > 0.1)
        gram = grams(emphasis.T, basis) + grams(held.T, steps)
        curves = basis @ solve(gram, aims.T[..., None])[..., 0].T
    return curves / tops(curves)


def _faces(basis: Array, weights: Array, starts: Array) -> Array:
    """For each start, a curve that agrees with it, is not negative, and is often exactly zero."""
    aims = (basis.T @ (starts * weights[:, None])).T[..., None]
    curves = peaked(starts - np.quantile(starts, 0.1, axis=0))
    # Reweighted least squares: a lopsided l1 loss first, which is convex, then ever fewer frames.
    for width, power in [(0.2, 1), (0.1, 1), *[(0.03, 1)] * 4, (0.08, 2), (0.05, 4), (0.04, 4), (0.02, 4)]:
        emphasis = (curves**2 + width**2) ** (-power / 2) * np.where(curves < 0, 10 / power, 1)
        curves = peaked(basis @ solve(grams(emphasis.T * weights, basis), aims)[..., 0].T)
    return curves


def _two_valued(basis: Array, weights: Array, starts: Array) -> Array:
    curves = starts > 0
    for _ in range(5):
        fitted = basis @ (basis.T @ (curves * weights[:, None]))
        curves = fitted > 0.5
    return fitted


def _fewest_steps(basis: Array, aims: Array, floating: bool) -> Array:
    """Curves that seldom step (Spielman et al., 2012). Each one's mix, times its aim, is 1."""
    steps = np.diff(basis, axis=0)
    emphasis = np.ones((len(aims), len(steps)))
    for width, power in [(0.1, 1), (0.03, 1), (0.03, 1), (0.05, 2), (0.03, 2), (0.03, 2), (1, 1)]:
        mixes = solve(grams(emphasis, steps), aims[..., None])[..., 0].T
        emphasis = (peaked(steps @ mixes).T ** 2 + width**2) ** (-power / 2)
    curves = basis @ mixes
    if floating:  # The span holds a constant, which steps say nothing about.
        return curves - np.quantile(curves, 0.05, axis=0)
    return curves * np.sign(curves.sum(0) + 1e-12)


def independent(basis: Array, weights: Array) -> Array:
    """A few rounds of FastICA."""
    root = np.sqrt(weights)[:, None]
    white = np.linalg.qr((basis - weights @ basis) * root)[0] / root
    turn = np.eye(white.shape[1])
    for _ in range(25):
        bent = np.tanh(1.5 * white @ turn)
        left, _, right = np.linalg.svd(
            white.T @ (bent * weights[:, None]) - 1.5 * turn * (weights @ (1 - bent**2))
        )
        turn = left @ right
    return white @ turn


def _distinct(curves: Array, weights: Array) -> Array:
    units = curves * np.sqrt(weights)[:, None]
    units /= np.maximum(np.linalg.norm(units, axis=0), 1e-12)
    return ~np.triu(np.abs(units.T @ units) > 0.995, 1).any(0)


def _choose(pool: Array, fresh: Array, given: Array, weights: Array) -> Array:
    """The curves that minimise their costs less the log of the volume that they span."""
    pool = peaked(np.hstack([fresh, pool]))
    cost = _cost(pool, weights, (fresh.shape[1] + given.shape[1] - 1) * weights.max())
    chosen = np.arange(count := fresh.shape[1])
    mixes = regress(np.hstack([pool[:, chosen], given]), pool)[:count]
    for _ in range(4 * count):
        # Putting curve j in place of curve k multiplies the volume by its share of k.
        gain = cost[chosen, None] - cost + np.log(np.abs(mixes) + 1e-12)
        old, new = np.unravel_index(np.where(np.abs(mixes) > 0.05, gain, 0).argmax(), gain.shape)
        if gain[old, new] < 1e-3:
            break
        chosen[old], pivot = new, mixes[old] / mixes[old, new]
        mixes -= np.outer(mixes[:, new], pivot)
        mixes[old] = pivot
    return pool[:, chosen]


def _cost(curves: Array, weights: Array, free: float) -> Array:
    """Minus the log-likelihood of being a light: often exactly off or full, and seldom changed.

    Any curve can be made zero in a `free` share of the frames, so that many do not count.
    """
    curves, weights = curves.astype(np.float32), weights.astype(np.float32)
    cost = 20 * weights @ (-curves - OFF).clip(0)
    for width in (0.004, 0.014, 0.045):
        off = (weights @ np.exp(-0.5 * (curves / width) ** 2) - 0.8 * free).clip(0)
        full = weights @ np.exp(-0.5 * ((curves - 1) / width + 1.5) ** 2 / 2) - 0.8 * free
        full = full.clip(0, 4 * off)
        for share in (off, full):
            cost -= 0.4 * share * np.log(np.maximum(share / (2.5 * width * np.e), 1))
    spread = np.sqrt(weights @ (curves - weights @ curves) ** 2)
    steps = np.abs(np.diff(curves, axis=0)) / (2.5 * spread + OFF)
    return cost + 0.5 * np.log(steps + OFF / 5).mean(0)

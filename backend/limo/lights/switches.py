"""Which mixes of some curves are single lights' levels.

Any mix fits the frames equally well. But a light gets switched off, which puts many frames exactly
on one face of the cone of levels, and it holds a setting. So its curve takes few values and makes
few steps, while a mix of lights has all of theirs. We search for such curves from many starts, and
keep the likeliest independent ones.
"""

import numpy as np

from limo.lights.choosing import choose
from limo.lights.curves import OFF, is_abrupt, peaked, tops
from limo.lights.solving import Array, outers, solve, summed, unexplained
from limo.lights.space import Space

_EFFORT, _SMALL = 200_000, 12  # Multiplications for blind starts, and a rank that is cheap.


def separate(space: Space, given: Array, hints: Array) -> Array:
    """[T, R - G] curves which, with the G `given` ones, span the space. `hints` are starts."""
    span, weights = space.span, space.weights / space.weights.sum()
    root, rank, floating = np.sqrt(weights)[:, None], span.shape[1], bool(given.size)
    basis, calm = (np.linalg.qr(curves * root)[0] / root for curves in (span, _calm(space)))
    given = basis @ (basis.T @ (given * weights[:, None]))
    fresh = np.linalg.svd(unexplained(given * root, basis * root), full_matrices=False)[0]
    fresh = fresh[:, : rank - given.shape[1]] / root

    def faces(starts: Array) -> Array:
        return np.hstack([_faces(b, weights, starts) for b in (basis, calm) if b.size])

    sizes = np.linalg.norm(np.diff(span, axis=0), axis=1).cumsum()
    jumps = np.unique(np.searchsorted(sizes, (np.arange(rank) + 0.5) / rank * sizes[-1]))
    steps = _fewest_steps(basis, np.diff(basis, axis=0)[jumps], floating)
    # Few frames give few hints, but then many blind starts cost little.
    blind = np.random.default_rng(0).standard_normal(
        (rank, min(_EFFORT // (span.size * rank), 150))
    )
    starts = np.hstack([hints, independent(fresh, weights), steps, basis @ blind])
    starts -= weights @ starts
    starts = starts[:, _distinct(starts, weights)]
    starts *= np.sign(weights @ starts**3)  # A curve with a floor has its long tail above it.
    starts = np.hstack([starts, -starts[:, weights @ starts**3 < (weights @ starts**2) ** 1.5]])
    pool = np.hstack([faces(starts), _two_valued(basis, weights, starts), steps])
    chosen = choose(space, np.hstack([fresh, pool]), given)
    for _ in range(3 if rank <= _SMALL else 1):
        # With the others held, the best face for one curve is the cone of least volume.
        duals = np.linalg.pinv(np.hstack([chosen, given]) * root)[: chosen.shape[1]].T / root
        steps = _fewest_steps(basis, (duals.T * weights) @ basis, floating)
        before, chosen = (
            chosen,
            choose(
                space,
                np.hstack(
                    [chosen, steps, faces(np.hstack([duals, -duals]) if rank <= _SMALL else duals)]
                ),
                given,
            ),
        )
        if np.abs(chosen - before).max() < 2 * OFF:
            break
    return chosen


def _calm(space: Space) -> Array:
    """The part of the span that does not drift while lamps hold their settings, if they do."""
    steps = np.linalg.norm(np.diff(space.span, axis=0), axis=1)
    quiet = steps < max(np.quantile(steps, 0.98) / 12, 3 * space.noise * space.span.shape[1] ** 0.5)
    held = np.convolve(quiet, np.ones(3), "valid") == 3
    if held.sum() < max(len(steps) / 5, 2 * space.span.shape[1]):
        return space.span[:, :0]
    _, drifts, axes = np.linalg.svd((space.span[3:] - space.span[:-3])[held], full_matrices=False)
    calm = drifts < 3.5 * max(space.noise, 1e-3) * held.sum() ** 0.5
    return space.span @ axes[calm & ~calm.all()].T


def sharpen(span: Array, curves: Array) -> Array:
    """The nearest curves in the span that are exactly off, or steady, wherever these nearly are."""
    basis = np.linalg.qr(span)[0]
    steps, abrupt = np.diff(basis, axis=0), is_abrupt(curves)
    products = outers(np.vstack([basis, steps]))
    for width in (3 * OFF, 2 * OFF, 1.5 * OFF, OFF):
        curves = curves / tops(curves)
        off, full = curves < width, np.abs(curves - 1) < width
        full &= (off | full).mean(0) > 0.9
        emphasis = np.where(off | full, 1 / (1 + ((curves - full) / width) ** 2), 0.02)
        aims = basis.T @ (emphasis * np.where(off | full, full, curves))
        held = 1 / (1 + (np.diff(curves, axis=0) / (width / 2)) ** 2) ** 2
        held *= 3 * (abrupt & (held.mean(0) > 0.6)) * (held > 0.1)
        gram = summed(np.vstack([emphasis, held]).T, products)
        curves = basis @ solve(gram, aims.T[..., None])[..., 0].T
    return curves / tops(curves)


def _faces(basis: Array, weights: Array, starts: Array) -> Array:
    """For each start, a curve that agrees with it, is not negative, and is often exactly zero."""
    aims = (basis.T @ (starts * weights[:, None])).T[..., None]
    products, curves = outers(basis), peaked(starts - np.quantile(starts, 0.1, axis=0))
    # Reweighted least squares: a lopsided l1 loss first, which is convex, then ever fewer frames.
    for width, power in [
        (0.2, 1),
        (0.1, 1),
        *[(0.03, 1)] * 2,
        (0.08, 2),
        (0.05, 4),
        (0.04, 4),
        (0.02, 4),
        (0.008, 4),
    ]:
        emphasis = (curves**2 + width**2) ** (-power / 2) * np.where(curves < 0, 10 / power, 1)
        curves = peaked(basis @ solve(summed(emphasis.T * weights, products), aims)[..., 0].T)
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
    products, emphasis = outers(steps), np.ones((len(aims), len(steps)))
    for width, power in [(0.1, 1), (0.03, 1), (0.03, 1), (0.05, 2), (0.03, 2), (1, 1)]:
        mixes = solve(summed(emphasis, products), aims[..., None])[..., 0].T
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

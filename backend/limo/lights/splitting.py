"""Splitting a space into parts, each a simple curve and its picture."""

from dataclasses import dataclass, replace

import numpy as np

from limo.lights.curves import OFF, ON, blur, duty, is_abrupt, is_crisp, peaked
from limo.lights.daylight import sun_parts, without_lamps
from limo.lights.solving import Array, extremes, regress, unexplained
from limo.lights.space import Space, negativity
from limo.lights.switches import separate, sharpen


@dataclass(frozen=True)
class Parts:
    curves: Array  # [T, K]
    pictures: Array  # [K, 3 C]
    constant: Array  # [0 or 1, 3 C] the picture that is in every frame.

    def __getitem__(self, chosen: Array) -> "Parts":
        return Parts(self.curves[:, chosen], self.pictures[chosen], self.constant)


def is_sure(curves: Array) -> Array:
    """Whether a curve is plainly that of a switch."""
    return is_abrupt(curves) & is_crisp(curves) & (duty(curves) > 0.2) & (blur(curves) < OFF)


def split(space: Space, hints: Array) -> Parts:
    """The space as simple curves, most often lit first."""
    ones = np.ones((len(space.span), 1))
    # Near a lamp there may be cells that only it lights.
    hints = np.hstack(
        [hints, space.span @ space.images[:, extremes(space.images.T, len(space.images))]]
    )
    mean = space.span.mean(0)
    _, sizes, axes = np.linalg.svd(space.span - mean, full_matrices=False)
    error = np.abs(unexplained(space.span, ones)).mean()
    options = []
    if not space.metered and (sizes[-1] < 3 * space.noise * len(ones) ** 0.5 or error < 0.04):
        # Along one direction the frames do not change: some light may always be on.
        level = space.span - np.outer((space.span - mean) @ axes[-1], axes[-1])
        options.append(_split(replace(space, span=level), ones, hints))
    if not options or _is_suspect(options[0]):
        # Or the levels merely add up to a constant, as under auto-exposure.
        options.append(_split(space, ones[:, :0], hints))
    parts = max(options, key=_merit)
    return parts[np.argsort(-duty(parts.curves), kind="stable")]


def _split(space: Space, given: Array, hints: Array) -> Parts:
    curves, count = given[:, :0], given.shape[1]
    if count < space.span.shape[1]:
        curves = separate(space, given, hints)
    curves = _upright(space, given, curves)
    lamps = is_abrupt(curves) & (duty(curves) > 0.15) & (np.mean(curves < ON, axis=0) > 0.1)
    for index, sharp in zip(
        np.flatnonzero(lamps), sharpen(space.span, curves[:, lamps]).T, strict=True
    ):
        if regress(np.hstack([curves, given]), sharp)[index] > 0.5:  # Else it became another.
            curves[:, index] = sharp
    # A share of a lamp's curve in a muddled one would show in that lamp's picture.
    sure = is_sure(curves)
    muddled = ~sure & ~is_crisp(curves) & is_abrupt(curves)
    curves[:, muddled] = peaked(without_lamps(curves[:, muddled], curves[:, sure], OFF / 4))
    curves = _upright(space, given, curves)
    pictures = space.pictures(np.hstack([given, curves]))
    return Parts(curves, pictures[count:], pictures[:count])


def _upright(space: Space, given: Array, curves: Array) -> Array:
    """Beside a constant, a light's curve upside down has a floor too, but a negative picture."""
    if not given.size:
        return curves
    upside_down = negativity(space.pictures(np.hstack([given, curves]))[1:]) > 0.8
    flipped = np.quantile(curves, 0.98, axis=0) - curves
    return peaked(np.where(upside_down & (duty(curves) > 0.15), flipped, curves))


def _is_suspect(parts: Parts) -> bool:
    """Whether the constant picture, or that of a light that is often on, is partly negative."""
    often = parts.pictures[
        is_abrupt(parts.curves) & (duty(parts.curves) > 0.2)
        | sun_parts(parts.curves, np.zeros(len(parts.pictures)))
    ]
    pictures = np.vstack([parts.constant, often])
    return bool(((-pictures).clip(0).mean(1) > 0.005 + 0.05 * np.abs(pictures).mean(1)).any())


def _merit(parts: Parts) -> float:
    """How much of a split is plainly light. Without a constant, mirrored curves stand in for it."""
    negative = negativity(parts.pictures)
    lamps = is_sure(parts.curves) & (negative < 0.1)
    suns = sun_parts(parts.curves, negative) & is_abrupt(parts.curves)
    ambient = (-parts.constant).clip(0).mean(1) < 0.02
    return float(lamps.sum() + 0.7 * suns.sum() + 2.5 * ambient.sum())

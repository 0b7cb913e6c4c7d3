"""All that some keyframes show from one probe, in one map."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.equirect import Equirect, enlarge, resize
from limo.geometry.shading import CELLS
from limo.media.plate import Plate
from limo.predict.evidence import coverage, observe
from limo.predict.glare import boost_over
from limo.predict.model import Opinion
from limo.predict.passers import find_passers
from limo.predict.viewpoint import Viewpoint
from limo.threads import mapped

_AGREEMENT = 0.12  # In log brightness.
_COMPARED = Equirect(256, 128)


@dataclass(frozen=True, eq=False)
class Keyframe:
    plate: Callable[[], Plate]  # From disk, as a long pan has many.
    nearness: Tensor | None
    viewpoint: Viewpoint
    opinion: Opinion
    log_gain: Tensor  # [3], its light against the mosaic's.
    current: bool  # Else the light has changed unevenly since, and it only fills gaps.
    passing: Tensor | None = None  # [1, H, W] over the plate, if anything only passes by.

    @property
    def trust(self) -> float:
        """The dark end of a fade is mostly rounding error."""
        level = float((4 * self.log_gain.exp().mean()).clamp(1e-3, 1))
        return level**2 * (1 if self.current else 1e-6)


@dataclass(frozen=True, eq=False)
class Mosaic:
    shown: Tensor  # [3, H, W] radiance, as far as the camera recorded it.
    lost: Tensor  # [3, H, W] the rest, by the network's guess.
    blown: Tensor  # [3, H, W] the clipped part of `shown`, at the keyframes' own exposure.
    seen: Tensor  # [1, H, W], in 0..1.
    open: Tensor  # [1, H, W] where a light may be that no keyframe would show.
    hidden_from: Tensor  # [keyframes, 1, h, w] on `CELLS`: what each one does not see,
    open_to: Tensor  # and where a light may be for all that it can tell.


def build_mosaic(keyframes: list[Keyframe], grid: Equirect) -> Mosaic:
    """The keyframes are compared on small maps, and then added up one at a time."""
    keyframes = _with_passers(keyframes)
    voters = [key for key in keyframes if key.trust > 0.1]
    agreements = dict(zip(voters, _agreement(voters), strict=True)) if len(voters) > 2 else {}
    total, weights, seen, direct = torch.zeros(12, grid.height, grid.width).split([9, 1, 1, 1])
    hidden, opens = [], []
    views = mapped(partial(_View.of, grid=grid), keyframes, lead=0)
    for key, view in zip(keyframes, views, strict=True):
        weight = view.weight * (enlarge(agreements[key], grid.width) if key in agreements else 1)
        total[: len(view.image)].addcmul_(view.image, weight)
        weights += weight
        seen, direct = torch.maximum(seen, view.lasting), torch.maximum(direct, view.direct)
        hidden.append(resize(1 - view.covered, CELLS.width))
        opens.append(resize(1 - view.direct, CELLS.width))
    shown, lost, blown = (total / weights.clamp_min(1e-36)).split(3)
    return Mosaic(shown, lost, blown, seen, 1 - direct, torch.stack(hidden), torch.stack(opens))


@dataclass(frozen=True, eq=False)
class _View:
    """One keyframe on the probe's map."""

    image: Tensor  # What it shows; then, if it clips, what is lost and what is blown.
    weight: Tensor
    covered: Tensor
    lasting: Tensor  # Covered, and not by a passer-by.
    direct: Tensor  # Covered, and from the probe's side.

    @classmethod
    def of(cls, key: Keyframe, grid: Equirect, glare: bool = True) -> "_View":
        gain, pixels = key.log_gain.exp()[:, None, None], torch.from_numpy(key.plate().pixels)
        layers, blown = pixels[:3] / gain, pixels[:3] * pixels[3]
        if glare and blown.any():
            boost = boost_over(pixels, key.opinion.glare, key.viewpoint.camera.lens)
            layers = torch.cat([layers, blown * boost / gain, blown])
        if key.passing is not None:
            layers = torch.cat([layers, key.passing])
        image, margin, parallax = observe(layers, key.viewpoint, key.nearness, grid)
        direct, covered = torch.ones(()) if parallax is None else 1 - parallax, coverage(margin)
        # The frame that had a direction nearest its centre, from nearest the probe, wins. That
        # keeps parallax from doubling things.
        weight = key.trust * margin.clamp_min(0) ** 3 * (direct + 0.02)
        if key.passing is None:
            return cls(image, weight, covered, covered, covered * direct)
        stays = (1 - 2 * image[-1:]).clamp(0, 1)
        return cls(image[:-1], weight * stays, covered, covered * stays, covered * direct)


def _with_passers(keyframes: list[Keyframe]) -> list[Keyframe]:
    depths = {key: key.nearness for key in keyframes if key.nearness is not None}
    if len(depths) < 2:
        return keyframes
    masks = find_passers([key.viewpoint.camera for key in depths], list(depths.values()))
    found = {key: mask for key, mask in zip(depths, masks, strict=True) if mask.any()}
    return [replace(key, passing=found.get(key)) for key in keyframes]


def _agreement(keyframes: list[Keyframe]) -> Tensor:
    """[K, 1, h, w] weights that leave out whatever most keyframes did not show: a passer-by."""

    def look(key: Keyframe) -> Tensor:
        view = _View.of(key, _COMPARED, glare=False)
        return torch.cat([F.avg_pool2d(view.image, 2), -F.max_pool2d(-view.weight, 2)])

    colours, weights = torch.stack(list(mapped(look, keyframes))).split(3, 1)
    covered = weights > 0
    floor = 0.05 * tone.grey(colours)[covered].mean().nan_to_num() + 1e-12
    logs = (colours + floor).log().masked_fill(~covered, torch.nan)
    gaps = (logs - logs.nanmedian(0).values).abs().amax(1, keepdim=True).nan_to_num()
    gaps = F.max_pool2d(gaps, 3, 1, 1) * (covered.sum(0) > 2)
    return 1 / (1 + (gaps.clamp_max(1) / _AGREEMENT) ** 6)

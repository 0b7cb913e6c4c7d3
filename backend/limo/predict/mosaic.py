"""All that some keyframes show from one probe, in one map."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.equirect import Equirect, enlarge, resize
from limo.geometry.shading import CELLS
from limo.predict.evidence import coverage, observe
from limo.predict.model import Opinion
from limo.predict.viewpoint import Viewpoint

_AGREEMENT = 0.12  # In log brightness.


@dataclass(frozen=True, eq=False)
class Keyframe:
    pixels: Tensor  # [4, h, w], as in `Plate`.
    nearness: Tensor | None
    viewpoint: Viewpoint
    opinion: Opinion
    log_gain: Tensor  # [3], its light against the mosaic's.
    current: bool  # Else the light has changed unevenly since, and it only fills gaps.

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
    images, weights, hidden, opens = [], [], [], []
    seen, anywhere = torch.zeros(1, grid.height, grid.width), torch.ones(1, grid.height, grid.width)
    for key in keyframes:
        gain = key.log_gain.exp()[:, None, None]
        shown, blown = key.pixels[:3], key.pixels[:3] * key.pixels[3]
        clipped = [blown * key.opinion.boost / gain, blown] if blown.any() else []
        layers = torch.cat([shown / gain, *clipped])
        image, margin, parallax = observe(layers, key.viewpoint, key.nearness, grid)
        direct = torch.ones(()) if parallax is None else 1 - parallax
        # The frame that had a direction nearest its centre, from nearest the probe, wins. That
        # keeps parallax from doubling things.
        images.append(image)
        weights.append(key.trust * margin.clamp_min(0) ** 3 * (direct + 0.02))
        covered = coverage(margin)
        seen, anywhere = torch.maximum(seen, covered), torch.minimum(anywhere, 1 - covered * direct)
        hidden.append(resize(1 - covered, CELLS.width))
        opens.append(resize(1 - covered * direct, CELLS.width))

    voters = [index for index, key in enumerate(keyframes) if key.trust > 0.1]
    if len(voters) > 2:
        agreements = _agreement([images[i] for i in voters], [weights[i] for i in voters])
        for index, agreement in zip(voters, agreements, strict=True):
            weights[index] *= enlarge(agreement, grid.width)
    total = torch.zeros(9, grid.height, grid.width)
    for image, weight in zip(images, weights, strict=True):
        total[: len(image)].addcmul_(image, weight)
    total /= torch.stack(weights).sum(0).clamp_min(1e-36)
    shown, lost, blown = total.split(3)
    return Mosaic(shown, lost, blown, seen, anywhere, torch.stack(hidden), torch.stack(opens))


def _agreement(images: list[Tensor], weights: list[Tensor]) -> Tensor:
    """[K, 1, h, w] weights that leave out whatever most keyframes did not show: a passer-by."""
    colours = torch.stack([F.avg_pool2d(image[:3], 4) for image in images])
    covered = torch.stack([-F.max_pool2d(-weight, 4) for weight in weights]) > 0
    floor = 0.05 * tone.grey(colours)[covered].mean().nan_to_num() + 1e-12
    logs = (colours + floor).log().masked_fill(~covered, torch.nan)
    gaps = (logs - logs.nanmedian(0).values).abs().amax(1, keepdim=True).nan_to_num()
    gaps = F.max_pool2d(gaps, 3, 1, 1) * (covered.sum(0) > 2)
    return 1 / (1 + (gaps.clamp_max(1) / _AGREEMENT) ** 6)

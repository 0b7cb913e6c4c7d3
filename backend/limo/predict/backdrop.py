"""The surroundings as a stretch of the shot shows them, completed by the network."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from limo.geometry.equirect import Equirect, blur, enlarge, flux, resize
from limo.geometry.shading import CELLS
from limo.predict.cameras import Viewpoint
from limo.predict.evidence import coverage, observe
from limo.predict.lights import draw_lights
from limo.predict.model import Opinion

_FAINTEST_KEY = 0.08  # Of all the light.


@dataclass(frozen=True, eq=False)
class Keyframe:
    pixels: Tensor  # [4, h, w], as in `Plate`.
    nearness: Tensor | None
    viewpoint: Viewpoint
    opinion: Opinion
    log_gain: Tensor  # [3], its light against the backdrop's.


@dataclass(frozen=True, eq=False)
class Backdrop:
    """World maps, to be multiplied by each frame's gain."""

    radiance: Tensor  # [3, H, W]
    seen: Tensor  # [1, H, W], in 0..1.
    boost: Tensor  # [3, H, W] light lost per light clipped, for a frame's clipped pixels.


def build_backdrop(keyframes: Iterable[Keyframe], grid: Equirect) -> Backdrop:
    mosaic = torch.zeros(9, grid.height, grid.width)
    total = torch.zeros(1, grid.height, grid.width)
    seen = torch.zeros_like(total)
    opinions, gains, trusts, unseen = [], [], [], []
    for key in keyframes:
        gain = key.log_gain.exp()[:, None, None]
        shown, blown = key.pixels[:3], key.pixels[:3] * key.pixels[3]
        layers = torch.cat([shown / gain, blown * key.opinion.boost / gain, blown])
        image, margin = observe(layers, key.viewpoint, key.nearness, grid)
        # The frame that had a direction nearest its centre wins, which keeps parallax from
        # doubling things. The dark end of a fade is mostly rounding error.
        trust = float((4 * gain.mean()).clamp(1e-3, 1)) ** 2
        weight = trust * margin.clamp_min(0) ** 3
        mosaic.addcmul_(image, weight)
        total += weight
        seen = torch.maximum(seen, coverage(margin))
        opinions.append(key.opinion)
        gains.append(key.log_gain)
        trusts.append(trust)
        unseen.append(resize((margin < 0).float(), CELLS.width))
    shown, lost, blown = (mosaic / total.clamp_min(1e-30)).split(3)

    votes = torch.tensor(trusts) / sum(trusts)
    log_gains, hidden = torch.stack(gains), torch.stack(unseen)
    say = votes.view(-1, 1, 1, 1) * (hidden + 1e-3)
    ambient = torch.stack([o.ambient for o in opinions]) - log_gains[..., None, None]
    guess = _joined((ambient * say).sum(0) / say.sum(0), shown, seen)
    share, power, shape = _key_light(opinions, log_gains, hidden, votes, 1 - seen)
    least = _FAINTEST_KEY * float((flux(guess).sum() + power.sum()) / power.sum())
    guess += draw_lights(share, shape, 1 - seen, least) * power[:, None, None]
    return Backdrop(torch.lerp(guess, shown + lost, seen), seen, _boost(lost, blown))


def _joined(log_ambient: Tensor, shown: Tensor, seen: Tensor) -> Tensor:
    """Bend the network's coarse map toward the picture's edges, so that no seam shows."""
    width = min(seen.shape[-1] // 32, 8) * 32
    known = resize(seen, width)
    logs = enlarge(log_ambient, width)
    target = (resize(shown * seen, width) / known.clamp_min(1e-6) + 0.02 * logs.exp()).log()
    target = torch.minimum(target, logs + 2)  # A lamp at the edge is not its surroundings.
    for degrees in (12, 5, 2):
        gap, support = blur(torch.cat([(target - logs) * known, known]), degrees).split(3)
        logs = logs + gap / support.clamp_min(0.5)
    return enlarge(logs, seen.shape[-1]).exp()


def _key_light(
    opinions: list[Opinion], log_gains: Tensor, hidden: Tensor, votes: Tensor, unseen: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Place, flux and shape of the key light that no frame saw.

    Logs are averaged, so that any frame can rule a place out.
    """
    area = CELLS.solid_angles().flatten()
    remaining = resize(unseen, CELLS.width).flatten() * area + 1e-12
    density = torch.stack([opinion.key_density for opinion in opinions]).flatten(1)
    density = density - (density + (hidden.flatten(1) * area + 1e-12).log()).logsumexp(1, True)
    still_unseen = (density + remaining.log()).logsumexp(1, True)
    fluxes = torch.stack([opinion.key_flux for opinion in opinions]) - log_gains + still_unseen
    share = (votes @ density + remaining.log()).softmax(0)
    shape = votes @ torch.stack([opinion.key_shape for opinion in opinions])
    return share, (votes @ fluxes).exp(), shape


def _boost(lost: Tensor, blown: Tensor) -> Tensor:
    """The keyframes' ratio, spread a little to reach pixels that clip only in other frames."""
    if blown.max() == 0:
        return torch.zeros_like(lost)
    near_lost, near_blown = blur(torch.cat([lost, blown]), 1.5).clamp_min(0).split(3)
    return (lost + 0.1 * near_lost) / (blown + 0.1 * near_blown + 1e-5 * blown.max())

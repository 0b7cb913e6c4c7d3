"""The learned heads, on top of the frozen backbone.

Light is predicted as ratios to colours that the plate shows, so its exposure and white balance
carry through. Maps are on `CELLS`, turned so that the camera's heading is +X.
"""

import math
from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limo.geometry.shading import CELLS
from limo.predict.backbone import FEATURES
from limo.predict.tokens import CUES, Tokens

_ANCHORS = 8


@dataclass(frozen=True)
class Lighting:
    """Everything is a logarithm or a logit, so that opinions combine by averaging."""

    ambient: Tensor  # [B, 3, cells] radiance, less the key lights.
    key_place: Tensor  # [B, cells] probability that key light comes from each unseen cell.
    key_flux: Tensor  # [B, 3] radiance times steradians of all the unseen key light.
    key_shape: Tensor  # [B, 2] the strongest light's share of that, and its radius in radians.
    boost: Tensor  # [B, N, 3] light lost to clipping, over what the clipped pixels show.

    @classmethod
    def mean(cls, opinions: list["Lighting"]) -> "Lighting":
        names = [field.name for field in fields(cls)]
        return cls(*(torch.stack([getattr(o, n) for o in opinions]).mean(0) for n in names))


class Reader(nn.Module):
    """Mixes each token with the whole picture, and pools the tokens by learned attention."""

    def __init__(self, extras: int, width: int, dropout: float) -> None:
        super().__init__()
        self.features = nn.Linear(FEATURES, width)
        self.cues = nn.Sequential(
            nn.Linear(CUES + extras, width), nn.GELU(), nn.Linear(width, width)
        )
        self.context = nn.Linear(width, width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.attention = nn.Linear(width, _ANCHORS)
        self.dropout = dropout

    def forward(self, tokens: Tokens, extras: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[B, N, width] tokens, [B, N, anchors] weights, and a [B, 2 * width] summary."""
        # Whole channels drop out, for all tokens alike; pooling would average other noise away.
        keep = F.dropout(torch.ones_like(tokens.features[:, :1]), self.dropout, self.training)
        hidden = self.features(tokens.features * keep) * 0.5
        hidden = F.gelu(hidden + self.cues(torch.cat([tokens.cues, extras], -1)))
        even = (tokens.valid / tokens.valid.sum(1, keepdim=True))[..., None]
        hidden = hidden + self.mix(hidden + self.context((hidden * even).sum(1, keepdim=True)))
        logits = self.attention(hidden).float().masked_fill(~tokens.valid[..., None], -1e4)
        weights = logits.softmax(1)
        attended = (hidden.unflatten(-1, (_ANCHORS, -1)) * weights[..., None]).sum(1).flatten(1)
        return hidden, weights, torch.cat([attended, (hidden * even).sum(1)], -1)


class LightingHead(nn.Module):
    basis: Tensor

    def __init__(self, width: int = 96, dropout: float = 0.15) -> None:
        super().__init__()
        self.register_buffer("basis", _smooth_basis(), persistent=False)
        self.reader = Reader(3, width, dropout)
        self.boost = nn.Linear(width, 4)
        self.albedo = nn.Linear(width, _ANCHORS + 3)
        self.trunk = nn.Sequential(
            nn.Linear(2 * width + 3 * _ANCHORS, 2 * width), nn.GELU(), nn.Dropout(dropout)
        )
        self.maps = nn.Linear(2 * width, (_ANCHORS + 5) * len(self.basis))
        self.key = nn.Linear(2 * width, _ANCHORS + 6)
        for layer in (self.boost, self.albedo, self.maps, self.key):
            nn.init.normal_(layer.weight, std=0.003)
            nn.init.zeros_(layer.bias)

    def forward(self, tokens: Tokens, directions: Tensor) -> Lighting:
        """`directions` [B, N, 3] are the tokens', with +Z up and the camera's heading at +X."""
        hidden, weights, summary = self.reader(tokens, directions)
        # An anchor is a light colour that some surfaces vouch for: their own, less their albedo.
        brightness, tint = self.albedo(hidden).float().split([_ANCHORS, 3], -1)
        anchors = (weights[..., None] * (tokens.colour + _tint(tint))[:, :, None]).sum(1)
        anchors = anchors + (weights * brightness).sum(1)[..., None]
        level = (tokens.colour.mean(-1) * tokens.valid).sum(1) / tokens.valid.sum(1)
        state = self.trunk(torch.cat([summary, (anchors - level[:, None, None]).flatten(1)], -1))
        maps, key = self.maps(state).float(), self.key(state).float()
        boost = self.boost(hidden).float()
        with torch.autocast(state.device.type, enabled=False):
            maps = maps.unflatten(-1, (-1, len(self.basis))) @ self.basis
            choice, gain, tint, place = maps.split([_ANCHORS, 1, 3, 1], 1)
            ambient = anchors.mT @ choice.softmax(1) + gain + _tint(tint.mT).mT
            choice, gain, tint, shape = key.split([_ANCHORS, 1, 3, 2], 1)
            flux = (anchors * choice.softmax(1)[..., None]).sum(1) + gain + _tint(tint) + 1.5
        return Lighting(
            ambient,
            place[:, 0] + CELLS.solid_angles(place.device).flatten().log(),
            flux,
            shape + shape.new_tensor([0, -2.5]),
            (2 * boost[..., :1] + _tint(boost[..., 1:])).clamp_max(11),
        )


class CameraHead(nn.Module):
    def __init__(self, width: int = 96, dropout: float = 0.1) -> None:
        super().__init__()
        self.reader = Reader(0, width, dropout)
        self.angles = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, 3))

    def forward(self, tokens: Tokens) -> Tensor:
        """[B, 3]: the diagonal field of view's half-tangent as a log, pitch and roll in radians."""
        raw = self.angles(self.reader(tokens, tokens.cues[..., :0])[2]).float()
        return raw * raw.new_tensor([0.3, 0.5, 0.1]) + raw.new_tensor([-0.27, 0, 0])


class Network(nn.Module):
    """Several lighting heads vote, because a few hundred panoramas leave each one unsure."""

    def __init__(self, members: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(LightingHead() for _ in range(members))
        self.camera = CameraHead()

    def forward(self, tokens: Tokens, directions: Tensor) -> Lighting:
        return Lighting.mean([member(tokens, directions) for member in self.members])


def _tint(raw: Tensor) -> Tensor:
    return 0.3 * (raw - raw.mean(-1, keepdim=True))


def _smooth_basis() -> Tensor:
    """[terms, cells]: fine in latitude, for the horizon, and ever coarser around it."""
    x, y, z = CELLS.pixel_directions().flatten(1)
    azimuth, polar = torch.atan2(y, x), z.acos()
    terms = [(order * polar).cos() / (1 + order / 4) for order in range(12)]
    for turns, orders in ((1, 5), (2, 3), (3, 2), (4, 1)):
        for order in range(1, orders + 1):
            for phase in (0, math.pi / 2):
                wave = (turns * azimuth + phase).cos() * (order * polar).sin()
                terms.append(wave / math.sqrt(turns * order))
    return torch.stack(terms)

"""What the heads are trained to minimise."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.shading import CELLS
from limo.predict.lighting_head import Lighting
from limo.train.examples import FARTHEST
from limo.train.samples import NORMALS, Batch


def lighting_errors(guess: Lighting, batch: Batch) -> dict[str, Tensor]:
    """[B] errors by name. `diffuse` is the diffuse-ball RMSE, with key light left as a blur."""
    device = guess.ambient.device
    normals = NORMALS.to(device)
    area = CELLS.solid_angles(device).flatten() * batch["cells"][:, 0].clamp_min(1e-4)
    facing = (CELLS.pixel_directions(device).flatten(1).T @ normals).relu() / math.pi

    ambient = guess.ambient.clamp_max(8).exp()
    key_flux = guess.key_flux.clamp_max(10).exp()
    unseen = ambient * area[:, None] + key_flux[..., None] * guess.key_place.exp()[:, None]
    lost = batch["blown"] * guess.boost.exp()
    regained = lost.mT @ (batch["reach"] @ normals).relu_() / math.pi
    diffuse = unseen @ facing + batch["given"] + regained

    on_ball = (-batch["forward"] @ normals).relu()  # How much of the ball each normal covers.
    ambient_flux = (batch["ambient"] * area[:, None]).sum(-1)
    floor = 0.2 * ambient_flux + 1e-4
    key_share = batch["key_flux"].sum(-1) / (batch["key_flux"] + ambient_flux + 1e-6).sum(-1)
    share, radius = batch["key_shape"].T
    shape = F.binary_cross_entropy_with_logits(guess.key_shape[:, 0], share, reduction="none")
    shape = shape + 0.5 * (guess.key_shape[:, 1] - radius).abs()
    clipped = _log_gap(lost.mT, batch["lost"].mT, batch["shown"].mT + 1e-3)
    clipped_weight = (batch["blown"].mean(-1) > 1e-4) * (1 + batch["lost"].mean(-1)).log1p()
    pinpoint = F.binary_cross_entropy_with_logits(
        guess.pinpoint, batch["pinpoint"], reduction="none"
    )
    glare = batch["lost"].mean(-1).log1p()
    return {
        "diffuse": _rmse(_displayed(diffuse), tone.encode(batch["diffuse"]), on_ball),
        "irradiance": _log_gap(diffuse, batch["diffuse"], 0.01).mean(-1),
        "mirror": _rmse(_displayed(ambient), batch["mirror"], area),
        "ambient": _mean(_log_gap(ambient, batch["ambient"], 0.01), area),
        "key_place": -(batch["key_place"] * guess.key_place).sum(-1) * key_share,
        "key_flux": _log_gap(key_flux, batch["key_flux"], floor),
        "key_shape": shape * key_share,
        "clipped": (clipped * clipped_weight).sum(-1) / (clipped_weight.sum(-1) + 3),
        "pinpoint": (pinpoint * glare).sum(-1) / (glare.sum(-1) + 3),
    }


def camera_errors(guess: Tensor, batch: Batch) -> dict[str, Tensor]:
    """Absolute errors, so that a camera that is probably level comes out level."""
    return dict(zip(("fov", "pitch", "roll"), (guess - batch["angles"]).abs().T, strict=True))


def depth_errors(guess: tuple[Tensor, Tensor], batch: Batch) -> dict[str, Tensor]:
    """[B] distances of logs from their bounds. A scale that is off overall counts for less."""
    logs, height = guess
    least, most = batch["bounds"].unbind(2)
    valid = batch["valid"][..., None].expand_as(logs)
    logs = torch.where(most > FARTHEST + 0.01, logs, logs.clamp_min(FARTHEST))
    gap = (logs - logs.clamp(torch.where(least > FARTHEST + 0.01, least, -math.inf), most)) * valid
    exact = valid & (least == most) & (least > FARTHEST + 0.01)
    offset = (gap * exact).sum((1, 2), keepdim=True) / exact.sum((1, 2), keepdim=True).clamp_min(1)
    known = batch["height"].isfinite()
    return {
        "depth": (gap - offset * exact).abs().sum((1, 2)) / valid.sum((1, 2)),
        "scale": offset.flatten().abs(),
        # Against the scene's own scale, as that is what a tracked camera's height will set.
        "height": (height + offset.flatten() - batch["height"].nan_to_num()).abs() * known,
    }


def _displayed(linear: Tensor) -> Tensor:
    """sRGB, with a little slope left past white for the gradient to follow."""
    return tone.encode(linear) + 0.02 * linear.clamp_min(1).log()


def _rmse(guess: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    return (_mean((guess - truth).square().sum(1), weight) + 1e-6).sqrt()


def _log_gap(guess: Tensor, truth: Tensor, floor: Tensor | float) -> Tensor:
    """The distance of logs, averaged over the channels of axis 1, with errors of hue doubled."""
    gap = ((guess + floor) / (truth + floor)).log()
    return gap.abs().mean(1) + (gap - gap.mean(1, keepdim=True)).abs().mean(1)


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum(-1) / weight.sum(-1)

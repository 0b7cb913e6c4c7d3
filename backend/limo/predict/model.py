"""The backbone and the trained heads, applied to one plate."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Camera
from limo.geometry.resample import look_up
from limo.geometry.rotation import Array, about, heading_of
from limo.geometry.shading import CELLS
from limo.media.plate import Plate
from limo.predict import tokens
from limo.predict.backbone import Backbone
from limo.predict.cameras import CameraGuess
from limo.predict.checkpoint import BUILTIN, load_network
from limo.predict.evidence import sightlines
from limo.predict.glare import sharpened
from limo.predict.network import SKY
from limo.predict.sight import RAYS, Sight, look_around
from limo.predict.tokens import Tokens
from limo.predict.viewpoint import Viewpoint


@dataclass(frozen=True)
class Opinion:
    """One frame's guess at the light, on the CPU. Maps are logs, on `CELLS`, in the world."""

    ambient: Tensor  # [3, h, w] radiance.
    key_density: Tensor  # [1, h, w] chance of key light per open steradian, up to a constant.
    key_flux: Tensor  # [3], of the key light that this frame does not see.
    key_shape: Tensor  # [2], as in `Lighting`.
    boost: Tensor  # [3, H, W] over the plate, and not a log: light lost per light clipped.


class Model:
    def __init__(self, device: torch.device, checkpoint: Path | None = None) -> None:
        self._network = load_network(checkpoint or BUILTIN).to(device)
        self._backbone = Backbone(device)
        self.device = device

    @torch.no_grad()
    def read(self, plate: Plate) -> Tokens:
        """The costly part, which depth and every probe share."""
        return tokens.tokenize(_fitted(plate).to(self.device), self._backbone)

    @torch.no_grad()
    def camera(self, plate: Plate) -> CameraGuess:
        read = tokens.tokenize(tokens.soften(_fitted(plate)).to(self.device), self._backbone)
        log_diagonal, pitch, roll = self._network.camera(read)[0].tolist()
        half = math.atan(math.exp(log_diagonal) / math.hypot(1, 1 / plate.aspect))
        return CameraGuess(*(math.degrees(angle) for angle in (2 * half, pitch, roll)))

    @torch.no_grad()
    def depth(self, read: Tokens, camera: Camera) -> tuple[Tensor, float]:
        """Coarse [h, w] inverse depth, and the camera's height over the ground, in metres."""
        rays = tokens.token_rays(camera.lens, _unturned(camera).T @ camera.rotation)
        logs, height = self._network.depth(read, rays[None].to(self.device))
        nearness = tokens.from_points(logs.cpu(), camera.lens.aspect)[0].exp()
        return nearness * (2 * nearness / SKY - 2).clamp(0, 1), math.exp(height)

    @torch.no_grad()
    def lighting(
        self, plate: Plate, read: Tokens, viewpoint: Viewpoint, nearness: Tensor | None
    ) -> Opinion:
        turn = _unturned(viewpoint.camera)
        viewpoint = viewpoint.turned(turn.T)
        if nearness is not None:
            nearness = tokens.fit_nearness(nearness, plate.aspect)
        lines = sightlines(viewpoint, nearness, RAYS)
        sight = look_around(_fitted(plate)[0], nearness, viewpoint, lines)
        batch = Sight(*(part[None].to(self.device) for part in vars(sight).values()))
        guess = self._network(read, batch)
        room = (sight.open + 1e-4) * CELLS.solid_angles().flatten()
        maps = torch.cat([guess.ambient.cpu(), (guess.key_place.cpu() - room.log())[:, None]], 1)
        maps = look_up(maps.unflatten(-1, (CELLS.height, -1)), CELLS, CELLS, turn[None])[0]
        glare = torch.cat([guess.boost.exp(), guess.pinpoint.sigmoid()[..., None]], -1).cpu()
        glare = glare.mT.unflatten(-1, tokens.token_grid(plate.aspect))
        glare = F.interpolate(glare, plate.pixels.shape[1:], mode="bilinear")[0]
        boost = sharpened(
            torch.from_numpy(plate.pixels), glare[:3], glare[3], viewpoint.camera.lens
        )
        return Opinion(maps[:3], maps[3:], guess.key_flux[0].cpu(), guess.key_shape[0].cpu(), boost)


def _unturned(camera: Camera) -> Array:
    """From the heads' axes, in which the camera heads along +X, to the world's."""
    return about(2, heading_of(camera.rotation))


def _fitted(plate: Plate) -> Tensor:
    return tokens.fit_to_patches(torch.from_numpy(plate.pixels)[None], plate.aspect)

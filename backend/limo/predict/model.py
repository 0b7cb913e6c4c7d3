"""The backbone and the trained heads, applied to one plate."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from limo.geometry.camera import Camera
from limo.geometry.resample import look_up
from limo.geometry.rotation import about, heading_of
from limo.geometry.shading import CELLS
from limo.media.plate import Plate
from limo.predict import tokens
from limo.predict.backbone import Backbone
from limo.predict.cameras import CameraGuess
from limo.predict.checkpoint import BUILTIN, load_network


@dataclass(frozen=True)
class Opinion:
    """One frame's guess at the light, on the CPU. Maps are logs, on `CELLS`, in the world."""

    ambient: Tensor  # [3, h, w] radiance.
    key_density: Tensor  # [1, h, w] chance of key light per steradian, up to a constant.
    key_flux: Tensor  # [3], of the key light that this frame does not see.
    key_shape: Tensor  # [2], as in `Lighting`.
    boost: Tensor  # [3, H, W] over the plate, and not a log: light lost per light clipped.


class Model:
    def __init__(self, device: torch.device, checkpoint: Path | None = None) -> None:
        self._network = load_network(checkpoint or BUILTIN).to(device)
        self._backbone = Backbone(device)
        self._device = device

    @torch.no_grad()
    def camera(self, plate: Plate) -> CameraGuess:
        read = tokens.tokenize(tokens.soften(self._fitted(plate)), self._backbone)
        log_diagonal, pitch, roll = self._network.camera(read)[0].tolist()
        half = math.atan(math.exp(log_diagonal) / math.hypot(1, 1 / plate.aspect))
        return CameraGuess(*(math.degrees(angle) for angle in (2 * half, pitch, roll)))

    @torch.no_grad()
    def lighting(self, plate: Plate, camera: Camera) -> Opinion:
        turn = about(2, heading_of(camera.rotation))
        directions = tokens.token_directions(camera.lens, turn.T @ camera.rotation)
        read = tokens.tokenize(self._fitted(plate), self._backbone)
        guess = self._network(read, directions[None].to(self._device))
        density = guess.key_place.cpu() - CELLS.solid_angles().flatten().log()
        maps = torch.cat([guess.ambient.cpu(), density[:, None]], 1).unflatten(
            -1, (CELLS.height, -1)
        )
        ambient, density = look_up(maps, CELLS, CELLS, turn[None])[0].split(3)
        boost = guess.boost.cpu().mT.unflatten(-1, tokens.token_grid(plate.aspect))
        boost = F.interpolate(boost.exp(), plate.pixels.shape[1:], mode="bilinear")[0]
        return Opinion(ambient, density, guess.key_flux[0].cpu(), guess.key_shape[0].cpu(), boost)

    def _fitted(self, plate: Plate) -> Tensor:
        pixels = torch.from_numpy(plate.pixels)[None]
        return tokens.fit_to_patches(pixels, plate.aspect).to(self._device)

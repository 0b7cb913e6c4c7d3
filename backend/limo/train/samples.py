"""Random views of panoramas, through a camera's faults, with the light that each should give."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.geometry.camera import Lens, Pinhole, inset
from limo.geometry.equirect import Equirect, flux, resize
from limo.geometry.rotation import Array, orientation
from limo.geometry.shading import CELLS, light_vectors, shade, spread_normals
from limo.geometry.views import photograph
from limo.media.clipping import clipping
from limo.predict import tokens
from limo.predict.backbone import PATCH, Backbone

NORMALS = spread_normals(192)
_FINE = Equirect(128, 64)
_KEY_LEVEL = 3.0  # Radiance past this many times the panorama's mean is key light.
_ASPECTS = (3 / 2, 3 / 2, 3 / 2, 16 / 9, 16 / 9, 4 / 3, 1.0, 2.39, 3 / 4, 9 / 16)

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Source:
    """A panorama made ready for many views."""

    image: Tensor
    ambient: Tensor  # On the fine grid, as is `key`.
    key: Tensor

    @classmethod
    def of(cls, image: Tensor) -> "Source":
        image = image * (4 * math.pi / flux(tone.grey(image)))
        ambient = image * (_KEY_LEVEL / tone.grey(image).clamp_min(_KEY_LEVEL))
        return cls(image, resize(ambient, _FINE.width), resize(image - ambient, _FINE.width))


@dataclass(frozen=True)
class View:
    lens: Lens
    turn: int  # The heading, in columns of the fine grid.
    pitch: float = 0.0
    roll: float = 0.0
    mirrored: bool = False
    faults: bool = False
    soft: bool = False


def random_views(count: int, random: np.random.Generator) -> list[View]:
    """Views of one shape, so that they batch. Level cameras are the most common, as on set."""
    aspect = float(random.choice(_ASPECTS))

    def view() -> View:
        narrow = random.random() < 0.08
        fov = random.uniform(15, 40) if narrow else random.triangular(40, 62, 105)
        span = math.tan(math.radians(fov) / 2) * min(aspect, 1)
        pitches = [0, random.normal(-3, 10), random.uniform(-85, 50)]
        rolls = [0, random.normal(0, 3), random.normal(0, 12)]
        return View(
            Lens(math.degrees(2 * math.atan(span)), aspect),
            turn=int(random.integers(_FINE.width)),
            pitch=float(random.choice(pitches, p=[0.35, 0.47, 0.18])),
            roll=float(random.choice(rolls, p=[0.6, 0.3, 0.1])),
            mirrored=random.random() < 0.5,
            faults=random.random() < 0.7,
            soft=not narrow and random.random() < 0.4,
        )

    return [view() for _ in range(count)]


def level_views(count: int) -> list[View]:
    """The views that accuracy figures use."""
    return [View(Lens(65, 1.5), index * _FINE.width // count) for index in range(count)]


def make_batch(
    pairs: list[tuple[Source, View]], backbone: Backbone, device: torch.device, seed: list[int]
) -> Batch:
    """Backbone features and targets, with tokens padded to `MOST_TOKENS`."""
    random = np.random.default_rng(seed)
    samples = [_sample(source, view, random) for source, view in pairs]
    batch = {name: torch.stack([sample[name] for sample in samples]) for name in samples[0]}
    read = tokens.tokenize(batch.pop("plate").to(device), backbone)
    batch |= {name: value.cpu() for name, value in vars(read).items()}
    batch["features"] = batch["features"].bfloat16()
    padding = tokens.MOST_TOKENS - batch["valid"].shape[1]
    for name in (*vars(read), "directions", "token_area", "shown", "blown", "lost"):
        batch[name] = F.pad(batch[name].movedim(1, -1), (0, padding)).movedim(-1, 1).contiguous()
    return batch


def _sample(source: Source, view: View, random: np.random.Generator) -> Batch:
    rows, columns = tokens.token_grid(view.lens.aspect)
    heading, side = view.turn * 360 / _FINE.width, -1 if view.mirrored else 1
    aim = orientation(heading, view.pitch, side * view.roll)
    scene = photograph(source.image, view.lens, aim, columns * PATCH, rows * PATCH)
    ambient, key = (part.roll(view.turn, -1) for part in (source.ambient, source.key))
    if view.mirrored:
        scene, ambient, key = (part.flip(-1) for part in (scene, ambient, key))
    gain = torch.ones(3, 1, 1)
    if view.faults:
        warmth, green = random.normal(0, [0.1, 0.03])
        gain = torch.tensor([warmth, green, -warmth]).exp().float().view(3, 1, 1)
    gain = gain * tone.auto_exposure(scene * gain)
    # Targets stay at the standard exposure, so that every view weighs the same in the loss.
    exposure = 2 ** random.normal(0, 0.8) if view.faults else 1.0
    scene = scene * gain
    plate = _record(scene * exposure, view, random)
    plate[:3] /= exposure
    rotation = orientation(0, view.pitch, view.roll)
    diagonal = view.lens.span / 2 * math.hypot(1, 1 / view.lens.aspect)
    angles = [math.log(diagonal), math.radians(view.pitch), math.radians(view.roll)]
    patches = Pinhole(columns, rows, view.lens)
    return _unseen(ambient * gain, key * gain, view.lens, rotation) | {
        "plate": tokens.soften(plate[None])[0] if view.soft else plate,
        "soft": torch.tensor(view.soft),
        "angles": torch.tensor(angles),
        "forward": torch.from_numpy(-rotation[:, 2]).float(),
        "directions": tokens.token_directions(view.lens, rotation),
        "token_area": patches.solid_angles().flatten(),
        "shown": tokens.patch_means(plate[None, :3])[0],
        "blown": tokens.patch_means(plate[None, :3] * plate[3])[0],
        "lost": tokens.patch_means((scene - 1 / exposure).clamp_min(0)[None])[0],
    }


def _record(linear: Tensor, view: View, random: np.random.Generator) -> Tensor:
    """[4, H, W]: the plate as an 8-bit camera would record it, and where it clipped."""
    encoded = tone.encode(linear)
    if view.faults:
        contrast, saturation, noise = random.uniform([-0.3, 0.8, -0.01], [0.6, 1.3, 0.012])
        curve = encoded * encoded * (3 - 2 * encoded)
        encoded = torch.lerp(encoded, curve, max(contrast, 0))
        encoded = torch.lerp(tone.grey(encoded).expand_as(encoded), encoded, saturation)
        grain = torch.from_numpy(random.standard_normal(encoded.shape, np.float32))
        encoded = encoded + max(noise, 0) * grain * (encoded < 0.98)
    codes = (encoded.clamp(0, 1) * 255).round().to(torch.uint8)
    clipped = torch.from_numpy(clipping(codes.permute(1, 2, 0).contiguous().numpy()))
    return torch.cat([tone.decode(codes / 255), clipped[None]])


def _unseen(ambient: Tensor, key: Tensor, lens: Lens, rotation: Array) -> Batch:
    """Targets for the directions that the camera does not see."""
    directions, area = _FINE.pixel_directions().flatten(1), _FINE.solid_angles()
    local = (torch.from_numpy(rotation.T).float() @ directions).view(3, *area.shape)
    hidden = (inset(lens.project(local), lens.aspect) < 0).float()
    energy = (tone.grey(key) * hidden * area).flatten() + 1e-12
    coarse = F.avg_pool2d(energy.view(1, *area.shape), 4).flatten()
    cells = CELLS.pixel_directions().flatten(1)
    # The strongest light is the 12-degree cap around the brightest pixel near the brightest cell.
    peak = directions[:, (energy * (cells[:, coarse.argmax()] @ directions > 0.98)).argmax()]
    strongest = energy * (peak @ directions > 0.978)
    concentration = (directions @ strongest).norm() / strongest.sum()
    radius = (4 * (1 - concentration)).clamp_min(0.01**2).sqrt()
    return {
        "hidden": resize(hidden, CELLS.width).flatten(),
        "ambient": resize(ambient, CELLS.width).flatten(1),
        "mirror": resize(tone.encode(ambient), CELLS.width).flatten(1),
        "key_place": coarse / coarse.sum(),
        "key_flux": flux(key * hidden),
        "key_shape": torch.stack([strongest.sum() / energy.sum(), radius.log()]),
        "diffuse": shade(light_vectors((ambient + key)[None]), NORMALS[None])[0],
    }

"""SPHERES folders: `mirror_ev-3.0001.png` and its kin, with an optional `spheres.json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from limo import tone
from limo.errors import InputError
from limo.files import read_document, write_document
from limo.geometry.balls import Ball, outline
from limo.geometry.rotation import ALONG_X, Array, nearest_rotation
from limo.media import colour
from limo.media.sequences import STILLS
from limo.media.stills import read_picture, write_image
from limo.schemas import BallView, SpheresFile
from limo.spheres import Brackets, Spheres
from limo.threads import batched, mapped

DESCRIPTION = "spheres.json"
_NAME = re.compile(r"(mirror|diffuse)_ev([-+]?\d{1,2}(?:\.\d+)??)\.(\d+)\.\w+", re.IGNORECASE)
_SMALLEST = 16


class SphereFolder:
    def __init__(self, folder: Path) -> None:
        self.files = _scan(folder)
        self.numbers = sorted(self.files)
        self._evs = {
            material: tuple(sorted(evs, reverse=True))
            for material in ("mirror", "diffuse")
            if (evs := {ev for kind, ev in self.files[self.numbers[0]] if kind == material})
        }
        path = folder / DESCRIPTION
        self._about = read_document(path, SpheresFile) if path.exists() else SpheresFile(version=1)
        self._views = {view.frame: view for view in self._about.frames}
        if self._views and (missing := [n for n in self.numbers if n not in self._views]):
            raise InputError(path, f"has no entry for frame {missing[0]}")
        self._first = next(iter(self.files[self.numbers[0]].values()))
        self._size = read_picture(self._first).pixels.shape[0]

    def spheres(self, device: torch.device, batch: int = 4) -> Iterator[Spheres]:
        frames = zip(self.numbers, mapped(self._load, self.numbers), strict=True)
        for angle, alike in groupby(frames, lambda frame: self.view(frame[0])[1]):
            for group in batched(alike, batch):
                numbers = [number for number, _ in group]
                found = {
                    material: Brackets(
                        Ball(self._size, self._size, angle),
                        evs,
                        torch.from_numpy(np.stack([f[material] for _, f in group])).to(device),
                        getattr(self._about, f"{material}_albedo"),
                    )
                    for material, evs in self._evs.items()
                }
                rotations = np.stack([self.view(number)[0] for number in numbers])
                yield Spheres(numbers, rotations, found.get("mirror"), found.get("diffuse"))

    def view(self, number: int) -> tuple[Array, float]:
        """The crop's camera-to-world rotation, and the ball's apparent diameter."""
        if view := self._views.get(number):
            rotation = nearest_rotation(np.array(view.camera_to_world)[:3, :3])
            return rotation, view.angle or self._about.angle
        return ALONG_X, self._about.angle

    def _load(self, number: int) -> dict[str, NDArray[np.float32]]:
        return {
            material: np.stack([self._read(self.files[number][material, ev]) for ev in evs])
            for material, evs in self._evs.items()
        }

    def _read(self, path: Path) -> NDArray[np.float32]:
        picture = read_picture(path)
        height, width = picture.pixels.shape[:2]
        if width != height or width < _SMALLEST:
            raise InputError(path, f"is {width}x{height}; a ball's crop is square, 16 or more")
        if width != self._size:
            raise InputError(
                path, f"is {width} pixels wide, but {self._first.name} is {self._size}"
            )
        if picture.pixels.dtype.kind == "f":
            raise InputError(path, "a ball's exposures are 8- or 16-bit images, not floating-point")
        planes = np.ascontiguousarray(picture.pixels.transpose(2, 0, 1))
        if picture.space == colour.SRGB:  # A curve alone, so the layout does not matter.
            return colour.to_linear(planes.reshape(height, width, 3), colour.SRGB).reshape(
                planes.shape
            )
        return colour.to_linear(picture.pixels, picture.space).transpose(2, 0, 1).clip(0, 1)


class SphereWriter:
    """Writes a folder that `SphereFolder` reads back."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._about = SpheresFile(version=1)

    def add(self, spheres: Spheres) -> None:
        size = max(brackets.ball.width for brackets in spheres.materials.values())
        files: list[tuple[str, NDArray[np.uint8]]] = []
        for material, brackets in spheres.materials.items():
            setattr(self._about, f"{material}_albedo", brackets.albedo)
            images = F.interpolate(brackets.images.flatten(0, 1).cpu(), size, mode="bilinear")
            codes = tone.to_bytes(images * (outline(size) > 0)).numpy()
            names = [
                f"{material}_ev{e:g}.{n:04d}.png" for n in spheres.numbers for e in brackets.evs
            ]
            files += zip(names, codes, strict=True)
        list(mapped(lambda file: write_image(self._folder / file[0], file[1]), files))
        self._about.frames += [
            BallView(frame=number, camera_to_world=rotation.tolist(), angle=brackets.ball.angle)
            for number, rotation in zip(spheres.numbers, spheres.rotations, strict=True)
        ]

    def finish(self) -> None:
        write_document(self._folder / DESCRIPTION, self._about)


def _scan(folder: Path) -> dict[int, dict[tuple[str, float], Path]]:
    if not folder.is_dir():
        raise InputError(folder, "not a folder" if folder.exists() else "no such folder")
    frames: dict[int, dict[tuple[str, float], Path]] = defaultdict(dict)
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() not in STILLS or file.name.startswith("."):
            continue
        if match := _NAME.fullmatch(file.name):
            known = frames[int(match[3])].setdefault((match[1].lower(), float(match[2])), file)
            if known != file:
                raise InputError(file, f"is the same ball, exposure and frame as {known.name}")
        elif file.name.lower().startswith(("mirror", "diffuse")):
            raise InputError(file, "the name should be like mirror_ev-3.0001.png")
    if not frames:
        raise InputError(folder, "holds no balls named like mirror_ev0.0001.png")
    wanted = set().union(*frames.values())
    for number, files in sorted(frames.items()):
        for material, ev in sorted(wanted - set(files)):
            name = f"{material}_ev{ev:g}.{number:04d}.png"
            raise InputError(folder / name, "is missing, though other frames have that exposure")
    return dict(frames)

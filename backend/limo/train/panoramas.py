"""The folder of panoramas that a run learns from, split by place."""

import csv
import hashlib
import json
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import torch
from torch import Tensor

from limo import tone
from limo.errors import InputError
from limo.geometry.equirect import resize
from limo.media.maps import HDR_FILES, read_map

WIDTH = 1024


@dataclass(frozen=True)
class Panorama:
    path: Path
    place: str
    indoor: bool | None = None

    def load(self) -> Tensor:
        """[3, H, W] linear radiance, at most `WIDTH` wide."""
        image = torch.from_numpy(read_map(self.path))
        if image.max() == 0:
            raise InputError(self.path, "the panorama is black")
        return resize(image, min(WIDTH, image.shape[2]))


def find_panoramas(folder: Path) -> list[Panorama]:
    """`index.csv`, if there is one, gives a `location_group` for each `name`, and a `setting`."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    files = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in HDR_FILES and not file.name.startswith(".")
    )
    if not files:
        raise InputError(folder, "the folder holds no .exr or .hdr panoramas")
    index = folder / "index.csv"
    if not index.exists():
        return [Panorama(file, file.stem) for file in files]
    rows = _read_index(index)
    panoramas = []
    for file in files:
        row = rows.get(file.stem, {})
        if not row.get("location_group"):
            raise InputError(index, f"gives no location_group for {file.name}")
        indoor = {"indoor": True, "outdoor": False}.get(row.get("setting", "").lower())
        panoramas.append(Panorama(file, row["location_group"], indoor))
    return panoramas


def split(
    panoramas: list[Panorama], share: float, hold_out: tuple[str, ...]
) -> tuple[list[Panorama], list[Panorama]]:
    """Training and validation sets with no place in common, and none of the `hold_out` places.

    The order is a hash of each place's name, so seeds and added panoramas barely change it.
    """
    places = {panorama.place for panorama in panoramas}
    if unknown := sorted(set(hold_out) - places):
        raise InputError("--hold-out", f"there is no place called {unknown[0]!r}")
    ranked = sorted(places - set(hold_out), key=lambda p: hashlib.sha256(p.encode()).digest())
    if len(ranked) < 2:
        raise InputError(panoramas[0].path.parent, "training needs panoramas of two places or more")
    count = min(max(round(share * len(ranked)), 1), len(ranked) - 1)
    return (
        [panorama for panorama in panoramas if panorama.place in ranked[count:]],
        [panorama for panorama in panoramas if panorama.place in ranked[:count]],
    )


def signature(image: Tensor) -> Tensor:
    """Brightness by latitude, which renaming, turning, mirroring and exposure leave alone."""
    values = tone.grey(resize(image, 128))[0]
    profile = (values + 1e-3 * values.median()).clamp_min(1e-12).log().view(16, -1).mean(1)
    return profile - profile.mean()


def match(own: Tensor, known: dict[str, Tensor]) -> str | None:
    """The name of the `signature` that is the same panorama's."""
    return next((name for name, other in known.items() if (own - other).abs().mean() < 0.025), None)


def reserved_signatures() -> dict[str, Tensor]:
    """Blender's own eight panoramas are the project's public test set."""
    known = json.loads(resources.files(__package__).joinpath("test_set.json").read_bytes())
    return {name: torch.tensor(profile) for name, profile in known.items()}


def _read_index(path: Path) -> dict[str, dict[str, str]]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() or [""]
    rows = csv.DictReader(
        lines, restval="", delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True
    )
    rows.fieldnames = [name.strip().lower().replace(" ", "_") for name in rows.fieldnames or ()]
    if not {"name", "location_group"} <= set(rows.fieldnames):
        raise InputError(path, "the first line must name the columns name,location_group")
    columns = ("location_group", "setting")
    return {row["name"].strip(): {key: row.get(key, "").strip() for key in columns} for row in rows}

"""Finding the assets of a folder or asset library, and what each can stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from .. import LimoError
from ..scene.paths import resolve

IMPORTERS = {
    **dict.fromkeys((".glb", ".gltf"), ("import_scene", "gltf")),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), ("wm", "usd_import")),
    ".fbx": ("import_scene", "fbx"),
    ".obj": ("wm", "obj_import"),
}
GROUND, PROP = "Ground", "Prop"

# The name of a stand-in, and the words for it. Of several in one name, the last counts: a
# "garden bench" is a bench. A table lamp or a car tyre is thus only a prop.
_WORDS = {
    "Sofa": "sofa|couch|settee",
    "Armchair": "arm ?chair|lounge chair",
    "Office chair": "(office|desk|swivel) chair",
    "Chair": "chair",
    "Stool": "stool",
    "Bed": "bed",
    "Coffee table": "coffee table",
    "Side table": "(side|end) table",
    "Table": "table",
    "Desk": "desk",
    "Wardrobe": "wardrobe|closet",
    "Bookcase": "book ?case|book ?shelf|shelves",
    "Sideboard": "sideboard|dresser|commode|cabinet",
    "Nightstand": "night ?stand|bedside table",
    "Fridge": "fridge|refrigerator",
    "Plant": "house ?plant|(potted|pot|indoor) plant",
    "Tree": "tree|palm|pine|oak|birch|fir",
    "Bush": "bush|bushes|shrub|hedge|fern|plant|flower|nature|vegetation",
    "Rock": "rock|boulder|stone",
    "Building": "building|house|cottage|cabin|barn|church|tower|shed",
    "Vehicle": "vehicle|car|truck|van|bus|buses|suv|sedan|tractor|transport",
    "Bench": "bench|benches",
    "Fence": "fence",
    PROP: "prop|lamp|light|tyre|tire|wheel|door|window|toy|vase|pillow|stump|trunk",
}
_GROUNDS = re.compile(
    r"\b(ground|floor|grass|asphalt|road|pav|cobble|gravel|sand|dirt|soil|mud|snow|concrete|terrain)"
)


@dataclass(frozen=True)
class Asset:
    file: Path
    kind: str | None  # "collections", "objects" or "materials" of a .blend; None for a whole file.
    name: str
    role: str


def list_assets(source: str | Path) -> list[Asset]:
    """`source` is a folder, searched at every depth, or an asset library of the preferences."""
    libraries = bpy.context.preferences.filepaths.asset_libraries
    folder = resolve({found.name: found.path for found in libraries}.get(str(source), source))
    if not folder.is_dir():
        raise LimoError(f"{source}: no such folder or asset library")
    assets: list[Asset] = []
    for file in sorted(folder.rglob("*")):
        parts = (folder.name, *file.relative_to(folder).parts)
        # BlenderKit keeps whole scenes, which are no models, beside its models.
        if any(part.startswith(".") or part == "scenes" for part in parts[1:]):
            continue
        if file.suffix.lower() in (".blend", *IMPORTERS) and file.is_file():
            assets += _assets_in(file, folder, file.stat().st_mtime_ns)
    if not assets:
        raise LimoError(f"{folder}: holds no .blend, glTF, FBX, OBJ or USD model")
    return assets


@lru_cache(maxsize=100_000)
def _assets_in(file: Path, folder: Path, _changed: int) -> list[Asset]:
    places = [file.stem, *reversed(file.parent.relative_to(folder.parent).parts)]
    found: list[tuple[str | None, str, list[str]]] = [(None, file.stem, [])]
    if file.suffix.lower() == ".blend":
        try:
            found = list(_blend_contents(file, folder, places)) or found
        except OSError as error:
            raise LimoError(f"{file}: not a .blend file that this Blender can read") from error
    assets = []
    for kind, name, labels in found:
        texts = [_words(text) for text in (name, *labels, *places)]
        if kind != "materials":
            assets.append(Asset(file, kind, name, next(filter(None, map(_role, texts)), PROP)))
        elif _GROUNDS.search(" ".join(texts)):
            assets.append(Asset(file, kind, name, GROUND))
    return assets


def _blend_contents(
    file: Path, folder: Path, places: list[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """What is marked as an asset, with its catalogue and tags; in a materials folder, materials."""
    kinds = ("collections", "objects", "materials")
    with bpy.data.temp_data() as data:
        with data.libraries.load(str(file), assets_only=True, link=True) as (marked, wanted):
            names = [(kind, name) for kind in kinds for name in sorted(getattr(marked, kind))]
            for kind in kinds:  # Labels cost a load, so read only those that names leave needed.
                vague = [name for name in getattr(marked, kind) if not _role(_words(name))]
                setattr(wanted, kind, vague)
        labels = {
            (kind, block.name): _labels(block.asset_data, folder)
            for kind in kinds
            for block in getattr(wanted, kind)
            if block and block.asset_data
        }
        if not names and {"materials", "textures"} & {place.lower() for place in places}:
            with data.libraries.load(str(file)) as (held, _):
                names = [("materials", name) for name in sorted(held.materials)]
    return ((kind, name, labels.get((kind, name), [])) for kind, name in names)


def _labels(about: Any, folder: Path) -> list[str]:
    index = folder / "blender_assets.cats.txt"
    text = index.read_text("utf-8", "replace") if index.is_file() else ""
    paths = re.findall(rf"{about.catalog_id}:([^:\n]*)", text)
    return [*paths, *(tag.name for tag in about.tags)]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)).lower()


def _role(words: str) -> str | None:
    matches = [
        (match.end(), -match.start(), role)
        for role, pattern in _WORDS.items()
        for match in re.finditer(rf"\b({pattern})s?\b", words)
    ]
    return max(matches)[2] if matches else None

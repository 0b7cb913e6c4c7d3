"""The JSON files of a data set, and where each of its files lies."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from limo import __version__
from limo.dataset.recipe import Motion
from limo.results import map_name
from limo.schemas import Schema

INDEX, SCENES, SKIPPED, SHEET = "dataset.json", "scenes", "skipped", "contact-sheet.png"
SCENE, SHOT = "scene.json", "shot.json"

Name = Annotated[str, Field(pattern=r"^[\w-]+$")]  # It becomes part of a path.


class Index(Schema):
    format: Literal["limo-dataset"] = "limo-dataset"
    version: Literal[1] = 1
    limo: str = __version__
    recipes: dict[str, dict[str, Any]] = Field(default_factory=dict)  # By series.


class PanoramaRecord(Schema):
    name: str  # The file's name, less its suffix.
    fingerprint: list[float]  # `limo.train.panoramas.signature`.


class ProbeRecord(Schema):
    placement: Literal["depth", "surface", "lamp", "sun", "camera"]
    # On each frame: U and V from the top left, and depth along the camera axis.
    screen: list[tuple[float, float, float]]
    radius: float  # Of its ball on screen, in picture widths.


class ViewRecord(Schema):
    name: Name
    motion: Motion
    frames: Annotated[list[int], Field(min_length=1)]
    exposure: float  # The plates and maps are the render times this.
    probes: dict[Name, ProbeRecord]
    levels: list[list[float]] | None = None  # [frame][light], where the lights are dimmed.


class SceneRecord(Schema):
    version: Literal[1] = 1
    kind: Literal["indoor", "outdoor", "blend"]
    seed: int
    style: str | None = None
    room: str | None = None
    source: str | None = None  # The name of the user's .blend file.
    panorama: PanoramaRecord | None = None
    blender: str
    lights: list[str]  # In the order of the per-light passes; empty without them.
    views: list[ViewRecord]


class Skip(Schema):
    version: Literal[1] = 1
    scene: str
    reason: str


def plate_file(view: Path, frame: int) -> Path:
    return view / f"plate.{frame:04d}.exr"


def pass_file(folder: Path, name: str, frame: int) -> Path:
    """A view's `depth`, `normals` or `lights`; a probe's `lights`, `mirror` or `diffuse`."""
    return folder / name / f"{name}.{frame:04d}.exr"


def probe_folder(view: Path, probe: str) -> Path:
    return view / "probes" / probe


def map_file(view: Path, probe: str, frame: int) -> Path:
    return probe_folder(view, probe) / map_name(frame)

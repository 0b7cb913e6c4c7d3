"""Reading a data set: `open_dataset(folder)` gives scenes, and each scene its views.

Images are float32 arrays of linear Rec.709, read when they are asked for. Nothing here needs torch.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limo.dataset import records
from limo.dataset.layers import Pixels, light_channels, read_channels
from limo.dataset.recipe import Motion
from limo.dataset.records import ProbeRecord, SceneRecord, ViewRecord
from limo.errors import InputError
from limo.files import read_document
from limo.schemas import ShotFile, ShotFrame


@dataclass(frozen=True)
class View:
    folder: Path  # Footage for `limo estimate`.
    record: ViewRecord
    lights: list[str]  # Empty if there are no per-light passes.

    @property
    def motion(self) -> Motion:
        return self.record.motion

    @property
    def frames(self) -> list[int]:
        return self.record.frames

    @property
    def probes(self) -> dict[str, ProbeRecord]:
        return self.record.probes

    @property
    def shot_file(self) -> Path:
        """For `--shot`."""
        return self.folder / records.SHOT

    @property
    def depth_folder(self) -> Path:
        """For `--depth`."""
        return self.folder / "depth"

    def probe_folder(self, probe: str) -> Path:
        """The truth for `limo evaluate`."""
        return records.probe_folder(self.folder, probe)

    def cameras(self) -> dict[int, ShotFrame]:
        return {entry.frame: entry for entry in read_document(self.shot_file, ShotFile).frames}

    def screen(self, probe: str, frame: int) -> tuple[float, float, float]:
        """U, V and depth, as `--probe` takes them. The probe at the camera has depth 0."""
        return self.probes[probe].screen[self.frames.index(frame)]

    def plate(self, frame: int) -> Pixels:
        """[3, H, W], not clipped."""
        return _read(records.plate_file(self.folder, frame), list("RGB"))

    def depth(self, frame: int) -> Pixels:
        """[H, W] along the camera axis, in scene units. The sky is 1e10."""
        return _read(records.pass_file(self.folder, "depth", frame), ["Z"])[0]

    def normals(self, frame: int) -> Pixels:
        """[3, H, W] in the world; zero in the sky."""
        return _read(records.pass_file(self.folder, "normals", frame), list("RGB"))

    def hdri(self, probe: str, frame: int) -> Pixels:
        """[3, h, 2h] in world space, at the plate's exposure."""
        return _read(records.map_file(self.folder, probe, frame), list("RGB"))

    def ball(self, probe: str, material: str, frame: int) -> Pixels:
        """[3, S, S]: the `mirror` or `diffuse` ball, if the data set stores balls."""
        return _read(records.pass_file(self.probe_folder(probe), material, frame), list("RGB"))

    def light_plates(self, frame: int) -> Pixels:
        """[lights, 3, H, W], summing to `plate`. Without passes, the plate is the one light."""
        return self._lights(self.folder, frame) if self.lights[1:] else self.plate(frame)[None]

    def light_hdris(self, probe: str, frame: int) -> Pixels:
        """[lights, 3, h, 2h], summing to `hdri`, in the order of `light_plates`."""
        if self.lights[1:]:
            return self._lights(self.probe_folder(probe), frame)
        return self.hdri(probe, frame)[None]

    def _lights(self, folder: Path, frame: int) -> Pixels:
        planes = _read(records.pass_file(folder, "lights", frame), light_channels(len(self.lights)))
        return planes.reshape(-1, 3, *planes.shape[1:])


@dataclass(frozen=True)
class Scene:
    folder: Path
    record: SceneRecord  # Its kind, style, seed, room, panorama and lights.

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def views(self) -> list[View]:
        return [View(self.folder / v.name, v, self.record.lights) for v in self.record.views]


@dataclass(frozen=True)
class DataSet:
    folder: Path
    index: records.Index
    scenes: list[Scene]  # By name. Only whole scenes appear, even while more are being rendered.

    @property
    def views(self) -> list[View]:
        return [view for scene in self.scenes for view in scene.views]


def is_dataset(folder: Path) -> bool:
    return (folder / records.INDEX).is_file()


def open_dataset(folder: Path) -> DataSet:
    if not is_dataset(folder):
        cause = f"not a data set: it has no {records.INDEX}"
        raise InputError(folder, cause if folder.exists() else "no such folder")
    index = read_document(folder / records.INDEX, records.Index)
    found = sorted(p for p in (folder / records.SCENES).glob("[!.]*") if p.is_dir())
    return DataSet(
        folder, index, [Scene(p, read_document(p / records.SCENE, SceneRecord)) for p in found]
    )


def _read(path: Path, names: list[str]) -> Pixels:
    planes = read_channels(path)
    if missing := [name for name in names if name not in planes]:
        raise InputError(path, f"has no channel {missing[0]}")
    return np.stack([planes[name] for name in names])

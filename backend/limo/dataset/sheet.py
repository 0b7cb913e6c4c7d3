"""A data set's contact sheet."""

from pathlib import Path

import numpy as np
import torch

from limo import pictures
from limo.dataset import records
from limo.dataset.reading import View, open_dataset
from limo.media.stills import write_image

_MOST_SCENES, _VIEWS = 24, 3


def write_contact_sheet(folder: Path) -> None:
    """A row for each scene, or for an even sample of them: views, and the first probe's light."""
    scenes = open_dataset(folder).scenes
    rows = []
    for index in np.unique(np.linspace(0, len(scenes) - 1, _MOST_SCENES).round().astype(int)):
        scene = scenes[index]
        views, record = scene.views, scene.record
        shown = views[:: max(len(views) // _VIEWS, 1)][:_VIEWS]
        about = [scene.name, record.room, record.panorama.name if record.panorama else None]
        labels = [", ".join(filter(None, about)), *(view.folder.name for view in shown[1:])]
        row = [(label, _plate(view)) for label, view in zip(labels, shown, strict=True)]
        row += [("", torch.zeros_like(row[0][1]))] * (_VIEWS - len(row))
        first, probe = shown[0], next(iter(shown[0].probes))
        hdri = torch.from_numpy(first.hdri(probe, first.frames[0]))
        rows.append(
            row + pictures.map_tiles(hdri, first.cameras()[first.frames[0]].rotation, probe)
        )
    write_image(folder / records.SHEET, pictures.contact_sheet(rows))


def _plate(view: View) -> torch.Tensor:
    """With a dot on each probe; the first is red."""
    plate = view.plate(view.frames[0])
    _, height, width = plate.shape
    rows, columns = np.ogrid[:height, :width]
    for index, probe in enumerate(view.probes.values()):
        u, v, depth = probe.screen[0]
        dot = np.hypot(columns + 0.5 - u * width, rows + 0.5 - v * height) < height / 64
        plate[:, dot & (depth > 0)] = [[1], [0], [0]] if index == 0 else [[0], [1], [0]]
    return pictures.plate_tile(torch.from_numpy(plate))

"""How far a composite is from the same ball rendered in the scene. See make_insertions.py."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from limo import tone
from limo.evaluate.tables import Table
from limo.media.stills import read_linear
from limo.progress import Progress

_REACH = 15  # Pixels from the ball that count as its surroundings, where its shadow falls.


def measure_insertion(data: Path | None, progress: Progress) -> dict[str, Table]:
    folders = sorted(file.parent for file in data.glob("insertions/*/plate.exr")) if data else []
    if not folders:
        progress.warn("Skipped insertion: nothing in --data DIR/insertions")
        return {}
    table = {folder.name: _errors(folder) for folder in folders}
    rows = list(table.values())
    table["mean"] = {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}
    return {"Inserted ball, error in % of the truth": table}


def _errors(folder: Path) -> dict[str, float]:
    def read(name: str) -> Tensor:
        return torch.from_numpy(read_linear(folder / f"{name}.exr"))

    truth, backdrop = read("truth"), tone.grey(read("mask"))
    ball = backdrop < 0.02 * backdrop.median()
    touched = (backdrop < 0.98 * backdrop.median()).float()
    around = F.max_pool2d(touched, 2 * _REACH + 1, 1, _REACH) > touched

    def error(name: str, where: Tensor) -> float:
        """The mean absolute difference in linear light, over the truth's mean."""
        return 100 * float(((read(name) - truth).abs() * where).sum() / (truth * where).sum())

    return {
        "ball, true map": error("true_map", ball),
        "ball, estimate": error("estimate", ball),
        "ground, true map": error("true_map", around),
        "ground, estimate": error("estimate", around),
        "ground, no shadow": error("plate", around),
    }

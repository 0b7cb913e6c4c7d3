"""`limo bench`: every published figure, from one run."""

import json
import os
import platform
from functools import cache
from pathlib import Path

import torch

from limo.devices import choose_device
from limo.evaluate.accuracy import measure_accuracy
from limo.evaluate.fusion import measure_against_paper, measure_fusion
from limo.evaluate.tables import Table, markdown
from limo.evaluate.timing import measure_speed, stand_in_panorama
from limo.options import Device, Part
from limo.predict.model import Model
from limo.progress import BarProgress
from limo.train.panoramas import find_panoramas


def run_bench(
    data: Path | None,
    parts: set[Part],
    frames: int,
    paper_size: int,
    checkpoint: Path | None,
    device_name: Device,
    as_json: bool,
) -> None:
    device, progress = choose_device(device_name), BarProgress()
    model = cache(lambda: Model(device, checkpoint))
    folder = data / "panoramas" if data else None
    panoramas = find_panoramas(folder) if folder and folder.is_dir() else []
    tables: dict[str, Table] = {}
    skipped = []
    if not panoramas:
        where = folder or "--data DIR/panoramas"
        skipped = [f"{part}: no panoramas in {where}" for part in sorted(parts - {Part.SPEED})]
        parts = parts & {Part.SPEED}
    if Part.ACCURACY in parts:
        title = f"RMSE on {len(panoramas)} panoramas"
        tables[title] = measure_accuracy(model(), panoramas, progress)
    if Part.FUSION in parts:
        tables |= measure_fusion(panoramas, device, progress)
    if Part.SPEED in parts:
        scenery = panoramas[0].load() if panoramas else stand_in_panorama()
        tables |= measure_speed(model(), scenery, frames, checkpoint)
    if Part.PAPER in parts:
        tables |= measure_against_paper(panoramas, paper_size, device, progress)

    machine = f"{platform.machine()}, {os.cpu_count()} cores, torch {torch.__version__} on {device}"
    if as_json:
        print(
            json.dumps({"version": 1, "machine": machine, "skipped": skipped, **tables}, indent=1)
        )
        return
    print(machine, *(f"Skipped {reason}" for reason in skipped), sep="\n")
    for title, table in tables.items():
        print(f"\n{markdown(title, table)}")

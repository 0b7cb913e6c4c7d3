"""`limo bench`: every published figure, from one run."""

import json
import os
import platform
from pathlib import Path

import torch

from limo.devices import choose_device
from limo.evaluate.accuracy import measure_accuracy
from limo.evaluate.timing import Table, measure_speed, stand_in_panorama
from limo.options import Device
from limo.predict.builtin import BuiltinPredictor
from limo.progress import BarProgress
from limo.train.panoramas import find_panoramas


def run_bench(
    data: Path | None, frames: int, checkpoint: Path | None, device_name: Device, as_json: bool
) -> None:
    device = choose_device(device_name)
    predictor = BuiltinPredictor(device, checkpoint)
    folder = data / "panoramas" if data else None
    panoramas = find_panoramas(folder) if folder and folder.is_dir() else []
    tables: dict[str, Table] = {}
    skipped = []
    if panoramas:
        title = f"RMSE on {len(panoramas)} panoramas"
        tables[title] = measure_accuracy(predictor, panoramas, BarProgress())
    else:
        skipped.append(f"accuracy: no panoramas in {folder or '--data DIR/panoramas'}")
    scenery = panoramas[0].load() if panoramas else stand_in_panorama()
    arguments = [f"--device={device.type}", *[f"--checkpoint={checkpoint}"] * bool(checkpoint)]
    tables |= measure_speed(predictor, scenery, frames, arguments)

    machine = f"{platform.machine()}, {os.cpu_count()} cores, torch {torch.__version__} on {device}"
    if as_json:
        print(
            json.dumps({"version": 1, "machine": machine, "skipped": skipped, **tables}, indent=1)
        )
        return
    print(machine, *(f"Skipped {reason}" for reason in skipped), sep="\n")
    for title, table in tables.items():
        print(f"\n{markdown(title, table)}")


def markdown(title: str, table: Table) -> str:
    columns = list(dict.fromkeys(name for row in table.values() for name in row))
    rows = [[title, *columns]] + [
        [name, *(_figure(row[column]) if column in row else "" for column in columns)]
        for name, row in table.items()
    ]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"

"""The commands that train and measure."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limo.cli.shared import Checkpoint, DeviceOption, Output, ProgressOption, ProgressStyle
from limo.options import Device, TrainOptions

_DEFAULTS = TrainOptions()


def train(
    panoramas: Annotated[
        Path, Argument(help="A folder of HDR panoramas, with an optional index.csv.")
    ],
    output: Output,
    views: Annotated[int, Option(min=64, help="Random views to learn from.")] = _DEFAULTS.views,
    steps: Annotated[int, Option(min=1, help="Optimiser steps for each head.")] = _DEFAULTS.steps,
    members: Annotated[int, Option(min=1, help="Lighting heads that vote.")] = _DEFAULTS.members,
    validation: Annotated[
        float, Option(min=0, max=0.9, help="The share of places kept to validate on.")
    ] = _DEFAULTS.validation,
    hold_out: Annotated[
        list[str] | None, Option(metavar="PLACE", help="Leave a place out altogether; repeatable.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Of the views and the heads.")] = _DEFAULTS.seed,
    device: DeviceOption = Device.AUTO,
    progress: ProgressOption = ProgressStyle.BAR,
) -> None:
    """Train the built-in predictor. Run it again to resume."""
    from limo.train.run import train

    options = TrainOptions(views, steps, members, validation, tuple(hold_out or ()), seed)
    train(panoramas, output, options, device, progress.make())


def bench(
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Fixtures from scripts/make_fixtures.py.")
    ] = None,
    frames: Annotated[int, Option(min=2, help="The length of the clips that are timed.")] = 96,
    checkpoint: Checkpoint = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Measure accuracy, and the time per frame of each stage."""
    from limo.evaluate.bench import run_bench

    run_bench(data, frames, checkpoint, device, as_json)

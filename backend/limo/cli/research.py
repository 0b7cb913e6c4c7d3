"""The commands that train and measure."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limo.cli.shared import Checkpoint, DeviceOption, Output, ProgressOption, ProgressStyle, Shot
from limo.errors import InputError
from limo.options import Device, Part, TrainOptions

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


def evaluate(
    guess: Annotated[Path, Argument(help="A map, or a folder of them.")],
    truth: Annotated[Path, Argument(help="The true maps, or one for every frame.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    picture: Annotated[
        Path | None, Option(metavar="FILE.png", help="Also draw both side by side.")
    ] = None,
    shot: Shot = None,
) -> None:
    """Compare maps with the truth, by the paper's metrics and our own."""
    if picture and picture.suffix.lower() != ".png":
        raise InputError(picture, "the picture's name must end in .png")
    from limo.evaluate.compare import compare
    from limo.evaluate.tables import markdown

    report = compare(guess, truth, shot, picture, ProgressStyle.BAR.make())
    if as_json:
        print(json.dumps(report, indent=1))
        return
    print(markdown(f"{report['frames']} frames", report["balls"]))
    print(f"\nIrradiance error: {report['irradiance_error']:.2%}")
    print(f"Key light error: {report['key_light_error']:.1f} degrees")
    for name, reason in report["left_out"].items():
        print(f"Left out {name}: {reason}")


def bench(
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Fixtures from scripts/make_fixtures.py.")
    ] = None,
    only: Annotated[
        list[Part] | None, Option(help="Run just this part; repeatable. paper takes the longest.")
    ] = None,
    frames: Annotated[int, Option(min=2, help="The length of the clips that are timed.")] = 240,
    paper_size: Annotated[
        int, Option(min=16, max=512, help="Pixels across the balls that both solvers get.")
    ] = 64,
    checkpoint: Checkpoint = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Measure accuracy, and the time per frame of each stage."""
    from limo.evaluate.bench import run_bench

    run_bench(data, set(only or Part), frames, paper_size, checkpoint, device, as_json)

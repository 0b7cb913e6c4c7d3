"""The commands that light a shot."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limo.cli.shared import Checkpoint, DeviceOption, Output, ProgressOption, ProgressStyle
from limo.errors import InputError
from limo.options import (
    Device,
    EstimateOptions,
    FuseOptions,
    PredictorName,
    ScreenProbe,
    Solver,
    Time,
)

FootageArgument = Annotated[
    Path, Argument(help="A still, a movie, a folder of frames or name.####.ext.")
]
Sequence = Annotated[
    bool, Option("--sequence", help="Take one numbered frame to mean its whole sequence.")
]
TimeOption = Annotated[
    Time, Option(help="static: one map for the shot. independent: unrelated stills.")
]
SolverOption = Annotated[Solver, Option(help="How the balls become a map.")]
Width = Annotated[int, Option(help="Of the maps, in pixels: a multiple of 32.")]


def estimate(
    footage: FootageArgument,
    output: Output,
    fov: Annotated[
        float | None, Option(metavar="DEG", help="Horizontal; else from metadata, else estimated.")
    ] = None,
    probe: Annotated[
        str | None,
        Option(
            metavar="U,V[,DEPTH]", help="Where to measure: 0..1 from the first frame's top left."
        ),
    ] = None,
    depth: Annotated[
        Path | None,
        Option(metavar="PATH", help="Depth along the camera axis: an EXR or a sequence."),
    ] = None,
    shot: Annotated[
        Path | None, Option(metavar="shot.json", help="Cameras and probe per frame.")
    ] = None,
    frames: Annotated[
        str | None, Option(metavar="A-B", help="Write only these; all still count as evidence.")
    ] = None,
    sequence: Sequence = False,
    time: TimeOption = Time.ANIMATED,
    predictor: Annotated[
        PredictorName, Option(help="What fills in the unseen.")
    ] = PredictorName.BUILTIN,
    checkpoint: Checkpoint = None,
    colorspace: Annotated[
        str | None,
        Option(metavar="NAME", help="Of the footage, such as ACEScg; else from its tags."),
    ] = None,
    solver: SolverOption = Solver.FAST,
    save_spheres: Annotated[
        bool, Option("--save-spheres", help="Also write the balls, alone and set into the plate.")
    ] = False,
    width: Width = 512,
    device: DeviceOption = Device.AUTO,
    progress: ProgressOption = ProgressStyle.BAR,
) -> None:
    """Estimate one HDRI per frame of a photo or clip."""
    options = EstimateOptions(
        fov=fov,
        probe=None if probe is None else _parse_probe(probe),
        depth=depth,
        shot=shot,
        frames=None if frames is None else _parse_frames(frames),
        sequence=sequence,
        time=time,
        predictor=predictor,
        checkpoint=checkpoint,
        colorspace=colorspace,
        solver=solver,
        save_spheres=save_spheres,
        width=width,
        device=device,
    )
    from limo.shot import open_shot

    reporter = progress.make()
    opened, wanted = open_shot(footage, options, reporter)
    from limo.pipeline import estimate_shot

    reporter.note(_done(estimate_shot(opened, wanted, output, options, reporter), output))


def fuse(
    spheres: Annotated[Path, Argument(help="A folder of mirror_ev0.0001.png and so on.")],
    output: Output,
    solver: SolverOption = Solver.FAST,
    time: TimeOption = Time.ANIMATED,
    width: Width = 512,
    device: DeviceOption = Device.AUTO,
    progress: ProgressOption = ProgressStyle.BAR,
) -> None:
    """Fuse exposures of mirror and diffuse balls into HDRIs."""
    options = FuseOptions(time=time, solver=solver, width=width, device=device)
    from limo import pipeline

    reporter = progress.make()
    reporter.note(_done(pipeline.fuse(spheres, output, options, reporter), output))


def info(
    footage: FootageArgument, sequence: Sequence = False, time: TimeOption = Time.ANIMATED
) -> None:
    """Print the frames and shape of footage, as JSON."""
    from limo.media.footage import open_footage

    opened = open_footage(footage, "sRGB", siblings=sequence, unrelated=time == Time.INDEPENDENT)
    plate = next(opened.plates(64, opened.numbers[:1]))
    first = str(opened.files[plate.number].absolute())
    print(
        json.dumps(
            {"frames": opened.numbers, "aspect": plate.aspect, "fov": plate.fov, "first": first}
        )
    )


def download() -> None:
    """Fetch the predictor's backbone, to work offline afterwards."""
    from limo.predict.download import backbone_file

    print(backbone_file())


def _parse_probe(text: str) -> ScreenProbe:
    try:
        return ScreenProbe(*map(float, text.split(",")))
    except (TypeError, ValueError) as error:
        raise InputError("--probe", f"{text!r} is not U,V or U,V,DEPTH") from error


def _parse_frames(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", text):
        return int(match[1]), int(match[2] or match[1])
    raise InputError("--frames", f"{text!r} is not a range such as 1001-1021")


def _done(numbers: list[int], folder: Path) -> str:
    span = f"frame {numbers[0]}" if len(numbers) == 1 else f"frames {numbers[0]}-{numbers[-1]}"
    return f"Wrote {span} to {folder}"

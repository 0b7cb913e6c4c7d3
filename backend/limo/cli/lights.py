"""The commands that split footage into single lights."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from limo.cli import shared
from limo.cli.shared import ProgressStyle
from limo.lights.options import MOST_LIGHTS, DecomposeOptions, Exposure, Method

commands = Typer()
_lights = Typer(help="Find each light of a fixed view, read its level, and relight.")
commands.add_typer(_lights, name="lights")

_Folder = Annotated[Path, Argument(metavar="DIR", help="The lights, from `decompose`.")]
_MASK = "FILE|X0,Y0,X1,Y1"


@_lights.command()
def decompose(
    frames: Annotated[
        Path, Argument(help="A time-lapse, photos, HDRIs or an EXR of light passes.")
    ],
    output: shared.Output,
    lights: Annotated[
        int | None,
        Option(min=1, max=MOST_LIGHTS, metavar="N", help="With daylight as one; else found."),
    ] = None,
    method: Annotated[
        Method, Option(case_sensitive=False, help="All but limo are for comparison.")
    ] = Method.LIMO,
    exposure: Annotated[
        Exposure, Option(help="auto evens out a camera's auto-exposure, if there is any.")
    ] = Exposure.AUTO,
    sequence: shared.Sequence = False,
    colorspace: shared.Colorspace = None,
    progress: shared.ProgressOption = ProgressStyle.BAR,
) -> None:
    """Write an image of each light alone, and its level in each frame."""
    options = DecomposeOptions(
        lights=lights, method=method, exposure=exposure, sequence=sequence, colorspace=colorspace
    )
    from limo.lights.jobs import decompose_footage

    reporter = progress.make()
    count = decompose_footage(frames, output, options, reporter)
    reporter.note(f"Wrote {count} light{'s' * (count > 1)} to {output}")


@_lights.command()
def identify(
    folder: _Folder,
    frames: Annotated[Path, Argument(help="More footage of the same view.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="levels.csv", help="The file to write.")
    ],
    sequence: shared.Sequence = False,
    colorspace: shared.Colorspace = None,
    progress: shared.ProgressOption = ProgressStyle.BAR,
) -> None:
    """Read the level of each known light in each frame."""
    from limo.lights.jobs import identify_footage
    from limo.media.footage import open_footage

    reporter = progress.make()
    footage = open_footage(frames, colorspace, siblings=sequence, progress=reporter)
    identify_footage(folder, footage, output, reporter)
    reporter.note(shared.done(footage.numbers, output))


@_lights.command()
def relight(
    folder: _Folder,
    target: Annotated[Path, Argument(help="The picture whose light is wanted.")],
    output: shared.Output,
    mask: Annotated[
        str | None,
        Option(metavar=_MASK, help="Match only here: where it is white, or in this box."),
    ] = None,
    target_mask: Annotated[
        str | None,
        Option(metavar=_MASK, help="The matching region, if the target is another scene."),
    ] = None,
    off: Annotated[
        list[str] | None, Option(metavar="LIGHT", help="Do without it, as `daylight`; repeatable.")
    ] = None,
    frame: Annotated[int | None, Option(help="Which, if the target is footage.")] = None,
    sequence: shared.Sequence = False,
    colorspace: shared.Colorspace = None,
    progress: shared.ProgressOption = ProgressStyle.BAR,
) -> None:
    """Find the levels that best reproduce a target, and write that mix."""
    from limo.lights.jobs import relight_to
    from limo.media.footage import open_footage

    reporter = progress.make()
    footage = open_footage(target, colorspace, siblings=sequence, progress=reporter)
    relight_to(folder, footage, output, frame, (mask, target_mask), off or [], reporter)
    reporter.note(f"Wrote relit.exr and levels.csv to {output}")

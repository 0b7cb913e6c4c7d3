"""The `limo` command. Heavy imports wait until a command runs, so help and errors are instant."""

import errno
import sys
from typing import Annotated, NoReturn

import typer

from limo import __version__
from limo.cli import datasets, delivery, diffusion, estimating, fusing, lights, process, research
from limo.errors import InputError

app = typer.Typer(add_completion=False, rich_markup_mode=None)
for command in (
    estimating.estimate,
    fusing.fuse,
    fusing.balls,
    fusing.convert,
    research.evaluate,
    research.train,
    diffusion.fine_tune,
    research.bench,
    estimating.info,
    estimating.download,
):
    app.command()(command)
for group in (delivery, lights, datasets):
    app.add_typer(group.commands)

_USER_CAN_FIX = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.EACCES,
    errno.EPERM,
    errno.ENOTDIR,
    errno.ENOENT,
    errno.ENAMETOOLONG,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"limo {__version__}")
        raise typer.Exit


@app.callback()
def _limo(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Light CG like the footage it goes into."""


def main() -> NoReturn:
    process.prepare()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Exit status: 0 done, 2 bad input, 1 our fault, 130 cancelled."""
    try:
        command = typer.main.get_command(app)
        return command.main(arguments or ["--help"], prog_name="limo", standalone_mode=False) or 0
    except InputError as error:
        message = str(error)
    except typer.TyperException as error:
        message = error.format_message()
    except OSError as error:
        if error.errno not in _USER_CAN_FIX:
            raise
        message = f"{error.filename or 'cannot write'}: {error.strerror}"
    print(f"limo: {' '.join(message.splitlines())}", file=sys.stderr)
    return 2

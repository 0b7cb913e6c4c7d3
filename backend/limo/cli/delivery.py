"""The commands that finish and deliver a shot."""

from typer import Typer

commands = Typer()

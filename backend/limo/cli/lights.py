"""The commands that split footage into single lights."""

from typer import Typer

commands = Typer()

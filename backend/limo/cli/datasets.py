"""The commands that make data sets."""

from typer import Typer

commands = Typer()

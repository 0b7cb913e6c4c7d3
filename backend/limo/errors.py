"""The one exception that is the user's to fix."""

from pathlib import Path


class InputError(Exception):
    """Bad input. The command line prints it as one line and exits with status 2."""

    def __init__(self, subject: Path | str, cause: str) -> None:
        super().__init__(f"{subject}: {' '.join(cause.split())}")

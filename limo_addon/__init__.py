"""The Blender side of LiMo. It runs the backend as a child process, and never imports it."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTENSION = __name__.rpartition(".")[0]  # Empty when imported from a checkout.


class LimoError(RuntimeError):
    """Something the user can fix. Operators report it, without a traceback."""


class BackendError(LimoError):
    """The backend crashed, through no fault of the input."""

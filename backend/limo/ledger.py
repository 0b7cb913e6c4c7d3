"""Which frames of a folder are finished, and from what inputs. A resumed run skips those."""

from pathlib import Path
from typing import Literal

from limo.files import read_document, write_document
from limo.schemas import Schema

LEDGER = ".limo-finished.json"


class Ledger(Schema):
    version: Literal[1] = 1
    stamps: dict[int, str]  # Of each finished frame: see `writing.stamp`.


def finished(folder: Path, stamp: str | None) -> set[int]:
    return {number for number, found in _stamps(folder).items() if found == stamp}


def enter(folder: Path, numbers: set[int], stamp: str) -> None:
    stamps = _stamps(folder) | dict.fromkeys(numbers, stamp)
    write_document(folder / LEDGER, Ledger(stamps=dict(sorted(stamps.items()))))


def frame_of(name: str) -> int | None:
    """Of a file that is named `*.NNNN.*`."""
    digits = Path(Path(name).stem).suffix[1:]
    return int(digits) if digits.isdecimal() else None


def _stamps(folder: Path) -> dict[int, str]:
    return read_document(folder / LEDGER, Ledger).stamps if (folder / LEDGER).exists() else {}

"""Reading levels.csv, also after a spreadsheet has saved it. Nothing here needs bpy."""

import csv
import math
import re
from pathlib import Path

from .. import LimoError

_HEADER = re.compile(r"\bframe\b", re.IGNORECASE)


def read_levels(path: Path, lights: list[str]) -> dict[int, list[float]]:
    """These lights' levels, by rising frame. Other columns are passed over."""
    if not path.is_file():
        raise LimoError(f"{path}: no such file")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    start = next(
        (i for i, x in enumerate(lines) if _HEADER.search(x) and "light." in x.lower()), None
    )
    if start is None:
        raise LimoError(f"{path}: has no header such as frame,light.01; save it as CSV in UTF-8")
    reader = csv.reader(
        lines[start:], delimiter=max(",;\t|", key=lines[start].count), skipinitialspace=True
    )
    header = [cell.strip().lower() for cell in next(reader)]
    for name in ("frame", *lights):
        if header.count(name) != 1:
            raise LimoError(f"{path}: must have one column {name}, but has {header.count(name)}")
    levels: dict[int, list[float]] = {}
    for row in reader:
        place = f"{path}, line {start + reader.line_num}"
        if not "".join(row).strip() or row[0].startswith("#"):
            continue
        if "".join(row[len(header) :]).strip():
            raise LimoError(f"{place}: has more cells than the header")
        cells = dict(zip(header, row, strict=False))
        frame = _number(cells.get("frame", ""), f"{place}, frame", whole=True)
        if int(frame) in levels:
            raise LimoError(f"{place}: frame {frame:.0f} appears twice")
        levels[int(frame)] = [_number(cells.get(name, ""), f"{place}, {name}") for name in lights]
    if not levels:
        raise LimoError(f"{path}: has no frames")
    return dict(sorted(levels.items()))


def _number(text: str, place: str, whole: bool = False) -> float:
    """A comma or a point groups thousands in a frame number, and is decimal in a level."""
    plain = "".join(text.split())
    if whole and re.fullmatch(r"\d{1,3}([.,']\d{3})+", plain):
        plain = re.sub(r"\D", "", plain)
    try:
        value = float(plain.removesuffix("%").replace(",", ".")) / (100 if "%" in plain else 1)
    except ValueError:
        value = math.nan
    if not (value.is_integer() if whole else 0 <= value <= 100):
        raise LimoError(f"{place}: {text!r} is not a {'frame number' if whole else 'level'}")
    return value

"""Finding a sequence of HDRIs on disk. Importing one needs no backend."""

import re
from collections import defaultdict
from pathlib import Path

from .. import LimoError

_OWN = "hdri.#.exr"


def find_hdris(path: Path) -> dict[int, Path]:
    """The files by rising frame number, from their folder or from any one of them."""
    if not path.exists():
        raise LimoError(f"{path}: no such file or folder")
    groups: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in (path if path.is_dir() else path.parent).iterdir():
        if file.suffix.lower() in (".exr", ".hdr") and not file.name.startswith("."):
            pattern, number = _split(file)
            groups[pattern][number] = file
    if not path.is_dir():
        files = groups[_split(path)[0]]
    elif len(groups) > 1 and _OWN not in groups:
        raise LimoError(f"{path}: holds {', '.join(sorted(groups))}; choose a file of one of them")
    else:
        files = groups.get(_OWN) or next(iter(groups.values()), {})
    if not files:
        raise LimoError(f"{path}: no .exr or .hdr maps here")
    for file in files.values():
        if file.stat().st_size == 0:
            raise LimoError(f"{file}: the file is empty")
    return dict(sorted(files.items()))


def _split(file: Path) -> tuple[str, int]:
    if match := re.fullmatch(r"(.*?)([0-9]+)", file.stem):
        return f"{match[1]}#{file.suffix}", int(match[2])
    return file.name, 1

"""Which files make up a piece of footage, and the frame number of each."""

import re
from collections import defaultdict
from pathlib import Path

from limo.errors import InputError
from limo.files import require_file
from limo.progress import SILENT, Progress

_STILLS = "bmp cin dpx exr hdr j2k jp2 jpe jpeg jpg jxl pfm pgm png ppm psd sgi tga tif tiff webp"
_MOVIES = "3gp avi dv flv gif m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv y4m"
STILLS, MOVIES = ({f".{name}" for name in names.split()} for names in (_STILLS, _MOVIES))
LAST_FRAME = 1_048_574  # Blender's. A larger number in a name is a date, not a frame.


def find_frames(
    path: Path, unrelated: bool = False, progress: Progress = SILENT, kinds: set[str] = STILLS
) -> dict[int, Path]:
    """The files of a still, a folder or a `name.####.ext` pattern, by rising frame number.

    With `unrelated`, a folder may mix several sequences. Only its files of these `kinds` count.
    """
    if path.is_dir():
        return _in_folder(path, unrelated, progress, kinds)
    if "#" in path.name and not path.exists():
        head, _, tail = re.split(r"(#+)(?=[^#]*$)", path.name)
        return _matching(path, head, tail)
    require_file(path)
    if path.suffix.lower() not in STILLS:
        raise InputError(path, "not a kind of image or movie that LiMo reads")
    return _numbered([(path, _split(path)[1])])


def find_siblings(path: Path) -> dict[int, Path]:
    """The whole sequence that one frame belongs to."""
    own = find_frames(path)
    head, number = _split(path)
    if not path.is_file() or number is None or number > LAST_FRAME:
        return own
    return _matching(path, head, path.suffix)


def _matching(path: Path, head: str, tail: str) -> dict[int, Path]:
    name = re.compile(rf"{re.escape(head)}([0-9]+)(?i:{re.escape(tail)})")
    files = path.parent.iterdir() if path.parent.is_dir() else ()
    found = [(file, int(match[1])) for file in files if (match := name.fullmatch(file.name))]
    if not found:
        raise InputError(path, "no files match this pattern")
    return _numbered(list(found))


def _in_folder(
    folder: Path, unrelated: bool, progress: Progress, kinds: set[str]
) -> dict[int, Path]:
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in kinds and not file.name.startswith(".") and not file.is_dir()
    ]
    if not files:
        raise InputError(folder, f"the folder holds no {'images' if kinds == STILLS else 'maps'}")
    groups: dict[str, list[tuple[Path, int | None]]] = defaultdict(list)
    for file in files:
        head, number = _split(file)
        name = file.name if number is None else f"{head}####{file.suffix.lower()}"
        groups[name].append((file, number))
    sequences = sorted(name for name, members in groups.items() if len(members) > 1)
    if len(sequences) > 1 and not unrelated:
        raise InputError(folder, f"holds several sequences; name one of {', '.join(sequences)}")
    largest = max(groups.values(), key=len)
    if len(sequences) > 1 or 2 * len(largest) <= len(files):
        return _numbered([(file, None) for file in files])
    if strays := sorted(set(files) - {file for file, _ in largest}):
        progress.warn(
            f"Left out, as not part of {sequences[0]}: {', '.join(s.name for s in strays)}"
        )
    return _numbered(largest)


def _numbered(files: list[tuple[Path, int | None]]) -> dict[int, Path]:
    frames: dict[int, Path] = {}
    for file, number in files:
        if number is None or number > LAST_FRAME:
            return dict(
                enumerate(
                    sorted((file for file, _ in files), key=lambda file: natural_key(file.name)), 1
                )
            )
        if frames.setdefault(number, file) != file:
            raise InputError(file, f"is frame {number}, and so is {frames[number].name}")
    return dict(sorted(frames.items()))


def _split(path: Path) -> tuple[str, int | None]:
    head = path.stem.rstrip("0123456789")
    return head, int(path.stem[len(head) :]) if head != path.stem else None


def natural_key(name: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]

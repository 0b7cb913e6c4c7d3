"""The panoramas that light a data set's scenes."""

from pathlib import Path

from limo.errors import InputError
from limo.files import require_file


def list_panoramas(paths: list[Path]) -> tuple[Path, ...]:
    """Files and folders. A `.txt` file stands for the paths on its lines, relative to itself."""
    found = [
        p for path in paths for p in (_listed(path) if path.suffix.lower() == ".txt" else [path])
    ]
    if paths and not found:
        raise InputError(paths[0], "names no panoramas")
    for path in found:
        if not path.exists():
            raise InputError(path, "no such file or folder")
    return tuple(sorted({path.absolute() for path in found}, key=lambda path: (path.name, path)))


def _listed(path: Path) -> list[Path]:
    require_file(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(path, "save this list as UTF-8 text") from error
    names = (line.strip().strip('"') for line in lines)
    return [path.parent / name for name in names if name and not name.startswith("#")]

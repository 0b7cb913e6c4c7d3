"""Result folders. A run fills a hidden staging folder, and moves in only when it is whole.

So bad input, a cancel or a crash leaves an earlier result as it was.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from limo.errors import InputError
from limo.files import read_document, write_document
from limo.progress import Progress
from limo.schemas import Sidecar

SIDECAR, PREVIEW, SUPERSEDED = "limo.json", "preview.png", "superseded"
_STAGING = ".limo-run-"


@dataclass(frozen=True)
class Staging:
    output: Path  # What is written here becomes the result.
    scratch: Path  # What is written here is dropped.


def map_name(number: int) -> str:
    return f"hdri.{number:04d}.exr"


@contextmanager
def staged(folder: Path, sidecar: Sidecar, progress: Progress) -> Iterator[Staging]:
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is a file; the output must be a folder")
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    run = folder / f"{_STAGING}{uuid.uuid4().hex}"
    try:
        with ExitStack() as alive:
            with _locked(folder):
                _refuse_foreign(
                    folder, [PREVIEW, *(file.name for file in folder.glob("hdri.*.exr"))]
                )
                _sweep(folder)
                staging = Staging(run / "output", run / "scratch")
                staging.scratch.mkdir(parents=True)
                alive.enter_context(FileLock(run / "alive"))
            yield staging
            with _locked(folder):
                _move_in(folder, staging.output, sidecar, progress)
    finally:
        shutil.rmtree(run, ignore_errors=True)
        if created and {file.name for file in folder.iterdir()} <= {".limo-lock"}:
            shutil.rmtree(folder, ignore_errors=True)


def _locked(folder: Path) -> FileLock:
    return FileLock(folder / ".limo-lock")


def _earlier(folder: Path) -> Sidecar | None:
    return read_document(folder / SIDECAR, Sidecar) if (folder / SIDECAR).exists() else None


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    earlier = _earlier(folder)
    for name in sorted(set(names) - set(earlier.files if earlier else ())):
        if (folder / name).exists():
            raise InputError(folder / name, "was not written by LiMo; choose another output folder")


def _sweep(folder: Path) -> None:
    """Remove what killed runs left behind."""
    for run in folder.glob(f"{_STAGING}*"):
        with suppress(Timeout, OSError):
            with FileLock(run / "alive", timeout=0):
                pass
            shutil.rmtree(run)


def _move_in(folder: Path, output: Path, sidecar: Sidecar, progress: Progress) -> None:
    names = sorted(p.relative_to(output).as_posix() for p in output.rglob("*") if p.is_file())
    _refuse_foreign(folder, names)
    earlier = _earlier(folder) or sidecar.model_copy(update={"frames": []})
    rest = {name for name in set(earlier.files) - set(names) if (folder / name).exists()}
    chunk = (earlier.limo, earlier.fingerprint) == (sidecar.limo, sidecar.fingerprint)
    chunk = chunk and earlier.complete
    stale = set() if chunk else rest
    if folder.absolute() in (source := Path(sidecar.source)).parents:  # Such as saved spheres.
        stale = {name for name in stale if source not in (folder / name).absolute().parents}

    # Claim the names first, so that a run which follows a kill just here may replace them.
    claim = {"complete": False, "files": sorted({*names, *rest})}
    write_document(folder / SIDECAR, sidecar.model_copy(update=claim))
    for name in stale:
        _move(folder / name, folder / SUPERSEDED / name)
    for name in names:
        _move(output / name, folder / name)
    frames = {*sidecar.frames, *(n for n in earlier.frames if chunk and map_name(n) in rest)}
    done = {"frames": sorted(frames), "files": sorted({*names, *rest} - stale)}
    write_document(folder / SIDECAR, sidecar.model_copy(update=done))
    if stale:
        progress.warn(f"Moved {len(stale)} files of an earlier result to {folder / SUPERSEDED}")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)

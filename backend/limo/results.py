"""Result folders. A run fills a hidden staging folder, and moves in only what is whole.

So bad input, a cancel or a crash leaves an earlier result as it was. A run that has a `stamp` also
resumes: its finished frames move in as they come, or wait in staging if they would replace others.
"""

import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from limo.errors import InputError
from limo.files import read_document, write_document
from limo.ledger import LEDGER, enter, finished, frame_of
from limo.progress import Progress
from limo.schemas import Sidecar

SIDECAR, PREVIEW, SUPERSEDED = "limo.json", "preview.png", "superseded"
_STAGING = ".limo-run-"
_RECORDING_SHARE = 0.03  # Of a run's time. A long shot's records grow, so they are kept in batches.


def map_name(number: int) -> str:
    return f"hdri.{number:04d}.exr"


class Staging:
    def __init__(self, run: Path, sidecar: Sidecar, stamp: str | None, progress: Progress) -> None:
        """Needs the folder's lock."""
        self.output = run / "output"  # What is written here becomes the result.
        self.scratch = run / "scratch"  # What is written here is dropped.
        self.scratch.mkdir(parents=True)
        self._run, self._sidecar, self._stamp, self._progress = run, sidecar, stamp, progress
        self._waiting = self._sweep()  # Finished frames that have not moved in.
        self._next_record = 0.0
        earlier = _earlier(run.parent)
        alike = earlier is not None and _continues(run.parent, earlier, sidecar)
        owned = earlier.files if earlier and alike else []
        present = {frame_of(name) for name in owned if (run.parent / name).exists()}
        missing = {frame_of(name) for name in owned if not (run.parent / name).exists()}
        there = finished(run.parent, stamp) if alike else set()
        if lost := {number for number in there if number in missing}:
            enter(run.parent, lost, "")
        there -= lost
        self.todo = [number for number in sidecar.frames if number not in there | self._waiting]
        if not self.todo and not (earlier and earlier.complete and not self._waiting):
            self.todo = sidecar.frames[-1:]  # What goes with the frames is still to be written.
        replaces = (present - missing) & set(self.todo)
        self._direct = earlier is None or (alike and not replaces)

    def finish(self, number: int) -> None:
        """Every file named `*.NNNN.*` of this frame is written, and need not be again."""
        if not self._stamp or number == self._sidecar.frames[-1]:  # That one comes with the rest.
            return
        self._waiting.add(number)
        if (start := time.monotonic()) >= self._next_record:
            self._record()
            self._next_record = start + (time.monotonic() - start) / _RECORDING_SHARE

    def _record(self) -> None:
        if not (self._waiting and self._stamp):
            return
        with _locked(self._run.parent):
            earlier = _earlier(self._run.parent)
            if self._direct and (
                not earlier or _continues(self._run.parent, earlier, self._sidecar)
            ):
                self._move_in(_frame_files(self.output, self._waiting), complete=False)
            else:
                enter(self._run, self._waiting, self._stamp)

    def _sweep(self) -> set[int]:
        """Remove what killed runs left behind, but for the frames that this one would make."""
        adopted: set[int] = set()
        for run in set(self._run.parent.glob(f"{_STAGING}*")) - {self._run}:
            with suppress(Timeout, OSError):
                with FileLock(run / "alive", timeout=0):
                    pass
                numbers = finished(run, self._stamp)
                (run / LEDGER).unlink(missing_ok=True)
                for name in _frame_files(run / "output", numbers):
                    _move(run / "output" / name, self.output / name)
                adopted |= numbers
                shutil.rmtree(run)
        if adopted and self._stamp:
            enter(self._run, adopted, self._stamp)
        return adopted

    def _move_in(self, names: list[str], complete: bool) -> None:
        folder, sidecar = self._run.parent, self._sidecar
        _refuse_foreign(folder, names)
        earlier = _earlier(folder) or sidecar.model_copy(update={"frames": []})
        rest = {name for name in set(earlier.files) - set(names) if (folder / name).exists()}
        chunk = _continues(folder, earlier, sidecar)
        stale = set() if chunk else rest
        if folder.absolute() in (source := Path(sidecar.source)).parents:  # Such as saved spheres.
            stale = {name for name in stale if source not in (folder / name).absolute().parents}
        (self._run / LEDGER).unlink(missing_ok=True)
        if not chunk:
            (folder / LEDGER).unlink(missing_ok=True)

        # Claim the names first, so that a run which follows a kill just here may replace them.
        remaining = set(map(frame_of, rest)) if chunk else set()
        kept = [number for number in earlier.frames if number in remaining]
        claim = {"complete": False, "frames": kept, "files": sorted({*names, *rest})}
        if self._stamp and chunk:
            enter(folder, set(), self._stamp)
        write_document(folder / SIDECAR, sidecar.model_copy(update=claim))
        for name in stale:
            _move(folder / name, folder / SUPERSEDED / name)
        for name in names:
            _move(self.output / name, folder / name)
        frames = {*self._waiting, *(sidecar.frames if complete else ())}
        if self._stamp:
            enter(folder, frames, self._stamp)
        done = {"frames": sorted({*frames, *kept}), "files": sorted({*names, *rest} - stale)}
        write_document(folder / SIDECAR, sidecar.model_copy(update={**done, "complete": complete}))
        self._waiting = set()
        if stale:
            self._progress.warn(
                f"Moved {len(stale)} files of an earlier result to {folder / SUPERSEDED}"
            )


@contextmanager
def staged(
    folder: Path, sidecar: Sidecar, progress: Progress, stamp: str | None = None
) -> Iterator[Staging]:
    """With a `stamp` of its inputs, a run need only make the frames in `Staging.todo`."""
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
                staging = Staging(run, sidecar, stamp, progress)
                alive.enter_context(FileLock(run / "alive"))
            try:
                yield staging
            except KeyboardInterrupt:
                staging._record()
                raise
            with _locked(folder):
                staging._move_in(_files(staging.output), complete=True)
    finally:
        shutil.rmtree(run, ignore_errors=True)
        if created and {file.name for file in folder.iterdir()} <= {".limo-lock"}:
            shutil.rmtree(folder, ignore_errors=True)


def refuse_own_input(folder: Path, files: Iterable[Path]) -> None:
    if folder.resolve() in {parent.resolve() for parent in {file.parent for file in files}}:
        raise InputError(folder, "holds the input; choose another output folder")


def _locked(folder: Path) -> FileLock:
    return FileLock(folder / ".limo-lock")


def _earlier(folder: Path) -> Sidecar | None:
    return read_document(folder / SIDECAR, Sidecar) if (folder / SIDECAR).exists() else None


def _continues(folder: Path, earlier: Sidecar, sidecar: Sidecar) -> bool:
    """Whether they are chunks of one result. An unfinished one with no ledger may be a mixture."""
    alike = (earlier.limo, earlier.fingerprint) == (sidecar.limo, sidecar.fingerprint)
    return alike and (earlier.complete or (folder / LEDGER).exists())


def _files(output: Path) -> list[str]:
    return sorted(p.relative_to(output).as_posix() for p in output.rglob("*") if p.is_file())


def _frame_files(output: Path, numbers: set[int]) -> list[str]:
    return [name for name in _files(output) if frame_of(name) in numbers]


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    earlier = _earlier(folder)
    for name in sorted(set(names) - set(earlier.files if earlier else ())):
        if (folder / name).exists():
            raise InputError(folder / name, "was not written by LiMo; choose another output folder")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)

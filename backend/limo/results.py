"""Result folders. A run fills a hidden staging folder, and moves in only what is whole.

So bad input, a cancel or a crash leaves an earlier result as it was. A run that has a `stamp` also
resumes: its finished frames move in as they come, or wait in staging if they would replace others.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from limo.errors import InputError
from limo.files import PART, RUN, move, require_folder, token, writing_into
from limo.ledger import LEDGER, enter, finished, frame_of
from limo.placing import (
    SIDECAR,
    Description,
    continues,
    earlier_result,
    inputs_within,
    place,
    refuse_foreign,
)
from limo.progress import Progress

PREVIEW, LOCK = "preview.png", ".limo-lock"
_BUSY = "another run is writing here; wait for it, or choose another folder"
_RECORDING_SHARE = 0.03  # Of a run's time. A long shot's records grow, so they are kept in batches.


def map_name(number: int) -> str:
    return f"hdri.{number:04d}.exr"


class Staging:
    def __init__(
        self, run: Path, sidecar: Description, stamp: str | None, progress: Progress
    ) -> None:
        """Needs the folder's lock."""
        self.output = run / "output"  # What is written here becomes the result.
        self.scratch = run / "scratch"  # What is written here is dropped.
        self.scratch.mkdir(parents=True)
        self._run, self._sidecar, self._stamp, self._progress = run, sidecar, stamp, progress
        self._folder = folder = run.parent
        self._waiting = self._sweep()  # Finished frames that have not moved in.
        self._next_record = 0.0
        earlier = earlier_result(folder)
        alike = earlier is not None and continues(folder, earlier, sidecar)
        owned = earlier.files if earlier and alike else []
        missing = {frame_of(name) for name in owned if not (folder / name).exists()}
        there = finished(folder, stamp) if alike else set()
        if lost := there & missing:
            enter(folder, lost, "")
        done = there - lost | self._waiting
        self.todo = [number for number in sidecar.frames if number not in done]
        if not self.todo and (
            self._waiting or None in missing or not (earlier and earlier.complete)
        ):
            self.todo = sidecar.frames[-1:]  # What goes with the frames is still to be written.
        replaces = (set(map(frame_of, owned)) - missing) & set(self.todo)
        self._direct = earlier is None or (alike and not replaces)

    def finish(self, number: int) -> None:
        """Every file named `*.NNNN.*` of this frame is written, and need not be again."""
        if not self._stamp or number == self._sidecar.frames[-1]:  # That one comes with the rest.
            return
        self._waiting.add(number)
        if (start := time.monotonic()) >= self._next_record:
            self._record()
            self._next_record = start + (time.monotonic() - start) / _RECORDING_SHARE

    def _record(self, complete: bool = False) -> None:
        if not (self._waiting or complete):
            return
        with FileLock(self._folder / LOCK):
            names = _files(self.output)
            refuse_foreign(self._folder, names)  # Not only at the end of a long run.
            if complete:
                frames = self._sidecar.frames
            elif self._direct:
                names, frames = [n for n in names if frame_of(n) in self._waiting], []
            else:
                enter(self._run, self._waiting, self._stamp or "")
                return
            (self._run / LEDGER).unlink(missing_ok=True)
            # Emptied first, as a cancel just after the move would record these frames twice.
            arriving, self._waiting = sorted({*frames, *self._waiting}), set()
            sidecar = self._sidecar.model_copy(update={"frames": arriving, "complete": complete})
            place(self.output, names, self._folder, sidecar, self._stamp, self._progress)

    def _sweep(self) -> set[int]:
        """Remove what killed runs left behind, but for the frames that this one would make."""
        adopted: set[int] = set()
        for run in set(self._folder.glob(f"{RUN}*")) - {self._run}:
            try:
                with FileLock(run / "alive", timeout=0):
                    pass
            except Timeout:
                if not run.name.startswith(self._run.name.rpartition("-")[0]):
                    raise InputError(self._folder, _BUSY) from None
                continue
            except OSError:  # Another user's.
                continue
            numbers = finished(run, self._stamp)
            with suppress(OSError):
                (run / LEDGER).unlink(missing_ok=True)
                for name in _files(run / "output"):
                    if frame_of(name) in numbers:
                        move(run / "output" / name, self.output / name)
                adopted |= numbers
            shutil.rmtree(run, ignore_errors=True)
        for part in self._folder.glob(f"{PART}*.json"):
            part.unlink()
        if adopted and self._stamp:
            enter(self._run, adopted, self._stamp)
        return adopted


@contextmanager
def staged(
    folder: Path, sidecar: Description, progress: Progress, stamp: str | None = None
) -> Iterator[Staging]:
    """With a `stamp` of its inputs, a run need only make the frames in `Staging.todo`."""
    require_folder(folder)
    _refuse_own_source(folder, sidecar)
    refuse_foreign(folder, [PREVIEW, map_name(1)])
    run = folder / f"{RUN}{sidecar.fingerprint[:8]}-{token()}"
    alive = FileLock(run / "alive")
    with _made(folder), ExitStack() as stack, writing_into(folder):
        stack.callback(_discard, run, alive)
        with FileLock(folder / LOCK):
            staging = Staging(run, sidecar, stamp, progress)
            alive.acquire()
        try:
            yield staging
        except KeyboardInterrupt:
            staging._record()
            raise
        shutil.rmtree(staging.scratch, ignore_errors=True)  # Room for the records.
        staging._record(complete=True)


@contextmanager
def sole_use(folder: Path, leads: bool) -> Iterator[None]:
    """For a run that keeps its state in the folder. The process that `leads` it holds the lock."""
    require_folder(folder)
    with ExitStack() as stack:
        try:
            if leads:
                stack.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            raise InputError(folder, _BUSY) from None
        yield


def refuse_own_input(folder: Path, files: Iterable[Path]) -> None:
    if folder.resolve() in {parent.resolve() for parent in {file.parent for file in files}}:
        raise InputError(folder, "holds the input; choose another output folder")


def _refuse_own_source(folder: Path, sidecar: Description) -> None:
    """A photo may lie beside its maps, and `cameras.json` may be given back as the shot file."""
    earlier = earlier_result(folder)
    own = inputs_within(folder, sidecar) & set(earlier.files if earlier else ())
    pictures = [folder / name for name in own if not name.endswith(".json")]
    refuse_own_input(folder, [*pictures, Path(sidecar.source, "*")])


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """A run that leaves no result leaves no trace."""
    new = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            if not ((folder / SIDECAR).exists() or any(folder.glob(f"{RUN}*"))):
                (folder / LOCK).unlink(missing_ok=True)
                for path in new:
                    path.rmdir()


def _discard(run: Path, alive: BaseFileLock) -> None:
    with suppress(OSError):
        (run / LEDGER).unlink()  # Lest another run adopt frames that are about to be deleted.
    alive.release()
    with suppress(OSError):
        run = run.rename(run.with_name(f"{run.name}~"))  # Away from threads that still write.
    shutil.rmtree(run, ignore_errors=True)


def _files(output: Path) -> list[str]:
    """Less the system's own, such as the `._*` that macOS adds on a network or exFAT disk."""
    return [
        f"{prefix}/{name}".removeprefix("./")
        for parent, _, names in os.walk(output)
        for prefix in [Path(parent).relative_to(output).as_posix()]
        for name in names
        if not name.startswith(".")
    ]

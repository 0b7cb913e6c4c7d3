"""Child processes that never block Blender. Nothing here needs bpy."""

import os
import queue
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from . import LimoError
from .jobs import Job, Status

Hearing = Callable[[str], Status | int | None]  # A line means progress, an exit status, or neither.


@dataclass
class Outcome:
    status: int = 0
    tail: deque[str] = field(default_factory=lambda: deque(maxlen=60))

    @property
    def last_line(self) -> str:
        return self.tail[-1] if self.tail else f"it stopped with status {self.status}"


class Child:
    def __init__(
        self, command: Sequence[str | Path], variables: dict[str, str] | None = None
    ) -> None:
        # Blender's own Python settings would point another interpreter at the wrong libraries.
        inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**inherited, "PYTHONUTF8": "1", **(variables or {})},
                encoding="utf-8",
                errors="replace",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise LimoError(f"{command[0]}: cannot be run: {error.strerror}") from error
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._pump, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def tell(self, line: str) -> None:
        assert self.process.stdin
        with suppress(OSError):  # It has died, and `listen` will say why.
            print(line, file=self.process.stdin, flush=True)

    def listen(self, stage: str, hear: Hearing) -> Job[Outcome]:
        """Until the process ends, or `hear` gives an exit status."""
        outcome, status = Outcome(), Status(stage, idle=True)
        while True:
            if self._lines.empty():
                yield status
            elif (line := self._lines.get()) is None:
                outcome.status = self.process.wait()
                return outcome
            elif isinstance(heard := hear(line), int):
                outcome.status = heard
                return outcome
            elif heard:
                status = heard
            elif line:
                outcome.tail.append(line)

    def stop(self, grace: float) -> None:
        """The process has `grace` seconds to stop by itself once its stdin closes."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(grace)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _pump(self) -> None:
        assert self.process.stdout
        with self.process.stdout:
            for line in self.process.stdout:
                self._lines.put(line.strip())
        self._lines.put(None)


def run_process(
    stage: str,
    command: Sequence[str | Path],
    hear: Hearing = lambda line: None,
    variables: dict[str, str] | None = None,
    grace: float = 0,
) -> Job[Outcome]:
    child = Child(command, variables)
    try:
        return (yield from child.listen(stage, hear))
    finally:
        child.stop(grace)

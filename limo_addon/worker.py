"""Child processes that never block Blender. Nothing here needs bpy."""

import json
import os
import queue
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import ROOT, BackendError, LimoError
from .jobs import Job, Status


@dataclass
class Outcome:
    status: int = 0
    tail: deque[str] = field(default_factory=lambda: deque(maxlen=60))

    @property
    def last_line(self) -> str:
        return self.tail[-1] if self.tail else f"it stopped with status {self.status}"


@dataclass(frozen=True)
class Backend:
    """The `limo` command of this extension's own source, on an interpreter with its libraries."""

    python: Path
    online: bool = True

    def run(self, stage: str, *arguments: str | Path) -> Job[list[dict[str, Any]]]:
        """Returns the JSON lines that the command printed, less those about progress."""
        events: list[dict[str, Any]] = []

        def hear(line: str) -> Status | None:
            if not line.startswith('{"'):
                return None
            event = json.loads(line)
            if "stage" in event:
                return Status(event["stage"], event["done"], event["total"], idle=True)
            events.append(event)
            return None

        variables = {"PYTHONPATH": str(ROOT / "backend"), "LIMO_STOP_WITH_STDIN": "1"}
        if not self.online:
            variables["HF_HUB_OFFLINE"] = "1"
        command = [self.python, "-P", "-m", "limo", *arguments]
        outcome = yield from run_process(stage, command, hear, variables, grace=3)
        if outcome.status == 0:
            return events
        if outcome.status == 2 and (lines := [t for t in outcome.tail if t.startswith("limo: ")]):
            raise LimoError(lines[-1].removeprefix("limo: "))
        print("\n".join(outcome.tail))
        if "ModuleNotFoundError" in outcome.last_line:
            raise LimoError(f"{self.python} lacks a library that LiMo needs ({outcome.last_line})")
        raise BackendError(f"The backend failed: {outcome.last_line} (see the system console)")


def run_process(
    stage: str,
    command: Sequence[str | Path],
    hear: Callable[[str], Status | None] = lambda line: None,
    variables: dict[str, str] | None = None,
    grace: float = 0,
) -> Job[Outcome]:
    """On a cancel, the process has `grace` seconds to stop by itself once its stdin closes."""
    # Blender's own Python settings would point another interpreter at the wrong libraries.
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
    try:
        process = subprocess.Popen(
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
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_pump, args=(process, lines), daemon=True).start()
    outcome, status = Outcome(), Status(stage, idle=True)
    try:
        while True:
            if lines.empty():
                yield status
            elif (line := lines.get()) is None:
                outcome.status = process.wait()
                return outcome
            elif heard := hear(line):
                status = heard
            elif line:
                outcome.tail.append(line)
    finally:
        assert process.stdin
        process.stdin.close()
        try:
            process.wait(grace)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _pump(process: "subprocess.Popen[str]", lines: "queue.SimpleQueue[str | None]") -> None:
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            lines.put(line.strip())
    lines.put(None)

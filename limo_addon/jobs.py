"""Long work as generators: scripts run them to the end, and operators a slice at a time.

Closing a job cancels it.
"""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Status:
    stage: str
    done: int = 0
    total: int = 0  # 0 if unknown.
    idle: bool = False  # The job is only waiting for a process.

    def __str__(self) -> str:
        return f"{self.stage} {self.done}/{self.total}" if self.total > 1 else self.stage


Job = Generator[Status, None, Result]


def finish(job: Job[Result], report: Callable[[Status], None] | None = None) -> Result:
    """Run a job to its end. `report` hears of each change of status."""
    shown = None
    with closing(job):
        while True:
            try:
                status = next(job)
            except StopIteration as end:
                return end.value
            if report and status != shown:
                report(shown := status)
            if status.idle:
                time.sleep(0.005)


def blocking(start: Callable[..., Job[Result]]) -> Callable[..., Result]:
    """A function that runs the job to its end. It also takes `report`, as `finish` does."""

    @wraps(start)
    def run(
        *arguments: Any, report: Callable[[Status], None] | None = None, **options: Any
    ) -> Result:
        return finish(start(*arguments, **options), report)

    return run

"""Independent tasks, on local processes or on the workers of a Dask scheduler."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from limo.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def run_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int = 1,
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(item)` for each item, as they finish. Closing this cancels the rest.

    `function` must be importable, or a `partial` of one that is. A task may run twice, because
    Dask hands the tasks of a lost worker to another. Its first exception is raised here.
    """
    if scheduler:
        outcomes = _on_dask(function, items, scheduler)
    elif min(workers, len(items)) > 1:
        outcomes = _on_processes(function, items, min(workers, len(items)))
    else:
        yield from map(function, items)
        return
    try:
        for result, complaint in outcomes:
            if complaint:
                raise InputError(*complaint.split(": ", 1))
            yield result
    finally:
        outcomes.close()


def _attempt(function: Callable[[Any], Any], item: Any) -> tuple[Any, str | None]:
    """An `InputError` travels as text, since it cannot be unpickled."""
    try:
        return function(item), None
    except InputError as error:
        return None, str(error)


def _on_processes(function: Callable[[Any], Any], items: Sequence[Any], workers: int) -> Any:
    context = multiprocessing.get_context("spawn")  # A fork would inherit torch's threads.
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _live_while_open, (lifeline,))
    try:
        for future in as_completed(pool.submit(_attempt, function, item) for item in items):
            yield future.result()
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)


def _live_while_open(lifeline: Connection) -> None:
    """A worker ends with the run, even if the run is killed."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_dask(function: Callable[[Any], Any], items: Sequence[Any], scheduler: str) -> Any:
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise InputError("--scheduler", "needs Dask: pip install 'limo[cluster]'") from error
    try:
        distributed.comm.resolve_address(scheduler)  # A client with a bad address hangs on exit.
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(scheduler, f"no Dask scheduler answers here ({error})") from error
    with client:
        # Only `as_completed` holds the futures, so a lost worker's finished tasks stay finished.
        pending = distributed.as_completed(
            [client.submit(_attempt, function, item, pure=False) for item in items],
            loop=client.loop,
        )
        for future in pending:
            yield future.result()

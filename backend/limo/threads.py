"""Overlap decoding and encoding with the maths, holding only a few frames at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat, takewhile
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKERS = min(os.cpu_count() or 1, 4)
_END: Any = object()


def mapped(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int = _WORKERS,
    lead: int = 2,
) -> Iterator[Result]:
    """Like `map`, on threads that stay a little ahead of the reader."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= workers + lead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Run an iterator on a thread of its own."""
    results = mapped(lambda _: next(items, _END), repeat(None), workers=1)
    return takewhile(lambda item: item is not _END, results)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch

"""The one seam through which work is spread over cores."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from kb.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spread(
    work: Callable[[Item], Result], items: Iterable[Item], description: str
) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead so that memory stays bounded."""
    items = list(items)
    if len(items) <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores())
    running: deque[Future[Result]] = deque()
    try:
        with progress(description, len(items)) as advance:
            for position, item in enumerate(items, 1):
                running.append(pool.submit(work, item))
                while running and (len(running) > 2 * cores() or position == len(items)):
                    yield running.popleft().result()
                    advance(1)
    finally:
        pool.shutdown(cancel_futures=True)

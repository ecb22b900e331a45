"""Spread work over cores, or over a Dask cluster."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, cached_property, partial
from threading import Event, Lock, RLock
from typing import Any, TypeVar

from kb.errors import InputError, KbError
from kb.io.reporting import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_PER_THREAD = 8
_CONNECT_SECONDS = 10
_client: ContextVar[Any] = ContextVar("dask_client", default=None)
# For each `spread` that this thread works for, whether its caller has gone.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())
# The limit is the whole process's, so it lasts until the last thread that wants it is done.
_blas_guard, _blas_users = Lock(), 0
_blas_limit: Any = None
# threadpoolctl heeds only the thread that set a limit, so one thread sets and lifts them all.
_blas_keeper = ThreadPoolExecutor(1)


class once(cached_property[Result]):
    """A cached property that one thread computes while only those who want that very value wait."""

    def __get__(self, instance: Any, owner: type | None = None) -> Result:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        own, name = vars(instance), str(self.attrname)
        with own.setdefault(f"_lock_of_{name}", RLock()):
            if name not in own:
                own[name] = self.func(instance)
            return own[name]


@cache
def _first_process() -> int:
    return os.getpid()


def refuse_forked_process() -> None:
    """A forked process has the locks of polars and Oxigraph, but not the threads that hold them."""
    if _first_process() != os.getpid():
        raise KbError(
            "kb cannot work in a process that was forked after kb was used. Start workers with "
            'multiprocessing.get_context("spawn") or joblib, or ask for all rows in one call, '
            "which uses every core."
        )


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Inside the block, heavy work goes to the Dask scheduler at this address, if one is given.

    Its workers need kb installed, and the store at the same path as here.
    """
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs an extra: pip install '.[dask]'.") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        with progress("Waiting for a Dask worker"):
            client.wait_for_workers(1)
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Work is shared out above BLAS, which also rounds differently on more threads."""
    global _blas_users, _blas_limit
    import scipy.linalg  # noqa: F401 - only libraries that are loaded can be limited
    from threadpoolctl import threadpool_limits

    with _blas_guard:
        if not _blas_users:
            _blas_limit = _blas_keeper.submit(threadpool_limits, 1, "blas").result()
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_guard:
            _blas_users -= 1
            if not _blas_users:
                _blas_keeper.submit(_blas_limit.restore_original_limits).result()


def _on_worker(work: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():
        return work(item)


@contextmanager
def _threads() -> Iterator[tuple[Callable[..., Any], int]]:
    pool, is_over = ThreadPoolExecutor(cores()), Event()

    def submit(work: Callable[[Item], Result], item: Item) -> Any:
        context = copy_context()  # which holds the cluster, if there is one
        context.run(_abandoned.set, (*_abandoned.get(), is_over))
        return pool.submit(lambda: context.run(work, item))

    try:
        yield submit, cores()
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _workers(client: Any) -> Iterator[tuple[Callable[..., Any], int]]:
    from distributed import KilledWorker

    try:
        yield partial(client.submit, _on_worker, pure=False), sum(client.nthreads().values())
    except (KilledWorker, CancelledError) as error:
        raise KbError(
            f"The Dask cluster lost a task ({error}). Check its workers' memory and run again: "
            "finished models are kept."
        ) from None


def _end_if_abandoned() -> None:
    """After Ctrl-C or an error beside it, long work ends at its next step."""
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    description: str,
    *,
    portable: bool = False,
) -> Iterator[Result]:
    """Yield `work(item)` in order, running only a few items ahead so that memory stays bounded.

    `portable` work pickles, and does not open Oxigraph, so another machine can do it.
    """
    _end_if_abandoned()
    items = list(items)
    client = _client.get() if portable else None
    if len(items) <= 1:
        yield from map(work, items)
        return
    running: deque[Any] = deque()
    with (
        _workers(client) if client else _threads() as (submit, threads),
        progress(description, len(items)) as advance,
    ):
        ahead = _AHEAD_PER_THREAD * max(threads, 1)
        for position, item in enumerate(items, 1):
            running.append(submit(work, item))
            while running and (len(running) > ahead or position == len(items)):
                yield running.popleft().result()
                advance(1)
                _end_if_abandoned()


def until(stop: Event | None, items: Iterable[Item]) -> Iterator[Item]:
    """For work in the background, which ends with an error once `stop` is set."""
    for item in items:
        if stop and stop.is_set():
            raise CancelledError
        yield item

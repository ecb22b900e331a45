"""Time calls and commands, and print the figures."""

from __future__ import annotations

import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, Generic, NamedTuple, TypeVar

from kb.parallel import cores

Result = TypeVar("Result")

_SAMPLE_SECONDS = 0.05


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    """Resident memory of the process tree, mapped files included. 0 without /proc."""
    cpu_seconds: float


class CommandFailed(Exception):
    pass


class Timed(NamedTuple, Generic[Result]):
    seconds: float
    result: Result


def timed(call: Callable[..., Result], *arguments: Any, **options: Any) -> Timed[Result]:
    start = time.perf_counter()
    result = call(*arguments, **options)
    return Timed(time.perf_counter() - start, result)


def _proc(name: str) -> str:
    with suppress(OSError):
        return Path("/proc", name).read_text()
    return ""


def _size(text: str, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", text)
    return int(found[1]) * 1024 if found else 0


def _tree(pid: int) -> list[int]:
    with suppress(OSError):
        threads = os.listdir(f"/proc/{pid}/task")
        children = " ".join(_proc(f"{pid}/task/{thread}/children") for thread in threads)
        return [pid, *(below for child in children.split() for below in _tree(int(child)))]
    return []


def _peak_memory(pid: int, done: Event) -> int:
    """Sampled, since `ru_maxrss` does not add up children and starts from the parent's size."""
    peak = 0
    while not done.wait(_SAMPLE_SECONDS):
        statuses = [_proc(f"{member}/status") for member in _tree(pid)]
        together = sum(_size(status, "VmRSS") for status in statuses)
        peak = max(peak, together, *(_size(status, "VmHWM") for status in statuses))
    return peak


def run_kb(
    *arguments: object,
    store: Path | None = None,
    timeout: float | None = None,
    checkout: Path | None = None,
    one_core: bool = False,
) -> Run:
    """Run the `kb` command in a new process, and drop what it prints."""
    words = list(map(str, arguments))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KB_")}
    environment |= {"KB_STORE": str(store)} if store else {}
    environment |= {"PYTHONPATH": str(checkout)} if checkout else {}
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if one_core else []
    done, cpu_before = Event(), sum(os.times()[2:4])
    with tempfile.TemporaryFile() as errors, ThreadPoolExecutor(2) as beside:
        start = time.perf_counter()
        child = subprocess.Popen(
            [*pinned, Path(sys.executable).with_name("kb"), *words],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment,
        )
        peak = beside.submit(_peak_memory, child.pid, done)
        try:
            # Popen's own timeout polls, which would round the time up by as much as 50 ms.
            code = beside.submit(child.wait).result(timeout)
            seconds = time.perf_counter() - start
        finally:
            done.set()
            child.kill()
        if code:
            errors.seek(0)
            said = errors.read().decode(errors="replace")[-2_000:].strip()
            raise CommandFailed(f"kb {shlex.join(words)} ended with status {code}: {said}")
    return Run(seconds, peak.result(), sum(os.times()[2:4]) - cpu_before)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", _proc("cpuinfo"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"{cores()} cores of {model[1] if model else platform.machine()}, {gigabytes(memory)}, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size else "unknown"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

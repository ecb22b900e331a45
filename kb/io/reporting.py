"""Progress bars and notices on standard error. Bars show only on a terminal."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

Advance = Callable[[float], None]

# Threads share one display: a terminal has room for only one.
_guard = threading.Lock()
_display: Progress | None = None


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Advance]:
    """Show a bar with the time left; call the result with the amount of work just done."""
    global _display
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with _guard:
        if _display is None:
            _display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            _display.start()
        display = _display
        task = display.add_task(escape(description), total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        with _guard:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
                _display = None

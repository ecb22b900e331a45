"""Run a Python script in a process of its own, for work that may never end or may abort.

This file is also what the child starts with. It imports nothing of kb, so that it starts at once.
"""

import os
import resource
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_SECONDS_BETWEEN_LOOKS = 0.2


class Cancellation:
    """Ends the children that were started under it, and any that come later."""

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[bytes]] = []
        self._is_cancelled = False

    def watch(self, child: "subprocess.Popen[bytes]") -> None:
        self._children.append(child)
        if self._is_cancelled:
            child.kill()

    def cancel(self) -> None:
        self._is_cancelled = True
        for child in self._children:
            child.kill()


cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


@contextmanager
def child_process(
    script: str, *arguments: str, memory: int, **streams: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """The child gets `memory` bytes, and ends with this block or this process.

    It can limit its own time with `signal.setitimer`, and then ends with SIGALRM.
    """
    command = [sys.executable, "-P", __file__, str(os.getpid()), str(memory), script, *arguments]
    environment = {**os.environ, "RUST_BACKTRACE": "0"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, **streams) as child:
        try:
            if watcher := cancellation.get():
                watcher.watch(child)
            yield child
        finally:
            child.kill()
            child.wait()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its child."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


if __name__ == "__main__":
    # These signals end the process even inside native code.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    _, parent, memory, *sys.argv = sys.argv
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    with suppress(ValueError, OSError):  # a lower limit is already set, or the system has none
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
    runpy.run_path(sys.argv[0], run_name="__main__")

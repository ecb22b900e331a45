import platform
import subprocess
import sys

import pytest

THREADS_THEN_HEAPS = """
import ctypes, sys, threading
from triplescore.cli import make_app

make_app()([sys.argv[1], "--store", sys.argv[2]], standalone_mode=False)
together = threading.Barrier(4)
threads = [threading.Thread(target=lambda: (bytearray(9999), together.wait())) for _ in range(4)]
for step in (threading.Thread.start, threading.Thread.join):
    list(map(step, threads))
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these heaps")
@pytest.mark.parametrize(("command", "is_shared"), [("score", True), ("info", False)])
def test_the_threads_of_a_score_share_one_heap(sample_base, monkeypatch, command, is_shared):
    monkeypatch.delenv("MALLOC_ARENA_MAX", raising=False)
    words = [sys.executable, "-c", THREADS_THEN_HEAPS, command, sample_base.path]
    heaps = subprocess.run(words, capture_output=True, text=True, check=True).stderr.count("Arena ")
    assert heaps == 1 if is_shared else heaps > 1

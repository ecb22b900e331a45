"""Keep a long command's memory close to what it uses."""

from __future__ import annotations

import ctypes

_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """glibc gives each thread a heap, and the arrays that one frees are of no use to another.

    On a large graph that is a third of the peak. It holds for the whole process, so it is for
    commands alone, and only for those whose threads make few, large allocations.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)

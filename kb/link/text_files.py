"""Mark up text files of any size, line for line."""

from __future__ import annotations

from collections.abc import Iterable
from operator import ne
from pathlib import Path
from typing import BinaryIO

from kb.io.streams import decode, line_blocks
from kb.link.linker import EntityLinker

_BLOCK_BYTES = 16 << 20


def link_files(linker: EntityLinker, paths: Iterable[Path], output: BinaryIO) -> tuple[int, int]:
    """Returns how many lines there were, and how many gained a mark.

    A linker that is not fitted learns its everyday words from the first block.
    """
    total = changed = 0
    for path in paths:
        for first, block in line_blocks(path, _BLOCK_BYTES):
            lines = decode(block, path, first).removesuffix("\n").split("\n") if block else []
            if lines and not hasattr(linker, "cases_"):
                linker.fit(lines)
            marked = linker.mark_up(lines)
            output.write("\n".join([*marked, ""]).encode())
            total += len(lines)
            changed += sum(map(ne, lines, marked))
    return total, changed

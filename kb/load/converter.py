"""A program that turns the RDF document on standard input into N-Quads on standard output.

It runs in a process of its own, since deep nesting or entity expansion makes Oxigraph's parsers
abort. It imports nothing of kb, so that it starts at once.
"""

from __future__ import annotations

import json
import sys
from typing import Any
from xml.parsers import expat

import pyoxigraph as ox

MAX_MEMORY_BYTES = 2 << 30
BAD_SYNTAX = 3


class _WellFormed:
    """Oxigraph takes XML that is cut short for whole, and gives no line for a fault."""

    def __init__(self) -> None:
        self._checker = expat.ParserCreate()

    def read(self, size: int) -> bytes:
        chunk = sys.stdin.buffer.read(size)
        self._checker.Parse(chunk, not chunk)
        return chunk


def _convert(extension: str, base: str) -> tuple[int | None, str] | None:
    syntax = ox.RdfFormat.from_extension(extension)
    source: Any = _WellFormed() if syntax == ox.RdfFormat.RDF_XML else sys.stdin.buffer
    try:
        quads = ox.parse(source, syntax, base_iri=base)
        ox.serialize(quads, sys.stdout.buffer, ox.RdfFormat.N_QUADS)
    except SyntaxError as error:
        return error.lineno, error.msg
    except expat.ExpatError as error:
        return error.lineno, f"the XML is at fault: {expat.ErrorString(error.code)}"
    return None


if __name__ == "__main__":
    if fault := _convert(*sys.argv[1:]):
        sys.stderr.write(json.dumps([fault[0], fault[1][:500]]))
        sys.exit(BAD_SYNTAX)

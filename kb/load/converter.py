"""A program that turns the RDF document on standard input into N-Quads on standard output.

It runs in a process of its own, since deep nesting or entity expansion makes Oxigraph's parsers
abort. It imports nothing of kb, so that it starts at once.
"""

from __future__ import annotations

import io
import json
import re
import sys
from pathlib import Path
from typing import Any
from xml.parsers import expat

import pyoxigraph as ox

MAX_MEMORY_BYTES = 2 << 30
BAD_SYNTAX = 3
_CONTEXT = re.compile(rb'((?<!\\)"@context"\s*:\s*(?:\[\s*)?)"([^"]*)"')


class _WellFormed:
    """Oxigraph takes XML that is cut short for whole, and gives no line for a fault.

    It also knows only UTF-8 and the simplest entities, so a document with more is written anew.
    """

    def __init__(self) -> None:
        self._parser, self._written = expat.ParserCreate(), io.BytesIO()
        self._parser.ExternalEntityRefHandler = lambda *_: 0
        self._parser.StartDoctypeDeclHandler = self._rewrite
        self._parser.XmlDeclHandler = self._declared
        self._parser.StartElementHandler = self._started
        self._is_rewritten = self._has_started = False
        self._pending = b""

    def _declared(self, version: str, encoding: str | None, standalone: int) -> None:
        if (encoding or "utf-8").lower() != "utf-8":
            self._rewrite()

    def _started(self, *_: object) -> None:
        self._has_started, self._parser.StartElementHandler = True, None

    def _rewrite(self, *_: object) -> None:
        from xml.sax.saxutils import XMLGenerator  # which imports urllib, slowly

        writer: Any = XMLGenerator(self._written, "utf-8")
        self._parser.StartElementHandler = writer.startElement
        self._parser.EndElementHandler = writer.endElement
        self._parser.CharacterDataHandler = writer.characters
        self._is_rewritten = self._has_started = True

    def read(self, size: int) -> bytes:
        while not (self._pending and self._has_started):
            chunk = sys.stdin.buffer.read(size)
            self._parser.Parse(chunk, not chunk)
            self._pending = (
                self._written.getvalue() if self._is_rewritten else self._pending + chunk
            )
            self._written.seek(0)
            self._written.truncate()
            if not chunk:
                break
        taken, self._pending = self._pending[:size], self._pending[size:]
        return taken


def _with_contexts(document: bytes, contexts: str) -> bytes:
    """JSON-LD in which the address of a shipped context is replaced by that context."""
    known = json.loads(Path(contexts).read_bytes())

    def inline(found: re.Match[bytes]) -> bytes:
        address = found[2].replace(b"\\/", b"/").decode(errors="replace")
        fitting = [known[pattern] for pattern in known if re.fullmatch(pattern, address)]
        return found[1] + json.dumps(fitting[0]).encode() if fitting else found[0]

    return _CONTEXT.sub(inline, document)


def _convert(extension: str, base: str, contexts: str) -> tuple[int | None, str] | None:
    syntax = ox.RdfFormat.from_extension(extension)
    source: Any = _WellFormed() if syntax == ox.RdfFormat.RDF_XML else sys.stdin.buffer
    if extension == "jsonld":
        source = _with_contexts(source.read(), contexts)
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

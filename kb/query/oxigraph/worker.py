"""The child process that asks Oxigraph, which nothing inside its own process can interrupt.

Standard input holds JSON lines: the settings, then one request a line. Standard output holds
frames: a kind, a length and that many bytes. This file imports nothing of `kb`, to start quickly.
"""

from __future__ import annotations

import json
import math
import re
import signal
import struct
import sys
import uuid
from contextlib import suppress
from itertools import islice
from typing import Any

import pyoxigraph as ox

FRAME = struct.Struct("<cI")
READY, DATA, DONE, FAILED = b"R", b"D", b".", b"!"
_BLANK_NODE = ox.NamedNode("urn:triplescore:function:blankNode")
PRODUCT = ox.NamedNode("urn:triplescore:function:product")
_NUMERIC = re.compile(r"#(decimal|double|float|long|int|short|byte|\w*[iI]nteger|unsigned\w+)$")
_GRAPH_FORMATS = {"ttl": ox.RdfFormat.TURTLE}


def slot(variable: str) -> str:
    """What stands in a template where a variable is to get its value."""
    return f"\0{variable}\0"


def fill(template: str, terms: dict[str, str]) -> str:
    """`terms` are in N-Triples spelling, which leaves no way out of a string or an IRI."""
    parts = template.split("\0")
    parts[1::2] = [_binding(variable, terms[variable]) for variable in parts[1::2]]
    return "".join(parts)


def _binding(variable: str, term: str) -> str:
    if term.startswith("_:"):
        # SPARQL has no way to name a blank node of the data.
        return f" BIND({_BLANK_NODE}({ox.Literal(term[2:])}) AS ?{variable}) "
    return f" VALUES ?{variable} {{ {term} }} "


class TooManyRows(Exception):
    pass


class _Frames:
    """The file that Oxigraph writes results to."""

    def __init__(self, max_lines: int | None) -> None:
        self._lines_left = max_lines

    def write(self, data: bytes) -> int:
        if self._lines_left is not None:
            self._lines_left -= data.count(b"\n")
            if self._lines_left < 0:
                raise TooManyRows
        _send(DATA, data)
        return len(data)

    def flush(self) -> None:
        pass


def _send(kind: bytes, data: bytes = b"") -> None:
    sys.stdout.buffer.write(FRAME.pack(kind, len(data)) + data)
    if kind != DATA:
        sys.stdout.buffer.flush()


def _parse(query: str, prefixes: dict[str, str], base: str | None, refused: list[str]) -> None:
    """Raise SyntaxError if the query is malformed or has a refused keyword.

    Each refused word is misspelt wherever it occurs. That is harmless in a string, a name or a
    comment, and an error in a keyword, so the parser that will run the query is the judge.
    """

    def misspelt(text: str) -> str:
        for word in refused:
            text = re.sub(word, lambda found: found[0][:-1] + "Q", text, flags=re.IGNORECASE)
        return text

    prefixes = {misspelt(prefix): iri for prefix, iri in prefixes.items()}
    # Oxigraph has no call that only parses, but it gives up on an absent variable right after.
    absent: Any = {ox.Variable(uuid.uuid4().hex): ox.Literal("")}
    with suppress(RuntimeError):
        ox.Store().query(misspelt(query), prefixes=prefixes, base_iri=base, substitutions=absent)


def _product(signs: ox.Literal, *factors: Any) -> ox.Literal | None:
    """Multiply and divide floats. It fails as SPARQL does, on a zero divisor or on no number."""
    with suppress(AttributeError, ArithmeticError, ValueError):
        if all(_NUMERIC.search(factor.datatype.value) for factor in factors):
            result, *rest = (float(factor.value) for factor in factors)
            for sign, number in zip(signs.value, rest, strict=True):
                result = result * number if sign == "*" else result / number
            return ox.Literal(result) if math.isfinite(result) else None
    return None


def _node(term: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(term[2:]) if term.startswith("_:") else ox.NamedNode(term[1:-1])


def _write(results: Any, settings: dict[str, Any]) -> None:
    output: Any = _Frames(settings["max_rows"] and settings["max_rows"] + 1)
    format, limit = settings["format"], settings["limit"]
    if isinstance(results, ox.QueryTriples):
        ox.serialize(
            islice(results, limit), output, _GRAPH_FORMATS.get(format, ox.RdfFormat.N_TRIPLES)
        )
    else:
        results.serialize(output, ox.QueryResultsFormat.from_extension(format))


def _remove(store: ox.Store, edges: list[list[str]]) -> list[ox.Quad]:
    """Returns those that the store had."""
    quads = (ox.Quad(_node(s), ox.NamedNode(p), _node(o)) for s, p, o in edges)
    held = [quad for quad in quads if quad in store]
    for quad in held:
        store.remove(quad)
    return held


def _answer(store: ox.Store, settings: dict[str, Any], request: dict[str, Any]) -> None:
    query = fill(settings["template"], request["terms"])
    prefixes, base, refused = settings["prefixes"], settings["base"], settings["refused"]
    lowered = query.lower()
    if any(word.lower() in lowered for word in refused):
        _parse(query, prefixes, base, refused)
    hidden = _remove(store, request["hidden"])
    functions: Any = {_BLANK_NODE: lambda label: ox.BlankNode(label.value), PRODUCT: _product}
    _write(
        store.query(query, prefixes=prefixes, base_iri=base, custom_functions=functions), settings
    )
    if hidden:
        store.extend(hidden)


def _open(settings: dict[str, Any]) -> ox.Store:
    if not settings["database"]:
        return ox.Store()
    if not settings["private"]:
        return ox.Store.read_only(settings["database"])
    store = ox.Store(settings["database"])
    for predicate in settings["without"]:
        store.update(f"DELETE WHERE {{ ?s {ox.NamedNode(predicate)} ?o }}")
    for predicate in settings["without_literals"]:
        triple = f"?s {ox.NamedNode(predicate)} ?o"
        store.update(f"DELETE {{ {triple} }} WHERE {{ {triple} FILTER(isLiteral(?o)) }}")
    _remove(store, settings["removed"])
    return store


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    source = None
    try:
        signal.setitimer(signal.ITIMER_REAL, settings["seconds_to_parse"])
        for source in range(len(settings["sources"])):
            text = settings["sources"][source]
            _parse(text, settings["prefixes"], settings["base"], settings["refused"])
        source = None
        signal.setitimer(signal.ITIMER_REAL, 0)
        store = _open(settings)
        _send(READY)
        for line in sys.stdin:
            signal.setitimer(signal.ITIMER_REAL, settings["seconds"] or 0)
            _answer(store, settings, json.loads(line))
            _send(DONE)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except (SyntaxError, TooManyRows, OSError, RuntimeError, ValueError, MemoryError) as error:
        failure = {"kind": type(error).__name__, "message": str(error), "source": source}
        _send(FAILED, json.dumps(failure).encode())


if __name__ == "__main__":
    main()

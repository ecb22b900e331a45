"""Read a file of triples to add and to retract: RDF Patch, or SPARQL's INSERT and DELETE DATA."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kb.errors import InputError
from kb.graph.terms import QUAD_COLUMNS
from kb.io.streams import plain_name, read_text
from kb.load.statements import syntax_error
from kb.query.syntax.tokens import code, join, tokenize

PATCH_SUFFIXES, UPDATE_SUFFIXES = (".rdfp", ".rdfpatch", ".patch"), (".ru", ".sparul")
# The line, whether to add, and the quads.
Step = tuple[int, bool, list[ox.Quad]]


def read_changes(path: Path, prefixes: dict[str, str]) -> pl.DataFrame:
    """Quads in order, with `is_added`. SPARQL may use `prefixes` without declaring them."""
    text, rows = read_text(path), []
    is_patch = plain_name(path).endswith(PATCH_SUFFIXES)
    for line, is_added, quads in _patch(path, text) if is_patch else _update(path, text, prefixes):
        for quad in quads:
            terms = [str(term) for term in (quad.subject, quad.predicate, quad.object)]
            if not is_added and any(term.startswith("_:") for term in terms):
                raise InputError.at(path, line, "a blank node belongs to its own file. Edit that.")
            graph = None if quad.graph_name == ox.DefaultGraph() else str(quad.graph_name)
            rows.append((*terms, graph, is_added))
    schema = dict.fromkeys(QUAD_COLUMNS, pl.String) | {"is_added": pl.Boolean}
    return pl.DataFrame(rows, schema, orient="row")


def _parse(path: Path, line: int, text: str, syntax: ox.RdfFormat) -> list[ox.Quad]:
    try:
        return list(ox.parse(text, syntax))
    except SyntaxError as error:
        raise syntax_error(path, line + (error.lineno or 1) - 1, error.msg, "Mend it.") from None


def _patch(path: Path, text: str) -> Iterator[Step]:
    pending: list[Step] = []
    opened = 0
    for line, row in enumerate(text.split("\n"), 1):
        word, rest = [*row.split(None, 1), "", ""][:2]
        match word.upper().rstrip("."):
            case "A" | "D":
                pending.append(
                    (line, word.upper() == "A", _parse(path, line, rest, ox.RdfFormat.N_QUADS))
                )
            case "TX" | "TC" as mark:
                yield from pending
                pending, opened = [], line * (mark == "TX")
            case "TA":
                pending, opened = [], 0
            case "H" | "PA" | "PD" | "":
                pass
            case _ if not word.startswith("#"):
                raise InputError.at(path, line, f'a row starts with A or D, not "{word[:20]}".')
    if opened:
        raise InputError.at(path, opened, "this transaction never ends. Is the file cut short?")
    yield from pending


def _update(path: Path, text: str, prefixes: dict[str, str]) -> Iterator[Step]:
    tokens = tokenize(text, str(path))
    order = code(tokens)
    symbols = [tokens[at].symbol for at in order]
    declared, at = "".join(f"PREFIX {name}: <{iri}> " for name, iri in prefixes.items()), 0
    while at < len(order):
        line = tokens[order[at]].line
        if size := {"PREFIX": 3, "BASE": 2, ";": 1}.get(symbols[at]):
            declared += "".join(tokens[one].text + " " for one in order[at : at + size]) * (
                size > 1
            )
            at += size
            continue
        if symbols[at] not in ("INSERT", "DELETE") or symbols[at + 1 : at + 3] != ["DATA", "{"]:
            raise InputError.at(
                path, line, "only INSERT DATA { } and DELETE DATA { } can be loaded."
            )
        # As TriG, in which the triples beside a GRAPH need braces of their own.
        depth, end, texts = 1, at + 2, {}
        while depth and (end := end + 1) < len(order):
            depth += (symbols[end] == "{") - (symbols[end] == "}")
            if symbols[end] == "GRAPH":
                texts[order[end]] = "} GRAPH"
            elif symbols[end] == "}" and depth == 1:
                texts[order[end]] = "} {"
            elif symbols[end - 1 : end + 1] == ["}", "."]:
                texts[order[end]] = ""
        if depth:
            raise InputError.at(path, line, "its braces never close. Is the file cut short?")
        block = join(
            tokens[n]._replace(text=texts.get(n, tokens[n].text))
            for n in range(order[at + 2], order[end] + 1)
        )
        yield (
            line,
            symbols[at] == "INSERT",
            _parse(path, tokens[order[at + 2]].line, declared + block, ox.RdfFormat.TRIG),
        )
        at = end + 1

"""Read RDF in any format that Oxigraph parses, as batches of canonical N-Triples terms."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kb.errors import InputError
from kb.graph.terms import QUAD_COLUMNS, rename_blank_nodes
from kb.load.streams import line_blocks, open_bytes, plain_name

_BLOCK_BYTES = 64 << 20
_BATCH_QUADS = 400_000
_LINE_FORMATS = (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS)
_OBJECT_AND_GRAPH = r'^(<<\(.*\)>>|".*"\S*|\S+)(?: (\S+))?$'
_POSITION = re.compile(r"^Parser error (at|between) [^:]*: ")

Reject = Callable[[int, bytes], None]


def rdf_format(path: Path) -> ox.RdfFormat | None:
    suffix = Path(plain_name(path)).suffix[1:]
    if suffix == "txt":  # Oxigraph takes it for N-Triples, which a .txt file seldom is
        return None
    return ox.RdfFormat.from_extension({"owl": "rdf", "rdfs": "rdf"}.get(suffix, suffix))


def read_rdf(
    path: Path, *, base: str | None = None, reject: Reject | None = None
) -> Iterator[pl.DataFrame]:
    """With `reject`, a bad line goes there with its number instead of stopping the load."""
    syntax = rdf_format(path)
    assert syntax is not None
    if syntax in _LINE_FORMATS:
        for line, block in line_blocks(path, _BLOCK_BYTES):
            yield _frame(_canonical_lines(block, syntax, path, line, reject), syntax)
    else:
        yield from _read_document(path, syntax, base or path.resolve().as_uri())


def _canonical(quads: Iterable[ox.Quad]) -> bytes:
    return ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b""


def _syntax_error(path: Path, line: int | None, error: SyntaxError, advice: str) -> InputError:
    return InputError.at(path, line, f"{_POSITION.sub('', error.msg).rstrip('.')}. {advice}")


def _canonical_lines(
    block: bytes, syntax: ox.RdfFormat, path: Path, first_line: int, reject: Reject | None
) -> bytes:
    try:
        return _canonical(ox.parse(block, syntax))
    except SyntaxError:
        pass
    # Line by line, since the parser can notice a fault only on the line after it.
    good = []
    for number, line in enumerate(block.splitlines(), first_line):
        try:
            good.append(_canonical(ox.parse(line, syntax)))
        except SyntaxError as error:
            if reject is None:
                advice = "Mend the line, or load the rest with --skip-bad-lines."
                raise _syntax_error(path, number, error, advice) from None
            reject(number, line)
    return b"".join(good)


def _read_document(path: Path, syntax: ox.RdfFormat, base: str) -> Iterator[pl.DataFrame]:
    # The parser names anonymous nodes at random; numbering them makes a reload identical.
    numbers: dict[str, str] = {}
    with open_bytes(path) as stream:
        try:
            quads = ox.parse(stream, syntax, base_iri=base)
            while True:
                batch = _frame(_canonical(islice(quads, _BATCH_QUADS)), syntax)
                yield rename_blank_nodes(
                    batch, lambda node: numbers.setdefault(node, f"_:b{len(numbers)}")
                )
                if batch.height < _BATCH_QUADS:
                    return
        except SyntaxError as error:
            raise _syntax_error(path, error.lineno, error, "Mend it and load again.") from None


def _frame(nquads: bytes, syntax: ox.RdfFormat) -> pl.DataFrame:
    if not nquads:
        return pl.DataFrame(schema=dict.fromkeys(QUAD_COLUMNS, pl.String))
    line = pl.first().str.strip_suffix(" .")
    terms = pl.read_lines(io.BytesIO(nquads)).select(
        line.str.splitn(" ", 3).struct.rename_fields(QUAD_COLUMNS[:3]).struct.unnest()
    )
    if not syntax.supports_datasets and syntax != ox.RdfFormat.N3:
        return terms.with_columns(graph=pl.lit(None, pl.String))
    rest = pl.col("object").str.extract_groups(_OBJECT_AND_GRAPH)
    return terms.with_columns(rest.struct.rename_fields(QUAD_COLUMNS[2:]).struct.unnest())

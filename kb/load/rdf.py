"""Read RDF in any format that Oxigraph parses, as batches of canonical N-Triples terms."""

from __future__ import annotations

import io
import re
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kb.errors import InputError
from kb.graph.terms import QUAD_COLUMNS, no_quads, rename_blank_nodes
from kb.io.streams import plain_name
from kb.load.documents import convert
from kb.load.statements import Reject, StatementReader
from kb.profile import shipped_profiles

RDF_FORMATS = ("nt", "nq", "ttl", "trig", "n3", "rdf", "jsonld")
_BLOCK_BYTES = 64 << 20
_LINE_FORMATS = (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS)
_OBJECT_AND_GRAPH = r'^(<<\(.*\)>>|".*"\S*|\S+)(?: (\S+))?$'


def rdf_format(path: Path) -> ox.RdfFormat | None:
    name = plain_name(path)
    dumps = (one for profile in shipped_profiles().values() for one in profile.dumps.items())
    suffix = next(
        (format for pattern, format in dumps if re.search(pattern, name)), Path(name).suffix[1:]
    )
    if suffix == "txt":  # Oxigraph takes it for N-Triples, which a .txt file seldom is
        return None
    return ox.RdfFormat.from_extension({"owl": "rdf", "rdfs": "rdf"}.get(suffix, suffix))


def format_named(name: str) -> ox.RdfFormat:
    if syntax := rdf_format(Path(f"graph.{name}")):
        return syntax
    raise InputError(
        f'"{name}" names no RDF format. Give --format one of {", ".join(RDF_FORMATS)}.'
    )


def read_rdf(
    path: Path, *, format: str | None = None, base: str | None = None, reject: Reject | None = None
) -> Generator[pl.DataFrame]:
    """With `reject`, a bad line goes there with its number instead of stopping the load."""
    syntax = format_named(format) if format else rdf_format(path)
    assert syntax is not None
    base = base or path.resolve().as_uri()
    statements = StatementReader(path, syntax, base, reject)
    if syntax in _LINE_FORMATS:
        # The parser uses one core, so the last block is split into terms on another.
        with ThreadPoolExecutor(1) as beside:
            frames: list[Future[pl.DataFrame]] = []
            for block in statements.lines(_BLOCK_BYTES):
                if frames:
                    yield frames.pop().result()
                frames.append(beside.submit(_frame, block, syntax))
            yield from (frame.result() for frame in frames)
        return
    if reject and syntax == ox.RdfFormat.TURTLE:
        blocks = statements.turtle(_BLOCK_BYTES // 2)
    else:
        blocks = convert(path, syntax, base, _BLOCK_BYTES)
    # The parser names anonymous nodes at random; numbering them makes a reload identical.
    numbers: dict[str, str] = {}
    is_empty = True
    with closing(blocks):
        for block in filter(None, blocks):
            is_empty = False
            yield rename_blank_nodes(
                _frame(block, syntax), lambda node: numbers.setdefault(node, f"_:b{len(numbers)}")
            )
    if is_empty:
        yield no_quads()


def _frame(nquads: bytes, syntax: ox.RdfFormat) -> pl.DataFrame:
    if not nquads:
        return no_quads()
    line = pl.first().str.strip_suffix(" .")
    terms = pl.scan_lines(io.BytesIO(nquads)).select(
        line.str.splitn(" ", 3).struct.rename_fields(QUAD_COLUMNS[:3]).struct.unnest()
    )
    if not syntax.supports_datasets and syntax != ox.RdfFormat.N3:
        return terms.with_columns(graph=pl.lit(None, pl.String)).collect()
    rest = pl.col("object").str.extract_groups(_OBJECT_AND_GRAPH)
    return terms.with_columns(rest.struct.rename_fields(QUAD_COLUMNS[2:]).struct.unnest()).collect()

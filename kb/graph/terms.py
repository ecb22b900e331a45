"""Columns of RDF terms in N-Triples spelling, which is how sources keep them."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

import polars as pl

from kb.io.folding import fold
from kb.store.sources import scan

QUAD_COLUMNS = ("subject", "predicate", "object", "graph")
# The namespaces of the nodes that kb makes for names.
ENTITY, TYPE = "urn:triplescore:entity:", "urn:triplescore:type:"
SCORES_GRAPH = "urn:triplescore:scores"

_NOT_IN_IRI = r'[\s\p{C}\x{FFF0}-\x{FFFF}\x{E0000}-\x{E0FFF}<>"{}|\\^`\[\]%#]'
_TERM_IN_TRIPLE_TERM = re.compile(r'"(?:[^"\\]|\\.)*"|<[^<>\s]*>|(_:\S+)')


def no_quads() -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(QUAD_COLUMNS, pl.String))


def is_node(term: pl.Expr) -> pl.Expr:
    """True for IRIs and blank nodes; triple terms count as literals."""
    return ~(term.str.starts_with('"') | term.str.starts_with("<<"))


def node_of(term: pl.Expr) -> pl.Expr:
    return term.str.strip_prefix("<").str.strip_suffix(">")


def term_of(node: pl.Expr) -> pl.Expr:
    return pl.when(node.str.starts_with("_:")).then(node).otherwise("<" + node + ">")


def respelt(term: pl.Expr, spellings: Mapping[str, str]) -> pl.Expr:
    for other, namespace in spellings.items():
        usual = f"<{namespace}" + term.str.slice(len(other) + 1)
        term = pl.when(term.str.starts_with(f"<{other}")).then(usual).otherwise(term)
    return term


def text_of(literal: pl.Expr) -> pl.Expr:
    # Canonical N-Triples escapes are a subset of JSON's.
    return literal.str.replace(r'[^"]+$', "").str.json_decode(pl.String)


def language_of(literal: pl.Expr) -> pl.Expr:
    return literal.str.extract(r'"@([^"]+)$').fill_null("")


def has_blank_node() -> pl.Expr:
    """True for quads that may hold a blank node."""
    terms = pl.col("subject", "object", "graph")
    nested = pl.col("object").str.starts_with("<<")
    return pl.any_horizontal(terms.str.starts_with("_:").fill_null(False)) | nested


def rename_blank_nodes(quads: pl.DataFrame, rename: Callable[[str], str]) -> pl.DataFrame:
    """Apply `rename` to each blank node, in the order in which they first occur."""
    affected = quads.filter(has_blank_node())
    if affected.is_empty():
        return quads

    def renamed(term: str) -> str:
        if term.startswith("_:"):
            return rename(term)
        return _TERM_IN_TRIPLE_TERM.sub(lambda m: rename(m[1]) if m[1] else m[0], term)

    terms = affected.select(pl.concat_list("subject", "object", "graph").explode()).to_series()
    terms = terms.filter(terms.str.contains("^(_:|<<)")).unique(maintain_order=True)
    return quads.with_columns(
        pl.col("subject", "object", "graph").replace(terms, [renamed(term) for term in terms])
    )


def read_quads(part: Path, where: pl.Expr | bool = True) -> pl.DataFrame:
    """One part of an RDF source, its blank nodes set apart from those of other sources."""
    prefix = f"_:s{part.parent.name[:12]}x"
    return rename_blank_nodes(scan(part).filter(where).collect(), lambda node: prefix + node[2:])


def merged(quads: pl.DataFrame) -> pl.DataFrame:
    """What the quads add to the default graph: all of them but saved scores."""
    if quads["graph"].null_count() == quads.height:
        return quads
    kept = quads.filter(pl.col("graph").ne_missing(f"<{SCORES_GRAPH}>"))
    return kept.with_columns(graph=pl.lit(None, pl.String))


def to_nquads(quads: pl.DataFrame) -> bytes:
    text = io.BytesIO()
    quads.select(*QUAD_COLUMNS, end=pl.lit(".")).write_csv(
        text, include_header=False, separator=" ", quote_style="never"
    )
    return text.getvalue()


def escaped(identifier: pl.Series) -> pl.Series:
    """Fit to stand at the end of an IRI."""
    odd = identifier.filter(identifier.str.contains(_NOT_IN_IRI)).unique()
    return (
        identifier.replace(odd, [quote(text, safe="") for text in odd]) if len(odd) else identifier
    )


def slugs(names: pl.Series) -> pl.Series:
    return escaped(pl.select(fold(pl.lit(names)).str.replace_all(" ", "_")).to_series())

"""A first look at the RDF sources: which predicates they use, and a way to fetch a few of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from kb.graph import terms
from kb.store.sources import scan

# A string that could be the name of a type: it has a letter, and is no sentence, date or address.
_LONGEST_NAME = 70
_NO_NAME = r'^"([^\pL"]*|[\d.,+-]+[eE][\d+-]+|\d{4}-\d\d.*|P[\dYMDTHS.]+|\w+://.*|true|false)"'


def is_name(term: pl.Expr) -> pl.Expr:
    is_short = term.str.starts_with('"') & (term.str.len_bytes() <= _LONGEST_NAME)
    return is_short & ~term.str.ends_with(">") & ~term.str.contains(_NO_NAME)


class Survey:
    def __init__(self, parts: Sequence[Path], spellings: Mapping[str, str]) -> None:
        self._parts, self._spellings = parts, spellings
        usual = terms.node_of(terms.respelt(pl.col("predicate"), spellings))
        counted = (scan(list(parts)) if parts else terms.no_quads().lazy()).group_by("predicate")
        self._uses = counted.len().with_columns(iri=usual).collect(engine="streaming")
        self.counts: dict[str, int] = dict(
            self._uses.group_by("iri").agg(pl.sum("len")).sort("iri").rows()
        )
        self.is_respelt = any(spelt[1:-1] != iri for spelt, _, iri in self._uses.rows())

    def triples(
        self,
        predicates: Iterable[str],
        where: pl.Expr | bool = True,
    ) -> pl.DataFrame:
        """The subjects and predicates as IRIs, and the objects as terms."""
        spelt = self._uses.filter(pl.col("iri").is_in(list(predicates)))["predicate"]
        wanted = pl.col("predicate").is_in(spelt.implode()) & where
        parts = [terms.read_quads(part, wanted) for part in (self._parts if len(spelt) else ())]
        quads = terms.merged(pl.concat([terms.no_quads(), *parts])).drop("graph")
        quads = quads.select(
            terms.respelt(pl.col(name), self._spellings).alias(name) for name in quads.columns
        )
        return quads.with_columns(terms.node_of(pl.col("subject", "predicate")))

    def links(self, predicates: Iterable[str]) -> pl.DataFrame:
        """The same for triples between nodes, all as IRIs."""
        found = self.triples(predicates, terms.is_node(pl.col("object")))
        return found.with_columns(terms.node_of(pl.col("object")))

    def about(self, nodes: pl.Series, predicates: Iterable[str]) -> pl.DataFrame:
        spelt = pl.select(terms.term_of(pl.lit(nodes))).to_series()
        return self.triples(
            predicates if len(nodes) else (), pl.col("subject").is_in(spelt.implode())
        )

    def strings(self, predicates: Iterable[str]) -> pl.DataFrame:
        """For each predicate, its `names`, the `distinct` ones, its `nodes` and all its values."""
        if not self._parts:
            return pl.DataFrame(
                schema={"iri": pl.String}
                | dict.fromkeys(("names", "distinct", "nodes", "len"), pl.UInt32)
            )
        wanted, value = self._uses.filter(pl.col("iri").is_in(list(predicates))), pl.col("object")
        literals = scan(list(self._parts)).filter(
            pl.col("predicate").is_in(wanted["predicate"].implode()), value.str.starts_with('"')
        )
        counted = literals.group_by(
            "predicate", name=pl.when(is_name(value)).then(value.hash())
        ).len("uses")
        counted = counted.group_by("predicate").agg(
            names=(pl.col("uses") * pl.col("name").is_not_null()).sum(),
            distinct=pl.col("name").count(),
            literals=pl.sum("uses"),
        )
        found = wanted.join(counted.collect(engine="streaming"), on="predicate")
        found = found.with_columns(nodes=pl.col("len") - pl.col("literals"))
        return found.group_by("iri").agg(pl.sum("names", "distinct", "nodes", "len"))

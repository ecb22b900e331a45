"""One pass over the RDF sources, gathering what the snapshot and the names are made from."""

from __future__ import annotations

from collections import Counter

import numpy as np
import polars as pl

from kb.graph import terms
from kb.graph.things import Things
from kb.parallel import spread


class Numbering:
    """Gives each distinct string a number, in no particular order."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._type = pl.Categorical(self._categories)
        # Polars forgets the numbers as soon as no column uses them.
        self._keep_alive = pl.Series([], dtype=self._type)
        self._strings: pl.Series | None = None

    def add(self, strings: pl.Series) -> np.ndarray:
        numbers = strings.cast(self._type).to_physical().to_numpy().astype(np.int32)
        known = self._strings
        if known is not None and (known.has_nulls() or numbers.max(initial=-1) >= len(known)):
            self._strings = None
        return numbers

    def strings(self) -> pl.Series:
        if self._strings is None:
            self._strings = self._categories.to_series()
        return self._strings

    def sort(self) -> tuple[pl.Series, np.ndarray]:
        """The strings in order, and each number's place in that order. It ends the numbering."""
        strings = self.strings()
        vars(self).clear()  # which frees a table several times the size of the strings
        order = strings.arg_sort(nulls_last=True).head(strings.count())
        place = np.zeros(len(strings), dtype=np.int32)
        place[order.to_numpy()] = np.arange(len(order), dtype=np.int32)
        return strings.gather(order), place


class GraphScan:
    """Edges by provisional numbers, and the literals that name or describe nodes."""

    def __init__(self, things: Things) -> None:
        self.things = things
        self.nodes = Numbering()
        self.predicates = Numbering()
        self.predicate_counts: Counter[str] = Counter()
        self.with_literals: set[str] = set()
        roles = ("label", "alias", "description")
        self._wanted = [iri for role in roles for iri in things.profile.predicates(role)]
        edges, literals = [], []
        scanned = spread(
            lambda part: self._scan(things.tidy(terms.read_quads(part))),
            things.parts,
            "Numbering nodes",
        )
        for part_edges, part_literals, use in [self._scan(things.string_labels()), *scanned]:
            edges.append(part_edges)
            literals.append(part_literals)
            self.predicate_counts.update(dict(use.select("predicate", "len").iter_rows()))
            self.with_literals.update(use.filter("has_literals")["predicate"])
        self.edges = np.concatenate(edges)
        self.literals = pl.concat(literals)

    def _scan(self, quads: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame, pl.DataFrame]:
        triples = quads.with_columns(
            terms.node_of(pl.col("subject", "predicate")), is_edge=terms.is_node(pl.col("object"))
        )
        triples = triples.with_columns(
            node=self.nodes.add(triples["subject"]), step=self.predicates.add(triples["predicate"])
        )
        linked = triples.filter("is_edge").select("node", "step", terms.node_of(pl.col("object")))
        edges = np.column_stack([linked["node"], linked["step"], self.nodes.add(linked["object"])])
        literal = pl.col("object")
        literals = triples.filter(
            pl.col("predicate").is_in(self._wanted) & literal.str.starts_with('"')
        ).select(
            "node",
            pl.col("predicate").cast(pl.Categorical),
            text=terms.text_of(literal).str.strip_chars(),
            language=terms.language_of(literal),
        )
        use = triples.group_by("predicate").agg(pl.len(), has_literals=~pl.col("is_edge").all())
        return edges.astype(np.int32), literals.filter(pl.col("text") != ""), use

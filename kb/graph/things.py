"""The graph as features see it: each thing once, and nothing that only restates a fact.

SPARQL and exports see the triples as they were loaded.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from kb.graph import terms
from kb.graph.declarations import declared_inverses, same_nodes, same_predicates
from kb.graph.string_values import string_values
from kb.graph.survey import Survey
from kb.profile import RDFS_LABEL, Marker, Profile, merge, recognise, shipped_profiles

_ENDS = ("subject", "object")


class Things:
    """`relation_names` are those that tables use; `with_edges` counts those of edge lists."""

    def __init__(
        self,
        parts: Sequence[Path],
        own_profiles: Sequence[Profile],
        relation_names: Collection[str],
        with_edges: dict[str, int],
    ) -> None:
        shipped = shipped_profiles()
        vocabulary = merge(list(shipped.values()), own_profiles)
        self.parts = parts
        self.survey = survey = Survey(parts, vocabulary.spellings)
        used = {vocabulary.expand(text): n for text, n in with_edges.items() if ":" in text}
        self.recognised = recognise(survey.counts | used, [*relation_names, *with_edges])
        profile = merge([shipped[name] for name in self.recognised], own_profiles)
        profile = replace(profile, same_predicates=same_predicates(survey, profile))
        self.profile = profile = replace(profile, inverses=declared_inverses(survey, profile))
        self.same = same_nodes(survey, profile)
        self.strings = string_values(survey, profile, relation_names)
        self._marked = {marker: self._find(marker) for marker in profile.markers}
        self.is_changed = survey.is_respelt or bool(self.same.height or profile.same_predicates)
        """Whether `tidy` has altered any quads so far, string values aside."""

    def _find(self, marker: Marker) -> pl.Series | None:
        """None if the pattern alone decides."""
        survey, value = self.survey, pl.col("object")
        if marker.has:
            classes = [f"<{iri}>" for iri in marker.values]
            nodes = survey.triples([marker.has], value.is_in(classes) if classes else True)[
                "subject"
            ]
        elif marker.value_of:
            predicates = [iri for iri in survey.counts if iri.startswith(marker.value_of)]
            fits = terms.is_node(value) & terms.node_of(value).str.contains(marker.pattern)
            nodes = survey.triples(predicates, fits).select(terms.node_of(value)).to_series()
        else:
            return None
        return nodes.filter(nodes.str.contains(marker.pattern)).unique()

    def _is_marked(self, kind: str, iri: pl.Expr) -> pl.Expr:
        own = {marker: nodes for marker, nodes in self._marked.items() if marker.kind == kind}
        tests = [iri.str.contains(marker.pattern) for marker, nodes in own.items() if nodes is None]
        if listed := [nodes for nodes in own.values() if nodes is not None and len(nodes)]:
            tests.append(iri.is_in(pl.concat(listed).implode()))
        return pl.any_horizontal(False, *tests)

    def is_helper(self, iri: pl.Expr) -> pl.Expr:
        return self._is_marked("helper", iri)

    def representatives(self, iris: pl.Series) -> pl.Series:
        return iris.replace(self.same["iri"], self.same["to"]) if self.same.height else iris

    def tidy(self, quads: pl.DataFrame, *, with_string_nodes: bool = True) -> pl.DataFrame:
        triples, profile, value = terms.merged(quads), self.profile, pl.col("object")
        before = triples.height
        if self.survey.is_respelt or any(
            triples["object"].str.starts_with(f"<{other}").any() for other in profile.spellings
        ):
            self.is_changed = True
            triples = triples.with_columns(
                terms.respelt(pl.col(name), profile.spellings).alias(name)
                for name in terms.QUAD_COLUMNS[:3]
            )
        is_record = (self._is_marked("record", terms.node_of(pl.col(end))) for end in _ENDS)
        triples = triples.filter(~pl.any_horizontal(value.str.starts_with("<<"), *is_record))
        self.is_changed |= triples.height < before
        if with_string_nodes and self.strings.height:
            strings = self.strings.with_columns(
                terms.term_of(pl.col("predicate")).alias("predicate")
            )
            nodes = triples.join(strings, on=["predicate", "object"]).with_columns(object="node")
            triples = pl.concat([triples, nodes.select(triples.columns)])
        if profile.same_predicates:
            usual = {f"<{one}>": f"<{other}>" for one, other in profile.same_predicates.items()}
            triples = triples.with_columns(pl.col("predicate").replace(usual))
        return self._joined(triples) if self.same.height else triples

    def _joined(self, triples: pl.DataFrame) -> pl.DataFrame:
        """The facts of a node go to the one that it leads to, and its labels become aliases."""
        same = self.same.with_columns(
            terms.term_of(pl.col(name)).alias(name) for name in ("iri", "to")
        )

        def plays(*roles: str) -> pl.Expr:
            spelt = [f"<{iri}>" for role in roles for iri in self.profile.predicates(role)]
            return pl.col("predicate").is_in(spelt)

        triples = triples.filter(~plays("sameAs", "redirect"))
        if aliases := self.profile.predicates("alias"):
            gives_way = pl.col("subject").is_in(same.filter("is_labelled")["iri"].implode())
            alias = pl.when(plays("label") & gives_way).then(pl.lit(f"<{aliases[0]}>"))
            triples = triples.with_columns(predicate=alias.otherwise("predicate"))
        return triples.with_columns(pl.col(*_ENDS).replace(same["iri"], same["to"]))

    def string_labels(self) -> pl.DataFrame:
        """Quads that label the nodes made for strings."""
        label = next(iter(self.profile.predicates("label")), RDFS_LABEL)
        return (
            self.strings.drop_nulls()
            .unique("node")
            .select(
                subject="node",
                predicate=pl.lit(f"<{label}>"),
                object="label",
                graph=pl.lit(None, pl.String),
            )
        )

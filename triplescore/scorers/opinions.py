"""What another system, such as a language model, says of a pair."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from kb import once
from kb.arrays import positions
from kb.io import notify
from kb.store import Arrays, Kind, Scope
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations, Signals
from triplescore.human_scores import loaded_rows
from triplescore.scorers.base import Case, Scorer, Statement

_IN_FAVOUR = 4


class Opinions(Scorer):
    """It gives the combiner no signal: `best` weighs opinions by how far it finds them right."""

    name = "opinions"
    position = 9
    speaks_first = True
    scope = Scope.GRAPH

    @property
    def key(self) -> list[str]:
        named, own = self.task.revision.relations.named, self.task.relation.predicate
        sources = self.task.revision.manifest.of_kind(Kind.OPINIONS)
        return [source.digest for source in sources if named(source.relation).predicate == own]

    @property
    def is_wanted(self) -> bool:
        return bool(self.key)

    @once
    def given(self) -> Arrays:
        """Sorted `keys` of pairs, and the mean of the `scores` on each."""

        def resolve() -> Arrays:
            task = self.task
            rows = loaded_rows(task.revision, task.relation, Kind.OPINIONS)
            for end, among in (("entity", task.entities), ("type", task.types)):
                found = task.revision.names.candidates(rows[end], among)
                rows = rows.with_columns(
                    pl.when(found.list.len() == 1).then(found.list.first()).alias(f"{end}_node")
                )
            lost = rows.filter(pl.any_horizontal(pl.col("entity_node", "type_node").is_null()))
            for row in lost.head(1).rows(named=True):
                notify(
                    f"{row['file']}, line {row['line']}: {row['entity']}, {row['type']} names no "
                    f"one pair of the store. {lost.height:,} such opinions are not used."
                )
            rows = rows.drop_nulls()
            rows = rows.with_columns(keys=pair_keys(*rows["entity_node", "type_node"].to_numpy().T))
            means = rows.group_by("keys").agg(scores=pl.mean("score")).sort("keys")
            return {name: means[name].to_numpy() for name in means.columns}

        return self.kept("given", resolve)

    @once
    def stored(self) -> Observations:
        return self.observe(self.task.stored)

    def observe(self, candidates: Candidates) -> Observations:
        rows = positions(self.given["keys"], pair_keys(candidates.entities, candidates.types))
        return {self.name: np.append(self.given["scores"], np.nan)[rows].round()}

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return {}

    def statements(self, case: Case) -> Iterator[Statement]:
        opinion = case.observed[self.name][case.row]
        yield Statement(f"A loaded opinion gives it {opinion:.0f}.", opinion >= _IN_FAVOUR)

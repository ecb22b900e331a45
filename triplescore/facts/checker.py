"""Checking and suggesting facts from Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from kb import InputError, KnowledgeBase, PathLike, Relation, Revision, spread
from triplescore.facts.explanation import FactExplanation, explain_fact
from triplescore.facts.model import FactModel
from triplescore.facts.suggesting import relations_open_to, suggest_for, suggest_for_all
from triplescore.rows import origin_of, table_of
from triplescore.scoring_queries import refuse_slow_queries
from triplescore.task import Task, absolute_folders

Triples = Iterable[Sequence[str]] | pl.DataFrame
COLUMNS = ("entity", "relation", "value")


class FactChecker:
    """Says how likely facts are, for any relation between nodes.

    A relation's model is trained on first use and kept in the store.

    Args:
        base: The store.
        seed: The seed of all sampling in training.
        queries: Folders of your own feature queries.
        allow_slow: Run those even if they would take hours.
        keep_models: After a load, apply the last models to the new data, and train none.

    >>> checker = FactChecker(sample)
    >>> facts = [("Isaac Newton", "profession", job) for job in ("Physicist", "Actor")]
    >>> physicist, actor = checker.probability(facts)
    >>> bool(physicist > 10 * actor)
    True
    """

    keep_models = False  # for one that was pickled without it

    def __init__(
        self,
        base: KnowledgeBase,
        *,
        seed: int = 0,
        queries: PathLike | Sequence[PathLike] = (),
        allow_slow: bool = False,
        keep_models: bool = False,
    ) -> None:
        self.base = base
        self.seed = seed
        self.queries = queries
        self.allow_slow = allow_slow
        self.keep_models = keep_models
        self._models: dict[str, FactModel] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_models": {}}

    def fit(self, relation: str | None = None) -> Self:
        """Read the query files again, and train one relation or all. Other calls need no `fit`."""
        self._models = {}
        revision = self.base.revision
        self.trained(revision, self.relations(revision, relation))
        return self

    def relations(
        self, revision: Revision, relation: str | None, entity: str | None = None
    ) -> list[Relation]:
        """The one that is named, else those that an entity could have, else all between nodes."""
        if relation is not None:
            return [revision.relations.get(relation)]
        if entity is not None:
            return relations_open_to(revision, revision.names.resolve([entity]).item())
        if not (found := revision.relations.between_nodes()):
            raise InputError("The store has no facts that link two nodes. Load a graph first.")
        return found

    def model(self, revision: Revision, relation: Relation) -> FactModel:
        model = self._models.get(relation.predicate)
        if model is None or model.task.revision is not revision:
            task = Task(
                revision, relation, self.seed, absolute_folders(self.queries), self.keep_models
            )
            queries = task.queries
            if not self.allow_slow:
                refuse_slow_queries(task, queries)
            model = self._models[relation.predicate] = FactModel(task, queries)
        return model

    def trained(self, revision: Revision, relations: Iterable[Relation]) -> list[FactModel]:
        models = [self.model(revision, relation) for relation in relations]
        # The largest first, so that no core is left waiting for it at the end.
        for _ in spread(
            lambda model: model.arrays,
            sorted(models, key=lambda m: -len(m.table.pairs)),
            "Learning",
        ):
            pass
        return models

    def remarks(self) -> list[str]:
        """With `keep_models`, how old the models are that were used so far."""
        used = (model for model in self._models.values() if model.is_open)
        return [remark for model in used for remark in model.age_remarks()]

    def probability(self, triples: Triples) -> np.ndarray:
        """For each (entity, relation, value), the chance that it holds, by the rest of the graph.

        It is the same whether or not the fact is stored.
        """
        return self._check(self.base.revision, table_of(triples, COLUMNS))["probability"].to_numpy()

    def check(self, triples: Triples, *, ids: bool = False) -> pl.DataFrame:
        """A row for each triple, in order, with its `probability`."""
        revision, asked = self.base.revision, table_of(triples, COLUMNS)
        found = self._check(revision, asked)
        if ids:
            return _named(revision, found, ids)
        spelt = {
            end: pl.Series(
                revision.names.spellings(asked[end], found[end].to_numpy()), dtype=pl.String
            )
            for end in ("entity", "value")
        }
        return found.with_columns(**spelt, relation=asked["relation"])

    def doubtful(
        self,
        relation: str | None = None,
        *,
        entity: str | None = None,
        limit: int | None = None,
        ids: bool = False,
    ) -> pl.DataFrame:
        """Stored facts, the most doubtful first. Their `probability` counts their being stored."""
        revision = self.base.revision

        def doubts(model: FactModel) -> pl.DataFrame:
            pairs = model.task.graph_pairs
            if entity is None:
                return _facts(model, *pairs.T, model.stored_probabilities)
            pairs = pairs[pairs[:, 0] == _entity_of(model, entity)]
            return _facts(model, *pairs.T, model.probability_if_stated(*pairs.T))

        models = self.trained(revision, self.relations(revision, relation, entity))
        return _listed(
            revision, spread(doubts, models, "Checking"), pl.col("probability"), limit, ids
        )

    def suggest(
        self,
        entity: str | None = None,
        relation: str | None = None,
        *,
        limit: int | None = 20,
        ids: bool = False,
    ) -> pl.DataFrame:
        """Facts that are not stored, the likeliest first."""
        revision = self.base.revision

        def search(model: FactModel) -> pl.DataFrame:
            found = (
                suggest_for_all(model)
                if entity is None
                else suggest_for(model, np.array([_entity_of(model, entity)]))
            )
            return _facts(model, found["entities"], found["values"], found["probabilities"])

        models = self.trained(revision, self.relations(revision, relation, entity))
        return _listed(
            revision, spread(search, models, "Searching"), -pl.col("probability"), limit, ids
        )

    def explain(self, entity: str, relation: str, value: str) -> FactExplanation:
        """The rules for and against a fact, stored or not."""
        revision = self.base.revision
        model = self.model(revision, revision.relations.get(relation))
        (node,) = revision.names.resolve([value], among=model.table.values)
        return explain_fact(model, _entity_of(model, entity), int(node))

    def _check(self, revision: Revision, asked: pl.DataFrame) -> pl.DataFrame:
        where, jobs = origin_of(asked), []
        # All names are resolved before anything is trained, so that a slip shows at once.
        for (text,), own in asked.with_row_index("row").group_by("relation", maintain_order=True):
            try:
                model = self.model(revision, revision.relations.get(str(text)))
            except InputError as error:
                raise type(error)(f"{where(own['row'][0])}: {error}" if where else error) from None
            entities = revision.names.resolve(
                own["entity"], among=model.table.entities, where=origin_of(own)
            )
            values = revision.names.resolve(
                own["value"], among=model.table.values, where=origin_of(own)
            )
            jobs.append((model, entities, values, own["row"]))
        self.trained(revision, [model.task.relation for model, *_ in jobs])

        def check(job: tuple[FactModel, np.ndarray, np.ndarray, pl.Series]) -> pl.DataFrame:
            model, entities, values, rows = job
            return _facts(
                model, entities, values, model.probability(entities, values)
            ).with_columns(rows)

        found = pl.concat(
            [_NO_FACTS.with_columns(row=pl.lit(0, pl.UInt32)), *spread(check, jobs, "Checking")]
        )
        return found.sort("row").drop("row")


_NO_FACTS = pl.DataFrame(
    schema={"entity": pl.Int32, "relation": pl.String, "value": pl.Int32, "probability": pl.Float64}
)


def _entity_of(model: FactModel, name: str) -> int:
    return int(model.task.revision.names.resolve([name], among=model.table.entities)[0])


def _facts(model: FactModel, *columns: np.ndarray) -> pl.DataFrame:
    facts = pl.DataFrame(dict(zip(("entity", "value", "probability"), columns, strict=True)))
    facts = facts.with_columns(relation=pl.lit(model.task.title))
    return facts.select(_NO_FACTS.columns).cast(_NO_FACTS.schema)


def _listed(
    revision: Revision, parts: Iterable[pl.DataFrame], order: pl.Expr, limit: int | None, ids: bool
) -> pl.DataFrame:
    if limit is not None and limit < 0:
        raise InputError("The limit must be 0 or more, or None for all.")
    return _named(revision, pl.concat([_NO_FACTS, *parts]).sort(order, *COLUMNS)[:limit], ids)


def _named(revision: Revision, facts: pl.DataFrame, ids: bool) -> pl.DataFrame:
    name = revision.snapshot.iris if ids else revision.names.identifiers
    if ids:
        predicates = {
            text: revision.relations.get(text).predicate for text in facts["relation"].unique()
        }
        facts = facts.with_columns(pl.col("relation").replace(predicates))
    ends = ("entity", "value")
    return facts.with_columns(
        pl.Series(end, name(facts[end].to_numpy()), pl.String) for end in ends
    )

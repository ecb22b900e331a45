"""Scoring from Python."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from kb import InputError, KbWarning, KnowledgeBase, PathLike, Revision
from triplescore.human_scores import resolve_pairs
from triplescore.method import Method
from triplescore.rows import table_of
from triplescore.task import Task, absolute_folders

if TYPE_CHECKING:
    from triplescore.explain.explanation import Explanation

_PAIR = ("entity", "type")
METHODS = ("best", "bokchoy")

Pairs = Iterable[Sequence[str]] | pl.DataFrame


class TripleScorer:
    """Scores from 0 to 7 how strongly entities belong to types, for one relation.

    Models are trained on first use and kept in the store.

    Args:
        base: The store.
        relation: A relation's name, or its predicate's IRI.
        method: "best", or "bokchoy" for the method of the paper.
        seed: The seed of all sampling in training.
        queries: Folders of your own feature queries.
        allow_slow: Run those even if they would take hours.
        embeddings: True, or a model's folder, to use a sentence model too.
        keep_models: After a load, apply the last models to the new data, and train none.

    >>> TripleScorer(sample, "profession").predict([("Albert Einstein", "Physicist")]).tolist()
    [7]
    """

    keep_models = False  # for one that was pickled without it

    def __init__(
        self,
        base: KnowledgeBase,
        relation: str,
        *,
        method: str = "best",
        seed: int = 0,
        queries: PathLike | Sequence[PathLike] = (),
        allow_slow: bool = False,
        embeddings: bool | PathLike = False,
        keep_models: bool = False,
    ) -> None:
        self.base = base
        self.relation = relation
        self.method = method
        self.seed = seed
        self.queries = queries
        self.allow_slow = allow_slow
        self.embeddings = embeddings
        self.keep_models = keep_models
        self._method: Method[Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_method": None}

    def _open(self, revision: Revision) -> Method[Any]:
        if self.method not in METHODS:
            raise InputError(f'There is no method "{self.method}". Choose best or bokchoy.')
        task = Task(
            revision,
            revision.relations.get(self.relation),
            self.seed,
            absolute_folders(self.queries),
            self.keep_models,
        )
        if self.method == "bokchoy":
            if self.keep_models:
                raise InputError(
                    "Only the method best can keep its models. Leave one of the two out."
                )
            from triplescore.bokchoy.method import Bokchoy

            return Bokchoy(task)
        from triplescore.best.method import Best

        return Best(task, allow_slow=self.allow_slow, embeddings=self.embeddings)

    @property
    def method_(self) -> Method[Any]:
        """The method named by `method`, with its models for the store's latest revision."""
        revision = self.base.revision
        if self._method is None or self._method.task.revision is not revision:
            self._method = self._open(revision)
        return self._method

    def fit(self) -> Self:
        """Read the query files again, and train whatever the store does not hold yet."""
        self._method = None
        self.method_.fitted  # noqa: B018
        return self

    def predict(self, pairs: Pairs) -> np.ndarray:
        """The score of each (entity, type), given by name, id or IRI."""
        method = self.method_
        return method.rate(*_resolved(method.task, table_of(pairs, _PAIR)))["score"]

    def scores(self, pairs: Pairs | None = None, *, ids: bool = False) -> pl.DataFrame:
        """A row for each pair, or for every stored pair, with all that is known of its score."""
        method = self.method_
        if pairs is None:
            stored = method.task.stored
            table = _rated(method, stored.entities, stored.types, ids)
            return table.sort("entity", "type", maintain_order=True)
        asked = table_of(pairs, _PAIR)
        entities, types = _resolved(method.task, asked)
        table = _rated(method, entities, types, ids)
        if ids:
            return table
        spell = method.task.revision.names.spellings
        return table.with_columns(
            entity=pl.Series(
                spell(asked["entity"], entities, method.task.entities), dtype=pl.String
            ),
            type=pl.Series(spell(asked["type"], types, method.task.types), dtype=pl.String),
        )

    def rank(
        self, *, entity: str | None = None, type: str | None = None, ids: bool = False
    ) -> pl.DataFrame:
        """An entity's stored types, or a type's entities, strongest first."""
        if entity is not None and type is not None:
            return self.scores([(entity, type)], ids=ids)
        method = self.method_
        task, names = method.task, method.task.revision.names
        keep = np.ones(len(task.stored), dtype=bool)
        if entity is not None:
            keep = task.stored.entities == names.resolve([entity], among=task.entities)[0]
        if type is not None:
            keep = task.stored.types == names.resolve([type], among=task.types)[0]
        table = _rated(method, task.stored.entities[keep], task.stored.types[keep], ids)
        return table.sort(-pl.col("score"), -pl.col("expected"), "entity", "type")

    def unsure(self, count: int, *, ids: bool = False) -> pl.DataFrame:
        """The stored pairs that are most worth a human score, as `scores` gives them.

        Those are uncertain, of entities that are known well enough to judge, and of many types.
        """
        method = self.method_
        stored, snapshot = method.task.stored, method.task.revision.snapshot
        spread = method.rate(stored.entities, stored.types)["spread"]
        worth = pl.DataFrame(
            {
                "type": stored.types,
                "worth": spread**2 * np.log(2 + snapshot.degrees(stored.entities)),
            }
        )
        place = pl.col("worth").rank("ordinal", descending=True).over("type")
        ranked = (
            worth.with_row_index()
            .filter(pl.col("worth") > 0)
            .sort(-pl.col("worth") / place.sqrt().sqrt(), "index")
        )
        rows = ranked["index"].head(max(count, 0)).to_numpy()
        return _rated(method, stored.entities[rows], stored.types[rows], ids)

    def explain(self, entity: str, type: str) -> Explanation:
        """Why a pair has its score."""
        from triplescore.explain.gathering import explain

        method = self.method_
        entities, types = resolve_pairs(method.task, table_of([(entity, type)], _PAIR))
        return explain(method, int(entities[0]), int(types[0]))

    def save(self) -> None:
        """Write the scores of all stored pairs into the named graph `urn:triplescore:scores`."""
        from triplescore.saving import save_scores

        save_scores(self.method_)


def _resolved(task: Task, pairs: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    entities, types = resolve_pairs(task, pairs)
    if len(strangers := types[~np.isin(types, task.types)]):
        (name,) = task.revision.names.labels(strangers[:1])
        more = f" So it is in {len(strangers) - 1:,} more of the pairs." * (len(strangers) > 1)
        warnings.warn(
            f"{name} is no {task.title} of any entity in the store.{more}", KbWarning, stacklevel=3
        )
    return entities, types


def _rated(method: Method[Any], entities: np.ndarray, types: np.ndarray, ids: bool) -> pl.DataFrame:
    revision = method.task.revision
    ends = {"entity": (entities, method.task.entities), "type": (types, method.task.types)}
    names = [
        pl.Series(
            end,
            revision.snapshot.iris(nodes) if ids else revision.names.identifiers(nodes, among),
            pl.String,
        )
        for end, (nodes, among) in ends.items()
    ]
    rated = [
        pl.Series(*column, nan_to_null=True) for column in method.rate(entities, types).items()
    ]
    votes = [scorer.name for scorer in method.scorers]
    return pl.DataFrame([*names, *rated]).cast(dict.fromkeys(votes, pl.Int64))

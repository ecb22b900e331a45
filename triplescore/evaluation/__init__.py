"""Grade scores against human ones, never on an entity whose scores a model was fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from kb import InputError, KnowledgeBase, PathLike
from triplescore.evaluation.cross_validation import predict_out_of_sample
from triplescore.evaluation.predictions import match_predictions
from triplescore.evaluation.summary import summarise
from triplescore.human_scores import loaded_rows, read_scores


@dataclass(frozen=True)
class Evaluation:
    summary: pl.DataFrame
    """A row for each relation, set of triples and system: ACC, ASD, TAU and 95% intervals."""
    triples: pl.DataFrame
    """A row for each triple, system and repeat, with its `human` and `predicted` score."""

    def plot(self, path: PathLike) -> None:
        from triplescore.evaluation.plot import draw

        draw(self.summary, self.triples, Path(path))


def _loaded(base: KnowledgeBase, relation: str | None) -> pl.DataFrame:
    revision = base.revision
    return loaded_rows(revision, revision.relations.get(relation) if relation else None)


def has_human_scores(base: KnowledgeBase, relation: str | None) -> bool:
    return not _loaded(base, relation).is_empty()


def evaluate(
    base: KnowledgeBase,
    gold: Sequence[PathLike] = (),
    *,
    relation: str | None = None,
    predictions: Sequence[PathLike] = (),
    ablation: bool = False,
    repeats: int = 5,
    **options: Any,
) -> Evaluation:
    """Grade a method, or the files in `predictions`, on `gold`, else on the loaded human scores.

    `options` are those of `TripleScorer`.
    """
    files = [read_scores(Path(path), relation) for path in gold]
    human = pl.concat(files) if files else _loaded(base, relation)
    if human.is_empty():
        raise InputError(
            "There are no human scores to grade against. Give a file of entity, type and score, "
            "or load one named RELATION.train."
        )
    if predictions and ablation:
        raise InputError("--ablation takes kb's own method apart. Leave out --predictions.")
    if repeats < 1:
        raise InputError("Give --repeats 1 or more.")
    if predictions:
        triples = match_predictions(base, human, list(map(Path, predictions)), all_of=bool(gold))
    else:
        triples = predict_out_of_sample(base, human, ablation=ablation, repeats=repeats, **options)
    return Evaluation(summarise(triples), triples)

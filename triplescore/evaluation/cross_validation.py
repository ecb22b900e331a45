"""Score triples with models that were not fitted on their entities' human scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kb import KnowledgeBase
from kb.io import notify, progress
from triplescore.api import TripleScorer
from triplescore.human_scores import SCORED_COLUMNS, loaded_scores, resolve_scores
from triplescore.method import Method, ScoredEvidence
from triplescore.triggers.mentions import is_described

FOLDS = 10


@dataclass(frozen=True)
class _Relation:
    """One relation's rows: those to grade, then those loaded. A triple can be among both."""

    method: Method[Any]
    rows: pl.DataFrame
    is_graded: np.ndarray


class _Fold(NamedTuple):
    entities: np.ndarray
    default_fold: int


def _prepare(
    base: KnowledgeBase, human: pl.DataFrame, options: Mapping[str, Any]
) -> list[_Relation]:
    relations = base.revision.relations
    found = {text: relations.get(text) for text in set(human["relation"])}
    human = human.with_columns(
        pl.col("relation").replace({text: one.predicate for text, one in found.items()})
    )

    def prepare(predicate: str) -> _Relation:
        method = TripleScorer(base, predicate, **options).method_
        graded = resolve_scores(method.task, human.filter(relation=predicate))
        rows = pl.concat([graded, loaded_scores(method.task)])
        return _Relation(method, rows, np.arange(rows.height) < graded.height)

    return sorted(map(prepare, set(human["relation"])), key=lambda one: one.method.task.title)


def _folds(relations: list[_Relation], repeats: int) -> list[list[_Fold]]:
    """For each repeat, the folds. None spans two folds of what ships with kb.

    Entities whose scores nothing was fitted on form one more fold, and so get users' own scores.
    """
    entities = np.concatenate([relation.rows["entity"].to_numpy() for relation in relations])
    is_graded = np.concatenate([relation.is_graded for relation in relations])
    graded, method = np.unique(entities[is_graded]), relations[0].method
    is_loaded, default_folds = np.isin(graded, entities[~is_graded]), method.default_folds(graded)

    def deal(repeat: int) -> Iterator[_Fold]:
        for fold in np.unique(default_folds).tolist():
            own = graded[is_loaded & (default_folds == fold)]
            count = max(round(FOLDS * len(own) / max(is_loaded.sum(), 1)), 1)
            parts = np.array_split(method.task.random("folds", repeat).permutation(own), count)
            parts.append(graded[~is_loaded & (default_folds == fold)])
            yield from (_Fold(part, fold) for part in parts if len(part))

    return [list(deal(repeat)) for repeat in range(repeats if is_loaded.any() else 1)]


def _predict(
    relations: list[_Relation],
    title: str,
    scored: list[ScoredEvidence],
    folds: list[list[_Fold]],
    ablation: bool,
) -> Iterator[pl.DataFrame]:
    with progress(f"Cross-validating {title}", sum(map(len, folds))) as advance:
        for repeat, own in enumerate(folds):
            for fold in own:
                for relation, part in zip(relations, scored, strict=True):
                    is_held_out = np.isin(part.entities, fold.entities)
                    fit = relation.method.fit(
                        part.only(~is_held_out & ~relation.is_graded), fold.default_fold
                    )
                    graded = part.only(relation.is_graded & is_held_out)
                    for frame in _grade(relation.method, title, graded, fit, ablation):
                        yield frame.with_columns(repeat=repeat)
                advance(1)


def _grade(
    method: Method[Any], title: str, graded: ScoredEvidence, fit: Any, ablation: bool
) -> Iterator[pl.DataFrame]:
    evidence, asked = graded.evidence, graded.evidence.asked
    scores = {title: method.judge(evidence, fit).score}
    answered = np.zeros(len(evidence.candidates), dtype=bool)
    if ablation and (variants := method.ablations(evidence, fit)):
        scores |= variants
        answered[:] = ~np.isnan(list(method.votes(evidence).values())).any(axis=0)
    rows = pl.DataFrame(
        {
            "entity": graded.entities,
            "type": evidence.candidates.types[asked],
            "human": graded.scores,
            "described": is_described(method.task, graded.entities),
            "answered": answered[asked],
        }
    ).with_columns(relation=pl.lit(method.task.title))
    for name, values in scores.items():
        named = rows.with_columns(system=pl.lit(name), predicted=values[asked].astype(float))
        yield (named if name == title else named.filter("answered")).cast({"predicted": pl.Int64})


def predict_out_of_sample(
    base: KnowledgeBase, human: pl.DataFrame, *, ablation: bool, repeats: int, **options: Any
) -> pl.DataFrame:
    relations = _prepare(base, human, options)
    folds = _folds(relations, repeats)
    scores = [relation.rows.select(SCORED_COLUMNS) for relation in relations]
    methods = [relation.method for relation in relations]
    scored = [method.scored(rows) for method, rows in zip(methods, scores, strict=True)]
    frames = list(_predict(relations, methods[0].name, scored, folds, ablation))
    variants = [method.variants(rows) for method, rows in zip(methods, scores, strict=True)]
    for variant in zip(*variants, strict=True) if ablation else ():
        frames += _predict(relations, variant[0][0], [part for _, part in variant], folds, False)
    triples = pl.concat(frames)
    if ablation and triples["system"].n_unique() == 1:
        notify("No ablation: it needs triples that all four scorers answer, from text and a graph.")
    names = base.revision.names
    return triples.with_columns(
        subject="entity",
        entity=pl.Series(names.labels(triples["entity"].to_numpy())),
        type=pl.Series(names.labels(triples["type"].to_numpy())),
    )

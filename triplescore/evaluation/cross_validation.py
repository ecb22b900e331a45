"""Score triples with models that were not fitted on their entities' human scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kb import InputError, KnowledgeBase
from kb.io import notify, progress
from kb.store import Kind
from triplescore.api import TripleScorer
from triplescore.human_scores import SCORED_COLUMNS, loaded_scores, resolve_scores
from triplescore.method import Method, ScoredEvidence

FOLDS = 10


@dataclass(frozen=True)
class _Relation:
    """One relation's rows: those to grade, then those loaded. A triple can be among both."""

    method: Method[Any]
    rows: pl.DataFrame
    is_graded: np.ndarray
    default_saw: np.ndarray


def _prepare(
    base: KnowledgeBase, human: pl.DataFrame, options: Mapping[str, Any]
) -> list[_Relation]:
    revision = base.revision
    loaded = revision.sources.table(Kind.HUMAN_SCORES)["relation"]
    names = {text: revision.relations.get(text).name for text in {*human["relation"], *loaded}}
    human = human.with_columns(pl.col("relation").replace(names))

    def prepare(name: str) -> _Relation:
        method = TripleScorer(base, name, **options).method_
        graded = resolve_scores(method.task, human.filter(pl.col("relation") == name))
        rows = pl.concat([graded, loaded_scores(method.task)])
        is_graded = np.arange(rows.height) < graded.height
        return _Relation(method, rows, is_graded, method.default_saw(rows["entity"].to_numpy()))

    relations = [prepare(name) for name in sorted(set(human["relation"]))]
    if any((relation.default_saw & relation.is_graded).any() for relation in relations):
        others = sorted(set(names.values()) - set(human["relation"]))
        relations += [prepare(name) for name in others]
    return relations


def _held_out_entities(relations: list[_Relation], repeats: int) -> list[list[np.ndarray]]:
    """For each repeat, the entities of each fold.

    Those whose scores nothing was fitted on form one more fold, and so get users' own scores.
    """
    entities = np.concatenate([relation.rows["entity"].to_numpy() for relation in relations])
    is_graded = np.concatenate([relation.is_graded for relation in relations])
    is_used = ~is_graded | np.concatenate([relation.default_saw for relation in relations])
    used = np.intersect1d(entities[is_graded], entities[is_used])
    unused = np.setdiff1d(entities[is_graded], used)
    if not len(used):
        return [[unused]]
    task = relations[0].method.task
    orders = (task.random("folds", repeat).permutation(used) for repeat in range(repeats))
    return [[f for f in (*np.array_split(order, FOLDS), unused) if len(f)] for order in orders]


def _fits(
    relations: list[_Relation], scored: list[ScoredEvidence], held_out: np.ndarray
) -> list[Any]:
    usable = [~np.isin(part.entities, held_out) for part in scored]
    parts = list(zip(relations, scored, usable, strict=True))
    start = None
    if any(relation.default_saw[~keep].any() for relation, _, keep in parts):
        # The shipped default has seen graded entities, so it is made again without this fold.
        pool = [part.only(keep) for _, part, keep in parts]
        pool = [part.only(_first_of_each_pair(part)) for part in pool]
        if not any(len(part.scores) for part in pool):
            raise InputError(
                "The default combiner was fitted on this entity's human scores, and there are no "
                "others to fit it on again. Give scores of more entities."
            )
        start = relations[0].method.fit_default(pool)
    return [r.method.fit(part.only(keep & ~r.is_graded), start) for r, part, keep in parts]


def _first_of_each_pair(scored: ScoredEvidence) -> np.ndarray:
    return np.unique(scored.evidence.asked, return_index=True)[1]


def _predict(
    relations: list[_Relation],
    title: str,
    scored: list[ScoredEvidence],
    folds: list[list[np.ndarray]],
    ablation: bool,
) -> Iterator[pl.DataFrame]:
    with progress(f"Cross-validating {title}", sum(map(len, folds))) as advance:
        for repeat, held_out_sets in enumerate(folds):
            for held_out in held_out_sets:
                fits = _fits(relations, scored, held_out)
                for relation, part, fit in zip(relations, scored, fits, strict=True):
                    graded = part.only(relation.is_graded & np.isin(part.entities, held_out))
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
            "described": evidence.observed["described"][asked],
            "answered": answered[asked],
        }
    ).with_columns(relation=pl.lit(method.task.relation.name))
    for name, values in scores.items():
        named = rows.with_columns(system=pl.lit(name), predicted=values[asked].astype(float))
        yield (named if name == title else named.filter("answered")).cast({"predicted": pl.Int64})


def predict_out_of_sample(
    base: KnowledgeBase, human: pl.DataFrame, *, ablation: bool, repeats: int, **options: Any
) -> pl.DataFrame:
    relations = _prepare(base, human, options)
    folds = _held_out_entities(relations, repeats)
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

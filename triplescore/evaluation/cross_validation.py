"""Score labelled triples with models that were not fitted on their entities' labels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kb.base import KnowledgeBase
from kb.errors import InputError
from kb.progress import notify, progress
from kb.store.manifest import Kind
from triplescore.best.method import Best
from triplescore.ensemble import Bokchoy
from triplescore.labels import SCORED_COLUMNS, loaded_scores, resolve_scores
from triplescore.method import Labelled, Method
from triplescore.scorer import TripleScorer

FOLDS = 10


@dataclass(frozen=True)
class _Relation:
    """One relation's rows: those to grade, then those loaded. A triple can be among both."""

    system: Method[Any]
    rows: pl.DataFrame
    is_graded: np.ndarray
    default_saw: np.ndarray


def _prepare(
    base: KnowledgeBase, human: pl.DataFrame, options: Mapping[str, Any]
) -> list[_Relation]:
    state = base.state
    loaded = state.table(Kind.LABELS)["relation"]
    names = {text: state.relation(text).name for text in {*human["relation"], *loaded}}
    human = human.with_columns(pl.col("relation").replace(names))

    def prepare(name: str) -> _Relation:
        system = TripleScorer(base, name, **options).system
        graded = resolve_scores(system.task, human.filter(pl.col("relation") == name))
        rows = pl.concat([graded, loaded_scores(system.task)])
        is_graded = np.arange(rows.height) < graded.height
        return _Relation(system, rows, is_graded, system.default_saw(rows["entity"].to_numpy()))

    relations = [prepare(name) for name in sorted(set(human["relation"]))]
    if any((relation.default_saw & relation.is_graded).any() for relation in relations):
        others = sorted(set(names.values()) - set(human["relation"]))
        relations += [prepare(name) for name in others]
    return relations


def _held_out_entities(relations: list[_Relation], repeats: int) -> list[list[np.ndarray]]:
    """For each repeat, the entities of each fold.

    Those whose labels nothing was fitted on form one more fold, and so get users' own scores.
    """
    entities = np.concatenate([relation.rows["entity"].to_numpy() for relation in relations])
    is_graded = np.concatenate([relation.is_graded for relation in relations])
    is_used = ~is_graded | np.concatenate([relation.default_saw for relation in relations])
    used = np.intersect1d(entities[is_graded], entities[is_used])
    unused = np.setdiff1d(entities[is_graded], used)
    if not len(used):
        return [[unused]]
    task = relations[0].system.task
    orders = (task.random("folds", repeat).permutation(used) for repeat in range(repeats))
    return [[f for f in (*np.array_split(order, FOLDS), unused) if len(f)] for order in orders]


def _fits(relations: list[_Relation], labelled: list[Labelled], held_out: np.ndarray) -> list[Any]:
    usable = [~np.isin(part.entities, held_out) for part in labelled]
    parts = list(zip(relations, labelled, usable, strict=True))
    start = None
    if any(relation.default_saw[~keep].any() for relation, _, keep in parts):
        # The shipped default has seen graded entities, so it is made again without this fold.
        pool = [part.only(keep) for _, part, keep in parts]
        pool = [part.only(_first_of_each_pair(part)) for part in pool]
        if not any(len(part.scores) for part in pool):
            raise InputError(
                "The default combiner was fitted on this entity's labels, and there are no others "
                "to fit it on again. Give labels of more entities."
            )
        start = relations[0].system.fit_default(pool)
    return [r.system.fit(part.only(keep & ~r.is_graded), start) for r, part, keep in parts]


def _first_of_each_pair(labelled: Labelled) -> np.ndarray:
    return np.unique(labelled.evidence.asked, return_index=True)[1]


def _predict(
    relations: list[_Relation],
    title: str,
    labelled: list[Labelled],
    folds: list[list[np.ndarray]],
    ablation: bool,
) -> Iterator[pl.DataFrame]:
    with progress(f"Cross-validating {title}", sum(map(len, folds))) as advance:
        for repeat, held_out_sets in enumerate(folds):
            for held_out in held_out_sets:
                fits = _fits(relations, labelled, held_out)
                for relation, part, fit in zip(relations, labelled, fits, strict=True):
                    graded = part.only(relation.is_graded & np.isin(part.entities, held_out))
                    for frame in _grade(relation.system, title, graded, fit, ablation):
                        yield frame.with_columns(repeat=repeat)
                advance(1)


def _grade(
    system: Method[Any], title: str, graded: Labelled, fit: Any, ablation: bool
) -> Iterator[pl.DataFrame]:
    evidence, asked = graded.evidence, graded.evidence.asked
    scores = {title: system.judge(evidence, fit)["score"]}
    answered = np.zeros(len(evidence.candidates), dtype=bool)
    if ablation and isinstance(system, Bokchoy):
        scores |= system.ablations(evidence, fit)
        answered[:] = ~np.isnan(list(system.votes(evidence).values())).any(axis=0)
    rows = pl.DataFrame(
        {
            "entity": graded.entities,
            "type": evidence.candidates.types[asked],
            "human": graded.scores,
            "described": evidence.columns["described"][asked],
            "answered": answered[asked],
        }
    ).with_columns(relation=pl.lit(system.task.relation.name))
    for name, values in scores.items():
        named = rows.with_columns(system=pl.lit(name), predicted=values[asked].astype(float))
        yield (named if name == title else named.filter("answered")).cast({"predicted": pl.Int64})


def predict_out_of_sample(
    base: KnowledgeBase, human: pl.DataFrame, *, ablation: bool, repeats: int, **options: Any
) -> pl.DataFrame:
    relations = _prepare(base, human, options)
    folds = _held_out_entities(relations, repeats)
    scores = [relation.rows.select(SCORED_COLUMNS) for relation in relations]
    systems = [relation.system for relation in relations]
    labelled = [system.labelled(rows) for system, rows in zip(systems, scores, strict=True)]
    frames = list(_predict(relations, systems[0].name, labelled, folds, ablation))
    variants = [
        system.variants(rows)
        for system, rows in zip(systems, scores, strict=True)
        if ablation and isinstance(system, Best)
    ]
    for variant in zip(*variants, strict=True):
        frames += _predict(relations, variant[0][0], [part for _, part in variant], folds, False)
    triples = pl.concat(frames)
    if ablation and not variants and not triples["answered"].any():
        notify("No ablation: it needs triples that all four scorers answer, from text and a graph.")
    names = base.state.names
    return triples.with_columns(
        subject="entity",
        entity=pl.Series(names.labels(triples["entity"].to_numpy())),
        type=pl.Series(names.labels(triples["type"].to_numpy())),
    )

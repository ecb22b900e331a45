"""Grade checking and suggesting on facts that are hidden from the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kb import InputError, KnowledgeBase, spread
from kb.arrays import positions
from kb.io import notify
from triplescore.candidates import pair_keys
from triplescore.facts.checker import FactChecker
from triplescore.facts.model import FactModel

_FEWEST_ENTITIES = 20
_MOST_RELATIONS = 5
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 1_000
_PAIRS, _PAIRS_ON_OXIGRAPH = 400_000, 20_000


def evaluate_facts(
    base: KnowledgeBase, *, relation: str | None = None, ablation: bool = False, **options: Any
) -> pl.DataFrame:
    """A row for each relation and system. `options` are those of `FactChecker`.

    A fifth of the entities take no part in training, and each has one fact hidden. `AUC` sets it
    against false values drawn by frequency; `MRR` and `hits@N` rank it among the relation's values.
    """
    checker, revision = FactChecker(base, **options), base.revision
    models = [checker.model(revision, one) for one in checker.relations(revision, relation)]
    models = [
        m for m in models if len(m.table.entities) >= _FEWEST_ENTITIES and len(m.table.values) > 1
    ]
    if not models:
        raise InputError(
            f"Grading needs human scores, or a relation with {_FEWEST_ENTITIES} entities and "
            "several "
            "values. Load a file named RELATION.train, or a larger graph."
        )
    if len(models) > _MOST_RELATIONS:
        notify(
            f"These are the {_MOST_RELATIONS} largest of {len(models)} relations. --relation "
            "gives another."
        )
    largest = sorted(models, key=lambda model: -len(model.table.pairs))[:_MOST_RELATIONS]
    graded = spread(lambda model: list(_grade(model, ablation)), largest, "Grading")
    return pl.DataFrame([row for rows in graded for row in rows])


def _grade(whole: FactModel, ablation: bool) -> Iterator[dict[str, Any]]:
    task, values = whole.task, whole.table.values
    random, queries = task.random("hidden facts"), task.queries
    budget = (_PAIRS if whole.is_planned else _PAIRS_ON_OXIGRAPH) // len(values)
    count = min(int(_HELD_OUT_SHARE * len(task.graph_entities)), _MOST_HELD_OUT, max(budget, 20))
    entities = np.sort(random.permutation(task.graph_entities)[:count])
    first, last = np.searchsorted(task.graph_pairs[:, 0], [entities, entities + 1])
    hidden = task.graph_pairs[random.integers(first, last), 1]
    asked = np.repeat(entities, len(values)), np.tile(values, count), np.repeat(hidden, len(values))
    is_false = positions(task.graph_keys, pair_keys(*asked[:2])).reshape(count, -1) < 0
    others = task.graph_pairs[~np.isin(task.graph_pairs[:, 0], entities), 1]
    frequency = np.bincount(positions(values, others), minlength=len(values))

    def measures(system: str, missing: np.ndarray, stated: np.ndarray) -> dict[str, Any]:
        def ahead(odds: np.ndarray) -> np.ndarray:
            """1 where a false value beats the hidden one, and a half for a tie."""
            odds = odds.reshape(count, -1)
            own = odds[np.arange(count), positions(values, hidden), None]
            return is_false * (np.sign(odds - own) + 1) / 2

        ranks, weights = 1 + ahead(missing).sum(axis=1), is_false @ frequency
        beaten = (ahead(stated) @ frequency)[weights > 0] / weights[weights > 0]
        return {
            "relation": task.title,
            "system": system,
            "n": count,
            "AUC": 1 - float(beaten.mean()) if len(beaten) else None,
            "MRR": float(np.mean(1 / ranks)),
            "hits@1": float(np.mean(ranks <= 1)),
            "hits@10": float(np.mean(ranks <= 10)),
        }

    yield measures("commonest value", *[np.tile(frequency, count)] * 2)
    variants = {"kb": (queries, True)}
    if ablation:
        variants |= {
            f"kb - {q.name}.rq": ([o for o in queries if o is not q], True) for q in queries
        }
        variants |= {"kb - text": (queries, False)} if whole.corpora else {}
    for system, (own, with_text) in variants.items():
        parts = list(FactModel(task, own, with_text=with_text, held_out=entities).assess(*asked))
        yield measures(
            system, *(np.concatenate([p[n] for p in parts]) for n in ("missing", "stated"))
        )

"""The Cup's measures for each relation, set of triples and system, beside a constant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from triplescore.evaluation.metrics import Quality, from_totals, subject_totals
from triplescore.scale import TOLERANCE, TOP_SCORE

RESAMPLES = 1_000
POOLED = "pooled"
ANSWERED = "answered by all"


def _measure(rows: pl.DataFrame) -> dict[str, Any]:
    """Means over the repeats, with intervals from resampling entities."""
    # TAU is per entity and relation, but an entity is resampled with all its relations.
    groups = rows.with_columns(group=pl.struct("subject", "relation").rank("dense"))
    repeats = groups.partition_by("repeat")
    totals = np.mean(
        [subject_totals(r["predicted"], r["human"], r["group"]) for r in repeats], axis=0
    )
    owners = groups.unique("group").sort("group")["subject"].rank("dense").to_numpy() - 1
    by_entity = np.zeros((owners.max() + 1, 5))
    np.add.at(by_entity, owners, np.column_stack([totals, np.ones(len(totals))]))
    random = np.random.default_rng(0)
    draws = (random.integers(len(by_entity), size=len(by_entity)) for _ in range(RESAMPLES))
    triples, hits, error, tau, subjects = np.array(
        [by_entity[draw].sum(axis=0) for draw in draws]
    ).T
    bounds = np.percentile([hits / triples, error / triples, tau / subjects], [2.5, 97.5], axis=1)
    measures: dict[str, Any] = dict(zip(Quality._fields, from_totals(totals), strict=True))
    for name, (low, high) in zip(Quality._fields, bounds.T, strict=True):
        measures |= {f"{name}_low": float(low), f"{name}_high": float(high)}
    return {"n": repeats[0].height, **measures}


def _best_constant(human: np.ndarray) -> int:
    """The constant with the best ACC on these very scores, which favours the baseline."""
    errors = np.abs(human[:, None] - np.arange(TOP_SCORE + 1))
    return int(np.lexsort((errors.sum(axis=0), -(errors <= TOLERANCE).sum(axis=0)))[0])


def summarise(triples: pl.DataFrame) -> pl.DataFrame:
    main = triples["system"][0]
    whole = triples.filter(system=main, repeat=0)
    constant = _best_constant(whole["human"].to_numpy())
    baseline = whole.with_columns(
        system=pl.lit(f"always {constant}"), predicted=pl.lit(constant, pl.Int64)
    )
    triples = pl.concat([baseline, triples])
    # The paper's variants are scored only where all four scorers answer.
    is_complete = pl.len().over("system", "repeat") == whole.height
    is_variant = ~pl.col("system").is_in([main, f"always {constant}"]) & whole["answered"].any()
    subsets = {
        "all": triples.filter(is_complete & ~is_variant),
        "described": triples.filter(is_complete & ~is_variant & pl.col("described")),
        ANSWERED: triples.filter(pl.col("answered") & (pl.col("system") != main)),
    }

    def rows() -> Iterator[dict[str, Any]]:
        relations = sorted(set(whole["relation"]))
        for name, subset in subsets.items():
            parts = {relation: subset.filter(relation=relation) for relation in relations}
            if len(relations) > 1 and name != ANSWERED:
                parts[POOLED] = subset
            for relation, part in parts.items():
                for (system,), own in part.group_by("system", maintain_order=True):
                    yield {"triples": name, "relation": relation, "system": system, **_measure(own)}

    return pl.DataFrame(rows())

"""The combiner that ships with kb.

Beside it are some that were each fitted without one fold of the entities, so that `kb evaluate`
never grades an entity with a combiner that saw its scores.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb.io import digest, fold
from triplescore.best.combiner import Combiner

PATH = Path(__file__).with_name("default.json")
FOLDS = 5


@cache
def _content() -> dict[str, Any]:
    return json.loads(PATH.read_text("utf-8"))


def section(with_embeddings: bool) -> str:
    return "with embeddings" if with_embeddings else "plain"


def default_combiner(*, with_embeddings: bool, without_fold: int = -1) -> Combiner:
    """The last of a section was fitted on all folds."""
    return Combiner.from_json(_content()[section(with_embeddings)][without_fold])


def fingerprints(names: Sequence[str]) -> list[str]:
    folded = pl.select(fold(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    return [digest(name)[:8] for name in folded]


def folds_of(prints: Sequence[str]) -> np.ndarray:
    return np.array([int(one, 16) % FOLDS for one in prints], dtype=int)


def folds_fitted_on(names: Sequence[str]) -> np.ndarray:
    """The fold of each entity, or -1 if no combiner has seen it."""
    prints = fingerprints(names)
    return np.where(np.isin(prints, _content()["fitted on"].split()), folds_of(prints), -1)

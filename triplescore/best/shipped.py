"""The combiner that ships with kb."""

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


@cache
def content() -> dict[str, Any]:
    return json.loads(PATH.read_text("utf-8"))


def section(with_embeddings: bool) -> str:
    return "with embeddings" if with_embeddings else "plain"


def default_combiner(*, with_embeddings: bool) -> Combiner:
    return Combiner.from_json(content()[section(with_embeddings)])


def fingerprints(names: Sequence[str]) -> list[str]:
    folded = pl.select(fold(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    return [digest(name)[:8] for name in folded]


def was_fitted_on(names: Sequence[str]) -> np.ndarray:
    """Evaluation asks this, so as not to grade the combiner on entities that it has seen."""
    return np.isin(fingerprints(names), content()["fitted on"].split())

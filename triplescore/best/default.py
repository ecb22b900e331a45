"""The combiner that ships with kb, and the command that makes it.

python -m triplescore.best.default STORE
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb.graph.matching import fold
from kb.store.files import digest
from triplescore.best.combiner import Combiner

PATH = Path(__file__).with_name("default.json")
_CREDIT = (
    "Fitted on the crowd scores of the WSDM Cup 2017 triple scoring task's training files "
    "(Hannah Bast, Bjoern Buchhold, Elmar Haussmann)."
)


@cache
def content() -> dict[str, Any]:
    return json.loads(PATH.read_text("utf-8"))


def _section(with_embeddings: bool) -> str:
    return "with embeddings" if with_embeddings else "plain"


def default_combiner(*, with_embeddings: bool) -> Combiner:
    return Combiner.from_json(content()[_section(with_embeddings)])


def _fingerprints(names: Sequence[str]) -> list[str]:
    folded = pl.select(fold(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    return [digest(name)[:8] for name in folded]


def was_fitted_on(names: Sequence[str]) -> np.ndarray:
    """Evaluation asks this, so as not to grade the combiner on entities that it has seen."""
    return np.isin(_fingerprints(names), content()["fitted on"].split())


def rebuild(store: str) -> None:
    from kb.base import KnowledgeBase
    from triplescore.best.method import Best
    from triplescore.labels import loaded_scores
    from triplescore.task import Task

    state = KnowledgeBase(store).state
    tasks = [Task(state, relation) for relation in state.relations()]
    result: dict[str, Any] = {"credit": _CREDIT}
    for embeddings in (False, True):
        systems = [Best(task, embeddings=embeddings) for task in tasks]
        labelled = [system.labelled(loaded_scores(system.task)) for system in systems]
        result[_section(embeddings)] = systems[0].fit_default(labelled).to_json()
    names = state.names.labels(np.concatenate([part.entities for part in labelled]))
    result["fitted on"] = " ".join(sorted(set(_fingerprints(names))))
    PATH.write_text(json.dumps(result, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    rebuild(sys.argv[1])

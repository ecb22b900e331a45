"""Fit the combiner that ships with kb.

`python -m triplescore.best.default STORE` fits it to the human scores of one store.
"""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from kb import KnowledgeBase
from triplescore.best import shipped
from triplescore.best.combiner import Combiner
from triplescore.best.method import Best
from triplescore.evidence import ScoredEvidence
from triplescore.human_scores import loaded_scores
from triplescore.task import Task

# A method, its evidence on scored pairs, and how much each of those counts.
Lesson = tuple[Best, ScoredEvidence, float]


def write_default(lessons: Callable[[bool], Iterable[Lesson]], credit: str) -> None:
    """`lessons` is asked without embeddings, and with them."""
    result: dict[str, Any] = {"credit": credit}
    for embeddings in (False, True):
        prints, parts = [], []
        for method, scored, weight in lessons(embeddings):
            prints += shipped.fingerprints(method.task.revision.names.labels(scored.entities))
            inputs = scored.evidence.observed["inputs"][scored.evidence.asked]
            parts.append((inputs, scored.scores, np.full(len(inputs), weight)))
        columns, folds = (
            list(map(np.concatenate, zip(*parts, strict=True))),
            shipped.folds_of(prints),
        )
        result[shipped.section(embeddings)] = [
            Combiner.fit(
                method.input_names, *(column[folds != fold] for column in columns)
            ).to_json()
            for fold in (*range(shipped.FOLDS), -1)
        ]
    result["fitted on"] = " ".join(sorted(set(prints)))
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in result.items())
    shipped.PATH.write_text("{\n" + ",\n".join(lines).replace("}}, ", "}},\n") + "\n}\n", "utf-8")


def _of_store(embeddings: bool) -> Iterable[Lesson]:
    revision = KnowledgeBase(sys.argv[1]).revision
    for relation in revision.relations.type_like():
        method = Best(Task(revision, relation), embeddings=embeddings)
        if (scores := loaded_scores(method.task)).height:
            yield method, method.scored(scores), 1.0


if __name__ == "__main__":
    write_default(_of_store, "Fitted on the human scores of one store.")

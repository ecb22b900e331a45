"""Fit the combiner that ships with kb: `python -m triplescore.best.default STORE`."""

import json
import sys
from typing import Any

import numpy as np

from kb import KnowledgeBase
from triplescore.best import shipped
from triplescore.best.method import Best
from triplescore.human_scores import loaded_scores
from triplescore.task import Task

_CREDIT = (
    "Fitted on the crowd scores of the WSDM Cup 2017 triple scoring task's training files "
    "(Hannah Bast, Bjoern Buchhold, Elmar Haussmann)."
)

if __name__ == "__main__":
    revision = KnowledgeBase(sys.argv[1]).revision
    tasks = [Task(revision, relation) for relation in revision.relations.type_like()]
    result: dict[str, Any] = {"credit": _CREDIT}
    for embeddings in (False, True):
        methods = [Best(task, embeddings=embeddings) for task in tasks]
        scored = [method.scored(loaded_scores(method.task)) for method in methods]
        result[shipped.section(embeddings)] = methods[0].fit_default(scored).to_json()
    names = revision.names.labels(np.concatenate([part.entities for part in scored]))
    result["fitted on"] = " ".join(sorted(set(shipped.fingerprints(names))))
    shipped.PATH.write_text(json.dumps(result, indent=1) + "\n", "utf-8")

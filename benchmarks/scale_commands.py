"""Steps that run the `kb` command as a user does, and the same questions from Python."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.timing import run_kb, timed
from benchmarks.workload import Question, Workload, questions
from kb import KnowledgeBase
from triplescore import TripleScorer

TYPICAL_PERSONS = 5
HELP_RUNS = 7


def _load_and_score(workload: Workload, store: Path, method: str) -> dict[str, Any]:
    scores = workload.home / f"scores-{method}.tsv"
    load = run_kb("load", workload.data(), store=store)
    score = run_kb("score", "--method", method, "-o", scores, store=store)
    with KnowledgeBase(store) as base:
        pairs = sum(
            len(base.revision.relations.stored_pairs(relation))
            for relation in base.revision.relations.type_like()
        )
    if (rows := scores.read_bytes().count(b"\n")) != pairs:
        raise RuntimeError(f"{scores} has {rows:,} rows for {pairs:,} stored pairs.")
    return {"load": load._asdict(), "score": score._asdict(), "pairs": pairs}


def end_to_end(workload: Workload) -> dict[str, Any]:
    """From an empty store, which is kept for the other steps."""
    shutil.rmtree(workload.store, ignore_errors=True)
    return _load_and_score(workload, workload.store, "best")


def bokchoy(workload: Workload) -> dict[str, Any]:
    with workload.scratch() as scratch:
        return _load_and_score(workload, scratch / "store", "bokchoy")


def warm(workload: Workload) -> dict[str, Any]:
    """Each person is asked about once, after a warm-up on another, so no answer is a repeat."""
    base = workload.base()
    first, *typical, hub = questions(base.revision, 1 + TYPICAL_PERSONS)
    scorers = {
        r.name: TripleScorer(base, r.name).fit() for r in base.revision.relations.type_like()
    }
    for name, scorer in scorers.items():
        entity, type = base.revision.snapshot.iris(
            base.revision.relations.stored_pairs(base.revision.relations.get(name))[0]
        )
        scorer.rank(entity=entity)
        scorer.explain(entity, type)

    def measure(seconds: Callable[[Question], float]) -> dict[str, float]:
        seconds(first)
        return {"typical": median(map(seconds, typical)), "hub": seconds(hub)}

    def command(*words: str) -> float:
        return run_kb(*words, store=base.path).seconds

    return {
        "degrees": {"typical": typical[0].degree, "hub": hub.degree},
        "command": {
            "score --entity": measure(lambda q: command("score", "--entity", q.entity)),
            "explain": measure(lambda q: command("explain", q.entity, q.type)),
            "paths": measure(lambda q: command("paths", q.entity, q.type)),
        },
        "python": {
            "score --entity": measure(
                lambda q: timed(scorers[q.relation].rank, entity=q.entity)[0]
            ),
            "explain": measure(lambda q: timed(scorers[q.relation].explain, q.entity, q.type)[0]),
            "paths": measure(lambda q: timed(base.paths, q.entity, q.type)[0]),
        },
    }


def usage(workload: Workload) -> dict[str, Any]:
    return {"seconds": median(run_kb("--help").seconds for _ in range(HELP_RUNS))}

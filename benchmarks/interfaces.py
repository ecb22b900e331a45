"""Time the commands and public calls on a small and on a large store, slowest first.

Both need a graph and `.kb` and `.train` files. The work is done on hard-linked copies, so the
stores stay as they are. Score them first, or the first scoring row will include the training.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.timing import CommandFailed, duration, hardware, markdown, run_kb, timed
from benchmarks.workload import questions
from kb import KbError, KnowledgeBase, NameMatcher, PathFeatures, SemanticFeatures
from kb.io.reporting import notify
from kb.store.manifest import Kind
from triplescore import FactChecker, TripleScorer, evaluate
from triplescore.cli import make_app

ROWS = 1_000
REPEAT_BELOW_SECONDS = 15
_COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
_SOME = "SELECT * { ?s ?p ?o } LIMIT 1000"


class Case(NamedTuple):
    title: str
    call: Callable[[], object]
    repeatable: bool = True


class Timing(NamedTuple):
    seconds: float
    text: str


def linked_copy(store: Path, copy: Path) -> None:
    """Data files never change, so they can be shared. Manifests and locks are locked by inode."""

    def link(source: str, target: str) -> None:
        is_locked = source.endswith((".json", ".lock")) or Path(source).parent == store
        (shutil.copy2 if is_locked else os.link)(source, target)

    shutil.copytree(store, copy, copy_function=link, ignore=shutil.ignore_patterns("tmp"))


def cases(base: KnowledgeBase, folder: Path, timeout: float) -> Iterator[Case]:
    """Those that change the store come last."""
    revision = base.revision
    (entity, type, relation, _), _ = questions(revision, 1)
    stored = revision.relations.stored_pairs(revision.relations.get(relation))
    sample = np.random.default_rng(0).permutation(stored)[:ROWS]
    entities, types = (revision.snapshot.iris(column) for column in sample.T)
    pairs = list(zip(entities, types, strict=True))
    # Shifting the types gives pairs of which many are not stored, and so not scored yet.
    new_pairs = list(zip(entities, types[1:] + types[:1], strict=True))
    values: dict[str, object] = {"ENTITY": entity, "TYPE": type, "R": relation}
    values |= {"COUNT_ALL": _COUNT, "SOME_TRIPLES": _SOME, "BINDING": f"entity={entity}"}
    values |= {name: folder / name for name in ("OUT.nt", "OUT.npz", "OUT.rq")}
    tables = {"ENTITIES": zip(entities, strict=True), "PAIRS": pairs, "NEW_PAIRS": new_pairs}
    claims = [(entity, relation, type) for entity, type in new_pairs]
    names = revision.names.labels(sample[:, 0])
    tables |= {"CLAIMS": claims, "NAMES": zip(["name", *names], strict=True)}
    for name, rows in tables.items():
        values[name] = path = folder / f"{name}.tsv"
        path.write_text("".join("\t".join(row) + "\n" for row in rows))
    values["ONE_TRIPLE"] = triple = folder / "one.nt"
    triple.write_text("<urn:example:a> <urn:example:b> <urn:example:c> .\n")
    values["CHANGE"] = change = folder / "one.rdfp"
    predicate = revision.relations.get(relation).predicate
    change.write_text(f"D <{entities[0]}> <{predicate}> <{types[0]}> .\n")
    graph = Path(max(revision.manifest.of_kind(Kind.RDF), key=lambda source: source.rows).name)
    values["SAME_GRAPH"] = graph

    def command(line: str, repeatable: bool = True) -> Case:
        words = [values.get(word, word) for word in line.split()]
        call = partial(run_kb, *words, store=base.path, timeout=timeout)
        return Case(f"kb {line}", call, repeatable)

    yield from map(
        command,
        [
            "--help",
            "info",
            "export -o OUT.nt",
            "query SOME_TRIPLES",
            "query COUNT_ALL",
            "query neighbours --bind BINDING",
            "paths ENTITY TYPE",
            "features ENTITIES -o OUT.npz",
            "features PAIRS --query paths1 paths2 paths3 --relation R -o OUT.npz",
            "queries list",
            "queries show paths3",
            "queries check",
            "score",
            "score PAIRS --relation R",
            "score NEW_PAIRS --relation R",
            "score --entity ENTITY",
            "score --type TYPE",
            "explain ENTITY TYPE",
            "explain ENTITY TYPE --fact",
            "check CLAIMS",
            "check --relation R --limit 20",
            "suggest --relation R --entity ENTITY",
            "suggest --relation R",
            "score --relation R --unsure 20",
            "judge --relation R --url http://127.0.0.1:1/v1 --model none --dry-run",
            "match NAMES",
            "link NAMES",
            "evaluate",
            "evaluate --ablation",
        ],
    )
    yield command("queries new OUT.rq", repeatable=False)
    scorer, checker = TripleScorer(base, relation), FactChecker(base)
    calls: dict[str, Callable[[], object]] = {
        "base.info()": base.info,
        "base.query(SOME_TRIPLES)": lambda: list(base.query(_SOME)),
        "base.paths(ENTITY, TYPE)": lambda: base.paths(entity, type),
        "base.export(OUT)": lambda: base.export(folder / "OUT.nt"),
        "len(base.graph)": lambda: len(base.graph),
        "SemanticFeatures.fit_transform(ENTITIES)": (
            lambda: SemanticFeatures(base).fit_transform(entities)
        ),
        "PathFeatures.fit_transform(PAIRS)": (
            lambda: PathFeatures(base, relation=relation).fit_transform(pairs)
        ),
        "scorer.fit()": scorer.fit,
        "scorer.scores()": scorer.scores,
        "scorer.predict(PAIRS)": lambda: scorer.predict(pairs),
        "scorer.predict(NEW_PAIRS)": lambda: scorer.predict(new_pairs),
        "scorer.rank(entity=ENTITY)": lambda: scorer.rank(entity=entity),
        "scorer.rank(type=TYPE)": lambda: scorer.rank(type=type),
        "scorer.explain(ENTITY, TYPE)": lambda: scorer.explain(entity, type),
        "checker.probability(CLAIMS)": lambda: checker.probability(claims),
        "checker.doubtful(R)": lambda: checker.doubtful(relation, limit=20),
        "checker.suggest(ENTITY, R)": lambda: checker.suggest(entity, relation),
        "checker.explain(ENTITY, R, TYPE)": lambda: checker.explain(entity, relation, type),
        "NameMatcher.fit_transform(NAMES)": lambda: NameMatcher(base).fit_transform(names),
        "evaluate(base)": lambda: evaluate(base),
    }
    yield from (Case(*call) for call in calls.items())
    yield command("score --save", repeatable=False)
    if graph.exists():
        yield command("load SAME_GRAPH", repeatable=False)
    yield command("load ONE_TRIPLE", repeatable=False)
    yield command("unload ONE_TRIPLE", repeatable=False)
    yield command("score --relation R", repeatable=False)
    yield command("load CHANGE", repeatable=False)
    yield command("score --relation R --keep-models", repeatable=False)


def _time(case: Case, timeout: float) -> Timing:
    try:
        first, _ = timed(case.call)
        if not case.repeatable or first > REPEAT_BELOW_SECONDS:
            return Timing(first, duration(first))
        return Timing(first, f"{duration(first)}, then {duration(timed(case.call)[0])}")
    except TimeoutError:
        return Timing(timeout, f"stopped after {duration(timeout)}")
    except (CommandFailed, KbError) as error:
        notify(str(error))
        return Timing(float("inf"), "**failed**")


def time_store(store: Path, only: str, timeout: float) -> dict[str, Timing]:
    timings = {}
    with tempfile.TemporaryDirectory(prefix="interfaces-", dir=store.parent) as scratch:
        linked_copy(store, Path(scratch, "store"))
        with KnowledgeBase(Path(scratch, "store")) as base:
            for case in cases(base, Path(scratch), timeout):
                if re.search(only, case.title):
                    timings[case.title] = _time(case, timeout)
                    notify(f"{case.title}: {timings[case.title].text}")
    return timings


def _size(store: Path) -> str:
    sources = KnowledgeBase(store).revision.manifest.of_kind(Kind.RDF)
    return f"{sum(source.rows for source in sources):,} triples"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to time")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one command")
    options = parser.parse_args()
    stores = [options.small.resolve(), options.large.resolve()]
    try:
        header = ["command or call", *map(_size, stores)]
    except KbError as error:
        parser.error(str(error))
    small, large = (time_store(store, options.only, options.timeout) for store in stores)
    rows = [
        (f"`{title}`", small[title].text if title in small else "", large[title].text)
        for title in sorted(large, key=large.__getitem__, reverse=True)
    ]
    print(markdown(header, rows))
    print(f"\nFiles have up to {ROWS:,} rows. Wall-clock times on {hardware()}.")
    covered = {title.split()[1] for title in large if title.startswith("kb ")}
    if not options.only and (rest := typer.main.get_command(make_app()).commands.keys() - covered):
        print(f"Not timed: {', '.join(f'`kb {name}`' for name in sorted(rest))}.")


if __name__ == "__main__":
    main()

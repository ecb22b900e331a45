"""Steps of kb against their baselines: the same input, the same process, one after the other."""

from __future__ import annotations

import io
import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyoxigraph as ox
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import kb.load.transaction  # noqa: F401  (so that no timing includes an import)
from benchmarks.timing import timed
from benchmarks.workload import Workload
from kb import KnowledgeBase
from kb.io.streams import open_bytes, plain_name
from kb.learn import mixture
from kb.load.rdf import rdf_format
from kb.revision import Revision
from kb.store.manifest import Kind
from kb.text.corpus import corpus_of
from kb.text.tokens import MENTION
from triplescore.candidates import Candidates
from triplescore.scorers import word_classification
from triplescore.scorers.word_mle import WordMLE
from triplescore.scorers.words import rows_with_text
from triplescore.task import Task

CLASSIFIED_TYPES = 8
TEST_PERSONS = 300
AUC_TOLERANCE = 0.01
MLE_PERSONS = 20_000
OXIGRAPH_PAIRS = 10


def _ratio(ours: float, baseline: float, note: str, *, same: bool = True) -> dict[str, Any]:
    return {"ours": ours, "baseline": baseline, "note": note, "same": bool(same)}


def _professions(workload: Workload) -> Task:
    revision = workload.base().revision
    return Task(revision, revision.relations.get("profession"))


def _unpacked(path: Path, folder: Path) -> Path:
    """Oxigraph's bulk loader reads no compressed files."""
    with open_bytes(path) as source, (folder / plain_name(path)).open("wb") as target:
        shutil.copyfileobj(source, target)
    return folder / plain_name(path)


def _bulk_load(path: Path, folder: Path) -> ox.Store:
    store = ox.Store(folder)
    store.bulk_load(path=path, format=rdf_format(path))
    return store


def graph_load(workload: Workload) -> dict[str, Any]:
    with workload.scratch() as scratch:
        path = _unpacked(workload.file(Kind.RDF), scratch)
        baseline, store = timed(_bulk_load, path, scratch / "bare")
        triples = len(store)
        del store  # else it compacts in the background while kb is timed
        base = KnowledgeBase(scratch / "store")
        ours, _ = timed(lambda: (base.load(path), base.revision.databases.path))
        same = len(base.revision.databases.store) == triples
    return _ratio(
        ours,
        baseline,
        f"{triples:,} triples, uncompressed and indexed for SPARQL by both",
        same=same,
    )


def _vectorise(path: Path) -> tuple[sparse.csr_matrix, dict[str, int], list[str], list[int]]:
    """Sentences by words, each word's column, and the name and sentence of each mention."""
    split, names, sentences = re.compile(MENTION).split, [], []

    def texts() -> Iterator[str]:
        with open_bytes(path) as stream:
            for number, line in enumerate(io.TextIOWrapper(stream, "utf-8", newline="\n")):
                parts = split(line)
                names.extend(parts[1::3])
                sentences.extend([number] * (len(parts) // 3))
                del parts[1::3]
                yield "".join(parts)

    vectoriser = CountVectorizer(stop_words="english", dtype=np.int32)
    return vectoriser.fit_transform(texts()), vectoriser.vocabulary_, names, sentences


def _count_by_person(path: Path) -> tuple[sparse.csr_array, list[str], dict[str, int]]:
    counts, columns, names, sentences = _vectorise(path)
    row_of: dict[str, int] = {}
    rows = [row_of.setdefault(name, len(row_of)) for name in names]
    mentions = (np.ones(len(rows), np.int32), np.array([rows, sentences], np.int32))
    by_person = sparse.csr_array(mentions, shape=(len(row_of), counts.shape[0])).sign() @ counts
    return by_person, list(row_of), columns


def _same_counts(
    revision: Revision, counts: sparse.csr_array, names: list[str], columns: dict[str, int]
) -> bool:
    corpus = corpus_of(revision)
    if corpus.words.to_list() != sorted(columns):
        return False
    nodes = [n[0] if n and len(n) == 1 else -1 for n in revision.names.candidates(names).to_list()]
    rows = corpus.rows(np.array(nodes)).astype(np.int32)
    is_lost = (rows < 0) & (np.array(nodes) >= 0) & (np.diff(counts.indptr) > 0)
    kept = np.flatnonzero(rows >= 0)
    shape = (len(corpus.entities), len(rows))
    by_node = sparse.csr_array((np.ones(len(kept), np.int32), (rows[kept], kept)), shape)
    differing = by_node @ counts != corpus.counts
    return not is_lost.any() and not differing.nnz


def sentences(workload: Workload) -> dict[str, Any]:
    path = workload.file(Kind.SENTENCES)
    with workload.scratch() as scratch:
        base = KnowledgeBase(scratch / "store")
        base.load(workload.file(Kind.PERSONS))
        ours, (change,) = timed(base.load, path)
        baseline, counted = timed(_count_by_person, path)
        note = f"{change.source.rows:,} sentences, from the file; kb also stores them"
        return _ratio(ours, baseline, note, same=_same_counts(base.revision, *counted))


def whole_load(workload: Workload) -> dict[str, Any]:
    with workload.scratch() as scratch:
        path = _unpacked(workload.file(Kind.RDF), scratch)
        graph = timed(_bulk_load, path, scratch / "bare")[0]
        text = timed(_vectorise, workload.file(Kind.SENTENCES))[0]
        ours, _ = timed(KnowledgeBase(scratch / "store").load, workload.data())
    return _ratio(ours, graph + text, "only the baseline gets the graph uncompressed")


def _fit_liblinear(counts: sparse.csr_array, labels: np.ndarray) -> Any:
    totals = counts.sum(axis=0)
    columns = np.argsort(-totals, kind="stable")[: word_classification.VOCABULARY]
    columns = np.sort(columns[totals[columns] > 0])
    weighting = TfidfTransformer()
    search = LogisticRegressionCV(solver="liblinear", cv=5, scoring="accuracy", random_state=0)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        search.fit(weighting.fit_transform(counts[:, columns]), labels)
    return lambda rows: search.decision_function(weighting.transform(rows[:, columns]))


def classification(workload: Workload) -> dict[str, Any]:
    """The baseline is handed the rows that kb drew. Both are tested on other persons."""
    task = _professions(workload)
    scorer, corpus = word_classification.WordClassification(task), corpus_of(task.revision)
    sizes = {t: len(rows_with_text(corpus, task.holders(t, sole=True))) for t in task.types}
    ranked = sorted((type for type in sizes if sizes[type] >= 5), key=sizes.get)
    middles = (np.arange(CLASSIFIED_TYPES) + 0.5) / CLASSIFIED_TYPES
    types = np.unique(np.array(ranked)[(middles * len(ranked)).astype(int)]).tolist()
    seconds, aucs, random = np.zeros(2), [], np.random.default_rng(0)
    with threadpool_limits(1):
        scorer.train(types[0])  # compiles
        for type in types:
            ours, model = timed(scorer.train, type)
            (rows, labels), holders = (
                scorer.examples(type),
                rows_with_text(corpus, task.holders(type)),
            )
            baseline, decide = timed(_fit_liblinear, corpus.counts[rows], labels)
            seconds += ours, baseline
            unseen = random.permutation(np.setdiff1d(rows_with_text(corpus, task.entities), rows))
            holds = np.isin(unseen, holders)
            test = np.concatenate([unseen[holds][:TEST_PERSONS], unseen[~holds][:TEST_PERSONS]])
            if holds.any():
                found = scorer.predict(model, corpus.entities[test]), decide(corpus.counts[test])
                aucs.append([roc_auc_score(np.isin(test, holders), values) for values in found])
    own_auc, their_auc = np.mean(aucs, axis=0)
    note = (
        f"{len(types)} of {len(ranked)} professions, spread evenly by size; tf-idf and fit, on one "
        f"core; held-out AUC {own_auc:.3f} against {their_auc:.3f}"
    )
    return _ratio(*seconds.tolist(), note, same=own_auc >= their_auc - AUC_TOLERANCE)


def _mle_loop(scorer: WordMLE, candidates: Candidates) -> np.ndarray:
    model, corpus = scorer.model, scorer.corpus
    counts = corpus.counts[corpus.rows(candidates.entities[candidates.starts[:-1]])]
    counts = counts[:, model["columns"]]
    topics = model["weights"] / np.maximum(model["sums"], 1)[:, None]
    topic_of = {type: row for row, type in enumerate(model["types"].tolist()) if model["sums"][row]}
    pseudo = [len(topics) - 1] if model["sums"][-1] else []
    types, result = candidates.types.tolist(), np.full(len(candidates), np.nan)
    for person in range(counts.shape[0]):
        rows = [row for row in range(*candidates.starts[person:][:2]) if types[row] in topic_of]
        text = slice(*counts.indptr[person:][:2])
        words = counts.indices[text]
        likelihood = topics[np.ix_([topic_of[types[row]] for row in rows] + pseudo, words)]
        frequency = counts.data[text] * model["idf"][words] * likelihood.any(axis=0)
        if not rows or not frequency.any():
            continue
        frequency /= frequency.sum()
        shares = np.full(len(likelihood), 1 / len(likelihood))
        for _ in range(mixture.MAX_ITERATIONS):
            before = shares
            shares = before * (likelihood @ (frequency / (before @ likelihood + 1e-300)))
            if abs(shares - before).max() < mixture.TOLERANCE:
                break
        result[rows] = shares[: len(rows)]
    return result


def mle(workload: Workload) -> dict[str, Any]:
    task = _professions(workload)
    scorer = WordMLE(task)
    groups = np.flatnonzero(scorer.corpus.rows(task.entities) >= 0)
    sample = np.sort(np.random.default_rng(0).permutation(groups)[:MLE_PERSONS])
    candidates, _ = task.stored.take(sample)
    scorer.observe(candidates)  # trains, compiles and pages the counts in, for both sides
    ours, shares = timed(lambda: scorer.observe(candidates)[scorer.name])
    baseline, expected = timed(_mle_loop, scorer, candidates)
    note = f"{len(sample):,} of {len(groups):,} persons; kb on all cores, the loop on one"
    same = np.allclose(shares, expected, atol=10 * mixture.TOLERANCE, equal_nan=True)
    return _ratio(ours, baseline, note, same=same)


def paths(workload: Workload) -> dict[str, Any]:
    from benchmarks.paths import compare  # only this step needs DuckDB

    revision = workload.base().revision
    pairs = sum(
        len(revision.relations.stored_pairs(relation))
        for relation in revision.relations.type_like()
    )
    # `compare` raises unless all three count alike.
    ours, duckdb, oxigraph = compare(revision, OXIGRAPH_PAIRS).values()
    note = f"all {pairs:,} pairs"
    return {
        "oxigraph": _ratio(ours, oxigraph, f"{note}; Oxigraph estimated from {OXIGRAPH_PAIRS}"),
        "duckdb": _ratio(ours, duckdb, note),
    }

"""Run any feature query on Oxigraph, once for each distinct row.

Edges are hidden by taking them out of a private copy of the database, which holds for any query.
"""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from kb.errors import QueryError
from kb.graph.terms import TYPE
from kb.io.reporting import notify, progress
from kb.query import limits
from kb.query.feature_matrix import FeatureMatrix, number_keys
from kb.query.oxigraph import worker
from kb.query.oxigraph.expressions import FAILED
from kb.query.oxigraph.runner import Job, QueryTimeout, Request, frames
from kb.query.oxigraph.template import template
from kb.query.rows import Rows
from kb.query.syntax.compose import compose
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.roles import ANY_CLASS
from kb.query.syntax.terms import node_term, number_of, readable
from kb.query.syntax.vocabulary import named_iris
from kb.revision import Revision

_BOUND = ("entity", "target")
_NOT_IN_KEY = re.compile(rf"\?(entity|target|value|unread|{ANY_CLASS}\d+)")


def run_on_oxigraph(
    revision: Revision, query: FeatureQuery, rows: Rows, timeout: float, *, is_planned: bool
) -> FeatureMatrix:
    folds, job = dict(rows.by_fold()), _job(revision, query, rows, timeout, is_planned)
    unread: Counter[str] = Counter()
    parts = [
        _run(revision, query, rows.take(own), fold, job, unread) for fold, own in folds.items()
    ]
    if count := unread.total():
        example = " ".join(readable(revision, unread.most_common(1)[0][0].split("\t")).values())
        notify(
            f"{query.name}: left out {count:,} of the values as unreadable, such as of {example}."
        )
    keys = sorted({key for part in parts for key in part.keys})
    matrix = sparse.vstack([part.aligned(keys) for part in parts], format="csr")
    return FeatureMatrix(matrix[np.argsort(np.concatenate(list(folds.values())))], keys)


def _run(
    revision: Revision,
    query: FeatureQuery,
    rows: Rows,
    fold: int,
    job: Job,
    unread: Counter[str],
) -> FeatureMatrix:
    requests, request_of_row = _requests(revision, rows)
    if rows.folds:
        removed = _spelt(revision, rows.folds.edges[rows.folds.of_edge == fold])
        job = replace(job, removed=removed)
    keys: dict[str, int] = {}
    columns, values, bounds = [], [], [0]
    chunks = []
    with (
        progress(f"Features: {query.name}", len(requests)) as advance,
        closing(frames(revision, query, job, requests)) as answers,
    ):
        try:
            for kind, data in answers:
                chunks.append(data)
                if kind == worker.DONE:
                    for key, value in _features(b"".join(chunks).decode(), query.origin, unread):
                        columns.append(keys.setdefault(key, len(keys)))
                        values.append(value)
                    bounds.append(len(columns))
                    chunks.clear()
                    advance(1)
        except QueryError as error:
            if len(bounds) == 1 and not chunks:
                raise
            asked = " and ".join(requests[len(bounds) - 1].terms.values())
            raise type(error)(f"{error} It was asked about {asked}.") from None
    ordered, position = number_keys(pl.Series(list(keys), dtype=pl.String))
    matrix = sparse.csr_array(
        (np.array(values), position[columns].astype(np.int32), np.array(bounds, dtype=np.int32)),
        shape=(len(requests), len(keys)),
    )
    matrix.sum_duplicates()
    if np.abs(matrix.data).max(initial=0) > np.finfo(np.float32).max:
        raise QueryError.at(query.origin, None, "?value is too large for a feature. Scale it down.")
    return FeatureMatrix(matrix.astype(np.float32)[request_of_row], ordered).without_empty_columns()


def seconds_per_row(revision: Revision, query: FeatureQuery, sample: Rows, budget: float) -> float:
    """The mean time of the rows that are answered within the budget, and of one that is cut off."""
    requests, _ = _requests(revision, sample)
    started, done = time.perf_counter(), 0
    with closing(
        frames(revision, query, _job(revision, query, sample, budget), requests)
    ) as answers:
        try:
            for kind, _data in answers:
                if kind == worker.READY:
                    started = time.perf_counter()
                done += kind == worker.DONE
                elapsed = time.perf_counter() - started
                if done == len(requests) or (kind == worker.DONE and elapsed > budget):
                    break
        except QueryTimeout:
            elapsed, done = time.perf_counter() - started, done + 1
    return elapsed / done


def _job(
    revision: Revision, query: FeatureQuery, rows: Rows, timeout: float, is_planned: bool = False
) -> Job:
    is_hiding = bool(len(rows.hidden) or rows.without or rows.folds)
    job = Job(
        seconds=timeout,
        max_rows=limits.MAX_FEATURES_PER_ROW,
        private=is_hiding,
        without=rows.without,
    )
    tokens = compose(query, revision.profile.prefixes)
    named = set(named_iris(tokens, revision).values())
    if records := sorted(named.intersection(revision.left_out)):
        if is_hiding:
            problem = (
                f"{revision.profile.shorten(records[0])} leads to records about facts, which could "
                "restate one that is hidden here. Use the direct predicate, or `#+ scoring: none`."
            )
            raise QueryError.at(query.origin, None, problem)
        return replace(job, template=template(query, revision, _BOUND))
    # A query that is not after nodes must not count a string and its node as two.
    wants_nodes = (
        is_planned or query.is_pair or any(token.symbol in ("ISIRI", "ISURI") for token in tokens)
    )
    wants_nodes |= any(iri.startswith(TYPE) for iri in named)
    steps = rows.folds.steps if rows.folds else 2 * np.unique(rows.hidden[:, 2])
    judged = {revision.snapshot.predicates[step // 2] for step in steps}
    return replace(
        job,
        template=template(query, revision, _BOUND, for_features=True),
        database=revision.feature_database(with_string_nodes=wants_nodes),
        without_literals=sorted(judged.intersection(revision.with_string_nodes)),
    )


def _terms(revision: Revision, nodes: np.ndarray) -> list[str]:
    return list(map(node_term, revision.snapshot.iris(nodes)))


def _spelt(revision: Revision, edges: np.ndarray) -> list[tuple[str, str, str]]:
    predicates = (revision.snapshot.predicates[number] for number in edges[:, 1])
    subjects, objects = _terms(revision, edges[:, 0]), _terms(revision, edges[:, 2])
    return list(zip(subjects, predicates, objects, strict=True))


def _requests(revision: Revision, rows: Rows) -> tuple[list[Request], list[int]]:
    """The distinct requests, and which of them each row makes."""
    hidden: list[list[tuple[str, str, str]]] = [[] for _ in range(len(rows))]
    for row, edge in zip(rows.hidden[:, 0], _spelt(revision, rows.hidden[:, 1:]), strict=True):
        hidden[row].append(edge)
    bound = [_terms(revision, one) for one in (rows.entities, rows.targets) if one is not None]
    numbers: dict[tuple, int] = {}
    request_of_row = [
        numbers.setdefault(asked, len(numbers))
        for asked in zip(zip(*bound, strict=True), map(tuple, hidden), strict=True)
    ]
    names = _BOUND[: len(bound)]
    requests = [Request(dict(zip(names, ends, strict=True)), edges) for ends, edges in numbers]
    return requests, request_of_row


def _features(tsv: str, origin: str, unread: Counter[str]) -> Iterator[tuple[str, float]]:
    header, *lines = tsv.split("\n")[:-1]
    names = header.split("\t")
    in_key = [at for at, name in enumerate(names) if not _NOT_IN_KEY.fullmatch(name)]
    if len(in_key) == len(names):
        yield from ((line, 1.0) for line in lines)
        return
    value_at = names.index("?value") if "?value" in names else None
    for line in lines:
        cells = line.split("\t")
        term = "1" if value_at is None else cells[value_at]
        key = "\t".join([cells[at] for at in in_key])
        if "?unread" in names:
            unread[key] += int(number_of(cells[names.index("?unread")]) or 0)
        if not term:
            continue
        if FAILED in cells:
            problem = (
                "an expression behind ?value fails, as on a zero divisor or on a value that is no "
                "number. Filter such rows out, or give a default with COALESCE."
            )
            raise QueryError.at(origin, None, problem)
        if (value := number_of(term)) is None:
            problem = (
                f"?value is {term[:80]}, not a finite number or a date. "
                "Filter it out, or rename ?value to make it part of the feature's name."
            )
            raise QueryError.at(origin, None, problem)
        yield key, value

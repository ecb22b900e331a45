"""From a feature query and some entities to a sparse matrix, on whichever engine fits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kb.errors import InputError, QueryError, UnknownNameError
from kb.profile import ROLE, Relation
from kb.query import limits
from kb.query.feature_matrix import FeatureMatrix
from kb.query.hiding import folds_for, needs_folds
from kb.query.ids import feature_ids
from kb.query.library import QueryLibrary
from kb.query.oxigraph.engine import run_on_oxigraph, seconds_per_row
from kb.query.prepare import prepare_query
from kb.query.rows import Rows
from kb.query.sparse.engine import run_plan, run_plan_by_ids
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.roles import meanings
from kb.query.syntax.terms import node_iri, node_term, readable
from kb.query.syntax.vocabulary import classes_of, close_terms
from kb.resources import QUERIES
from kb.revision import Revision

_SAMPLE_ROWS = 50


def extract(
    revision: Revision,
    query: FeatureQuery,
    entities: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    judging: Relation | None = None,
    hidden: ArrayLike | None = None,
    without: Iterable[str] = (),
    engine: Literal["auto", "oxigraph"] = "auto",
    timeout: float = limits.SECONDS_PER_ROW,
) -> FeatureMatrix:
    """One row of features for each entity, or for each entity and target.

    Give `judging` if the features are to tell whether facts of that relation hold; see `hiding`.
    `hidden` holds (row, subject, predicate number, object): edges at the row's entity that the row
    must not see. No row sees the predicates in `without`. `timeout` is Oxigraph's, for each row.
    """
    rows = make_rows(revision, query, entities, targets, hidden, without)
    return _extract(revision, query, _judging(revision, query, rows, judging), engine, timeout)


def extract_by_ids(
    revision: Revision,
    query: FeatureQuery,
    entities: ArrayLike,
    *,
    judging: Relation | None = None,
    without: Iterable[str] = (),
    min_rows: int = 1,
) -> tuple[sparse.csr_array, np.ndarray]:
    """`extract`, with `feature_ids` for keys, which spares spelling out millions of them.

    Features that fewer than `min_rows` rows have may be left out.
    """
    rows = _judging(
        revision, query, make_rows(revision, query, entities, None, None, without), judging
    )
    plan = prepare_query(revision, query).plan
    if plan and len(rows) and not query.has_classes:
        return run_plan_by_ids(revision, query, plan, rows, min_rows)
    found = _extract(revision, query, rows, "auto", limits.SECONDS_PER_ROW)
    return found.matrix, feature_ids(query.name, found.keys)


def _judging(revision: Revision, query: FeatureQuery, rows: Rows, judging: Relation | None) -> Rows:
    if judging and needs_folds(revision, query):
        folds = folds_for(revision, judging, rows.entities)
        rows = replace(rows, hidden=rows.hidden[:0], folds=folds)
    elif judging and rows.targets is not None:
        own = revision.relations.own_edges(judging, rows.entities, rows.targets)
        rows = replace(rows, hidden=np.concatenate([rows.hidden, own[own[:, 2] >= 0]]))
    return rows


def _extract(
    revision: Revision, query: FeatureQuery, rows: Rows, engine: str, timeout: float
) -> FeatureMatrix:
    inside = np.arange(len(rows))
    if domain := query.metadata.get("domain"):
        inside = np.flatnonzero(_in_domain(revision, _classes(revision, query, domain), rows))
    asked = rows if len(inside) == len(rows) else rows.take(inside)
    block = _run(revision, query, asked, engine, timeout).placed(inside, len(rows))
    if classes := query.metadata.get("range"):
        block = block.where(
            _in_range(revision, _classes(revision, query, classes), block.keys, rows)
        )
    return block


def _run(
    revision: Revision,
    query: FeatureQuery,
    rows: Rows,
    engine: str = "auto",
    timeout: float = limits.SECONDS_PER_ROW,
) -> FeatureMatrix:
    plan = prepare_query(revision, query).plan
    if not len(rows):
        return FeatureMatrix(sparse.csr_array((0, 0), dtype=np.float32), [])
    if plan and engine == "auto":
        return run_plan(revision, query, plan, rows)
    return run_on_oxigraph(revision, query, rows, timeout, is_planned=bool(plan))


def make_rows(
    revision: Revision,
    query: FeatureQuery,
    entities: ArrayLike,
    targets: ArrayLike | None,
    hidden: ArrayLike | None,
    without: Iterable[str],
) -> Rows:
    if query.is_pair and targets is None:
        problem = "the query mentions $target, so it needs pairs. Give targets, or rename it."
        raise QueryError.at(query.origin, None, problem)

    def nodes(given: ArrayLike | None) -> np.ndarray:
        ids = np.asarray(given, dtype=np.int32)
        if ids.ndim != 1 or ((ids < 0) | (ids >= revision.snapshot.node_count)).any():
            raise InputError("Entities and targets are node numbers, as `names.resolve` gives.")
        return ids

    edges = np.asarray([] if hidden is None else hidden, dtype=np.int64).reshape(-1, 4)
    rows = Rows(
        nodes(entities),
        nodes(targets) if query.is_pair else None,
        edges[(edges >= 0).all(axis=1)],
        tuple(iri for iri in without if iri in revision.snapshot.predicate_numbers),
    )
    if rows.targets is not None and len(rows.targets) != len(rows):
        raise InputError(f"There are {len(rows)} entities but {len(rows.targets)} targets.")
    if not (rows.hidden[:, [1, 3]] == rows.entities[rows.hidden[:, :1]]).any(axis=1).all():
        raise InputError("A hidden edge must start or end at the entity of its row.")
    return rows


def _classes(revision: Revision, query: FeatureQuery, text: str) -> list[str]:
    """The terms of the classes in a `domain` or `range` line."""
    iris, classes = [], classes_of(revision)
    for name in filter(None, map(str.strip, text.split(", "))):
        role = revision.profile.expand(name).removeprefix(ROLE)
        if role != name and role in revision.profile.roles:
            iris += [path[0][0] for path in meanings(role, revision)]
            continue
        try:
            iris += revision.snapshot.iris(revision.names.resolve([name], among=classes))
        except UnknownNameError as error:
            close = close_terms(revision, name) if ":" in name else []
            hint = f" It has {revision.profile.shorten(close[0])}." if close else ""
            problem = f"in its list of classes, which `, ` separates: {error}{hint}"
            raise QueryError.at(query.origin, None, problem) from None
    is_ours = query.shipped and f": {text}\n" in query.text
    if not is_ours and not np.isin(revision.snapshot.ids(iris), classes).any():
        problem = f"nothing in the store is of the class {text}. Give a class that has members."
        raise QueryError.at(query.origin, None, problem)
    return list(map(node_term, iris))


def _in_domain(revision: Revision, classes: list[str], rows: Rows) -> np.ndarray:
    query = QueryLibrary().get(QUERIES / "domains.rq")
    found = _run(revision, query, replace(rows, targets=None))
    return np.diff(found.aligned(sorted(set(classes))).indptr) > 0


def members_of(revision: Revision, classes: Sequence[str], nodes: np.ndarray) -> np.ndarray:
    """Which nodes are in the domain of these classes, given as roles, names or IRIs."""
    query = QueryLibrary().get(QUERIES / "domains.rq")
    wanted = _classes(revision, replace(query, name="classes", path=None), ", ".join(classes))
    return _in_domain(revision, wanted, make_rows(revision, query, nodes, None, None, ()))


def _in_range(revision: Revision, classes: list[str], keys: list[str], rows: Rows) -> np.ndarray:
    """Which keys name no node outside the classes' domain."""
    predicates = revision.snapshot.predicate_numbers
    iris = {term: node_iri(term) for key in keys for term in key.split("\t")}
    nodes = {term: iri for term, iri in iris.items() if iri and iri not in predicates}
    ids = revision.snapshot.ids(list(nodes.values()))
    inside = ids >= 0
    asked = replace(rows, entities=ids[inside], targets=None, hidden=rows.hidden[:0], folds=None)
    inside[inside] = _in_domain(revision, classes, asked)
    outside = {term for term, is_inside in zip(nodes, inside, strict=True) if not is_inside}
    return np.array([outside.isdisjoint(key.split("\t")) for key in keys], dtype=bool)


def describe(revision: Revision, query: FeatureQuery, keys: Sequence[str]) -> list[str]:
    """A readable name for each key, such as "neighbours: ^dbo:starring Black Swan"."""
    split = [[term for term in key.split("\t") if term] for key in keys]
    names = readable(revision, {term for terms in split for term in terms})
    spelt = {term: "^" if term == '"^"' else f"{name} " for term, name in names.items()}
    return [
        f"{query.name}: {''.join(map(spelt.__getitem__, terms)).rstrip()}" if terms else query.name
        for terms in split
    ]


def estimate_seconds(
    revision: Revision,
    query: FeatureQuery,
    entities: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    hidden: ArrayLike | None = None,
    budget: float = 5.0,
) -> float:
    """How long Oxigraph would take for all rows, from about `budget` seconds on a sample.

    It is 0 for a planned query, and a lower bound if one row alone outlasts the budget.
    """
    rows = make_rows(revision, query, entities, targets, hidden, ())
    if prepare_query(revision, query).plan or not len(rows):
        return 0.0
    chosen = np.random.default_rng(0).choice(len(rows), min(_SAMPLE_ROWS, len(rows)), replace=False)
    return len(rows) * seconds_per_row(revision, query, rows.take(chosen), budget)

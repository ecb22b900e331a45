"""Help with writing a feature query: start a file, and try it on the store."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kb.errors import InputError
from kb.io.files import replacing
from kb.query.extraction import describe, estimate_seconds, extract
from kb.query.library import QueryLibrary
from kb.query.prepare import prepare_query
from kb.query.syntax.compose import compose
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.roles import replace_roles
from kb.query.syntax.vocabulary import named_iris
from kb.resources import QUERIES
from kb.revision import Revision

_SAMPLE_ROWS = 100
_SAMPLE_SECONDS = 2.0
_FEATURES_SHOWN = 5


def new_query(library: QueryLibrary, name: str, *, like: str | None, pair: bool) -> Path:
    """Start `name` in the library's last folder, as a copy of `like` or of a starter."""
    path = Path(name if name.endswith(".rq") else f"{name}.rq")
    if not re.fullmatch(r"\w[\w.-]*", path.stem):
        raise InputError(f'"{name}" cannot name a query. Use letters, digits, "_" and "-".')
    if path.name == str(path) and library.folders:
        path = library.folders[-1] / path
    if path.exists():
        raise InputError.at(path, None, "the file exists. Edit it, or choose another name.")
    source = library.get(like or QUERIES / "starters" / ("pair.rq" if pair else "entity.rq"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        # A copy of one of the paper's queries is no longer the paper's.
        draft.write_text(re.sub("scoring: bokchoy.*", "scoring: best", source.text), "utf-8")
    return path


@dataclass(frozen=True)
class Trial:
    """`reason` says why Oxigraph runs the query; `samples` are (row, feature, value)."""

    engine: str
    reason: str
    rows: int
    seconds: float
    features: int
    samples: list[tuple[str, str, float]]


def try_query(
    revision: Revision, query: FeatureQuery, entity: str | None = None, target: str | None = None
) -> Trial:
    """Run the query for the named entity and target, else for a sample of the store."""
    prepared = prepare_query(revision, query)
    pairs = _sample_pairs(revision, query)
    if entity is not None:
        pairs[:, 0] = revision.names.resolve([entity])
    if target is not None:
        pairs[:, 1] = revision.names.resolve([target])
    pairs = np.unique(pairs if query.is_pair else pairs[:, [0, 0]], axis=0)
    pairs = np.random.default_rng(0).permutation(pairs)
    expected = estimate_seconds(revision, query, *pairs.T, budget=_SAMPLE_SECONDS)
    if expected > _SAMPLE_SECONDS:
        pairs = pairs[: max(1, int(len(pairs) * _SAMPLE_SECONDS / expected))]
    started = time.perf_counter()
    block = extract(revision, query, *pairs.T)
    seconds = time.perf_counter() - started

    cells = block.matrix.tocoo()
    shown = np.unique(np.linspace(0, cells.nnz - 1, _FEATURES_SHOWN * bool(cells.nnz), dtype=int))
    names = describe(revision, query, [block.keys[column] for column in cells.col[shown]])
    rows = [
        ", ".join(revision.names.labels(pair[: 1 + query.is_pair]))
        for pair in pairs[cells.row[shown]]
    ]
    samples = list(zip(rows, names, cells.data[shown].tolist(), strict=True))
    engine = "sparse planner" if prepared.plan else "Oxigraph"
    return Trial(engine, prepared.reason, len(pairs), seconds, len(block.keys), samples)


def _sample_pairs(revision: Revision, query: FeatureQuery) -> np.ndarray:
    """Rows likely to have answers: stored pairs, and ends of edges that the query names."""
    snapshot, random = revision.snapshot, np.random.default_rng(0)
    sources = [
        revision.relations.stored_pairs(relation) for relation in revision.relations.type_like()
    ]
    tokens = compose(query, revision.profile.prefixes)
    named = named_iris(replace_roles(tokens, revision, query.origin, keep_ignored=True), revision)
    used = sorted(set(named.values()) & snapshot.predicate_numbers.keys())[:10]
    edges = [np.column_stack(snapshot.edges(iri)) for iri in used]
    edges += [own[:, ::-1] for own in edges]
    if query.is_pair and edges:
        sources += _walks(np.concatenate(edges), random)
    elif not query.is_pair or not sources:
        sources += edges
        sources += [
            random.integers(
                max(snapshot.node_count, 1), size=(_SAMPLE_ROWS * bool(snapshot.node_count), 2)
            )
        ]
    sources = [pairs for pairs in sources if len(pairs)]
    chosen = [random.choice(pairs, _SAMPLE_ROWS // len(sources) + 1) for pairs in sources]
    return np.concatenate([np.empty((0, 2), dtype=np.int32), *chosen])


def _walks(edges: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The ends of random walks of one, two and three of these edges, which run both ways."""
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    found = [random.choice(edges, _SAMPLE_ROWS)] if len(edges) else []
    for _ in range(2 * bool(found)):
        first, last = np.searchsorted(edges[:, 0], [found[-1][:, 1], found[-1][:, 1] + 1])
        found.append(np.column_stack([found[-1][:, 0], edges[random.integers(first, last), 1]]))
    return found

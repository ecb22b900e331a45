"""What joins an entity to a value: a forest over the pair queries, and the value's name in text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import logit

from kb import once
from kb.arrays import owners, positions
from kb.query import FeatureMatrix, FeatureQuery, extract, feature_ids
from kb.store import Arrays
from kb.text import Corpus, split_words
from triplescore.evidence import Signals
from triplescore.query_columns import Part, lined_up, vocabulary_of, without_negatives
from triplescore.task import Task

if TYPE_CHECKING:
    from kb.learn import Forest
    from triplescore.facts.examples import Examples

_TREES = 48
_MIN_SPLIT = 20
_FALSE_PER_TRUE = 3
_FEWEST_ROWS = 2
_NAMED_FEATURES = 2_000
# No forest is taken to be surer than this.
_SUREST = 0.01

Answers = list[tuple[FeatureQuery, FeatureMatrix]]


def ask(
    task: Task,
    queries: Sequence[FeatureQuery],
    entities: np.ndarray,
    values: np.ndarray,
    hidden: np.ndarray,
) -> Answers:
    """No pair sees its own fact, nor its entity's fact of the `hidden` value."""
    edges = task.own_edges(entities, np.where(hidden == values, -1, hidden))
    return [
        (
            query,
            extract(task.revision, query, entities, values, judging=task.relation, hidden=edges),
        )
        for query in queries
    ]


def _parts(answers: Answers) -> list[Part]:
    return [
        without_negatives(one.matrix, feature_ids(query.name, one.keys)) for query, one in answers
    ]


def grow_links(
    task: Task, answers: Answers, examples: Examples, random: np.random.Generator
) -> Arrays:
    """The forest, and for the commonest features how many true and false facts have them."""
    from kb.learn import Forest

    parts, is_true = _parts(answers), examples.is_true
    vocabulary = vocabulary_of(parts, _FEWEST_ROWS)
    if not len(vocabulary) or is_true.all():
        return {}
    matrix = lined_up(parts, vocabulary, len(is_true))
    rows = np.flatnonzero(
        is_true | (random.random(len(is_true)) < _FALSE_PER_TRUE * is_true.mean())
    )
    forest = Forest.fit(
        matrix[rows],
        is_true[rows],
        trees=_TREES,
        max_features="sqrt",
        min_samples_split=_MIN_SPLIT,
        seed=int(random.integers(2**32)),
        groups=task.fingerprints(examples.entities[rows]),
    )
    has = (matrix > 0).T
    in_true, in_false = has @ is_true.astype(int), has @ (examples.error_weights * ~is_true)
    named = np.argsort(-(in_true + in_false), kind="stable")[:_NAMED_FEATURES]
    names = {
        id: (query.name, key)
        for (query, one), (_, ids) in zip(answers, parts, strict=True)
        for id, key in zip(ids.tolist(), one.keys, strict=False)
    }
    counts = [
        (*names[id], int(in_true[at]), in_false[at] / is_true.sum())
        for at, id in zip(named, vocabulary[named].tolist(), strict=True)
        if id in names
    ]
    text = json.dumps({"facts": int(is_true.sum()), "counts": counts}).encode()
    return forest.to_arrays() | {"vocabulary": vocabulary, "counts": np.frombuffer(text, np.uint8)}


class LinkCounts(NamedTuple):
    """For each (query, key): how many of the `facts` have it, and what share of false ones."""

    facts: int
    features: list[tuple[str, str]]
    true: np.ndarray
    false: np.ndarray


class Links:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays

    @once
    def _forest(self) -> Forest:
        from kb.learn import Forest

        return Forest.from_arrays(self._arrays)

    @once
    def counts(self) -> LinkCounts:
        kept = json.loads(self._arrays["counts"].tobytes()) if "counts" in self._arrays else {}
        rows = kept.get("counts", [])
        true, false = (np.array([row[at] for row in rows]) for at in (2, 3))
        return LinkCounts(
            kept.get("facts", 1), [(name, key) for name, key, *_ in rows], true, false
        )

    def signals(self, answers: Answers, entities: np.ndarray) -> Signals:
        """`entities` are fingerprints. Only trees that never saw an entity answer for it."""
        chance, kinds, total = np.zeros((3, len(entities)))
        if "vocabulary" in self._arrays:
            matrix = lined_up(_parts(answers), self._arrays["vocabulary"], len(entities))
            chance = np.nan_to_num(self._forest.predict(matrix, groups=entities), nan=0.25)
            kinds, total = np.diff(matrix.indptr), matrix.sum(axis=1)
        return {
            "links": logit((chance + _SUREST) / (1 + 2 * _SUREST)),
            "link_kinds": np.log1p(kinds),
            "link_count": np.log1p(total),
        }


def named_in(task: Task, corpus: Corpus, entities: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of the words in each value's name that its entity's text uses; NaN with no text."""
    distinct, places = np.unique(values, return_inverse=True)
    labels = pl.Series("word", task.revision.names.labels(distinct), pl.String)
    words = split_words(labels.to_frame().with_row_index())
    # Words that no text uses, stop words among them, are no part of the name.
    columns = corpus.columns_of(words["word"])
    cells = words["index"].to_numpy()[columns >= 0], columns[columns >= 0]
    shape = len(distinct), corpus.counts.shape[1]
    names = sparse.csr_array((np.ones(len(cells[0])), cells), shape)[places]
    rows, pair_of = positions(corpus.entities, entities), owners(np.diff(names.indptr))
    is_used = corpus.uses(np.maximum(rows, 0)[pair_of], names.indices)
    share = np.bincount(pair_of, is_used, len(rows)) / np.maximum(np.diff(names.indptr), 1)
    return np.where(rows >= 0, share, np.nan)

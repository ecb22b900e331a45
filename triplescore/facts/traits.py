"""An entity's traits: yes-or-no columns made from the answers of entity queries, and from words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kb import Revision, spread
from kb.arrays import column_counts, commonest, scrambled
from kb.query import FeatureQuery, extract, extract_by_ids, feature_ids
from kb.store import Arrays
from kb.text import Corpus, corpus_of, description_corpus
from triplescore.query_columns import Part, lined_up, vocabulary_of

_FEWEST_ENTITIES = 2
# A number becomes a few comparisons, at these quantiles, if enough entities have it.
_QUANTILES = np.array([0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
_FEWEST_NUMBERS = 20
_MOST_NUMBERS = 500
_WORDS = 8_000
_WORD_SAMPLE = 20_000
# A word is a trait if it makes up this share of a text, which bounds the traits of a long one.
_WORD_SHARE = {"description": 0.004, "text": 0.008}
_ROWS_AT_ONCE = 20_000


class Trait(NamedTuple):
    """An answer of a query, perhaps with a test of its number; or a word of `source`."""

    query: FeatureQuery | None
    key: str
    test: tuple[str, float] | None = None
    source: str = ""


def corpora_of(revision: Revision) -> dict[str, Corpus]:
    both = {"description": description_corpus(revision), "text": corpus_of(revision)}
    return {source: corpus for source, corpus in both.items() if len(corpus.entities)}


class Traits:
    """The columns are the queries' features, the tests of their numbers, then the words."""

    def __init__(
        self,
        revision: Revision,
        queries: Sequence[FeatureQuery],
        corpora: dict[str, Corpus],
        **hiding: Any,
    ) -> None:
        """`hiding` is the `judging` or the `without` of `extract`."""
        self._revision, self._queries, self._hiding = revision, queries, hiding
        self._corpora = corpora
        self._last_answers: tuple[int, dict[int, Trait]] = -1, {}

    def learn(self, entities: np.ndarray) -> tuple[Arrays, sparse.csr_array]:
        """The vocabulary that these entities call for, and their traits."""
        parts = self._answers(entities, _FEWEST_ENTITIES)
        vocabulary = {"ids": vocabulary_of(parts, _FEWEST_ENTITIES)}
        numbers = lined_up(parts, vocabulary["ids"], len(entities))
        del parts
        vocabulary |= _tests(numbers)
        for source, corpus in self._corpora.items():
            rows = corpus.rows(entities)
            rows = rows[rows >= 0]
            sample = corpus.counts_of(rows[:: len(rows) // _WORD_SAMPLE + 1])
            uses = column_counts(sample)
            vocabulary[source] = commonest(uses * (uses >= _FEWEST_ENTITIES), _WORDS)
        return vocabulary, self._traits(vocabulary, numbers, entities)

    def of(self, vocabulary: Arrays, entities: np.ndarray) -> sparse.csr_array:
        parts = self._answers(entities)
        return self._traits(vocabulary, lined_up(parts, vocabulary["ids"], len(entities)), entities)

    def column_ids(self, vocabulary: Arrays) -> np.ndarray:
        """For each column a number that means the same trait in any vocabulary."""
        ids, cuts = vocabulary["ids"], vocabulary["cuts"].view(np.int32).astype(np.int64)
        tests = scrambled(ids[vocabulary["tested"]] + scrambled(2 * cuts + vocabulary["above"]) + 1)
        words = (
            feature_ids(source, corpus.spell(vocabulary[source]))
            for source, corpus in self._corpora.items()
        )
        return np.concatenate([ids, tests, *words])

    def named(self, vocabulary: Arrays, entity: int, columns: np.ndarray) -> list[Trait]:
        """What some of an entity's own columns stand for."""
        ids, tested = vocabulary["ids"], vocabulary["tested"]

        def name(column: int) -> Trait:
            if column < len(ids):
                return self._answers_of(entity)[ids[column]]
            if (column := column - len(ids)) < len(tested):
                test = (
                    ">=" if vocabulary["above"][column] else "<",
                    float(vocabulary["cuts"][column]),
                )
                return self._answers_of(entity)[ids[tested[column]]]._replace(test=test)
            column -= len(tested)
            for source, corpus in self._corpora.items():
                if column < len(vocabulary[source]):
                    return Trait(None, corpus.spell(vocabulary[source][[column]])[0], None, source)
                column -= len(vocabulary[source])
            raise IndexError(column)

        return list(map(name, columns.tolist()))

    def _answers_of(self, entity: int) -> dict[int, Trait]:
        """By id. One explanation asks several times, so those of the last entity are kept."""
        last, found = self._last_answers
        if last != entity:
            found = {}
            for query in self._queries:
                keys = extract(self._revision, query, [entity], **self._hiding).keys
                traits = (Trait(query, key) for key in keys)
                found.update(zip(feature_ids(query.name, keys).tolist(), traits, strict=True))
            self._last_answers = entity, found
        return found

    def _answers(self, entities: np.ndarray, min_rows: int = 1) -> list[Part]:
        return [
            extract_by_ids(self._revision, query, entities, min_rows=min_rows, **self._hiding)
            for query in self._queries
        ]

    def _traits(
        self, vocabulary: Arrays, numbers: sparse.csr_array, entities: np.ndarray
    ) -> sparse.csr_array:
        def of_some(some: slice) -> sparse.csr_array:
            tested = numbers[some][:, vocabulary["tested"]]
            is_above = tested.data >= vocabulary["cuts"][tested.indices]
            tested.data = (is_above == vocabulary["above"][tested.indices]).astype(np.float32)
            tested.sort_indices()
            words = [
                _words(corpus, vocabulary[source], _WORD_SHARE[source], entities[some])
                for source, corpus in self._corpora.items()
            ]
            traits = sparse.hstack([numbers[some], tested, *words], "csr", np.float32)
            traits.eliminate_zeros()
            traits.data[:] = 1
            return traits

        blocks = (
            slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(entities) or 1, _ROWS_AT_ONCE)
        )
        return sparse.vstack(list(spread(of_some, blocks, "Traits")), "csr")


def _tests(numbers: sparse.csr_array) -> Arrays:
    """Each test points away from the median, so that it holds for the unusual entities."""
    uses = column_counts(numbers)
    varied = np.unique(numbers.indices[numbers.data != 1])
    varied = varied[np.argsort(-uses[varied], kind="stable")[:_MOST_NUMBERS]]
    varied = np.sort(varied[uses[varied] >= _FEWEST_NUMBERS])
    by_column, tests = numbers[:, varied].tocsc(), []
    for column, values in zip(varied, np.split(by_column.data, by_column.indptr[1:]), strict=False):
        cuts = np.unique(np.quantile(values, _QUANTILES, method="higher"))
        tests += [(column, cut, cut >= np.median(values)) for cut in cuts[cuts > values.min()]]
    tested, cuts, above = np.reshape(tests, (-1, 3)).T
    return {"tested": tested.astype(np.int64), "cuts": cuts.astype(np.float32), "above": above > 0}


def _words(
    corpus: Corpus, columns: np.ndarray, share: float, entities: np.ndarray
) -> sparse.csr_array:
    rows = corpus.rows(entities)
    counts = corpus.counts_of(rows[rows >= 0])[:, columns]
    counts.data = counts.data >= np.repeat(share * counts.sum(axis=1), np.diff(counts.indptr))
    counts.eliminate_zeros()
    bounds = counts.indptr[np.append(0, np.cumsum(rows >= 0))]
    return sparse.csr_array((counts.data, counts.indices, bounds), (len(rows), len(columns)))

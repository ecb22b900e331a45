"""What the text scorers share: vocabularies, tf-idf, and sampling by popularity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from kb.store import Arrays
from kb.text import Corpus, corpus_of, split_words
from triplescore.task import Task

BUCKET_SAMPLE = 100
_BLOCK_ROWS = 10_000


def rows_with_text(corpus: Corpus, entities: np.ndarray) -> np.ndarray:
    rows = corpus.rows(entities)
    return rows[rows >= 0]


def blocks(corpus: Corpus, rows: np.ndarray) -> Iterator[tuple[slice, sparse.csr_array]]:
    """The counts of many rows, a few at a time, so that the corpus is never copied whole."""
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        yield block, corpus.counts_of(rows[block])


def word_totals(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """How often each word occurs in these rows together."""
    totals = np.zeros(corpus.counts.shape[1])
    for _, counts in blocks(corpus, rows):
        totals += np.bincount(counts.indices, counts.data, len(totals))
    return totals


def smooth_idf(document_frequency: np.ndarray, documents: int) -> np.ndarray:
    return np.log((1 + documents) / (1 + document_frequency)) + 1


def corpus_statistics(task: Task) -> Arrays:
    """Each word's `total` and `idf` over the text of all entities."""
    corpus = corpus_of(task.revision)

    def compute() -> Arrays:
        rows = np.arange(len(corpus.entities))
        frequency = np.zeros(corpus.counts.shape[1])
        for _, counts in blocks(corpus, rows):
            frequency += np.bincount(counts.indices, minlength=len(frequency))
        return {"total": word_totals(corpus, rows), "idf": smooth_idf(frequency, len(rows))}

    return task.result("word-statistics", None, compute)


def tf_idf(counts: sparse.csr_array, idf: np.ndarray, *, damped: bool = False) -> sparse.csr_array:
    """Rows of unit length, as scikit-learn's TfidfTransformer makes them."""
    values = (1 + np.log(counts.data) if damped else counts.data) * idf[counts.indices]
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(values**2, counts.indptr[:-1][sizes > 0])
    values /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
    return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def sample_by_popularity(
    popularity: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """From each bucket [2^i, 2^(i+1)), at most 100 positives and as many negatives."""
    buckets = [np.frexp(popularity[rows])[1] for rows in (positives, negatives)]
    drawn: tuple[list[np.ndarray], ...] = ([positives[:0]], [negatives[:0]])
    for bucket in np.unique(buckets[0]):
        count = BUCKET_SAMPLE
        for rows, bucket_of, sample in zip((positives, negatives), buckets, drawn, strict=True):
            inside = rows[bucket_of == bucket]
            count = min(count, len(inside))
            sample.append(random.choice(inside, count, replace=False))
    return np.concatenate(drawn[0]), np.concatenate(drawn[1])


def columns_of(
    corpus: Corpus, phrases: Sequence[Sequence[str]], *, whole: bool
) -> list[np.ndarray]:
    """For each list, the corpus columns of its one-word phrases, or unless `whole` of all words."""
    flat = pl.DataFrame({"word": phrases}, schema={"word": pl.List(pl.String)}).with_row_index()
    flat = flat.explode("word").drop_nulls()
    flat = flat.with_columns(pl.col("word").str.to_lowercase()) if whole else split_words(flat)
    found = flat.with_columns(column=corpus.columns_of(flat["word"])).filter(pl.col("column") >= 0)
    by_list = dict(found.group_by("index").agg(pl.col("column").unique().sort()).rows())
    return [np.array(by_list.get(index, []), dtype=np.int32) for index in range(len(phrases))]

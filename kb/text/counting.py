"""Count the words in the text about each name.

Words are scikit-learn's: runs of two or more word characters, in lower case, less its English
stop words.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kb.graph.scan import Numbering

MENTION = r"\[([^\[\]|]+)\|([^\[\]]*)\]"
# Python's \w, spelt out: that of Polars also takes in combining marks and joiners.
WORD = r"[\p{L}\p{N}_]{2,}"


@dataclass(frozen=True)
class WordCounts:
    names: pl.Series
    words: pl.Series
    counts: sparse.csr_array
    """Names by words. A text counts once for a name, however often it mentions it."""
    mentions: sparse.csr_array
    """Names by texts: how often each text mentions each name."""


def _incidence(lists: pl.Series) -> tuple[sparse.csr_array, pl.Series]:
    """How often each distinct string occurs in each list, with repeats not yet summed."""
    numbering = Numbering()
    columns = numbering.add(lists.explode(empty_as_null=False))
    offsets = np.zeros(len(lists) + 1, dtype=np.int32)
    np.cumsum(lists.list.len().to_numpy(), out=offsets[1:])
    strings = numbering.strings()
    ones = np.ones(len(columns), dtype=np.int32)
    return sparse.csr_array((ones, columns, offsets), shape=(len(lists), len(strings))), strings


def _words_of(pieces: pl.Series) -> tuple[sparse.csr_array, pl.Series]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    counts, words = _incidence(pieces.str.to_lowercase().str.extract_all(WORD))
    kept = (~words.is_in(list(ENGLISH_STOP_WORDS))).arg_true()
    return counts[:, kept.to_numpy()], words.gather(kept)


def count_words(batch: pl.DataFrame) -> WordCounts:
    """A batch has `text`, and either marks its mentions there or has an `entity` for each row."""
    texts = batch["text"]
    if "entity" in batch.columns:
        mentions, names = _incidence(batch.select(pl.concat_list("entity")).to_series())
    else:
        marked, markup = _incidence(texts.str.extract_all(MENTION))
        named, names = _incidence(
            markup.str.extract(MENTION).to_frame().select(pl.concat_list(pl.first())).to_series()
        )
        mentions = marked @ named
        texts = texts.str.replace_all(MENTION, "${2}")
    mentions = mentions.T.tocsr()
    # Splitting at spaces is cheap, and leaves few distinct pieces for the costly pattern.
    pieces, distinct = _incidence(texts.str.split(" "))
    piece_words, words = _words_of(distinct)
    counts = mentions.sign() @ (pieces @ piece_words)
    return WordCounts(names, words, counts, mentions)


def regroup(
    matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray | None, shape: tuple[int, int]
) -> sparse.csr_array:
    """Move each row and column to a new place, summing rows that meet. Row -1 is dropped."""
    indices = matrix.indices if columns is None else columns[matrix.indices]
    moved = sparse.csr_array((matrix.data, indices, matrix.indptr), shape=(len(rows), shape[1]))
    kept = np.flatnonzero(rows >= 0).astype(np.int32)
    ones = np.ones(len(kept), dtype=matrix.dtype)
    return sparse.csr_array((ones, (rows[kept], kept)), shape=(shape[0], len(rows))) @ moved


def add_up(batches: Iterable[WordCounts]) -> WordCounts:
    """The counts of all batches together, with names and words in sorted order."""
    names, words = Numbering(), Numbering()
    shape = (0, 0)
    sums: list[sparse.csr_array] = [sparse.csr_array(shape, dtype=np.int32)]
    mentions = []

    def add_last_two() -> None:
        last, other = sums.pop(), sums.pop()
        last.resize(shape)
        other.resize(shape)
        sums.append(last + other)

    for batch in batches:
        rows, columns = names.add(batch.names), words.add(batch.words)
        shape = (
            max(shape[0], rows.max(initial=-1) + 1),
            max(shape[1], columns.max(initial=-1) + 1),
        )
        sums.append(regroup(batch.counts, rows, columns, shape))
        mentions.append((rows, batch.mentions))
        # Adding only sums of like size keeps the whole at n log n.
        while len(sums) > 1 and 2 * sums[-1].nnz >= sums[-2].nnz:
            add_last_two()
    while len(sums) > 1:
        add_last_two()
    (sorted_names, name_places), (sorted_words, word_places) = names.sort(), words.sort()
    counts = regroup(sums.pop(), name_places, word_places, shape)
    counts.sort_indices()
    by_text = [
        regroup(part, name_places[rows], None, (shape[0], part.shape[1])) for rows, part in mentions
    ]
    empty = sparse.csr_array((shape[0], 0), dtype=np.int32)
    return WordCounts(
        sorted_names, sorted_words, counts, sparse.hstack([empty, *by_text], format="csr")
    )

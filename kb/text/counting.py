"""Count the words in the texts that mention each entity."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb.arrays import count, pieces, spans
from kb.parallel import spread
from kb.text.tokens import Tokens


def mention_matrix(tokens: Tokens, rows: np.ndarray, row_count: int) -> sparse.csr_array:
    """How often each text mentions each row. `rows` has the row of each name, or -1."""
    mentioned = rows[tokens.mentioned]
    keys = (mentioned.astype(np.int64) << 32 | tokens.mentioning)[mentioned >= 0]
    return _matrix([_tally(keys, row_count)], len(tokens.bounds) - 1)


def count_words(tokens: Tokens, mentions: sparse.csr_array) -> sparse.csr_array:
    """Rows by words. A text counts once for a row, however often it mentions it."""
    lengths = np.diff(tokens.bounds)

    def count_rows(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = mentions.indptr[rows.start : rows.stop + 1]
        texts = mentions.indices[own[0] : own[-1]]
        row_of = np.repeat(np.arange(len(own) - 1, dtype=np.int64) << 32, np.diff(own))
        keys = np.repeat(row_of, lengths[texts])
        keys |= tokens.tokens[spans(tokens.bounds[texts], lengths[texts])]
        return _tally(keys, len(own) - 1)

    parts = list(spread(count_rows, pieces(mentions @ lengths), "Counting words"))
    return _matrix(parts, len(tokens.words))


def _tally(keys: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a key `row << 32 | column` for each occurrence: counts, columns and row lengths."""
    distinct, counts = count(keys)
    bounds = np.searchsorted(distinct, np.arange(row_count + 1, dtype=np.int64) << 32)
    return counts.astype(np.int32), distinct.astype(np.int32), np.diff(bounds)


def _matrix(parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]], width: int) -> sparse.csr_array:
    """The parts one under the other, each let go as soon as it is copied."""
    bounds = np.cumsum(np.concatenate([[0], *(lengths for _, _, lengths in parts)]))
    end = int(bounds[-1])
    index_type = np.int32 if end < 2**31 else np.int64
    counts, columns = np.empty(end, np.int32), np.empty(end, index_type)
    while parts:
        own_counts, own_columns, _ = parts.pop()
        start = end - len(own_counts)
        counts[start:end], columns[start:end], end = own_counts, own_columns, start
    return sparse.csr_array((counts, columns, bounds.astype(index_type)), (len(bounds) - 1, width))

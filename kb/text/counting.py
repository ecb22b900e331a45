"""Count the words in the texts that mention each entity."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy import sparse

from kb.arrays import count, pieces, spans
from kb.parallel import spread
from kb.store.array_files import growing_array, save_arrays
from kb.text.tokens import Tokens


def mention_matrix(tokens: Tokens, rows: np.ndarray, row_count: int) -> sparse.csr_array:
    """How often each text mentions each row. `rows` has the row of each name, or -1."""
    mentioned = rows[tokens.mentioned]
    keys = (mentioned.astype(np.int64) << 32 | tokens.mentioning)[mentioned >= 0]
    counts, texts, lengths = _tally(keys, row_count)
    return sparse.csr_array(
        (counts, texts, _bounds([lengths])), (row_count, len(tokens.bounds) - 1)
    )


def write_word_counts(folder: Path, tokens: Tokens, mentions: sparse.csr_array) -> None:
    """The matrix `counts`, of rows by words. A text counts once for a row that it mentions."""
    lengths = np.diff(tokens.bounds)

    def count_rows(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = mentions.indptr[rows.start : rows.stop + 1]
        texts = mentions.indices[own[0] : own[-1]]
        row_of = np.repeat(np.arange(len(own) - 1, dtype=np.int64) << 32, np.diff(own))
        keys = np.repeat(row_of, lengths[texts])
        keys |= tokens.tokens[spans(tokens.bounds[texts], lengths[texts])]
        return _tally(keys, len(own) - 1)

    sizes = []
    with (
        growing_array(folder / "counts_data.npy", np.int32) as add_counts,
        growing_array(folder / "counts_indices.npy", np.int32) as add_columns,
    ):
        for counts, columns, own in spread(
            count_rows, pieces(mentions @ lengths), "Counting words"
        ):
            add_counts(counts)
            add_columns(columns)
            sizes.append(own)
    shape = mentions.shape[0], len(tokens.words)
    save_arrays(folder, {"counts_indptr": _bounds(sizes), "counts_shape": shape})


def _tally(keys: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a key `row << 32 | column` for each occurrence: counts, columns and row lengths."""
    distinct, counts = count(keys)
    bounds = np.searchsorted(distinct, np.arange(row_count + 1, dtype=np.int64) << 32)
    return counts.astype(np.int32), distinct.astype(np.int32), np.diff(bounds)


def _bounds(lengths: list[np.ndarray]) -> np.ndarray:
    """In 32 bits if they fit, or SciPy would copy the columns to 64 on opening."""
    bounds = np.cumsum(np.concatenate([[0], *lengths]))
    return bounds.astype(sparse.get_index_dtype(maxval=int(bounds[-1])))

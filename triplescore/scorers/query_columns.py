"""What the graph scorers share: query features that are kept on disk and line up by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kb.arrays import moved_columns, positions
from kb.store import Arrays, matrix_arrays, matrix_from
from triplescore.scorers.base import GraphClue

if TYPE_CHECKING:
    from kb import Revision
    from kb.query import FeatureMatrix, FeatureQuery, PathExample

_CLUES = 5


def column_ids(query: FeatureQuery, keys: Sequence[str]) -> np.ndarray:
    """A number for each feature's name, which is far smaller to keep and faster to look up."""
    hashes = (blake2b(f"{query.name}\n{key}".encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(hashes), dtype="<i8")


@dataclass(frozen=True)
class Features:
    matrix: sparse.csr_array
    ids: np.ndarray

    @classmethod
    def of(cls, query: FeatureQuery, block: FeatureMatrix) -> Features:
        matrix, ids = sparse.csr_array(block.matrix), column_ids(query, block.keys)
        if matrix.nnz and matrix.data.min() < 0:
            # The forest takes no negative values, so those of a column get a column of their own.
            matrix = sparse.hstack([matrix.maximum(0), (-matrix).maximum(0)], format="csr")
            ids = np.concatenate([ids, ~ids])
        return cls(matrix, ids)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Features:
        return cls(matrix_from("features", arrays), arrays["ids"])

    def coarse(self) -> Features:
        """Counts cut to their two leading bits.

        Through a hub, all who hold a type count one path fewer than all who do not: their own.
        A forest given exact counts learns that difference, and so reads the hidden edge.
        """
        fraction, exponent = np.frexp(self.matrix.data)
        cells = (
            np.ldexp(np.floor(4 * fraction) / 4, exponent),
            self.matrix.indices,
            self.matrix.indptr,
        )
        return Features(sparse.csr_array(cells, self.matrix.shape), self.ids)

    def to_arrays(self) -> Arrays:
        return {"ids": self.ids, **matrix_arrays("features", self.matrix)}


def vocabulary_of(parts: Sequence[Features], min_rows: int = 1) -> np.ndarray:
    """The sorted ids of the features that at least `min_rows` rows have."""
    used = [p.ids[np.bincount(p.matrix.indices, minlength=len(p.ids)) >= min_rows] for p in parts]
    return np.unique(np.concatenate(used))


def line_up(parts: Sequence[Features], vocabulary: np.ndarray) -> sparse.csr_array:
    """The parts side by side, with one column for each id of the vocabulary."""
    matrix = sparse.hstack([part.matrix for part in parts], format="csr")
    places = positions(vocabulary, np.concatenate([part.ids for part in parts]))
    return moved_columns(matrix, places, len(vocabulary))


def strongest_clues(
    revision: Revision,
    blocks: Sequence[tuple[FeatureQuery, FeatureMatrix]],
    vocabulary: np.ndarray,
    contributions: Callable[[list[Features]], np.ndarray],
    examples: Callable[[FeatureQuery, str], list[PathExample]],
) -> list[GraphClue]:
    """The features of one row that raised a forest's answer most."""
    from kb.query import describe

    parts = [Features.of(query, block) for query, block in blocks]
    weights = np.append(contributions(parts), 0)
    found = []
    for (query, block), part in zip(blocks, parts, strict=True):
        own = weights[positions(vocabulary, part.ids)][: len(block.keys)]
        counts = block.matrix.toarray()[0]
        found += [(own[at], query, block.keys[at], counts[at]) for at in np.flatnonzero(own > 0)]
    found.sort(key=lambda clue: -clue[0])
    return [
        GraphClue(
            describe(revision, query, [key])[0], float(count), float(weight), examples(query, key)
        )
        for weight, query, key, count in found[:_CLUES]
    ]

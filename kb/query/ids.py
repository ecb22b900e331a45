"""A number for each feature, which is far smaller to keep and faster to look up than its key.

It is made from the fingerprints of the key's terms, so a node's name need not be spelt out for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from kb.arrays import scrambled
from kb.graph.snapshot import fingerprints_of


def term_fingerprints(terms: Sequence[str]) -> np.ndarray:
    """That of a node's term is the one that the snapshot has for the node."""
    distinct = {term: at for at, term in enumerate(dict.fromkeys(terms))}
    found = fingerprints_of(
        [term.removeprefix("<").removesuffix(">").encode() for term in distinct]
    )
    return found[np.fromiter(map(distinct.__getitem__, terms), np.int64, len(terms))]


def ids_of_fields(source: str, fields: Iterable[np.ndarray]) -> np.ndarray:
    """`fields` has, for each place in a key, the fingerprint of each feature's term there."""
    ids = term_fingerprints([source])
    for field in fields:
        ids = scrambled(scrambled(ids) + field)
    return ids


def feature_ids(source: str, keys: Sequence[str]) -> np.ndarray:
    """For the keys of one query, or the words of one corpus, with `source` its name."""
    if not len(keys):
        return np.zeros(0, np.int64)
    terms = term_fingerprints("\t".join(keys).split("\t"))
    return ids_of_fields(source, terms.reshape(len(keys), -1).T)

"""All that one relation's models can see of a store. A change beyond it leaves them as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kb import Revision, components_of, once
from kb.io import digest, digest_of_arrays
from kb.store import Scope

if TYPE_CHECKING:
    from kb.query import FeatureQuery

# Parts of the graph that no path joins to the relation are left out, if they are this few nodes.
_NEGLIGIBLE_SHARE = 0.2


class Reach:
    """The connected parts of the graph that hold these nodes, and all text."""

    def __init__(self, revision: Revision, nodes: Sequence[np.ndarray]) -> None:
        self._revision, self._components = revision, components_of(revision)
        self._ends = nodes
        self._is_inside = np.zeros(len(self._components.digests), dtype=bool)
        self._is_inside[self._components.of_node[np.concatenate(nodes)]] = True
        if self.flags().mean() < 1 - _NEGLIGIBLE_SHARE:
            self._is_inside[:] = True

    def flags(self) -> np.ndarray:
        """For each node, whether it is within reach."""
        return self._is_inside[self._components.of_node]

    @once
    def _digest(self) -> str:
        from kb.text import corpus_of, description_corpus

        revision = self._revision
        texts, descriptions = corpus_of(revision), description_corpus(revision)
        nodes = *self._ends, texts.entities, revision.names.described
        return digest(
            self._components.digest(self._is_inside),
            digest_of_arrays(*(revision.snapshot.fingerprints[some] for some in nodes)),
            [texts.basis, descriptions.basis],
            revision.vocabulary_key,
        )

    def basis(self, queries: Sequence[FeatureQuery]) -> str:
        """A digest of all that is within reach, and of all else that these queries could read."""
        from kb.query import prepare_query

        revision = self._revision
        own = [query for query in queries if not query.shipped]
        # A planned query follows edges from its entity. Any other may look anywhere.
        stays_near = all(
            prepare_query(revision, query).plan and not query.has_classes for query in own
        )
        return digest(self._digest, stays_near or revision.manifest.scope_key(Scope.CORPUS))

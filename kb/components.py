"""The connected parts of the graph, each with a digest that owes nothing to the other parts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kb.arrays import distinct, pieces, scrambled
from kb.graph.snapshot import Snapshot
from kb.io.files import digest_of_arrays
from kb.revision import Revision, per_revision
from kb.store.manifest import Scope


class Components(NamedTuple):
    """`of_node` numbers each node's part. `digests` cover a part's nodes, labels and edges."""

    of_node: np.ndarray
    digests: np.ndarray

    def holding(self, nodes: np.ndarray) -> np.ndarray:
        return distinct(self.of_node[nodes])

    def digest(self, parts: np.ndarray) -> str:
        return digest_of_arrays(np.sort(self.digests[parts]))


@per_revision
def components_of(revision: Revision) -> Components:
    def find() -> dict[str, np.ndarray]:
        from scipy.sparse.csgraph import connected_components

        snapshot, labels = revision.snapshot, revision.names.label_table.collect()
        leaving, hashes = _leaving_edges(snapshot)
        parts, of_node = connected_components(leaving, directed=False)
        hashes[labels["node"].to_numpy()] += _hashes(labels["name"])
        hashes[snapshot.helpers] += 1
        digests = np.zeros(parts, np.int64)
        np.add.at(digests, of_node, scrambled(hashes + scrambled(snapshot.fingerprints)))
        return {"of_node": of_node, "digests": digests}

    return Components(**revision.cache.arrays(Scope.GRAPH, "components", None, find))


def _hashes(texts: pl.Series) -> np.ndarray:
    """Another release of Polars may hash otherwise, which costs one training and no more."""
    return texts.hash().to_numpy().view(np.int64)


def _leaving_edges(snapshot: Snapshot) -> tuple[sparse.csr_array, np.ndarray]:
    """Each edge once, and for each node the sum of a hash of those that leave it."""
    predicates, count = (
        _hashes(pl.Series(snapshot.predicates, dtype=pl.String)),
        snapshot.node_count,
    )
    sums, sizes = np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    ends = [np.zeros(0, np.int32)]
    for nodes in pieces(np.diff(snapshot.offsets)):
        bounds = snapshot.offsets[nodes.start : nodes.stop + 1]
        leaving = bounds[0] + np.flatnonzero(snapshot.steps[bounds[0] : bounds[-1]] & 1 == 0)
        ends.append(snapshot.neighbours[leaving])
        hashes = predicates[snapshot.steps[leaving] >> 1] + snapshot.fingerprints[ends[-1]]
        bounds = np.searchsorted(leaving, bounds)
        sums[nodes] = np.diff(np.append(0, np.cumsum(scrambled(hashes)))[bounds])
        sizes[1:][nodes] = np.diff(bounds)
    starts = np.cumsum(sizes).astype(np.int32)
    cells = np.ones(starts[-1]), np.concatenate(ends), starts
    return sparse.csr_array(cells, (count, count)), sums

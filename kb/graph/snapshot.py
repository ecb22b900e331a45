"""The graph as memory-mapped integer arrays. Literals are left out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import call
from pathlib import Path
from typing import Any
from zlib import adler32, crc32

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kb.arrays import scrambled
from kb.graph.lookup import Lookup, node_series, write_lookup
from kb.parallel import spread
from kb.store.array_files import load_arrays, save_arrays

_IRIS_AT_ONCE, _EDGES_AT_ONCE = 100_000, 1 << 18


class Snapshot:
    """Nodes and predicates are numbered in the order of their IRIs.

    The edges at node `n` are positions `offsets[n]:offsets[n + 1]` of `steps` and `neighbours`,
    sorted by step, then neighbour. A step is twice the predicate's number, plus one if the edge
    points at `n`.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        arrays = load_arrays(folder)
        self.offsets = arrays["offsets"]
        self.steps = arrays["steps"]
        self.neighbours = arrays["neighbours"]
        self.edge_counts = arrays["edge_counts"]
        self.has_literals = arrays["has_literals"]
        self.fingerprints = arrays["fingerprints"]
        """For each node a number made from its IRI, by which a model knows it after a load."""
        self.helpers = arrays["helpers"]
        """The nodes that are no things, such as categories, sorted."""
        self.predicates: list[str] = json.loads((folder / "predicates.json").read_text("utf-8"))
        self.node_count = len(self.offsets) - 1
        self.unseen: tuple[np.ndarray, np.ndarray] | None = None
        self._nodes, self._same = Lookup(folder / "nodes"), Lookup(folder / "same")

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self._folder,), {"unseen": self.unseen}

    def without_edges(self, nodes: np.ndarray, steps: Sequence[int]) -> Snapshot:
        """A view in which queries see no edge that leaves one of the nodes by one of the steps."""
        view = object.__new__(Snapshot)
        flags = (
            np.zeros(self.node_count, dtype=bool),
            np.zeros(2 * len(self.predicates), dtype=bool),
        )
        flags[0][nodes] = flags[1][list(steps)] = True
        vars(view).update(vars(self), unseen=flags)
        return view

    @cached_property
    def predicate_numbers(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates)}

    def ids(self, iris: Iterable[str]) -> np.ndarray:
        """The number of each node, or of the one that it leads to; else -1."""
        asked = pl.Series(iris, dtype=pl.String)
        found = self._nodes.map("iri", self._same.map("iri", asked, "to").fill_null(asked), "node")
        return found.fill_null(-1).to_numpy()

    def iris(self, ids: ArrayLike) -> list[str]:
        return self._nodes.map("node", node_series(ids), "iri").to_list()

    def lots(self, ids: np.ndarray | slice, purpose: str) -> np.ndarray:
        """For each node a number from 0 to 1 that is the same whatever else is loaded."""
        seeds = self.fingerprints[ids] >> 32 << 32 | crc32(purpose.encode())
        return (scrambled(seeds).view(np.uint64) >> 11) / 2.0**53

    def folds(self, ids: np.ndarray, count: int) -> np.ndarray:
        return (self.lots(ids, "fold") * count).astype(np.int8)

    def edges(self, predicate: str) -> tuple[np.ndarray, np.ndarray]:
        """The subjects and objects of a predicate's triples, sorted."""
        step = 2 * self.predicate_numbers.get(predicate, -1)
        positions = np.flatnonzero(self.steps == step)
        subjects = np.searchsorted(self.offsets, positions, side="right") - 1
        return subjects.astype(np.int32), self.neighbours[positions]

    def neighbours_by(self, node: int, predicate: str, backwards: bool) -> np.ndarray:
        own = slice(*self.offsets[node : node + 2])
        return self.neighbours[own][
            self.steps[own] == 2 * self.predicate_numbers[predicate] + backwards
        ]

    def degrees(self, ids: np.ndarray) -> np.ndarray:
        return self.offsets[ids + 1] - self.offsets[ids]


def write_snapshot(
    folder: Path,
    nodes: pl.Series,
    predicates: Sequence[str],
    has_literals: Sequence[bool],
    edges: np.ndarray,
) -> None:
    """`nodes` and `predicates` are sorted; `edges` has rows (subject, predicate, object)."""

    def write_nodes() -> None:
        numbers = np.arange(len(nodes), dtype=np.int32)
        write_lookup(pl.DataFrame({"node": numbers, "iri": nodes}), folder / "nodes")
        save_arrays(folder, {"fingerprints": _fingerprints(nodes)})

    def write_edges() -> None:
        (folder / "predicates.json").write_text(json.dumps(list(predicates)), "utf-8")
        arrays = _adjacency(edges, len(nodes), 2 * len(predicates))
        arrays["edge_counts"] = np.bincount(arrays["steps"], minlength=2 * len(predicates))[::2]
        save_arrays(folder, {**arrays, "has_literals": np.array(has_literals, dtype=bool)})

    list(spread(call, [write_nodes, write_edges], "Writing the graph"))


def fingerprints_of(texts: Sequence[bytes]) -> np.ndarray:
    high, low = (np.fromiter(map(sum_of, texts), np.int64) for sum_of in (crc32, adler32))
    return high << 32 | low


def _fingerprints(iris: pl.Series) -> np.ndarray:
    parts = iris.cast(pl.Binary).to_frame().iter_slices(_IRIS_AT_ONCE)
    return np.concatenate(
        [fingerprints_of([]), *(fingerprints_of(p.to_series().to_list()) for p in parts)]
    )


def _adjacency(edges: np.ndarray, node_count: int, step_count: int) -> dict[str, np.ndarray]:
    subjects, predicates, objects = edges.T
    span = max(node_count * step_count, 1)
    offsets = np.zeros(node_count + 1, dtype=np.int64)
    steps, neighbours = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    # Sorting one packed integer an edge is far faster than sorting by three keys. Nodes go in
    # ranges small enough for the packed number to fit, which is one range up to the Cup's size.
    width = max(1, min(node_count, np.iinfo(np.int64).max // span))
    for first in range(0, node_count, width):
        keys = []
        for near, backwards, far in ((subjects, 0, objects), (objects, 1, subjects)):
            inside = (
                slice(None) if width == node_count else (near >= first) & (near < first + width)
            )
            key = (near[inside] - np.int64(first)) * step_count + 2 * predicates[inside] + backwards
            keys.append(key * node_count + far[inside])
        packed = np.concatenate(keys)
        del keys, key
        packed.sort()
        last = -1
        for part in np.array_split(packed, len(packed) // _EDGES_AT_ONCE + 1):
            is_new, last = np.diff(part, prepend=last) != 0, part.max(initial=last)
            rest, far = np.divmod(part[is_new], node_count)
            near, step = np.divmod(rest, max(step_count, 1))
            np.add.at(offsets[first + 1 :], near, 1)
            neighbours.append(far.astype(np.int32))
            steps.append(step.astype(np.int32))
        del packed, part
    return {
        "offsets": np.cumsum(offsets),
        "steps": np.concatenate(steps),
        "neighbours": np.concatenate(neighbours),
    }

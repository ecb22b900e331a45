"""One relation of one store: what every scorer starts from."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kb import InputError, PathLike, Relation, Revision
from kb.arrays import spans
from kb.io import digest
from kb.store import Manifest, Scope
from triplescore.candidates import Candidates, pair_keys

if TYPE_CHECKING:
    from kb.query import QueryLibrary

# Raise this when a model's training or layout changes; stores then train again.
MODEL_VERSION = 5


def absolute_folders(given: PathLike | Sequence[PathLike]) -> tuple[Path, ...]:
    folders = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(Path(folder).absolute() for folder in folders)


class Task:
    def __init__(
        self,
        revision: Revision,
        relation: Relation,
        seed: int = 0,
        query_folders: tuple[Path, ...] = (),
    ) -> None:
        if seed < 0:
            raise InputError("The seed must be 0 or more.")
        self.revision = revision
        self.relation = relation
        self.seed = seed
        self.fact_models: dict[tuple[str, ...], Any] = {}
        self.query_folders = query_folders
        pairs = revision.relations.stored_pairs(relation)
        if not len(pairs):
            raise InputError(
                f"{relation.name} links no two things: its values are numbers, dates, helper "
                "nodes or strings that never recur. Choose another --relation, or name this one "
                "in a profile."
            )
        self.stored = Candidates.by_entity(pairs[:, 0].copy(), pairs[:, 1].copy())
        self.entities = self.stored.entities[self.stored.starts[:-1]]

    def __reduce__(self) -> tuple[Any, ...]:
        revision = self.revision
        return _reopen, (
            revision.root,
            revision.manifest,
            self.relation,
            self.seed,
            self.query_folders,
        )

    @cached_property
    def title(self) -> str:
        return self.revision.relations.title(self.relation)

    @cached_property
    def library(self) -> QueryLibrary:
        from kb.query import QueryLibrary

        return QueryLibrary(self.query_folders)

    def own_edges(self, entities: ArrayLike, types: ArrayLike) -> np.ndarray:
        return self.revision.relations.own_edges(self.relation, entities, types)

    @cached_property
    def types(self) -> np.ndarray:
        """Every type that is stored or listed, sorted."""
        return np.union1d(self.stored.types, self.revision.relations.listed_types(self.relation))

    @cached_property
    def stored_keys(self) -> np.ndarray:
        return pair_keys(self.stored.entities, self.stored.types)

    @cached_property
    def graph_pairs(self) -> np.ndarray:
        """The stored pairs, and those that only the graph holds."""
        return self.revision.relations.graph_pairs(self.relation)

    @cached_property
    def graph_keys(self) -> np.ndarray:
        return pair_keys(*self.graph_pairs.T)

    @cached_property
    def graph_entities(self) -> np.ndarray:
        return np.unique(self.graph_pairs[:, 0])

    @cached_property
    def is_sole(self) -> np.ndarray:
        """For each stored pair, whether its entity has no other type."""
        return self.stored.sizes[self.stored.groups] == 1

    def holders(self, type: int, *, sole: bool = False) -> np.ndarray:
        rows = self.stored.types == type
        return self.stored.entities[rows & self.is_sole if sole else rows]

    def with_stored_types(self, entities: np.ndarray, types: np.ndarray) -> Candidates:
        """A group for each pair: its entity's stored types, then the pair itself."""
        firsts = np.searchsorted(self.stored.entities, entities, side="left")
        counts = np.searchsorted(self.stored.entities, entities, side="right") - firsts
        own = self.stored.types[spans(firsts, counts)]
        return Candidates(
            np.repeat(entities, counts + 1),
            np.insert(own, np.cumsum(counts), types),
            np.concatenate([[0], np.cumsum(counts + 1)]),
        )

    def setting(self, name: str, default: str) -> str:
        return self.relation.settings.get(name, default)

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator of its own for each purpose, so that the order of work does not matter."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])

    def lots(self, nodes: np.ndarray | slice, purpose: str) -> np.ndarray:
        """For each node a number from 0 to 1 that depends on its IRI, the seed and the purpose."""
        return self.revision.snapshot.lots(nodes, f"{self.seed} {purpose}")

    def sample(self, nodes: np.ndarray, count: int, purpose: str) -> np.ndarray:
        """Sorted. One node more or less among `nodes` changes it by one at most."""
        return np.sort(nodes[np.argsort(self.lots(nodes, purpose), kind="stable")[:count]])

    def arrays(
        self,
        name: str,
        key: object,
        compute: Callable[[], Mapping[str, ArrayLike]],
        scope: Scope = Scope.CORPUS,
    ) -> dict[str, np.ndarray]:
        """A model or a result, kept in the store. `key` is all else that it depends on."""
        folder = f"models-{digest(self.relation.predicate)[:8]}/{name}"
        key = (MODEL_VERSION, self.seed, dict(self.relation.settings), key)
        return self.revision.cache.arrays(scope, folder, key, compute)


@lru_cache(maxsize=4)
def _reopen(
    root: Path, manifest: Manifest, relation: Relation, seed: int, query_folders: tuple[Path, ...]
) -> Task:
    return Task(Revision(root, manifest), relation, seed, query_folders)

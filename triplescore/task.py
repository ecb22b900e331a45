"""One relation of one store: what every scorer starts from."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kb.arrays import spans
from kb.errors import InputError
from kb.profile import Relation
from kb.state import State
from kb.store.files import digest
from kb.store.manifest import Manifest, Scope
from triplescore.candidates import Candidates, pair_keys

if TYPE_CHECKING:
    from kb.query import QueryLibrary

# Raise this when a model's training or layout changes; stores then train again.
MODEL_VERSION = 1


class Task:
    def __init__(
        self, state: State, relation: Relation, seed: int = 0, query_folders: tuple[Path, ...] = ()
    ) -> None:
        self.state = state
        self.relation = relation
        self.seed = seed
        self.query_folders = query_folders
        pairs = state.stored_pairs(relation)
        if not len(pairs):
            raise InputError(
                f"{relation.name} links no entity to a type: its objects are all literals. "
                "Choose another --relation."
            )
        self.stored = Candidates.by_entity(pairs[:, 0].copy(), pairs[:, 1].copy())
        self.entities = self.stored.entities[self.stored.starts[:-1]]

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.state
        return _reopen, (state.root, state.manifest, self.relation, self.seed, self.query_folders)

    @cached_property
    def library(self) -> QueryLibrary:
        from kb.query import QueryLibrary

        return QueryLibrary(self.query_folders)

    @cached_property
    def types(self) -> np.ndarray:
        """Every type that is stored or listed, sorted."""
        return np.union1d(self.stored.types, self.state.listed_types(self.relation))

    @cached_property
    def stored_keys(self) -> np.ndarray:
        return pair_keys(self.stored.entities, self.stored.types)

    @cached_property
    def graph_pairs(self) -> np.ndarray:
        """The stored pairs, and those that only the graph holds."""
        return self.state.graph_pairs(self.relation)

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

    def folder(
        self, name: str, key: object, build: Callable[[Path], None], scope: Scope = Scope.CORPUS
    ) -> Path:
        return self.state.cache.folder(scope, *self._entry(name, key), build)

    def arrays(
        self,
        name: str,
        key: object,
        compute: Callable[[], Mapping[str, ArrayLike]],
        scope: Scope = Scope.CORPUS,
    ) -> dict[str, np.ndarray]:
        return self.state.cache.arrays(scope, *self._entry(name, key), compute)

    def _entry(self, name: str, key: object) -> tuple[str, object]:
        folder = f"models-{digest(self.relation.predicate)[:8]}/{name}"
        return folder, (MODEL_VERSION, self.seed, dict(self.relation.settings), key)


@lru_cache(maxsize=4)
def _reopen(
    root: Path, manifest: Manifest, relation: Relation, seed: int, query_folders: tuple[Path, ...]
) -> Task:
    return Task(State(root, manifest), relation, seed, query_folders)

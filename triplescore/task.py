"""One relation of one store: what every scorer starts from."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kb import InputError, PathLike, Relation, Revision, once
from kb.arrays import spans
from kb.io import digest
from kb.store import Arrays, Manifest, Scope
from triplescore.candidates import Candidates, pair_keys
from triplescore.reach import Reach

if TYPE_CHECKING:
    from kb.query import FeatureQuery, QueryLibrary

# Raise this when a model's training or layout changes; stores then train again.
MODEL_VERSION = 6

Compute = Callable[[], Mapping[str, ArrayLike]]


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
        keep_models: bool = False,
    ) -> None:
        if seed < 0:
            raise InputError("The seed must be 0 or more.")
        self.revision = revision
        self.relation = relation
        self.seed = seed
        self.fact_models: dict[tuple[str, ...], Any] = {}
        self.query_folders = query_folders
        self.keep_models = keep_models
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
            self.keep_models,
        )

    @once
    def title(self) -> str:
        return self.revision.relations.title(self.relation)

    @once
    def library(self) -> QueryLibrary:
        from kb.query import QueryLibrary

        return QueryLibrary(self.query_folders)

    @once
    def queries(self) -> list[FeatureQuery]:
        """For `best` and the facts: shipped files that ask to be used, and a user's by default."""

        def is_used(query: FeatureQuery) -> bool:
            scoring = query.metadata.get("scoring", "")
            return "best" in scoring if query.shipped else "none" not in scoring

        return list(filter(is_used, self.library.all()))

    def own_edges(self, entities: ArrayLike, types: ArrayLike) -> np.ndarray:
        return self.revision.relations.own_edges(self.relation, entities, types)

    @once
    def types(self) -> np.ndarray:
        """Every type that is stored or listed, sorted."""
        return np.union1d(self.stored.types, self.revision.relations.listed_types(self.relation))

    @once
    def stored_keys(self) -> np.ndarray:
        return pair_keys(self.stored.entities, self.stored.types)

    @once
    def graph_pairs(self) -> np.ndarray:
        """The stored pairs, and those that only the graph holds."""
        return self.revision.relations.graph_pairs(self.relation)

    @once
    def graph_keys(self) -> np.ndarray:
        return pair_keys(*self.graph_pairs.T)

    @once
    def graph_entities(self) -> np.ndarray:
        return np.unique(self.graph_pairs[:, 0])

    @once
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

    def fingerprints(self, nodes: np.ndarray) -> np.ndarray:
        return self.revision.snapshot.fingerprints[nodes]

    @once
    def reach(self) -> Reach:
        return Reach(self.revision, [self.graph_pairs.ravel(), self.types])

    @once
    def _basis(self) -> str:
        listed = len(self.revision.relations.listed_types(self.relation))
        return digest(self.reach.basis(self.queries), self.relation.stating, listed)

    @once
    def _old_bases(self) -> list[str]:
        """Those of the last models, if they are to be used though the data has changed."""
        last = self.revision.cache.last_bases(self._folder("models")) if self.keep_models else []
        return last if last and last != [self._basis] else []

    def _folder(self, name: str) -> str:
        return f"relation-{digest(self.relation.predicate)[:8]}/{name}"

    def _key(self, key: object) -> object:
        return MODEL_VERSION, self.seed, dict(self.relation.settings), key

    def arrays(
        self, name: str, key: object, compute: Compute, scope: Scope = Scope.CORPUS
    ) -> Arrays:
        """Kept in the store until its `scope` changes. `key` is all else that it depends on."""
        return self._arrays(name, key, compute, scope, None)

    def result(
        self,
        name: str,
        key: object,
        compute: Compute,
        scope: Scope = Scope.CORPUS,
        beyond: Callable[[], object] = lambda: None,
    ) -> Arrays:
        """Like `arrays`, but kept until something within reach changes, or `beyond` does.

        It must hold no node numbers, since any load may change those.
        """
        return self._arrays(name, key, compute, scope, lambda: digest(self._basis, beyond()))

    def model(self, name: str, key: object, train: Compute, scope: Scope = Scope.CORPUS) -> Arrays:
        """Like `result`, for one that `keep_models` applies to later data.

        So it knows nodes by their fingerprints, and features by their ids.
        """
        name = f"models/{name}"

        def last_or_new() -> Mapping[str, ArrayLike]:
            return self.revision.cache.last_arrays(self._folder(name), self._key(key)) or train()

        compute = last_or_new if self._old_bases else train
        return self._arrays(name, key, compute, scope, lambda: self._basis)

    def _arrays(
        self,
        name: str,
        key: object,
        compute: Compute,
        scope: Scope,
        basis: Callable[[], str] | None,
    ) -> Arrays:
        key = self._key(key)
        if self._old_bases:
            # What old models give must never be taken for the result of new ones.
            key, basis = (key, self._old_bases), None
        return self.revision.cache.arrays(scope, self._folder(name), key, compute, basis)


@lru_cache(maxsize=4)
def _reopen(root: Path, manifest: Manifest, *settings: Any) -> Task:
    return Task(Revision(root, manifest), *settings)

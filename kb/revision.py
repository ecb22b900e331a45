"""One revision of a store. It never changes, whatever is loaded while it is in use."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from kb.graph.build import build_graph, find_things
from kb.graph.names import Names
from kb.graph.oxigraph import Databases
from kb.graph.relations import Relations
from kb.graph.snapshot import Snapshot
from kb.graph.wording import Wording
from kb.io import files
from kb.parallel import once
from kb.profile import Profile, merge, parse_profile, shipped_profiles
from kb.store.array_files import open_array
from kb.store.cache import Cache
from kb.store.folder import MANIFEST, pin_manifest
from kb.store.manifest import Kind, Manifest, Scope, shipped_profiles_digest
from kb.store.sources import Sources

Result = TypeVar("Result")


class Revision:
    """The parts of a store as one load left them. Each is derived on first use, and cached."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root
        self.manifest = manifest
        self.sources = Sources(root, manifest)
        self.cache = Cache(root, manifest)
        self.remembered: dict[Hashable, Any] = {}
        self._pin: int | None = None

    @classmethod
    def open(cls, root: Path) -> Revision:
        manifest, pin = pin_manifest(root)
        revision = cls(root, manifest)
        revision._pin = pin
        weakref.finalize(revision, os.close, pin)
        return revision

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy in a worker relies on the pin of the revision that it was made from.
        return Revision, (self.root, self.manifest)

    def is_current(self) -> bool:
        return self._pin is not None and files.is_open_as(self.root / MANIFEST, self._pin)

    @once
    def own_profiles(self) -> list[Profile]:
        rows = self.sources.table(Kind.PROFILE)["text", "name"].rows()
        return [parse_profile(*row) for row in rows]

    @once
    def _graph_folder(self) -> Path:
        def build(folder: Path) -> None:
            build_graph(folder, self.sources, self.cache, self.own_profiles, self.manifest.language)

        return self.cache.folder(Scope.GRAPH, "snapshot", None, build)

    @once
    def _summary(self) -> dict[str, Any]:
        return json.loads((self._graph_folder / "graph.json").read_text("utf-8"))

    @once
    def profile(self) -> Profile:
        shipped = shipped_profiles()
        profile = merge([shipped[name] for name in self._summary["profiles"]], self.own_profiles)
        return replace(profile, **{k: self._summary[k] for k in ("same_predicates", "inverses")})

    @property
    def left_out(self) -> list[str]:
        """The predicates that were loaded, but that only records use, or that join nodes."""
        return self._summary["left_out"]

    @property
    def with_string_nodes(self) -> list[str]:
        """The predicates whose strings features also see as nodes."""
        return self._summary["with_string_nodes"]

    def feature_database(self, *, with_string_nodes: bool) -> Path:
        """The database of the graph as features see it."""
        with_string_nodes &= bool(self.with_string_nodes)
        if not with_string_nodes and not self._summary["is_tidied"]:
            return self.databases.path
        return self.databases.of_things(
            lambda: find_things(self.sources, self.cache, self.own_profiles), with_string_nodes
        )

    @property
    def vocabulary_key(self) -> object:
        """What decides the profile, as JSON-like values."""
        found = [self._summary[name] for name in ("profiles", "same_predicates", "inverses")]
        return found, self.language, self.sources.digests(Kind.PROFILE), shipped_profiles_digest()

    @property
    def language(self) -> str:
        return self._summary["language"]

    @once
    def snapshot(self) -> Snapshot:
        return Snapshot(self._graph_folder)

    @once
    def names(self) -> Names:
        return Names(self._graph_folder, self.snapshot, self.profile, self.cache)

    @once
    def relations(self) -> Relations:
        return Relations(
            self._graph_folder, self.snapshot, self.profile, self._summary, self.wording.label
        )

    @once
    def wording(self) -> Wording:
        return Wording(self.snapshot, self.names, self.profile, self._summary["predicate_labels"])

    @once
    def persons(self) -> np.ndarray:
        """The nodes that `persons` files list."""
        return open_array(self._graph_folder / "persons.npy")

    @once
    def databases(self) -> Databases:
        # A weak reference, so that letting go of a revision frees its files at once.
        revision = weakref.proxy(self)
        return Databases(self.sources, self.cache, lambda: revision._graph_folder)


def per_revision(make: Callable[..., Result]) -> Callable[..., Result]:
    """Remember `make(revision, *arguments)` for as long as the revision is in use."""

    @wraps(make, updated=())
    def remembering(revision: Revision, *arguments: Hashable) -> Result:
        with revision.remembered.setdefault((RLock, make, arguments), RLock()):
            if (make, arguments) not in revision.remembered:
                revision.remembered[make, arguments] = make(revision, *arguments)
        return revision.remembered[make, arguments]

    return remembering

"""One commit of a store. It never changes, whatever is loaded while it is in use."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyoxigraph as ox

from kb.errors import InputError
from kb.graph import oxigraph
from kb.graph.build import build_graph, read_added_triples
from kb.graph.names import Names
from kb.graph.relations import find_relation, new_relation
from kb.graph.snapshot import Snapshot
from kb.profile import Profile, Relation, merge, parse_profile, shipped_profiles
from kb.store import files
from kb.store.cache import Cache
from kb.store.folder import MANIFEST, pin_manifest
from kb.store.manifest import Kind, Manifest, Scope
from kb.store.sources import scan, source_parts

if TYPE_CHECKING:
    from kb.text.corpus import Corpus

_TABLE_COLUMNS: dict[Kind, dict[str, Any]] = {
    Kind.PERSONS: {"entity": pl.String, "id": pl.String},
    Kind.FACTS: {"entity": pl.String, "type": pl.String},
    Kind.TYPES: {"type": pl.String},
    Kind.LABELS: {"entity": pl.String, "type": pl.String, "score": pl.Int8},
    Kind.PROFILE: {"name": pl.String, "text": pl.String},
}


class State:
    """Everything here is derived from the sources on first use, and cached in the store."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root
        self.manifest = manifest
        self.cache = Cache(root, manifest)
        self._pin: int | None = None

    @classmethod
    def open(cls, root: Path) -> State:
        manifest, pin = pin_manifest(root)
        state = cls(root, manifest)
        state._pin = pin
        weakref.finalize(state, os.close, pin)
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy in a worker relies on the pin of the state that it was made from.
        return State, (self.root, self.manifest)

    def is_current(self) -> bool:
        return self._pin is not None and files.is_open_as(self.root / MANIFEST, self._pin)

    def parts(self, *kinds: Kind) -> list[Path]:
        sources = self.manifest.of_kind(*kinds)
        return [part for source in sources for part in source_parts(self.root, source)]

    def table(self, kind: Kind) -> pl.DataFrame:
        """The rows of all tables of a kind, with their `file`, `line` and `relation`."""
        origin = {"line": pl.Int32, "file": pl.String, "relation": pl.String}
        tables = [
            scan(source_parts(self.root, source))
            .with_columns(file=pl.lit(source.name), relation=pl.lit(source.relation))
            .collect()
            for source in self.manifest.of_kind(kind)
        ]
        empty = pl.DataFrame(schema=_TABLE_COLUMNS[kind] | origin)
        return pl.concat([empty, *tables], how="diagonal")

    @cached_property
    def own_profiles(self) -> list[Profile]:
        if not self.manifest.of_kind(Kind.PROFILE):
            return []
        return [parse_profile(*row) for row in self.table(Kind.PROFILE)["text", "name"].rows()]

    @cached_property
    def _graph_folder(self) -> Path:
        def build(folder: Path) -> None:
            build_graph(
                folder,
                rdf_parts=self.parts(Kind.RDF),
                persons=self.table(Kind.PERSONS),
                facts=self.table(Kind.FACTS),
                type_lists=self.table(Kind.TYPES),
                own_profiles=self.own_profiles,
                language=self.manifest.language,
            )

        return self.cache.folder(Scope.GRAPH, "snapshot", None, build)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return json.loads((self._graph_folder / "graph.json").read_text("utf-8"))

    @cached_property
    def profile(self) -> Profile:
        shipped = shipped_profiles()
        return merge([shipped[name] for name in self._summary["profiles"]], self.own_profiles)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self._graph_folder)

    @cached_property
    def names(self) -> Names:
        return Names(self._graph_folder, self.snapshot, self.profile)

    @cached_property
    def persons(self) -> np.ndarray:
        """The nodes that `persons` files list."""
        return np.load(self._graph_folder / "persons.npy")

    @cached_property
    def corpus(self) -> Corpus:
        from kb.text.corpus import open_corpus

        return open_corpus(self)

    def relation(self, text: str) -> Relation:
        """The relation with this name, prefixed name or IRI."""
        # A table's relation stays the one that it was tied to, whatever other tables added.
        tied = self._summary["relations"].get(text)
        found = find_relation(text, self.profile, [tied] if tied else self.snapshot.predicates)
        found = found or new_relation(text, self.profile)
        if not self._holds(found):
            known = ", ".join(relation.name for relation in self.relations())
            raise InputError(
                f'The store has no relation "{text}". Give --relation '
                f"{f'one of {known}, or ' if known else ''}the IRI of a predicate."
            )
        return found

    def _holds(self, relation: Relation) -> bool:
        numbers = self.snapshot.predicate_numbers
        return any(iri in numbers for iri in (relation.predicate, *relation.inverses))

    def relations(self) -> list[Relation]:
        """The relations that have a `.kb` file, and those of the profile that the graph uses."""
        texts = {source.relation for source in self.manifest.of_kind(Kind.FACTS) if source.rows}
        texts |= {
            relation.predicate for relation in self.profile.relations if self._holds(relation)
        }
        found = {relation.predicate: relation for relation in map(self.relation, sorted(texts))}
        return sorted(found.values(), key=lambda relation: relation.name)

    def graph_pairs(self, relation: Relation) -> np.ndarray:
        """Every (entity, type) that the graph holds, by the relation or by an inverse, sorted."""
        ends = [np.column_stack(self.snapshot.edges(relation.predicate))]
        ends += [np.column_stack(self.snapshot.edges(iri)[::-1]) for iri in relation.inverses]
        pairs = pl.DataFrame(np.concatenate(ends), orient="row")
        return pairs.unique().sort(pl.all()).to_numpy(order="c")

    def _tabled(self, relation: Relation) -> pl.DataFrame:
        rows = scan(self._graph_folder / "pairs.parquet")
        return rows.filter(pl.col("predicate") == relation.predicate).drop("predicate").collect()

    def stored_pairs(self, relation: Relation) -> np.ndarray:
        """The relation's sorted (entity, type) rows: its `.kb` files', else the graph's."""
        pairs = self._tabled(relation).drop_nulls().to_numpy(order="c")
        return pairs if len(pairs) else self.graph_pairs(relation)

    def listed_types(self, relation: Relation) -> np.ndarray:
        return self._tabled(relation).filter(pl.col("entity").is_null())["type"].to_numpy()

    def rdf_database(self, previous: State | None = None, stop: Event | None = None) -> Path:
        """Oxigraph with the RDF sources alone. Those that `previous` had are not read again."""

        def build(folder: Path) -> None:
            parts, start = self.parts(Kind.RDF), None
            if previous and (done := _digests(previous)) <= _digests(self):
                start = previous.cache.find(Scope.RDF, "oxigraph", ox.__version__)
                parts = [part for part in parts if not start or part.parent.name not in done]
            with oxigraph.loading(folder, start) as loader:
                loader.add_parts(parts, stop)

        return self.cache.folder(Scope.RDF, "oxigraph", ox.__version__, build)

    @cached_property
    def added_triples(self) -> pl.DataFrame:
        return read_added_triples(self._graph_folder)

    @cached_property
    def oxigraph_path(self) -> Path:
        def build(folder: Path) -> None:
            with oxigraph.loading(folder, self.rdf_database()) as loader:
                loader.add(self.added_triples)
                loader.add_parts(self.parts(Kind.SAVED))

        return self.cache.folder(Scope.SPARQL, "oxigraph", ox.__version__, build)

    @cached_property
    def oxigraph(self) -> ox.Store:
        return ox.Store.read_only(str(self.oxigraph_path))

    @contextmanager
    def scratch_oxigraph(self) -> Iterator[ox.Store]:
        """A private copy of the database that may be changed, and is thrown away afterwards."""
        with self.cache.workspace() as folder:
            oxigraph.clone(self.oxigraph_path, folder)
            yield ox.Store(folder)


def _digests(state: State) -> set[str]:
    return {source.digest for source in state.manifest.of_kind(Kind.RDF)}

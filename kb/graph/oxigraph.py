"""Build the Oxigraph databases that answer SPARQL. Once built, they are only ever read."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event

import polars as pl
import pyoxigraph as ox

from kb.graph import terms
from kb.graph.patching import net_changes, patched_parts
from kb.graph.things import Things
from kb.io.files import SEAL, link
from kb.parallel import once, spread, until
from kb.store.cache import Cache
from kb.store.manifest import Kind, Scope
from kb.store.sources import Sources, scan


def clone(database: Path, to: Path) -> None:
    """Copy a closed database at almost no cost, by sharing its large files, which never change."""
    for file in database.iterdir():
        if file.suffix in (".sst", ".blob"):
            link(file, to / file.name)
        elif file.name not in (SEAL, "LOCK") and not file.name.startswith("LOG"):
            shutil.copyfile(file, to / file.name)


class _Loader:
    def __init__(self, folder: Path) -> None:
        self.store = ox.Store(folder)

    def add(self, quads: pl.DataFrame) -> None:
        named = quads.filter(pl.col("graph").is_not_null())
        quads = pl.concat([terms.merged(quads), named])
        blank = quads.filter(terms.has_blank_node())
        if blank.height:
            # bulk_load would give blank nodes new names, which the snapshot would not know.
            parsed = ox.parse(terms.to_nquads(blank), ox.RdfFormat.N_QUADS, lenient=True)
            self.store.bulk_extend(parsed)
            quads = quads.filter(~terms.has_blank_node())
        if quads.height:
            # Sources were validated when they were read, so the parser may skip its checks.
            self.store.bulk_load(terms.to_nquads(quads), ox.RdfFormat.N_QUADS, lenient=True)

    def remove(self, triples: pl.DataFrame) -> None:
        text = terms.to_nquads(triples.with_columns(graph=pl.lit(None, pl.String)))
        for triple in ox.parse(text, ox.RdfFormat.N_QUADS, lenient=True):
            for quad in list(
                self.store.quads_for_pattern(triple.subject, triple.predicate, triple.object)
            ):
                self.store.remove(quad)
        if triples.height:
            self.store.flush()

    def add_parts(
        self,
        parts: Sequence[Path],
        stop: Event | None = None,
        prepare: Callable[[pl.DataFrame], pl.DataFrame] = lambda quads: quads,
    ) -> None:
        def add_part(part: Path) -> None:
            for quads in until(stop, [terms.read_quads(part)]):
                self.add(prepare(quads))

        for _ in spread(add_part, parts, "Indexing for SPARQL"):
            pass


@contextmanager
def _loading(folder: Path, start_from: Path | None) -> Iterator[_Loader]:
    if start_from:
        clone(start_from, folder)
    loader = _Loader(folder)
    try:
        yield loader
    finally:
        # Oxigraph has no close(): the database closes when its last reference goes.
        del loader.store


class Databases:
    """A revision's database at `path`, and the one of its RDF alone, from which that is made."""

    def __init__(self, sources: Sources, cache: Cache, graph_folder: Callable[[], Path]) -> None:
        self.sources = sources
        self.cache = cache
        self._graph_folder = graph_folder

    @property
    def is_built(self) -> bool:
        return self.cache.find(Scope.RDF, "oxigraph", ox.__version__) is not None

    def of_rdf(self, previous: Databases | None = None, stop: Event | None = None) -> Path:
        """Sources that `previous` had are not read again."""

        def build(folder: Path) -> None:
            parts, start = self.sources.parts(Kind.RDF), None
            done = set(previous.sources.digests(Kind.RDF) if previous else ())
            if previous and done.issubset(self.sources.digests(Kind.RDF)):
                start = previous.cache.find(Scope.RDF, "oxigraph", ox.__version__)
                parts = [part for part in parts if not start or part.parent.name not in done]
            with _loading(folder, start) as loader:
                loader.add_parts(parts, stop)

        return self.cache.folder(Scope.RDF, "oxigraph", ox.__version__, build)

    def quads(self) -> Iterator[pl.DataFrame]:
        """What `path` holds, in parts and with repeats, but for the copies of named graphs."""
        yield from map(terms.read_quads, patched_parts(self.sources, self.cache))
        yield scan(self._graph_folder() / "added.parquet").collect()
        yield from map(terms.read_quads, self.sources.parts(Kind.SAVED))

    def first_occurrences(self, prepare: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        """For each row of all `quads`, as `prepare` makes them, whether it repeats no other."""
        # Two hashes of 64 bits tell repeats, without all of the text in memory.
        hashes = pl.concat(
            pl.DataFrame({str(seed): part.hash_rows(seed) for seed in (1, 2)})
            for part in map(prepare, self.quads())
        )
        return hashes.select(pl.struct(pl.all()).is_first_distinct()).to_series()

    @once
    def path(self) -> Path:
        def build(folder: Path) -> None:
            with _loading(folder, self.of_rdf()) as loader:
                loader.add(scan(self._graph_folder() / "added.parquet").collect())
                loader.add_parts(self.sources.parts(Kind.SAVED))
                added, retracted = net_changes(self.sources)
                loader.add(added)
                loader.remove(retracted)

        return self.cache.folder(Scope.SPARQL, "oxigraph", ox.__version__, build)

    def of_things(self, find: Callable[[], Things], with_string_nodes: bool) -> Path:
        def build(folder: Path) -> None:
            things = find()
            with _loading(folder, None) as loader:
                tidy = partial(things.tidy, with_string_nodes=with_string_nodes)
                loader.add_parts(things.parts, prepare=tidy)
                loader.add(scan(self._graph_folder() / "added.parquet").collect())
                loader.add(things.string_labels())
                loader.remove(net_changes(self.sources).retracted)

        return self.cache.folder(
            Scope.GRAPH, "oxigraph", [ox.__version__, with_string_nodes], build
        )

    @once
    def store(self) -> ox.Store:
        return ox.Store.read_only(str(self.path))

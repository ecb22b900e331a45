"""Build the Oxigraph databases that answer SPARQL. Once built, they are only ever read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import polars as pl
import pyoxigraph as ox

from kb.graph import terms
from kb.parallel import spread
from kb.store.files import SEAL


def clone(database: Path, to: Path) -> None:
    """Copy a closed database at almost no cost, by sharing its large files, which never change."""
    for file in database.iterdir():
        if file.suffix in (".sst", ".blob"):
            try:
                os.link(file, to / file.name)
            except OSError:  # another disk, or another user's file
                shutil.copyfile(file, to / file.name)
        elif file.name not in (SEAL, "LOCK") and not file.name.startswith("LOG"):
            shutil.copyfile(file, to / file.name)


class Loader:
    def __init__(self, folder: Path) -> None:
        self._store = ox.Store(folder)

    def add(self, quads: pl.DataFrame) -> None:
        named = quads.filter(pl.col("graph").is_not_null())
        quads = pl.concat([terms.merged(quads), named])
        blank = quads.filter(terms.has_blank_node())
        if blank.height:
            # bulk_load would give blank nodes new names, which the snapshot would not know.
            parsed = ox.parse(terms.to_nquads(blank), ox.RdfFormat.N_QUADS, lenient=True)
            self._store.bulk_extend(parsed)
            quads = quads.filter(~terms.has_blank_node())
        if quads.height:
            # Sources were validated when they were read, so the parser may skip its checks.
            self._store.bulk_load(terms.to_nquads(quads), ox.RdfFormat.N_QUADS, lenient=True)

    def add_parts(self, parts: Sequence[Path], stop: Event | None = None) -> None:
        def add_part(part: Path) -> None:
            if stop and stop.is_set():
                raise CancelledError
            self.add(terms.read_quads(part))

        for _ in spread(add_part, parts, "Indexing for SPARQL"):
            pass

    def close(self) -> None:
        # Oxigraph has no close(): the database closes when its last reference goes.
        del self._store


@contextmanager
def loading(folder: Path, start_from: Path | None) -> Iterator[Loader]:
    if start_from:
        clone(start_from, folder)
    loader = Loader(folder)
    try:
        yield loader
    finally:
        loader.close()

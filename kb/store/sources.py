"""What was loaded, kept as Parquet parts in `sources/<digest>/`."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from kb.errors import StoreError
from kb.io import files
from kb.store.manifest import Kind, Manifest, Source

TABLE_COLUMNS = {
    Kind.PERSONS: ("entity", "id"),
    Kind.FACTS: ("entity", "type"),
    Kind.EDGES: ("head", "relation", "tail"),
    Kind.TYPES: ("type",),
    Kind.HUMAN_SCORES: ("entity", "type", "score"),
    Kind.OPINIONS: ("entity", "type", "score"),
    Kind.PROFILE: ("name", "text"),
}
# Sentences are fetched one at a time for explanations, so their row groups are small.
_ROW_GROUP = {Kind.SENTENCES: 2_000, Kind.TEXTS: 500}


def write_source(
    root: Path, name: str, kind: Kind, relation: str, batches: Iterable[pl.DataFrame]
) -> Source:
    """Store the batches, of which there is at least one. No manifest lists the result yet."""
    content = hashlib.sha256(f"{kind}\n{relation}\n".encode())
    rows = 0

    def keep(batch: pl.DataFrame, path: Path) -> None:
        text = io.BytesIO()
        batch.write_csv(text, include_header=False, separator="\x1f", quote_style="never")
        content.update(text.getbuffer())
        size = _ROW_GROUP.get(kind)
        batch.write_parquet(path, compression_level=1, statistics=False, row_group_size=size)

    with files.workspace(root / "tmp") as workspace, ThreadPoolExecutor(1) as beside:
        draft = workspace / "draft"
        draft.mkdir()
        # One batch is written while the next is read.
        written = beside.submit(lambda: None)
        for number, batch in enumerate(batches):
            written.result()
            written = beside.submit(keep, batch, draft / f"{number:06}.parquet")
            rows += batch.height
        written.result()
        source = Source(name, kind, content.hexdigest()[:24], rows, relation)
        final = root / "sources" / source.digest
        if not files.is_intact(final):
            files.publish(draft, final)
    return source


def _relation_of(source: Source) -> dict[str, pl.Expr]:
    return {} if source.kind is Kind.EDGES else {"relation": pl.lit(source.relation)}


class Sources:
    """The content of the sources that one manifest lists."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root = root
        self._manifest = manifest

    def parts_of(self, source: Source) -> list[Path]:
        folder = self._root / "sources" / source.digest
        if not files.is_intact(folder):
            raise StoreError(
                f"The store's copy of {source.name} is damaged. Load that file again, or unload it."
            )
        return sorted(folder.glob("*.parquet"))

    def digests(self, kind: Kind) -> list[str]:
        return [source.digest for source in self._manifest.of_kind(kind)]

    def parts_of_changes(self) -> list[Path]:
        return [part for source in self._manifest.changes for part in self.parts_of(source)]

    def relation_names(self, *kinds: Kind) -> list[str]:
        return sorted({source.relation for source in self._manifest.of_kind(*kinds)})

    def parts(self, *kinds: Kind) -> list[Path]:
        return [part for source in self._manifest.of_kind(*kinds) for part in self.parts_of(source)]

    def table(self, kind: Kind) -> pl.DataFrame:
        """The rows of all tables of a kind, with their `file`, `line` and `relation`."""
        origin = {"line": pl.Int32, "file": pl.String, "relation": pl.String}
        tables = [
            scan(self.parts_of(source))
            .with_columns(file=pl.lit(source.name), **_relation_of(source))
            .collect()
            for source in self._manifest.of_kind(kind)
        ]
        columns = {name: pl.Int8 if name == "score" else pl.String for name in TABLE_COLUMNS[kind]}
        return pl.concat([pl.DataFrame(schema=columns | origin), *tables], how="diagonal")


def scan(path: Path | list[Path]) -> pl.LazyFrame:
    """Scan Parquet files, taking no character of their paths for a pattern."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)

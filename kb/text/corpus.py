"""The associated text of every entity: its word counts, its popularity and its sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from threading import Event

import numpy as np
import polars as pl
from scipy import sparse

from kb.arrays import distinct, positions
from kb.graph.lookup import Lookup, write_lookup
from kb.io.files import digest, digest_of_arrays
from kb.io.reporting import notify
from kb.parallel import spread, until
from kb.revision import Revision, per_revision
from kb.store import lasting
from kb.store.array_files import load_arrays, matrix_arrays, matrix_from, release, save_arrays
from kb.store.manifest import Kind, Scope, Source
from kb.store.sources import scan
from kb.text.counting import mention_matrix, write_word_counts
from kb.text.tokens import MENTION, Tokens, join, tokenise

TEXT_KINDS = (Kind.SENTENCES, Kind.TEXTS)
_FEW_ROWS = 5_000
_STRETCH_CELLS = 2**24


class Corpus:
    """Row `i` of `counts` and of `popularity` belongs to node `entities[i]`."""

    def __init__(self, folder: Path, parts: list[Path], nodes: np.ndarray) -> None:
        arrays = load_arrays(folder)
        self.basis = lasting.basis_of(folder)
        """A digest of the texts, and of which of them go together in a row."""
        self._words = Lookup(folder / "words")
        self._parts = parts
        self._part_starts = arrays["part_starts"]
        self._mentions = matrix_from("mentions", arrays)
        self.entities = nodes[arrays["places"]]
        self.popularity = arrays["popularity"]
        self.counts = matrix_from("counts", arrays)

    @cached_property
    def words(self) -> pl.Series:
        """The word of each column, in sorted order."""
        return self._words.table.select("word").collect().to_series()

    def spell(self, columns: np.ndarray) -> list[str]:
        return [self._words.columns["word"][column] for column in columns.tolist()]

    def columns_of(self, words: pl.Series) -> np.ndarray:
        """The column of each word, or -1."""
        return self._words.map("word", words, "column").fill_null(-1).to_numpy()

    def rows(self, entities: np.ndarray) -> np.ndarray:
        """The row of each entity, or -1 if it has no text."""
        return positions(self.entities, entities)

    def counts_of(self, rows: np.ndarray) -> sparse.csr_array:
        parts = [(at, self.counts[rows[at]]) for at in self._stretches(rows)]
        if len(parts) == 1:
            return parts[0][1]
        order = np.argsort(np.concatenate([at for at, _ in parts]))
        joined = sparse.vstack([counts for _, counts in parts], format="csr")
        del parts
        return joined if (np.diff(order) > 0).all() else joined[order]

    def uses(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Whether each row has the word of each column."""
        used = np.zeros(len(rows), dtype=bool)
        for at in self._stretches(rows) if len(rows) else ():
            used[at] = self.counts[rows[at], columns[at]] > 0
        return used

    def _stretches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in `rows`, for one stretch of the file at a time.

        Rows from all over it would bring gigabytes into this process's memory.
        """
        if len(rows) <= _FEW_ROWS:
            yield np.arange(len(rows))
            return
        stretches = self.counts.indptr[rows] // _STRETCH_CELLS
        for stretch in distinct(stretches):
            yield np.flatnonzero(stretches == stretch)
            release(self.counts.data)
            release(self.counts.indices)

    def sentences(self, entity: int) -> Iterator[str]:
        """An entity's sentences and texts without their markup, read only as they are needed."""
        (row,) = self.rows(np.array([entity]))
        if row < 0:
            return
        numbers = np.sort(self._mentions[[row]].indices)
        parts = np.searchsorted(self._part_starts, numbers, side="right") - 1
        for part in np.unique(parts):
            wanted = numbers[parts == part] - self._part_starts[part]
            for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > 2_000) + 1):
                rows = (
                    scan(self._parts[part]).slice(int(run[0]), int(run[-1] - run[0]) + 1).collect()
                )
                for text in rows["text"].gather(run - run[0]):
                    yield text if "entity" in rows.columns else re.sub(MENTION, r"\2", text)


@per_revision
def corpus_of(revision: Revision) -> Corpus:
    parts, sources = revision.sources.parts(*TEXT_KINDS), revision.manifest.of_kind(*TEXT_KINDS)

    def match() -> dict[str, np.ndarray]:
        own = [source_tokens(revision, source).names for source in sources]
        for source, names in zip(sources, own, strict=True):
            if source.kind is Kind.TEXTS:
                _report_unmatched(revision, source, names)
        names = pl.concat([pl.Series(dtype=pl.String), *own]).unique().sort()
        nodes = nodes_of_names(revision, names)
        mentioned = distinct(nodes[nodes >= 0])
        return {"nodes": mentioned, "places": positions(mentioned, nodes)}

    def build(folder: Path) -> None:
        counted = [source_tokens(revision, source) for source in sources]
        sizes = [scan(part).select(pl.len()).collect().item() for part in parts]
        with revision.cache.workspace() as scratch:
            total = counted[0] if len(counted) == 1 else join(counted, scratch)
            write_corpus(folder, total, matched["places"], np.cumsum([0, *sizes]))

    def basis() -> str:
        return digest([source.digest for source in sources], digest_of_arrays(matched["places"]))

    matched = revision.cache.arrays(Scope.CORPUS, "mentioned", None, match)
    folder = revision.cache.folder(Scope.CORPUS, "corpus", None, build, basis)
    return Corpus(folder, parts, matched["nodes"])


def write_corpus(folder: Path, total: Tokens, places: np.ndarray, part_starts: np.ndarray) -> None:
    """`places` says where each name's node stands among the corpus's nodes, or is -1.

    So the folder holds no node numbers, which a load may change. A name with no word gets no row.
    """
    has_words = np.zeros(len(places), dtype=bool)
    has_words[total.mentioned[(np.diff(total.bounds) > 0)[total.mentioning]]] = True
    kept = distinct(places[has_words & (places >= 0)])
    mentions = mention_matrix(total, positions(kept, places).astype(np.int32), len(kept))
    write_word_counts(folder, total, mentions)
    arrays = {"places": kept, "popularity": mentions.sum(axis=1), "part_starts": part_starts}
    save_arrays(folder, arrays | matrix_arrays("mentions", mentions))
    columns = np.arange(len(total.words), dtype=np.int32)
    write_lookup(pl.DataFrame({"word": total.words, "column": columns}), folder / "words")


def nodes_of_names(revision: Revision, names: pl.Series) -> np.ndarray:
    nodes = revision.names.candidates(names)
    if (nodes.list.len() > 1).any():
        # Of namesakes, text is about the one that has a type to score.
        typed = [
            revision.relations.graph_pairs(relation)[:, 0]
            for relation in revision.relations.type_like()
        ]
        narrowed = revision.names.candidates(names, np.concatenate([revision.persons, *typed]))
        nodes = pl.select(pl.when(nodes.list.len() > 1).then(narrowed).otherwise(nodes)).to_series()
    single = pl.when(nodes.list.len() == 1).then(nodes.list.first()).otherwise(-1)
    return pl.select(single).to_series().to_numpy()


def _report_unmatched(revision: Revision, source: Source, names: pl.Series) -> None:
    unmatched = names.filter(nodes_of_names(revision, names) < 0)
    if len(unmatched):
        notify(
            f"{source.name}: {len(unmatched):,} of {len(names):,} entities, such as "
            f'"{unmatched[0]}", match no node or several. '
            "Their text is kept, and is used once they match one."
        )


def _tokenise_part(part: Path) -> Tokens:
    return tokenise(scan(part).collect())


def source_tokens(revision: Revision, source: Source, stop: Event | None = None) -> Tokens:
    """Mentions go by name, not by node, so that a change to the graph does not undo this work."""

    def build(folder: Path) -> None:
        parts = revision.sources.parts_of(source)
        join(until(stop, spread(_tokenise_part, parts, "Splitting words", portable=True)), folder)

    return Tokens.open(revision.cache.folder(source, "tokens", None, build))

"""From names to nodes and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kb.errors import UnknownNameError
from kb.graph.lookup import Lookup, node_series
from kb.graph.loose_names import LooseNames
from kb.graph.matching import Rank, best_candidates, find_candidates
from kb.graph.snapshot import Snapshot
from kb.io.folding import fold
from kb.profile import Profile
from kb.store.cache import Cache
from kb.store.manifest import Scope

_PROBLEMS_SHOWN = 5
# Of 100, how alike two names must be.
_CLOSE, _CLOSE_TO_SEARCH = 70, 76


class Names:
    def __init__(self, folder: Path, snapshot: Snapshot, profile: Profile, cache: Cache) -> None:
        self._snapshot = snapshot
        self._profile = profile
        self._names = Lookup(folder / "names")
        names = self._names
        self.loose = LooseNames(
            partial(cache.folder, Scope.GRAPH, "loose-names", None), lambda: names.table
        )
        self._labels = Lookup(folder / "labels")
        self._descriptions = Lookup(folder / "descriptions")

    @property
    def table(self) -> pl.LazyFrame:
        """Every name, label and alias, as (key, name, node, rank)."""
        return self._names.table

    @property
    def label_table(self) -> pl.LazyFrame:
        """One row (node, name) for each node that has a name to show, sorted by node."""
        return self._labels.table

    @property
    def description_table(self) -> pl.LazyFrame:
        """One row (node, description) for each described node, sorted by node."""
        return self._descriptions.table

    @property
    def described(self) -> np.ndarray:
        """The nodes that have a description, sorted."""
        return self._descriptions.columns["node"]

    def labels(self, ids: ArrayLike) -> list[str]:
        """The name to show for each node: its best name, else its IRI, shortened."""
        nodes = node_series(ids)
        labels = self._labels.map("node", nodes, "name")
        missing = labels.is_null().arg_true()
        if len(missing):
            iris = self._snapshot.iris(nodes.gather(missing).to_numpy())
            labels = labels.scatter(missing, [self._profile.shorten(iri) for iri in iris])
        return labels.to_list()

    def identifiers(self, ids: ArrayLike, among: np.ndarray | None = None) -> pl.Series:
        """Labels that `resolve` reads back. One that could mislead it has its id behind it."""
        nodes, places = np.unique(np.asarray(ids, dtype=np.int32), return_inverse=True)
        labels = pl.Series(self.labels(nodes), dtype=pl.String)
        found = self.candidates(labels, among)
        is_clear = (found.list.len() == 1) & (found.list.first() == nodes)
        if len(unclear := (~is_clear.fill_null(False)).arg_true()):
            short = map(self._profile.shorten, self._snapshot.iris(nodes[unclear]))
            labels = labels.scatter(
                unclear,
                [
                    f"{name} <{iri}>"
                    for name, iri in zip(labels.gather(unclear), short, strict=True)
                ],
            )
        return labels.gather(places)

    def descriptions(self, ids: ArrayLike) -> list[str | None]:
        return self._descriptions.map("node", node_series(ids), "description").to_list()

    def spellings(
        self, texts: Iterable[str], ids: ArrayLike, among: np.ndarray | None = None
    ) -> list[str]:
        """Each text where it is exactly a name of its node, else that node's label."""
        asked = pl.DataFrame([pl.Series("name", list(texts), pl.String), node_series(ids)])
        known = self._names.rows("key", asked.select(fold(pl.col("name"))).to_series())
        known = known.filter(pl.col("rank") != Rank.IN_FACTS.value)
        known = known.select("name", "node", kept="name").unique()
        kept = asked.join(known, on=["name", "node"], how="left", maintain_order="left")["kept"]
        return kept.fill_null(self.identifiers(ids, among)).to_list()

    def candidates(self, texts: Iterable[str], among: np.ndarray | None = None) -> pl.Series:
        """For each text, the nodes that fit it best, or null. An id wins, and then `among`."""
        asked = pl.Series("text", list(texts), pl.String).str.strip_chars()
        found = find_candidates(
            asked,
            self._profile,
            lambda keys: self._names.rows("key", keys),
            lambda iris: node_series(self._snapshot.ids(iris)).replace(-1, None),
            node_series(self._snapshot.helpers),
        )
        if among is not None:
            is_among = np.zeros(self._snapshot.node_count, dtype=bool)
            is_among[among] = True
            is_id = pl.col("rank") == Rank.IRI.value
            found = found.with_columns(inside=pl.Series(is_among[found["node"].to_numpy()]) | is_id)
            found = found.filter(pl.col("inside") == pl.col("inside").max().over("text"))
        best = best_candidates(found)
        return asked.to_frame().join(best, on="text", how="left", maintain_order="left")["nodes"]

    def resolve(
        self,
        texts: Iterable[str],
        *,
        among: np.ndarray | None = None,
        where: Callable[[int], str] | None = None,
    ) -> np.ndarray:
        """The node that each name, id or IRI means.

        Unknown names and namesakes raise an error, in which `where` says where a row came from.
        """
        asked = [str(text) for text in texts]
        nodes = self.candidates(asked, among)
        unresolved = (nodes.list.len().fill_null(0) != 1).arg_true()
        if len(unresolved):
            problems = [
                (f"{where(row)}: " if where else "") + self._problem(asked[row], nodes[row], among)
                for row in unresolved[:_PROBLEMS_SHOWN]
            ]
            if len(unresolved) > _PROBLEMS_SHOWN:
                problems.append(f"... and {len(unresolved) - _PROBLEMS_SHOWN:,} more rows.")
            error = UnknownNameError("\n".join(problems))
            error.name = asked[unresolved[0]]
            raise error
        return nodes.list.first().cast(pl.Int32).to_numpy()

    def _problem(self, text: str, nodes: pl.Series | None, among: np.ndarray | None) -> str:
        if nodes is not None:
            return namesakes_message(text, self._snapshot.iris(nodes.to_numpy()), self._profile)
        close = self.close_matches(text, among)
        if not close:
            return f'"{text}" is not in the store. Check its spelling, or load a file that has it.'
        return f'"{text}" is not in the store. Did you mean {" or ".join(map(_quoted, close))}?'

    def close_matches(self, text: str, among: np.ndarray | None = None) -> list[str]:
        own = node_series(among) if among is not None and len(among) else None
        nodes = self.loose.closest(text, own, _CLOSE)["node"].to_numpy()
        return list(
            dict.fromkeys(self.labels(nodes if len(nodes) else self.search(text, limit=3)))
        )[:3]

    def search(self, text: str, *, limit: int = 10, among: np.ndarray | None = None) -> np.ndarray:
        """Nodes whose names have the text's words in any order, the closest fits first."""
        own, hits = None if among is None else node_series(among), self.loose.starting_with(text)
        hits = hits if own is None else hits.filter(pl.col("node").is_in(own.implode()))
        if hits.is_empty():
            return self.loose.closest(text, own, _CLOSE_TO_SEARCH)["node"].head(limit).to_numpy()
        hits = hits.with_columns(degree=self._snapshot.degrees(hits["node"].to_numpy()))
        ordered = hits.sort("loosely", -pl.col("degree"), "node")["node"]
        return ordered.unique(maintain_order=True).head(limit).to_numpy()


def _quoted(name: str) -> str:
    return f'"{name}"'


def namesakes_message(text: str, iris: list[str], profile: Profile) -> str:
    shown = ", ".join(profile.shorten(iri) for iri in iris[:_PROBLEMS_SHOWN])
    return f'"{text}" is the name of {len(iris)} nodes ({shown}). Write the id of the one you mean.'

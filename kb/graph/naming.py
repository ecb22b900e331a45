"""Choose the names and descriptions of nodes, and tie the names in tables to those nodes."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import unquote

import numpy as np
import polars as pl

from kb.errors import InputError
from kb.graph.matching import Rank, best_candidates, expand_iri, find_candidates, id_iri
from kb.graph.names import namesakes_message
from kb.graph.scan import GraphScan
from kb.graph.terms import ENTITY, escaped, slugs
from kb.io.folding import fold
from kb.io.reporting import notify
from kb.profile import Profile, is_iri

Choice = Callable[[pl.DataFrame], pl.DataFrame]


def in_language(literals: pl.DataFrame, predicates: list[str], language: str) -> pl.DataFrame:
    """Literals of these predicates, best first: `foreign` is 0, or 1 for no tag, or 2."""
    tag = pl.col("language")
    primary = language.partition("-")[0]
    own = (tag == primary) | tag.str.starts_with(f"{primary}-")
    order = {iri: position for position, iri in enumerate(predicates)}
    return (
        literals.with_columns(pl.col("predicate").cast(pl.String))
        .filter(pl.col("predicate").is_in(predicates))
        .with_columns(
            foreign=pl.when(own).then(0).when(tag.is_in(["", "mul"])).then(1).otherwise(2)
        )
        .sort(
            "foreign",
            tag != language,
            ~tag.is_in([primary, "en"]),
            pl.col("predicate").replace_strict(order, return_dtype=pl.Int32),
            "text",
        )
    )


def main_language(literals: pl.DataFrame, profile: Profile) -> str:
    """That of most descriptions, else of most labels. English wins if it has half as many."""
    for role in ("description", "label"):
        own = literals.filter(pl.col("predicate").cast(pl.String).is_in(profile.predicates(role)))
        tag = pl.col("language").str.split("-").list.first()
        counts = dict(own.group_by(tag).agg(pl.col("node").n_unique()).sort("language").rows())
        if tagged := {tag: count for tag, count in counts.items() if tag not in ("", "mul")}:
            most = max(tagged, key=tagged.__getitem__)
            return "en" if 2 * tagged.get("en", 0) >= tagged[most] else most
    return "en"


def _are_iris(texts: pl.Series) -> pl.Series:
    likely = texts.filter(texts.str.contains("^(https?://|urn:)")).unique()
    return texts.is_in(pl.Series(list(filter(is_iri, likely)), dtype=pl.String).implode())


def _report_conflicts(persons: pl.DataFrame) -> None:
    """Both kinds can be meant, as namesakes and as aliases, so neither stops the load."""
    distinct = persons.unique(["entity", "node"], keep="first", maintain_order=True)
    for column, cause in (
        ("entity", '"{entity}" has another id too. Tables must give these namesakes by id.'),
        ("node", '{id} has another name too. "{entity}" is taken for the same person.'),
    ):
        repeats = distinct.filter(~pl.col(column).is_first_distinct())
        for row in repeats.head(1).rows(named=True):
            more = f" {repeats.height - 1:,} more rows are like it." if repeats.height > 1 else ""
            notify(f"{row['file']}, line {row['line']}: {cause.format(**row)}{more}")


class Naming:
    """The growing table of names, by the provisional node numbers of a scan."""

    def __init__(self, scan: GraphScan, profile: Profile, language: str) -> None:
        self._scan = scan
        self._profile = profile
        self.table = pl.DataFrame(
            schema={"key": pl.String, "name": pl.String, "node": pl.Int32, "rank": pl.Int8}
        )
        self.new_nodes = pl.DataFrame(schema={"node": pl.Int32, "name": pl.String})
        labels = in_language(scan.literals, profile.predicates("label"), language)
        aliases = in_language(scan.literals, profile.predicates("alias"), language)
        foreign = pl.col("foreign") == 2
        for rows, rank in (
            (labels.filter(~foreign), Rank.LABEL),
            (labels.filter(foreign), Rank.FOREIGN_LABEL),
            (aliases.filter(~foreign), Rank.ALIAS),
        ):
            self.add(rows["text"], rows["node"].to_numpy(), rank)
        self._add_local_names(labels["node"])
        nodes = self._iris()
        self.helpers = nodes.filter(scan.things.is_helper(pl.col("iri")))["node"]
        is_helper = pl.col("node").is_in(self.helpers.implode())
        self.of_helpers, self.table = self.table.filter(is_helper), self.table.filter(~is_helper)

    def add(self, names: pl.Series, nodes: np.ndarray, rank: Rank) -> None:
        rows = pl.DataFrame({"name": names, "node": nodes}).select(
            key=fold(pl.col("name")),
            name="name",
            node=pl.col("node").cast(pl.Int32),
            rank=pl.lit(rank.value, pl.Int8),
        )
        self.table = pl.concat([self.table, rows])

    def _iris(self) -> pl.DataFrame:
        iris = self._scan.nodes.strings().rename("iri").to_frame().with_row_index("node")
        return iris.with_columns(pl.col("node").cast(pl.Int32)).drop_nulls()

    def _add_local_names(self, labelled: pl.Series) -> None:
        """Nodes with no label go by the end of their IRI, unless that is a mere id."""
        iri = pl.col("iri")
        opaque = [iri.str.starts_with(start) for start in ("_:", *self._profile.id_namespaces)]
        rows = self._iris().filter(~pl.any_horizontal(opaque))
        rows = rows.filter(~pl.col("node").is_in(labelled.implode()))
        rows = rows.select("node", name=iri.str.extract(r"([^/#:]+)/?$")).drop_nulls()
        coded = rows["name"].filter(rows["name"].str.contains("%", literal=True)).unique()
        names = rows["name"].replace(coded, pl.Series(list(map(unquote, coded)), dtype=pl.String))
        self.add(names, rows["node"].to_numpy(), Rank.LOCAL_NAME)

    def by_iri(self, iris: pl.Series) -> pl.Series:
        iris = self._scan.things.representatives(iris)
        known = self._iris().filter(pl.col("iri").is_in(iris.implode()))
        return (
            iris.rename("iri")
            .to_frame()
            .join(known, on="iri", how="left", maintain_order="left")["node"]
        )

    def add_persons(self, persons: pl.DataFrame) -> np.ndarray:
        """Rows of (entity, id). An id is an IRI, or lies in one of the profile's namespaces."""
        written = persons.select(expand_iri(pl.col("id"), self._profile)).to_series()
        ids = escaped(persons["id"]).to_frame()
        spellings = [
            ids.select(id_iri(pl.col("id"), namespace)).to_series()
            for namespace in (*self._profile.id_namespaces, ENTITY)
        ]
        # The first namespace that has such a node, else simply the first.
        existing = [pl.when(self.by_iri(iris).is_not_null()).then(iris) for iris in spellings]
        found = pl.select(pl.coalesce(pl.when(_are_iris(written)).then(written), *existing))
        rows = persons.with_columns(
            iri=self._scan.things.representatives(found.to_series()), new=spellings[0]
        )
        rows = rows.with_columns(alien=pl.col("iri").is_null().all().over("file"))
        rows = rows.with_columns(iri=pl.coalesce("iri", self._by_label(rows), "new"))
        nodes = self._scan.nodes.add(rows["iri"])
        rows = rows.with_columns(node=nodes)
        self.add(rows["entity"], nodes, Rank.LISTED)
        # Such an id cannot be worked out from its node's IRI, so it is kept as a name.
        unlike = rows.filter(
            pl.col("alien") & (pl.col("iri") != pl.col("new"))
            | pl.col("iri").str.starts_with(ENTITY)
        )
        self.add(unlike["id"], unlike["node"].to_numpy(), Rank.ID)
        self._label_if_nameless(rows["entity"], nodes)
        _report_conflicts(rows)
        return nodes

    def _by_label(self, persons: pl.DataFrame) -> pl.Series:
        """For a file whose ids all belong to another graph: the one node that has each name."""
        if not persons["alien"].any():
            return pl.repeat(None, persons.height, dtype=pl.String, eager=True)
        labelled = self.table.filter(pl.col("rank") == Rank.LABEL.value).select("key", "node")
        labelled = labelled.unique().unique("key", keep="none").join(self._iris(), on="node")
        key = fold(pl.col("entity"))
        sole = pl.col("alien") & (pl.col("id").n_unique().over(key) == 1)
        asked = persons.select("file", key=pl.when(sole).then(key))
        found = asked.join(labelled, on="key", how="left", maintain_order="left")
        for file, count in found.drop_nulls().group_by("file").len().rows():
            notify(f"{file}: the graph has none of its ids, so {count:,} rows are matched by name.")
        return found["iri"]

    def _label_if_nameless(self, names: pl.Series, nodes: np.ndarray) -> None:
        labelled = self.table.filter(pl.col("rank").is_in([Rank.LABEL, Rank.FOREIGN_LABEL]))
        rows = pl.DataFrame({"node": nodes, "name": names}).join(labelled, on="node", how="anti")
        self.new_nodes = pl.concat([self.new_nodes, rows])

    def resolve(
        self,
        rows: pl.DataFrame,
        column: str,
        namespace: str,
        choose: Choice,
        *,
        as_ids: bool = False,
    ) -> np.ndarray:
        """The node of each row's name. A name that fits no node makes one in `namespace`.

        `choose` narrows (text, node, rank, exact) down; rows carry their `file` and `line`.
        With `as_ids`, new nodes keep their letter case, and add no label to the graph.
        """
        asked = rows.select("file", "line", text=column)
        found = find_candidates(
            asked["text"],
            self._profile,
            lambda keys: self.table.filter(pl.col("key").is_in(keys.implode())),
            self.by_iri,
            self.helpers,
        )
        best = best_candidates(choose(found))
        asked = asked.join(best, on="text", how="left", maintain_order="left")
        for file, line, text, nodes in asked.filter(pl.col("nodes").list.len() > 1).head(1).rows():
            iris = sorted(self._scan.nodes.strings().gather(nodes))
            raise InputError.at(file, line, namesakes_message(text, iris, self._profile))
        nodes = asked["nodes"].list.first().fill_null(-1).to_numpy().astype(np.int32)
        unknown = nodes < 0
        nodes[unknown] = self._make_nodes(asked["text"].filter(unknown), namespace, as_ids)
        return nodes

    def _make_nodes(self, texts: pl.Series, namespace: str, as_ids: bool) -> np.ndarray:
        text = pl.col("text")
        rows = texts.to_frame().with_columns(iri=expand_iri(text, self._profile))
        ends = escaped(texts) if as_ids else slugs(texts)
        as_iri = _are_iris(rows["iri"])
        nodes = self._scan.nodes.add(rows["iri"].zip_with(as_iri, namespace + ends))
        named = rows.with_columns(node=nodes).filter(~as_iri)
        named = named.sort("text").unique("node", keep="first", maintain_order=True)
        self.add(named["text"], named["node"].to_numpy(), Rank.IN_FACTS)
        if not as_ids:
            self._label_if_nameless(named["text"], named["node"].to_numpy())
        return nodes

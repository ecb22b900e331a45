"""Choose the names and descriptions of nodes, and tie the names in tables to those nodes."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from kb.errors import InputError
from kb.graph.matching import Rank, best_candidates, expand_iri, find_candidates, fold, id_iri
from kb.graph.names import namesakes_message
from kb.graph.scan import GraphScan
from kb.profile import Profile

ENTITY = "urn:triplescore:entity:"
TYPE = "urn:triplescore:type:"
_IS_IRI = r'^(https?://|urn:)[^\s<>"{}|\\^`]+$'
_NOT_IN_IRI = r'[\s<>"{}|\\^`\[\]%#]'

Choice = Callable[[pl.DataFrame], pl.DataFrame]


def in_language(literals: pl.DataFrame, predicates: list[str], language: str) -> pl.DataFrame:
    """Literals of these predicates, best first: `foreign` is 0, or 1 for no tag, or 2."""
    tag = pl.col("language")
    own = (tag == language) | tag.str.starts_with(f"{language}-")
    order = {iri: position for position, iri in enumerate(predicates)}
    return (
        literals.with_columns(pl.col("predicate").cast(pl.String))
        .filter(pl.col("predicate").is_in(predicates))
        .with_columns(
            foreign=pl.when(own).then(0).when(tag.is_in(["", "mul"])).then(1).otherwise(2)
        )
        .sort(
            "foreign",
            ~tag.is_in([language, "en"]),
            pl.col("predicate").replace_strict(order, return_dtype=pl.Int32),
            "text",
        )
    )


def _escaped(identifier: pl.Series) -> pl.Series:
    odd = identifier.filter(identifier.str.contains(_NOT_IN_IRI)).unique()
    return (
        identifier.replace(odd, [quote(text, safe="") for text in odd]) if len(odd) else identifier
    )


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
        escaped = rows["name"].filter(rows["name"].str.contains("%", literal=True)).unique()
        names = rows["name"].replace(
            escaped, pl.Series(list(map(unquote, escaped)), dtype=pl.String)
        )
        self.add(names, rows["node"].to_numpy(), Rank.LOCAL_NAME)

    def _by_iri(self, iris: pl.Series) -> pl.Series:
        known = self._iris().filter(pl.col("iri").is_in(iris.implode()))
        return (
            iris.rename("iri")
            .to_frame()
            .join(known, on="iri", how="left", maintain_order="left")["node"]
        )

    def add_persons(self, persons: pl.DataFrame) -> np.ndarray:
        """Rows of (entity, id). An id is an IRI, or lies in one of the profile's namespaces."""
        written = persons.select(expand_iri(pl.col("id"), self._profile)).to_series()
        ids = _escaped(persons["id"]).to_frame()
        spellings = [
            ids.select(id_iri(pl.col("id"), namespace)).to_series()
            for namespace in (*self._profile.id_namespaces, ENTITY)
        ]
        # The first namespace that has such a node, else simply the first.
        existing = [pl.when(self._by_iri(iris).is_not_null()).then(iris) for iris in spellings]
        as_iri = pl.when(written.str.contains(_IS_IRI)).then(written)
        nodes = self._scan.nodes.add(
            pl.select(pl.coalesce(as_iri, *existing, spellings[0])).to_series()
        )
        self.add(persons["entity"], nodes, Rank.LISTED)
        self._label_if_nameless(persons["entity"], nodes)
        return nodes

    def _label_if_nameless(self, names: pl.Series, nodes: np.ndarray) -> None:
        labelled = self.table.filter(pl.col("rank").is_in([Rank.LABEL, Rank.FOREIGN_LABEL]))
        rows = pl.DataFrame({"node": nodes, "name": names}).join(labelled, on="node", how="anti")
        self.new_nodes = pl.concat([self.new_nodes, rows])

    def resolve(
        self, rows: pl.DataFrame, column: str, namespace: str, choose: Choice
    ) -> np.ndarray:
        """The node of each row's name. A name that fits no node makes one in `namespace`.

        `choose` narrows (text, node, rank, exact) down; rows carry their `file` and `line`.
        """
        asked = rows.select("file", "line", text=column)
        found = find_candidates(
            asked["text"],
            self._profile,
            lambda keys: self.table.filter(pl.col("key").is_in(keys.implode())),
            self._by_iri,
        )
        best = best_candidates(choose(found))
        asked = asked.join(best, on="text", how="left", maintain_order="left")
        for file, line, text, nodes in asked.filter(pl.col("nodes").list.len() > 1).head(1).rows():
            iris = sorted(self._scan.nodes.strings().gather(nodes))
            raise InputError.at(file, line, namesakes_message(text, iris, self._profile))
        nodes = asked["nodes"].list.first().fill_null(-1).to_numpy().astype(np.int32)
        unknown = nodes < 0
        nodes[unknown] = self._make_nodes(asked["text"].filter(unknown), namespace)
        return nodes

    def _make_nodes(self, texts: pl.Series, namespace: str) -> np.ndarray:
        text = pl.col("text")
        rows = texts.to_frame().with_columns(iri=expand_iri(text, self._profile))
        slugs = _escaped(rows.select(fold(text).str.replace_all(" ", "_")).to_series())
        is_iri = rows["iri"].str.contains(_IS_IRI)
        nodes = self._scan.nodes.add(rows["iri"].zip_with(is_iri, namespace + slugs))
        named = rows.with_columns(node=nodes).filter(~is_iri)
        named = named.sort("text").unique("node", keep="first", maintain_order=True)
        self.add(named["text"], named["node"].to_numpy(), Rank.IN_FACTS)
        self._label_if_nameless(named["text"], named["node"].to_numpy())
        return nodes

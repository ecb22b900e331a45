"""What tells namesakes apart: a node's kind, and whether a row's other cells are true of it."""

from __future__ import annotations

import numpy as np
import polars as pl

from kb.arrays import owners, spans
from kb.graph import terms
from kb.graph.loose_names import in_brackets, words_of
from kb.revision import Revision

YEAR = r"\b(1[0-9]{3}|20[0-9]{2})\b"
DATED = rf"^(\d\d?\W(\d\d?|\pL+)\W)?{YEAR}([-/.T :\dZ]*)$"
_EDGES_READ = 300
_OPENING = 300
_SAMPLE = 5_000


def _edges(revision: Revision, nodes: np.ndarray) -> pl.DataFrame:
    """Of a hub, a sample that is spread over its edges."""
    snapshot = revision.snapshot
    degrees = snapshot.degrees(nodes)
    counts = np.minimum(degrees, _EDGES_READ)
    rows, places = owners(counts), spans(np.zeros_like(counts), counts)
    edges = snapshot.offsets[nodes][rows] + places * degrees[rows] // counts[rows]
    return pl.DataFrame(
        {"node": nodes[rows], "step": snapshot.steps[edges], "other": snapshot.neighbours[edges]}
    )


def kinds_of(revision: Revision, named: pl.DataFrame) -> pl.DataFrame:
    """Each `node` with each `kind`, whose `facet` is a class, an edge, or its name's qualifier."""
    snapshot, edges = revision.snapshot, _edges(revision, named["node"].unique().to_numpy())
    last_word = pl.col("name").str.extract(r"(\pL+\))$").str.to_lowercase()
    qualifiers = (
        named.select("node", kind=last_word, facet=pl.lit("qualifier")).drop_nulls().unique()
    )
    numbers = snapshot.predicate_numbers
    typing = [2 * numbers[iri] for iri in revision.profile.predicates("type") if iri in numbers]
    typed = edges.filter(pl.col("step").is_in(typing))
    classes = typed.select(
        "node",
        kind=pl.Series(snapshot.iris(typed["other"].to_numpy()), dtype=pl.String),
        facet=pl.lit("class"),
    )
    ways = pl.Series(
        [f"{back}{iri}" for iri in snapshot.predicates for back in ("", "^")], dtype=pl.String
    )
    steps = edges.filter(~pl.col("step").is_in(typing)).select("node", "step").unique()
    return pl.concat(
        [
            classes,
            steps.select("node", kind=ways.gather(steps["step"]), facet=pl.lit("edge")),
            qualifiers,
        ]
    )


def usual_kinds(revision: Revision) -> dict[str, float]:
    """The share of each kind among all nodes that have a name."""
    named = revision.names.loose.table
    sample = named.gather_every(named.height // _SAMPLE + 1).select("node", "name")
    return dict(kinds_of(revision, sample).group_by("kind").agg(pl.len() / sample.height).rows())


class Facts:
    """What is known of some nodes. `named` has each `node` with the `name` that fitted."""

    def __init__(self, revision: Revision, named: pl.DataFrame) -> None:
        nodes, names = named["node"].unique().to_numpy(), revision.names
        text, value = pl.col("text"), pl.col("object")
        spelt = pl.DataFrame(
            {"node": nodes, "subject": revision.snapshot.iris(nodes)},
            {"node": pl.Int32, "subject": pl.String},
        )
        spelt = spelt.with_columns(terms.term_of(pl.col("subject")).alias("subject"))
        is_short = value.str.starts_with('"') & (value.str.len_bytes() < 120)
        literals = pl.concat(
            quads.filter(is_short).join(spelt, on="subject") for quads in revision.databases.quads()
        )
        literals = literals.select("node", text=terms.text_of(value))
        qualifiers = (
            named.select("node", text=in_brackets(pl.col("name"))).explode("text").drop_nulls()
        )
        openings = spelt.select(
            "node", text=pl.Series(names.descriptions(nodes), dtype=pl.String).str.head(_OPENING)
        )
        # "Blues Brothers 2000 is a 1998 film".
        in_name = (
            pl.Series(names.labels(nodes), dtype=pl.String)
            .str.replace(r" \(.*", "")
            .str.extract(YEAR)
        )
        undated = openings.with_columns(
            text.str.split(pl.lit(in_name.fill_null("\0"))).list.join(" ")
        )
        edges = _edges(revision, nodes)
        linked = edges.select(
            "node", text=pl.Series(names.labels(edges["other"].to_numpy()), dtype=pl.String)
        )
        # A year in a name, or else the first in a description, is the thing's own.
        dated = pl.concat([qualifiers, literals.filter(text.str.contains(r"^\d{4}(-|$)")), undated])
        self._years = (
            dated.select("node", year=text.str.extract(YEAR).cast(pl.Int32)).drop_nulls().unique()
        )
        known = pl.concat([qualifiers, literals, linked, openings.drop_nulls()])
        self._texts = known.group_by("node").agg(text=" " + words_of(text).str.join(" | ") + " ")

    def agreement(self, pairs: pl.DataFrame) -> pl.Series:
        """For each `node` and `cell`, whether they agree; null if that cannot be told."""
        cell, pairs = pl.col("cell"), pairs.with_row_index("pair")
        years = (
            pairs.filter(cell.str.contains(DATED))
            .with_columns(said=cell.str.extract(YEAR).cast(pl.Int32))
            .drop_nulls()
        )
        # Releases and editions often straddle a new year.
        by_year = years.join(self._years, on="node").select(
            "pair", fits=(pl.col("said") - pl.col("year")).abs() <= 1
        )
        parts = pairs.filter(~cell.str.contains(DATED)).with_columns(
            cell.str.replace_all("[|;,]", "\n").str.split("\n")
        )
        parts = (
            parts.explode("cell")
            .with_columns(words_of(cell))
            .filter(cell != "")
            .join(self._texts, on="node")
        )
        by_text = parts.select(
            "pair", fits=pl.col("text").str.contains(" " + cell + " ", literal=True)
        )
        found = pl.concat([by_year, by_text]).group_by("pair").agg(pl.col("fits").any())
        return pairs.join(found, on="pair", how="left", maintain_order="left")["fits"]

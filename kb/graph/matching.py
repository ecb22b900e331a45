"""How a name, an id or an IRI picks out a node. Loading and looking up share these rules."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

import polars as pl

from kb.io.folding import fold
from kb.profile import Profile

_ID_AFTER_NAME = r" <(\S+)>$"
_LOOKS_LIKE_ID = rf"^\S+$|{_ID_AFTER_NAME}"


class Rank(IntEnum):
    """Where a name came from. The lowest wins, both in matching and for display."""

    IRI = 0
    LISTED = 1
    LABEL = 2
    IN_FACTS = 3
    ID = 4
    FOREIGN_LABEL = 5
    ALIAS = 6
    LOCAL_NAME = 7


def id_iri(identifier: pl.Expr, namespace: str) -> pl.Expr:
    """The IRI of an id such as `Q42`, `m.0jfx1` or `/m/0jfx1`."""
    dotted = identifier.str.slice(1).str.replace_all("/", ".", literal=True)
    return namespace + pl.when(identifier.str.starts_with("/")).then(dotted).otherwise(identifier)


def expand_iri(text: pl.Expr, profile: Profile) -> pl.Expr:
    """`Profile.expand` for a column."""
    parts = text.str.splitn(":", 2)
    namespace = parts.struct[0].replace_strict(dict(profile.prefixes), default=None)
    iri = pl.coalesce(text.str.extract(r"^<(.*)>$"), namespace + parts.struct[1], text)
    for other, usual in profile.spellings.items():
        iri = iri.str.replace(f"^{pl.escape_regex(other)}", usual)
    return iri


def find_candidates(
    texts: pl.Series,
    profile: Profile,
    by_key: Callable[[pl.Series], pl.DataFrame],
    by_iri: Callable[[pl.Series], pl.Series],
    helpers: pl.Series,
) -> pl.DataFrame:
    """Every node that each distinct text could mean, as (text, node, rank, exact).

    `by_key` gives (key, name, node, rank) for folded names; `by_iri` a node or null for each IRI.
    """
    text, name = pl.col("text"), pl.col("name")
    wanted = texts.rename("text").unique().to_frame().with_columns(key=fold(text))
    named = wanted.join(by_key(wanted["key"]), on="key").select(
        "text", "node", "rank", exact=(text.str.replace_all("_", " ") == name) | (text == name)
    )
    ids = wanted.filter(text.str.contains(_LOOKS_LIKE_ID))
    spellings = [expand_iri(pl.coalesce(text.str.extract(_ID_AFTER_NAME), text), profile)]
    spellings += [id_iri(text, namespace) for namespace in profile.id_namespaces]
    rank = pl.lit(Rank.IRI.value, pl.Int8)
    direct = pl.concat(ids.select("text", iri=iri, rank=rank) for iri in spellings)
    if direct.is_empty():
        return named
    direct = direct.select("text", node=by_iri(direct["iri"]), rank="rank", exact=pl.lit(True))
    # A disambiguation page has the very id that people type as a name.
    gives_way = pl.col("node").is_in(helpers.implode()) & text.is_in(named["text"].implode())
    return pl.concat([named, direct.drop_nulls("node").filter(~gives_way)])


def best_candidates(candidates: pl.DataFrame) -> pl.DataFrame:
    """For each text, the list of nodes that fit it best: one, unless they are namesakes."""
    rank, exact = pl.col("rank"), pl.col("exact")
    best = candidates.filter(rank == rank.min().over("text"))
    best = best.filter(exact == exact.max().over("text"))
    return best.group_by("text").agg(nodes=pl.col("node").unique().sort())

"""The nodes that each of some names could mean, by the names alone."""

from __future__ import annotations

import polars as pl

from kb.graph.loose_names import in_brackets, one_typo_apart, with_keys
from kb.graph.matching import Rank

# How well each kind of fit speaks for a node, against 1 for the same name.
_OTHER_ORDER, _OTHER_TITLE, _TYPO, _PART = 0.6, 0.3, 0.02, 0.01
_SECOND_NAME, _OTHER_ARTICLE, _UNSAID_QUALIFIER, _SAME_QUALIFIER = 0.4, 0.25, 0.7, 10.0
_MOST_CANDIDATES = 200
_SUBTITLE = r"(?: or)?: | - | – "


def _with_parts(names: pl.DataFrame) -> pl.DataFrame:
    """A title and its subtitle, each as a name."""
    name = pl.col("name")
    split = names.filter(name.str.contains(_SUBTITLE)).with_columns(
        name.str.replace(_SUBTITLE, "\n").str.split("\n")
    )
    return with_keys(split.explode("name"))


def find_candidates(names: pl.Series, known: pl.DataFrame) -> pl.DataFrame:
    """(row, node, fit, is_typo), and the node's `name` that fits. `known` is `LooseNames.table`."""
    asked = with_keys(names.rename("name").to_frame().with_row_index("row")).filter(
        pl.col("joined") != ""
    )

    def joined(own: pl.DataFrame, others: pl.DataFrame, key: str, fit: float) -> pl.DataFrame:
        others = others.join(own, on=key, how="semi").filter(
            pl.int_range(pl.len()).over(key) < _MOST_CANDIDATES
        )
        found = own.select("row", key, said="words", asked="name").join(others, on=key)
        return found.select(
            "row",
            "node",
            "rank",
            "name",
            "words",
            "said",
            "asked",
            fit=pl.lit(fit),
            is_typo=fit == _TYPO,
        )

    found = [joined(asked, known, "joined", 1.0), joined(asked, known, "bag", _OTHER_ORDER)]
    rest = asked.join(pl.concat(found), on="row", how="anti")
    other = rest.with_columns(in_brackets(pl.col("name"))).explode("name").drop_nulls()
    other = other.filter(pl.col("name").str.contains(r"\pL")).with_columns(
        pl.col("name").str.replace(r"(?i)^a\.?k\.?a\.? ", "")
    )
    typos = one_typo_apart(rest["joined"], known["joined"])
    mended = rest.join(typos, left_on="joined", right_on="asked").with_columns(joined="known")
    found += [
        joined(with_keys(other), known, "joined", _OTHER_TITLE),
        joined(mended, known, "joined", _TYPO),
        joined(_with_parts(rest), known, "joined", _PART),
        joined(rest, _with_parts(known), "joined", _PART),
    ]

    def has_article(column: str) -> pl.Expr:
        return pl.col(column).str.contains(r"(?i)^(the|an?) |, *(the|an?)( *[(\[].*)?$")

    is_qualified = pl.col("name").str.ends_with(")")
    fit = (
        pl.col("fit")
        * pl.when(pl.col("rank").is_in([Rank.ALIAS, Rank.FOREIGN_LABEL]))
        .then(_SECOND_NAME)
        .otherwise(1)
        * pl.when(has_article("name") != has_article("asked")).then(_OTHER_ARTICLE).otherwise(1)
        * pl.when(~is_qualified)
        .then(1)
        .when(pl.col("words") == pl.col("said"))
        .then(_SAME_QUALIFIER)
        .otherwise(_UNSAID_QUALIFIER)
    )
    best = pl.concat(found).with_columns(fit=fit).sort("row", "node", "fit", "name")
    return best.unique(["row", "node"], keep="last", maintain_order=True).select(
        "row", "node", "name", "fit", "is_typo"
    )

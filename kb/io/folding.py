"""Compare names as people write them."""

import polars as pl


def fold(name: pl.Expr) -> pl.Expr:
    """The form in which names are compared: no case, one Unicode form, spaces for underscores."""
    lower = name.str.normalize("NFKC").str.to_lowercase()
    plain = lower.str.replace_many({"_": " ", "ß": "ss", "ς": "σ", "’": "'", "“": '"', "”": '"'})
    return plain.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()

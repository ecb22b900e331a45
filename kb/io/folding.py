"""Compare names as people write them."""

import polars as pl

# Unicode does not take these apart.
_LETTERS = dict(zip("æœøłđðþı", ["ae", "oe", "o", "l", "d", "d", "th", "i"], strict=True))


def fold(name: pl.Expr) -> pl.Expr:
    """The form in which names are compared: no case, one Unicode form, spaces for underscores."""
    lower = name.str.normalize("NFKC").str.to_lowercase()
    plain = lower.str.replace_many({"_": " ", "ß": "ss", "ς": "σ", "’": "'", "“": '"', "”": '"'})
    return plain.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()


def unaccented(text: pl.Expr) -> pl.Expr:
    """Latin, Greek and Cyrillic letters without their marks."""
    bare = text.str.normalize("NFD").str.replace_all("[\u0300-\u036f]", "").str.normalize("NFC")
    return bare.str.replace_many(
        _LETTERS | {k.upper(): v.title() for k, v in _LETTERS.items() if k != "ı"}
    )

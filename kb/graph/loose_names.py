"""Compare names loosely: the one way for matching a column, searching, and "did you mean"."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import polars as pl

from kb.graph.matching import Rank
from kb.io.folding import fold, unaccented
from kb.store.sources import scan

_ARTICLES = "the|a|an|le|la|les|l|el|los|las|il|der|die|das|de|het"
_BRACKETS = r"\s*[(\[][^()\[\]]*[)\]]"
_NUMBERS = [
    *zip(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        range(1, 11),
        strict=True,
    ),
    *zip(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], range(2, 10), strict=True),
]
_SHORTEST_WITH_TYPO, _LONGEST_WITH_TYPO = 5, 48


def words_of(name: pl.Expr) -> pl.Expr:
    """Without case, accents or punctuation."""
    plain = unaccented(fold(name)).str.replace_many({"'": "", "&": " and "})
    return plain.str.replace_all(r"[^\pL\pN\pM]+", " ").str.strip_chars()


def in_brackets(name: pl.Expr) -> pl.Expr:
    return name.str.extract_all(_BRACKETS).list.eval(pl.element().str.strip_chars(" ()[]"))


def with_keys(names: pl.DataFrame) -> pl.DataFrame:
    """For the column `name`: its `words`, and two keys that leave out brackets and the article.

    `joined` also ignores spaces, and `bag` the order of the words.
    """
    name = pl.col("name")
    bare = name.str.replace_all(_BRACKETS, "").str.strip_chars()
    bare = pl.when(bare != "").then(bare).otherwise(name)
    bare = bare.str.replace(
        rf"(?i)^(.+),\s*(?:{_ARTICLES})['’]?$|^(?:{_ARTICLES})(?:\s+|['’])(.+)$", "${1}${2}"
    )
    digits = {word: str(number) for word, number in _NUMBERS}
    parts = words_of(bare).str.split(" ").list.eval(pl.element().replace(digits))
    names = names.with_columns(words=words_of(name), parts=parts)
    keys = {
        "joined": pl.col("parts").list.join(""),
        "bag": pl.col("parts").list.sort().list.join(" "),
    }
    return names.with_columns(**keys).drop("parts")


def one_typo_apart(asked: pl.Series, known: pl.Series) -> pl.DataFrame:
    """Pairs of `joined` keys that a letter more, less, other or swapped makes equal."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cpdist

    def shortened(keys: pl.Series, name: str, wanted: pl.Series | None = None) -> pl.DataFrame:
        key, rows = pl.col(name), keys.unique().rename(name).to_frame()
        rows = rows.filter(key.str.len_chars().is_between(_SHORTEST_WITH_TYPO, _LONGEST_WITH_TYPO))
        parts = []
        for at in range(_LONGEST_WITH_TYPO + 1):
            rows = rows.filter(key.str.len_chars() >= at)
            part = rows.with_columns(rest=(key.str.head(at) + key.str.slice(at + 1)).hash())
            parts.append(
                part if wanted is None else part.join(wanted.to_frame(), on="rest", how="semi")
            )
        return pl.concat(parts)

    own = shortened(asked, "asked")
    pairs = own.join(
        shortened(known if own.height else known.clear(), "known", own["rest"].unique()), on="rest"
    )
    # Another number is another thing, such as a sequel.
    digits = [pl.col(side).str.replace_all(r"\D", "") for side in ("asked", "known")]
    pairs = pairs.drop("rest").unique().filter(digits[0] == digits[1])
    return (
        pairs.filter(cpdist(*(side.to_list() for side in pairs), scorer=OSA.distance) == 1)
        if pairs.height
        else pairs
    )


class LooseNames:
    """`keep` makes a cache folder, and `names` has (name, node, rank)."""

    def __init__(
        self, keep: Callable[[Callable[[Path], None]], Path], names: Callable[[], pl.LazyFrame]
    ) -> None:
        self._keep, self._names = keep, names

    @cached_property
    def table(self) -> pl.DataFrame:
        def build(folder: Path) -> None:
            names = (
                self._names().filter(pl.col("rank") != Rank.ID.value).select("name", "node", "rank")
            )
            keyed = with_keys(names.collect()).filter(pl.col("joined") != "")
            keyed.write_parquet(folder / "names.parquet", compression="lz4")

        return scan(self._keep(build) / "names.parquet").collect()

    def starting_with(self, text: str) -> pl.DataFrame:
        """Names in which each word of the text starts a word, with how `loosely` each fits."""
        _, words, joined, bag = with_keys(pl.DataFrame({"name": [text]})).row(0)
        own, fits = pl.col("words"), pl.lit(bool(words))
        rows = self.table
        for word in sorted(set(words.split()), key=len, reverse=True)[:8]:
            rows = rows.filter(own.str.contains(word, literal=True))
            fits &= (
                own.str.starts_with(word)
                | own.str.contains(f" {word}", literal=True)
                | pl.lit(not word.isascii())
            )
        is_same = (pl.col("joined") == joined) | (pl.col("bag") == bag)
        found = pl.concat([rows.filter(fits), self.table.filter(is_same)])
        loosely = (
            pl.when(own == words)
            .then(0)
            .when(is_same)
            .then(1)
            .when(own.str.contains(words, literal=True))
            .then(2)
            .otherwise(3)
        )
        return found.with_columns(loosely=loosely)

    def closest(self, text: str, among: pl.Series | None, cutoff: int) -> pl.DataFrame:
        """The few names most like the text, the closest first."""
        from rapidfuzz import fuzz, process

        table = (
            self.table
            if among is None
            else self.table.filter(pl.col("node").is_in(among.implode()))
        )
        asked = with_keys(pl.DataFrame({"name": [text[:200]]}))
        hits = [
            (-score, row)
            for key in ("joined", "bag")
            for _, score, row in process.extract(
                asked[key][0], table[key].to_list(), scorer=fuzz.ratio, score_cutoff=cutoff
            )
        ]
        return table[[row for _, row in sorted(hits)]].unique(
            "node", keep="first", maintain_order=True
        )

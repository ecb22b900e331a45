"""Turn texts into numbered words and mentions.

Words are scikit-learn's: runs of two or more word characters, in lower case, less its English
stop words. In scripts without spaces, each two characters in a row are a word.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kb.arrays import PIECE
from kb.graph.scan import Numbering
from kb.store.array_files import growing_array, load_arrays, open_array, release
from kb.store.sources import scan

MENTION = r"\[([^\[\]|]+)\|([^\[\]]*)\]"
# Python's \w, spelt out: that of Polars also takes in combining marks and joiners.
WORD = r"[\p{L}\p{N}_]{2,}"
_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = rf"[{_SPACELESS}]+|[[\p{{L}}\p{{N}}_]--[{_SPACELESS}]]{{2,}}"
# Listed here, so that stored counts owe nothing to scikit-learn's release, nor wait for its import.
STOP_WORDS = Path(__file__).with_name("stop_words.txt").read_text("utf-8").split("\n", 1)[1].split()
_STRINGS = ("words", "names")
_ARRAYS = {"tokens": np.int32, "bounds": np.int64, "mentioned": np.int32, "mentioning": np.int32}


@dataclass(frozen=True)
class Tokens:
    """Text `t` is `tokens[bounds[t]:bounds[t + 1]]`, which are positions in `words`.

    Mention `m` is of `names[mentioned[m]]`, in text `mentioning[m]`.
    """

    words: pl.Series
    names: pl.Series
    tokens: np.ndarray
    bounds: np.ndarray
    mentioned: np.ndarray
    mentioning: np.ndarray

    @classmethod
    def open(cls, folder: Path) -> Tokens:
        words, names = (scan(folder / f"{name}.parquet").collect().to_series() for name in _STRINGS)
        return cls(words, names, **load_arrays(folder))


def _number(letters: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, pl.Series]:
    """A number for each string, and the distinct strings, none of which has a line feed."""
    from kb.text.scanning import number_distinct

    numbers, starts = np.empty(len(ends), np.int32), np.empty(len(ends), np.int64)
    lines = np.empty(len(letters) + len(ends), np.uint8)
    # The salt changes no result. It keeps a crafted text from piling up in one slot.
    salt, size, written = np.uint64(secrets.randbits(64)), 1 << (len(ends) // 4).bit_length(), -1
    while written < 0:
        table, size = np.zeros(size, np.uint32), 2 * size
        written = int(number_distinct(letters, ends, salt, table, numbers, lines, starts))
    text = pl.Series([lines[:written].tobytes().decode()], dtype=pl.String)
    return numbers, text.str.split("\n").explode()[:-1]


def split_words(texts: pl.DataFrame) -> pl.DataFrame:
    """A row for each word, in order, of the texts in the column `word`. Stop words are kept."""
    word = pl.col("word")
    runs = texts.with_columns(word.str.to_lowercase().str.extract_all(_RUN))
    runs = runs.explode("word").drop_nulls("word")
    is_spaceless = word.str.contains(f"^[{_SPACELESS}]")
    if not runs.select(is_spaceless.any()).item():
        return runs
    pairs = pl.when(is_spaceless).then(pl.max_horizontal(word.str.len_chars() - 1, 1)).otherwise(1)
    runs = runs.with_columns(_at=pl.int_ranges(pairs)).explode("_at")
    cut = pl.when(is_spaceless).then(word.str.slice(pl.col("_at"), 2)).otherwise(word)
    return runs.with_columns(word=cut).drop("_at")


def _words_in(pieces: pl.Series) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The words of all pieces, with where each piece's begin and how many it has."""
    # A piece in ASCII is one word already. Only the few others need Unicode's rules.
    is_plain = pieces.str.len_bytes() == pieces.str.len_chars()
    rows = pl.DataFrame({"word": pieces}).with_row_index("piece")
    rows = pl.concat([rows.filter(is_plain), split_words(rows.filter(~is_plain))])
    rows = rows.filter(~pl.col("word").is_in(STOP_WORDS))
    owners, firsts = rows["piece"].to_numpy(), np.zeros(len(pieces), np.int32)
    runs = np.flatnonzero(np.diff(owners.astype(np.int64), prepend=-1))
    firsts[owners[runs]] = runs
    return rows["word"], firsts, np.bincount(owners, minlength=len(pieces)).astype(np.int32)


def tokenise(batch: pl.DataFrame) -> Tokens:
    """A batch has `text`, and either marks its mentions there or has an `entity` for each row."""
    from kb.text import scanning

    has_markup = "entity" not in batch.columns
    text = np.frombuffer(batch["text"].str.join().cast(pl.Binary)[0], np.uint8)
    ends = batch["text"].str.len_bytes().cast(pl.Int64).cum_sum().to_numpy()
    # Room for the worst case costs nothing until it is written to.
    letters, name_letters = np.empty((2, len(text)), np.uint8)
    piece_ends, name_ends, mentioning = np.empty((3, len(text) // 2), np.int64)
    bounds = np.zeros(batch.height + 1, np.int64)
    piece_count, name_count = scanning.split(
        text, ends, has_markup, letters, piece_ends, bounds[1:], name_letters, name_ends, mentioning
    )
    pieces, distinct = _number(letters, piece_ends[:piece_count])
    words, firsts, counts = _words_in(distinct)
    tokens = np.empty(counts[pieces].sum(), np.int32)
    scanning.expand(pieces, bounds[1:], firsts, counts, tokens)
    if not has_markup:
        rows = np.arange(batch.height)
        return Tokens(words, batch["entity"], tokens, bounds, rows, rows)
    mentioned, names = _number(name_letters, name_ends[:name_count])
    return Tokens(words, names, tokens, bounds, mentioned, mentioning[:name_count].copy())


def join(batches: Iterable[Tokens], folder: Path) -> Tokens:
    """All batches as one, saved in `folder`. Its words and names are distinct and sorted."""
    words, names = Numbering(), Numbering()
    texts = length = 0
    with ExitStack() as stack:
        add = {
            name: stack.enter_context(growing_array(folder / f"{name}.npy", dtype))
            for name, dtype in _ARRAYS.items()
        }
        add["bounds"](np.zeros(1))
        for batch in batches:
            numbers = words.add(batch.words)
            for part in _parts(batch.tokens):
                add["tokens"](numbers.take(part))
            add["mentioned"](names.add(batch.names)[batch.mentioned])
            add["bounds"](batch.bounds[1:] + length)
            add["mentioning"](batch.mentioning + texts)
            texts, length = texts + len(batch.bounds) - 1, length + len(batch.tokens)
    for name, numbering, array in (("words", words, "tokens"), ("names", names, "mentioned")):
        ordered, places = numbering.sort()
        ordered.to_frame(name).write_parquet(folder / f"{name}.parquet")
        written = open_array(folder / f"{array}.npy", writable=True)
        for part in _parts(written):
            part[:] = places.take(part)
            release(written)
    return Tokens.open(folder)


def _parts(array: np.ndarray) -> list[np.ndarray]:
    return np.array_split(array, len(array) // PIECE + 1)

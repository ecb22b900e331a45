"""Read associated text: sentences with marked mentions, or plain text for each entity."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from kb.errors import InputError
from kb.io.streams import decode, line_blocks, plain_name
from kb.io.tables import read_table

_BLOCK_BYTES = 16 << 20
_BATCH_TEXTS = 20_000


def read_sentences(path: Path) -> Iterator[pl.DataFrame]:
    for line, block in line_blocks(path, _BLOCK_BYTES):
        decode(block, path, line)
        # Polars would take a first line that starts with "x^" for compressed data.
        lines = pl.read_lines(io.BytesIO(b"\n" + block), name="text")
        yield lines.select(pl.col("text").str.strip_chars()).filter(pl.col("text") != "")


def read_texts(path: Path) -> Iterator[pl.DataFrame]:
    if plain_name(path).endswith((".csv", ".tsv")):
        table = read_table(path, ("entity", "text")).drop("line")
        yield from list(table.iter_slices(_BATCH_TEXTS)) or [table]
        return
    for first, block in line_blocks(path, _BLOCK_BYTES):
        lines = enumerate(decode(block, path, first).split("\n"), first)
        rows = [_json_row(path, number, line) for number, line in lines if line.strip()]
        yield pl.DataFrame(rows, schema={"entity": pl.String, "text": pl.String}, orient="row")


def _json_row(path: Path, number: int, line: str) -> tuple[str, str]:
    try:
        row = {key.casefold(): value for key, value in json.loads(line).items()}
        entity, text = row["entity"], (row["text"] or "").strip()
        entity = str(entity) if type(entity) is int else entity.strip()
        (entity + text).encode()  # JSON can spell half of a surrogate pair, which is no text
    except (ValueError, KeyError, AttributeError, RecursionError):
        problem = 'expected {"entity": "...", "text": "..."}, one object a line.'
        raise InputError.at(path, number, problem) from None
    return entity, text

"""Write results: a table on a terminal, and files that appear whole or not at all."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from kb import InputError
from kb.io import check_output, replacing

if TYPE_CHECKING:
    import polars as pl

FORMATS = ("table", "tsv", "csv", "json", "jsonl", "parquet")
_FORMULA = r"^([=+\-@\t\r])"
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"


def choose_format(asked: str | None, output: Path | None, formats: Sequence[str] = FORMATS) -> str:
    """Call this before long work: it also refuses an output that could not be written."""
    if output:
        check_output(output)
    if asked:
        if asked.lower() not in formats:
            raise InputError(f'There is no format "{asked}". Choose from {", ".join(formats)}.')
        return asked.lower()
    if output:
        suffix = output.suffix[1:].lower()
        return suffix if suffix in formats else "tsv"
    return "table" if sys.stdout.isatty() else "tsv"


@contextmanager
def open_output(output: Path | None) -> Iterator[BinaryIO]:
    if output is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(output) as draft, draft.open("wb") as file:
        yield file


def printable(text: str) -> str:
    """Text from the data, without the characters that would steer a terminal."""
    return re.sub(_CONTROL, " ", text)


def write_table(
    table: pl.DataFrame,
    output: Path | None = None,
    format: str | None = None,
    *,
    header: bool = True,
) -> None:
    """`header` applies to tsv and csv; the other formats always name their columns."""
    import polars as pl

    format = choose_format(format, output)
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    content = io.BytesIO()
    if format == "table":
        content.write(_aligned(table).encode())
    elif format == "tsv":
        flat = table.with_columns(text.str.replace_all(r"[\t\r\n]", " "))
        flat = flat.rename(lambda name: re.sub(r"[\t\r\n]", " ", name))
        flat.write_csv(content, separator="\t", quote_style="never", include_header=header)
    elif format == "csv":
        # A leading apostrophe keeps a spreadsheet from running the cell as a formula.
        safe = table.with_columns(text.str.replace(_FORMULA, "'${1}"))
        safe = safe.rename(lambda name: re.sub(_FORMULA, r"'\1", name))
        safe.write_csv(content, include_header=header)
    elif format == "json":
        content.write(table.write_json().encode() + b"\n")
    elif format == "jsonl":
        table.write_ndjson(content)
    else:
        table.write_parquet(content)
    with open_output(output) as file:
        file.write(content.getbuffer())


def _aligned(table: pl.DataFrame) -> str:
    import polars as pl

    columns = []
    for column in table:
        cells = column
        if column.dtype.is_float():
            cells = pl.Series([None if v is None else f"{v:.3f}" for v in column], dtype=pl.String)
        cells = cells.cast(pl.String).fill_null("-").str.replace_all(_CONTROL, " ")
        name = printable(column.name)
        texts = [name, *cells]
        width = max(map(len, texts))
        texts.insert(1, "─" * width)
        pad = str.rjust if column.dtype.is_numeric() else str.ljust
        columns.append([pad(text, width) for text in texts])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))

"""Read a table of names as people save it: any separator, with or without a header and a title."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from kb.errors import InputError
from kb.graph.matching import fold
from kb.load.streams import MAX_LINE_BYTES, plain_name, read_text

Row = tuple[int, list[str]]

_HEADINGS = {
    "entity": {"entity", "name", "person", "subject", "item", "iri", "uri", "entities", "persons"},
    "id": {"id", "mid", "freebase id", "iri", "uri", "identifier"},
    "type": {"type", "object", "target", "class", "category", "types"},
    "score": {"score", "label", "relevance", "rating", "gold"},
    "text": {"text", "description", "sentence", "content", "body"},
}
_TITLE_ROWS = 3
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_table(path: Path, columns: Sequence[str], *, headings: Sequence[str] = ()) -> pl.DataFrame:
    """The named `columns` and each row's `line`. Further columns of the file are left out.

    `headings` are more words that may head the type column, such as the relation's name.
    """
    rows = [row for row in _split(path, read_text(path), len(columns)) if any(row[1])]
    words = {column: set(_HEADINGS[column]) for column in columns}
    words.get("type", set()).update(heading.casefold() for heading in headings)
    start, positions = _find_header(rows, words)
    body = rows[start:]
    for line, cells in body:
        if len(cells) <= max(positions) or not all(cells[position] for position in positions):
            found = sum(map(bool, cells))
            raise InputError.at(
                path,
                line,
                f"expected {', '.join(columns)}, but found {found} value{'s' * (found != 1)}. "
                "Complete the row, or remove it if it is a title.",
            )
    table = pl.DataFrame(
        [
            *(
                pl.Series(column, [cells[position] for _, cells in body], pl.String)
                for column, position in zip(columns, positions, strict=True)
            ),
            pl.Series("line", [line for line, _ in body], pl.Int32),
        ]
    )
    return _with_scores(table, path) if "score" in columns else table


def _split(path: Path, text: str, width: int) -> list[Row]:
    lines = re.split(r"\r\n|\n|\r", text)
    sample = [line.strip() for line in islice(filter(str.strip, lines), 200)]
    tabbed = 2 * sum("\t" in line for line in sample) >= len(sample)
    if tabbed or (width == 1 and not plain_name(path).endswith(".csv")):
        return [
            (number, [_unquoted(cell.strip()) for cell in line.split("\t")])
            for number, line in enumerate(lines, 1)
        ]

    def agreement(separator: str) -> int:
        widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
        return max((rows for cells, rows in widths.items() if cells > 1), default=0)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    separator = max(";,", key=agreement)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError.at(path, line, f"{error}. Check the row's quotes.") from None
    usual = (
        Counter(len(cells) for _, cells in rows if any(cells)).most_common(1)[0][0]
        if any(any(c) for _, c in rows)
        else 0
    )
    for line, cells in rows[_TITLE_ROWS:]:
        if any(cells[usual:]):
            problem = (
                f'the row has more values than the others. Quote a name that holds "{separator}".'
            )
            raise InputError.at(path, line, problem)
    return rows


def _unquoted(cell: str) -> str:
    """The Cup's files quote nothing, while a spreadsheet quotes a whole cell."""
    match = _QUOTED.fullmatch(cell) if cell.startswith('"') else None
    return match[1].replace('""', '"').strip() if match else cell


def _find_header(rows: list[Row], words: dict[str, set[str]]) -> tuple[int, list[int]]:
    """The first row of data, and the position of each column."""
    in_order = list(range(len(words)))
    for index, (_, cells) in enumerate(rows[: _TITLE_ROWS + 1]):
        headings = [cell.casefold().replace("_", " ") for cell in cells]
        found: list[int] = []
        for known in words.values():
            free = [n for n, heading in enumerate(headings) if heading in known and n not in found]
            found += free[:1]
        if len(found) == len(words):
            return index + 1, found
        if sum(map(bool, cells)) >= max(len(words), 2):
            named = any(
                head in known for head, known in zip(headings, words.values(), strict=False)
            )
            return (index + 1 if named else 0), in_order
    return 0, in_order


def _with_scores(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    number = pl.col("score").str.replace(",", ".").cast(pl.Float64, strict=False)
    valid = number.is_in([float(score) for score in range(8)]).fill_null(False)
    for score, line in table.filter(~valid).select("score", "line").head(1).rows():
        raise InputError.at(path, line, f'the score is "{score}". Give a whole number from 0 to 7.')
    table = table.with_columns(score=number.cast(pl.Int8))
    pair = [fold(pl.col("entity")), fold(pl.col("type"))]
    first = table.with_columns(
        earlier=pl.col("score").first().over(pair), earlier_line=pl.col("line").first().over(pair)
    )
    for row in first.filter(pl.col("score") != pl.col("earlier")).head(1).rows(named=True):
        problem = (
            f"{row['entity']}, {row['type']} has score {row['score']} here and {row['earlier']} "
            f"on line {row['earlier_line']}. Keep one."
        )
        raise InputError.at(path, row["line"], problem)
    return table

"""Read a table of names as people save it: any separator, with or without a header and a title."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from kb.errors import InputError
from kb.io.cells import Row, has_open_quote, read_cells
from kb.io.folding import fold
from kb.io.headers import TITLE_ROWS, Headings, find_header
from kb.io.reporting import notify

_ROWS_SAMPLED = 50


def read_table(path: Path, columns: Sequence[str], *, headings: Sequence[str] = ()) -> pl.DataFrame:
    """The named `columns` and each row's `line`. Further columns of the file are left out.

    `headings` are more words that may head the type column, such as the relation's name.
    """
    known = Headings(headings)
    rows, separator = read_cells(path, len(columns), known.__contains__, prose="text" in columns)
    start, positions = find_header(path, rows, columns, known)
    table = table_of(path, rows, start, positions, columns, separator)
    return _with_scores(table, path) if "score" in columns else table


def table_of(
    path: Path,
    rows: list[Row],
    start: int,
    positions: list[int] | None,
    columns: Sequence[str],
    separator: str,
) -> pl.DataFrame:
    """The rows from `start` on, checked. `positions` are those that a header gave the columns."""
    header = rows[start - 1][1] if positions else None
    # Files that were joined end to end repeat their header.
    repeated = header if len(columns) > 1 else None
    body = [row for row in rows[start:] if row[1] != repeated]
    if separator != "\t":
        _check_widths(path, body, columns, header, separator)
    elif "text" not in columns:
        _check_quoted_tabs(path, body, len(header or columns))
    table = pl.DataFrame(
        [
            *(
                pl.Series(
                    name, [cells[n] if n < len(cells) else None for _, cells in body], pl.String
                )
                for name, n in zip(columns, positions or range(len(columns)), strict=True)
            ),
            pl.Series("line", [line for line, _ in body], pl.Int32),
        ]
    )
    if header and "score" in columns:
        # A list of pairs to label may come back half done.
        is_open = pl.col("score").fill_null("") == ""
        if 0 < (count := table.filter(is_open).height) < table.height:
            notify(f"{path}: left out {count:,} of {table.height:,} rows, which have no score.")
            table = table.filter(~is_open)
    _check_complete(path, table, columns, positions is None)
    return table


def _check_widths(
    path: Path, body: list[Row], columns: Sequence[str], header: list[str] | None, separator: str
) -> None:
    """A separator inside a name that is not quoted would shift the row's other values."""
    usual = len(header or columns)
    if not header and "text" not in columns:
        widths = Counter(len(cells) for _, cells in body)
        usual = max(usual, min(widths, key=lambda n: (-widths[n], n), default=0))
    for line, cells in body:
        if any(cells[usual:]):
            problem = f"the row has more than {usual} values. Quote one that holds a separator"
            raise InputError.at(path, line, f'{problem} ("{separator}"), or add a header.')


def _check_quoted_tabs(path: Path, body: list[Row], width: int) -> None:
    """Tabbed rows may have spare cells, but not because a spreadsheet quoted a name with a tab."""
    for line, cells in body:
        if len(cells) > width and any(map(has_open_quote, cells[:width])):
            raise InputError.at(path, line, "a quoted name has a tab in it. Take the tab out.")


def _check_complete(path: Path, table: pl.DataFrame, columns: Sequence[str], bare: bool) -> None:
    # An entity may have an empty text, but not a row that stops short of it.
    is_gap = [
        pl.col(column).is_null() if column == "text" else pl.col(column).fill_null("") == ""
        for column in columns
    ]
    for row in table.filter(pl.any_horizontal(is_gap)).head(1).rows(named=True):
        missing = next(column for column in columns if not row[column])
        advice = "Complete the row"
        if bare and row["line"] == table["line"][0]:
            advice += ", or, if it is a title, remove it or put a header below it"
        problem = f"the {missing} is missing. Expected {', '.join(columns)}, separated by tabs"
        raise InputError.at(path, row["line"], f"{problem}, commas or semicolons. {advice}.")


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


def read_columns(path: Path) -> pl.DataFrame:
    """Every column of a table whose first row, below any title, is its header."""
    rows, separator = read_cells(path, 2, Headings([]).__contains__, prose=False)
    widths = [sum(map(bool, cells)) for _, cells in rows[:_ROWS_SAMPLED]]
    usual = max(widths, key=widths.count, default=0)
    start = next(
        (at for at, width in enumerate(widths[: TITLE_ROWS + 1]) if width > 1 or usual < 2), 0
    )
    if len(rows) < start + 2:
        raise InputError.at(path, None, "it needs a header, and a row below that.")
    (line, header), body = rows[start], rows[start + 1 :]
    if len(header) == 1:
        body = [(line, [f"{separator} ".join(cells)]) for line, cells in body]
    names = [name or f"column {at}" for at, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise InputError.at(path, line, "two columns have one name. Start the file with a header.")
    _check_widths(path, body, names, header, separator)
    cells = [[*cells, *[""] * len(names)][: len(names)] for _, cells in body]
    table = pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row")
    is_used = [bool(name) or (cells != "").any() for name, cells in zip(header, table, strict=True)]
    return table[:, is_used].select(pl.all().replace("", None))

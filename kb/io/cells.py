"""Split the text of a table into rows of cells, finding out which separator it uses."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from kb.errors import InputError
from kb.io.streams import plain_name, read_text

Row = tuple[int, list[str]]

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 18
_DECLARED = re.compile(r'"?sep=([^\w"\n])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_INVERTED_NAME = re.compile(r'^[^",\n]+, [^",\n]+,[^\s\d,]', re.MULTILINE)
# What we put before a cell that a spreadsheet would otherwise run.
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")


def read_cells(
    path: Path,
    width: int,
    is_heading: Callable[[str], bool],
    *,
    prose: bool,
    limit: int | None = None,
) -> tuple[list[Row], str]:
    """The rows that are not blank, and their separator.

    Tabbed files quote nothing, as a rule, so there only `prose` can run over several lines.
    With `limit`, only the whole lines in about that many bytes are read.
    """
    text = read_text(path, limit).replace("\ufeff", "")
    is_csv = plain_name(path).endswith(".csv")
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text[:_SAMPLE_CHARACTERS], width, is_csv, is_heading, prose)
    rows = list(_rows(text, separator, prose or is_csv))
    if len(rows) > 1 and all(rows[end][1][0].startswith("```") for end in (0, -1)):
        rows = rows[1:-1]  # pasted from a chat or a README
    if separator == "," and _has_bare_inverted_names(text, rows, width):
        problem = 'the comma in a name like "King, Ada" splits it. Quote such names, or use tabs.'
        raise InputError.at(path, rows[0][0], problem)
    if separator != "\t":
        for line, cells in rows:
            for position, cell in enumerate(cells):
                if cell.startswith("'"):
                    cells[position] = _FORMULA_GUARD.sub("", cell)
                elif not limit and has_open_quote(cell):
                    problem = "a quote opens and does not close. Close it, or remove it."
                    raise InputError.at(path, line, problem)
    # A sheet need not start in its first column.
    while rows and not any(cells[0] for _, cells in rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    return rows, separator


def has_open_quote(cell: str) -> bool:
    return cell.startswith('"') and cell.count('"') == 1


def _has_bare_inverted_names(text: str, rows: list[Row], width: int) -> bool:
    """When every row is like `King, Ada,Poet`, no row is wider than the rest to give it away."""
    if not rows or len(rows[0][1]) <= width:
        return False
    return len(_INVERTED_NAME.findall(text)) == len(rows)


def _rows(text: str, separator: str, prose: bool) -> Iterator[Row]:
    """A cell is quoted only if quotes enclose all of it, unlike in `"Weird Al" Yankovic`."""
    end = re.escape(separator)
    inside = r'[^"]' if prose or separator != "\t" else r'[^"\t\n]'
    cell = re.compile(rf'(?: *"((?:{inside}++|"")*+)" *|([^{end}\n]*))({end}|\n|\Z)')
    position, continues_until = 0, 0
    for number, line in enumerate(text.split("\n"), 1):
        start, position = position, position + len(line) + 1
        if start < continues_until:
            continue
        if '"' in line:
            cells = []
            for match in cell.finditer(text, start):
                cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
                if match[3] != separator:
                    continues_until = match.end()
                    break
        else:
            cells = line.split(separator)
        cells = [value.strip() for value in cells]
        if any(cells):
            yield number, cells


def _separator(
    text: str, width: int, is_csv: bool, is_heading: Callable[[str], bool], prose: bool
) -> str:
    samples = {
        separator: [cells for _, cells in islice(_rows(text, separator, prose), _SAMPLE_ROWS)]
        for separator in "\t;,"
    }
    tabbed = sum(sum(map(bool, cells)) > 1 for cells in samples["\t"])
    if 2 * tabbed >= len(samples["\t"]):
        return "\t"

    def fit(separator: str) -> tuple[int, int]:
        rows = samples[separator]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        cut_quotes = sum(cell.count('"') % 2 for cells in rows for cell in cells)
        return max(widths.values(), default=0), -cut_quotes

    best = max(samples, key=fit)
    if width > 1:
        return best
    # In a plain list a comma is part of a name, as in "Sammy Davis, Jr.".
    rows = samples[best]
    headed = any(len(cells) > 1 and any(map(is_heading, cells)) for cells in rows[:5])
    regular = fit(best)[0] == len(rows)
    padded = not any(cells[-1] for cells in rows)
    spaced = f"{best} " in re.sub(r'"[^"]*"', "", text)
    return best if headed or (regular and (padded or (is_csv and not spaced))) else "\t"

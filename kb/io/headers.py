"""Find where a table's data starts. A row that could be either header or data is an error."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from kb.errors import InputError
from kb.io.cells import Row
from kb.profile import shipped_profiles

TITLE_ROWS = 5
_ROWS_COMPARED = 200
# In a heading of several words, such as "Profession name", the first role here wins.
_WORDS = {
    "score": "score scores relevance rating gold opinion",
    "type": "type types object target class category job country genre",
    "id": "id ids mid qid iri uri url identifier",
    "text": "text texts description sentence content body abstract summary bio biography",
    "entity": "entity entities name names person persons people subject item",
    "": "label value notes note comment index full human freebase wikidata",
}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?")
_IDENTIFIER = re.compile(r"\S*[\d:/.]\S*")


class Headings:
    """Which column a cell would be the heading of."""

    def __init__(self, type_words: Sequence[str]) -> None:
        self._roles = {word: role for role, words in _WORDS.items() for word in words.split()}
        self._own = {word.casefold() for word in type_words if word}
        self._type_words = set(self._own)
        for profile in shipped_profiles().values():
            for relation in profile.relations:
                self._type_words |= {relation.name, relation.settings.get("typeList", "type")}
        self._roles |= dict.fromkeys(self._type_words, "type")

    def role(self, cell: str) -> str | None:
        """None for a cell that is no heading, and "" for one that could head any column."""
        if cell.casefold() in self._type_words:
            return "type"
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_#?:*-]|\([^)]*\)$", " ", cell).casefold().split()
        roles = {self._roles.get(word) for word in words}
        return None if None in roles else next((role for role in _WORDS if role in roles), None)

    def choose(self, role: str, cells: list[str]) -> int | None:
        """The cell that best heads a column: the relation's name beats a general word."""
        words = [cell.casefold() for cell in cells]
        fitting = [n for n, cell in enumerate(cells) if self.role(cell) == role]
        return max(fitting, key=lambda n: (words[n] in self._own, words[n] == role), default=None)

    def __contains__(self, cell: str) -> bool:
        return self.role(cell) is not None


def find_header(
    path: Path, rows: list[Row], columns: Sequence[str], headings: Headings
) -> tuple[int, list[int] | None]:
    """The first row of data, and the position of each column if a header gives them."""
    for index, (line, cells) in enumerate(rows[: TITLE_ROWS + 1]):
        roles = [headings.role(cell) for cell in cells]
        if _is_header(cells, roles, columns):
            if not are_titles(rows[:index], line, len(columns)):
                raise _doubt(path, line, columns, "this looks like a header, with data above it")
            return index + 1, _positions(cells, roles, columns, headings)
    start = 0
    while start < len(rows) and is_comment(rows[start][1]):
        start += 1
    below = [cells for _, cells in rows[start + 1 : start + _ROWS_COMPARED]]
    if start < len(rows) and _stands_out(rows[start][1], below, columns, headings):
        raise _doubt(path, rows[start][0], columns, "this could be a header or data")
    return start, None


def _doubt(path: Path, line: int, columns: Sequence[str], cause: str) -> InputError:
    advice = f"Start the file with a header that names the columns: {', '.join(columns)}."
    return InputError.at(path, line, f"{cause}. {advice}")


def _is_header(cells: list[str], roles: list[str | None], columns: Sequence[str]) -> bool:
    known = sum(role is not None for role in roles)
    if known >= 2:
        return not any(map(_NUMBER.fullmatch, cells))
    if len(columns) == 1:
        return bool({columns[0], "id"} & set(roles)) or cells[0].casefold() in ("name", "label")
    return known == 1 and "score" in roles[2:]


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def are_titles(above: list[Row], header_line: int, width: int) -> bool:
    set_apart = bool(above) and above[-1][0] + 1 < header_line
    return set_apart or all(
        sum(map(bool, cells)) < width or is_comment(cells) or cells[0].endswith(":")
        for _, cells in above
    )


def _positions(
    cells: list[str], roles: list[str | None], columns: Sequence[str], headings: Headings
) -> list[int]:
    found = {column: n for column in columns if (n := headings.choose(column, cells)) is not None}
    for column in columns:
        if column not in found:
            free = [n for n in range(len(cells) + len(columns)) if n not in found.values()]
            fitting = [n for n in free if n < len(cells) and cells[n] and not roles[n]]
            ids = [n for n in free if column == "entity" and roles[n : n + 1] == ["id"]]
            found[column] = (ids or fitting or free[-1:])[0]
    return [found[column] for column in columns]


def _stands_out(
    cells: list[str], below: list[list[str]], columns: Sequence[str], headings: Headings
) -> bool:
    """Whether a first row has a heading in it, or a word above a column of numbers or ids."""
    if any(map(_NUMBER.fullmatch, cells[len(columns) - 1 :])):
        return False
    under = [[row[n] for row in below if len(row) > n] for n in range(len(cells))]
    if any(cell and cell in column for cell, column in zip(cells, under[:2], strict=False)):
        return False
    for position, (cell, column) in enumerate(zip(cells, under, strict=True)):
        role = columns[position] if position < len(columns) else None
        if role and headings.role(cell) == role:
            return True
        shape = {"id": _IDENTIFIER, None: _NUMBER}.get(role)
        if shape and cell and column and not shape.fullmatch(cell):
            return all(map(shape.fullmatch, column))
    return False

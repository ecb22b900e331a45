"""Read a table of head, relation and tail, and tell it from other tables of the same suffix."""

from __future__ import annotations

import re
from pathlib import Path

import polars as pl

from kb.errors import InputError
from kb.io.cells import Row, read_cells
from kb.io.headers import TITLE_ROWS, Headings, are_titles, is_comment
from kb.io.reporting import notify
from kb.io.tables import table_of

COLUMNS = ("head", "relation", "tail")
_HEADINGS = {
    "head": "head h subject s subj source src from entity entity1 e1 node1 start lhs",
    "relation": "relation r predicate p pred property rel relationship edge",
    "tail": "tail t object o obj target dst to value entity2 e2 node2 end rhs destination",
}
_COLUMN_OF = {word: column for column, words in _HEADINGS.items() for word in words.split()}
_SUFFIX = re.compile(r"[ _-]?(id|name|label|entity|node|type|iri|uri)$")
_SAMPLE_CHARACTERS = 1 << 18
_PROSE = r"(\S+\s+){6}|\s.*[.!?]$|[。！？]"
# With fewer rows than this, how often a value repeats says nothing.
_ENOUGH_ROWS = 20
_ADVICE = "If it is an edge list, start it with the header: head, relation, tail."


def read_edges(path: Path) -> pl.DataFrame:
    """The columns head, relation and tail, and each row's `line`."""
    rows, separator = _rows(path)
    start, positions = _find_header(path, rows)
    if not positions:
        start = _after_titles(path, rows, start)
    table = table_of(path, rows, start, positions, COLUMNS, separator)
    table = table.with_columns(_spelt_one_way(column) for column in COLUMNS)
    if not positions and table.height > 2:
        first, rest = table.row(0), table.slice(1)
        known = (rest["head"], rest["tail"])
        if first[1] not in rest["relation"] and not any(e in k for e in first[::2] for k in known):
            problem = "this could be a header, as nothing in it occurs again."
            doubt = InputError.at(path, first[3], f"{problem} {_ADVICE}")
            if table.height >= _ENOUGH_ROWS:
                raise doubt
            notify(f"{doubt} It is read as a fact.")
    return table


def _after_titles(path: Path, rows: list[Row], start: int) -> int:
    """A lone cell at the top is a title, unless it could be a fact that was cut short or spaced."""
    top = rows[start : start + TITLE_ROWS + 1]
    count = next((at for at, (_, cells) in enumerate(top) if sum(map(bool, cells)) > 1), 0)
    if not count:
        return start
    below = [cells for _, cells in rows[start + count :]]
    heads, relations = ({cells[at] for cells in below if len(cells) > at} for at in (0, 1))
    titles = ["".join(cells) for _, cells in top[:count]]
    if any(text in heads or any(f" {one} " in text for one in relations) for text in titles):
        return start
    notify(f'{path}, line {top[0][0]}: "{titles[0][:60]}" is taken for a title.')
    return start + count


def _spelt_one_way(column: str) -> pl.Expr:
    """Names that look the same must be one node. An IRI is exact, and stays as it is."""
    name = pl.col(column)
    plain = name.str.normalize("NFKC" if column == "relation" else "NFC")
    plain = plain.str.replace_all(r"\p{Zs}", " ")
    return pl.when(name.str.contains("^<?(https?://|urn:)")).then(name).otherwise(plain)


def read_if_edges(path: Path, relation: str | None) -> pl.DataFrame | None:
    """None for text about entities, or for pairs of `relation`. A doubtful file is an error."""
    rows, _ = _rows(path, _SAMPLE_CHARACTERS)
    start, positions = _find_header(path, rows)
    if positions:
        return read_edges(path)
    if not relation:
        _refuse_partial_header(path, rows)
    headings, body = Headings([relation or ""]), [cells for _, cells in rows[start:]]
    is_headed = any(sum(map(headings.__contains__, cells)) > 1 for cells in body[: TITLE_ROWS + 1])
    middles = pl.Series([cells[1] for cells in body if any(cells[2:])], dtype=pl.String)
    if 2 * len(middles) <= len(body) or 2 * middles.str.contains(_PROSE).sum() > len(middles):
        return None
    if is_headed and not middles.head(TITLE_ROWS).is_duplicated().all():
        return None
    table = read_edges(path)
    heads, middles, tails = (table[column].unique() for column in COLUMNS)
    if relation and relation.casefold() not in middles.str.to_lowercase():
        if len(middles) >= len(tails) or tails.str.contains(r"^[\d.,]*$").all():
            return None
        doubt = (
            f"pairs of {relation} with a further column. For those, use the header: entity, type"
        )
    elif tails.str.contains(r"^[0-7]([.,]0*)?$").all() and not tails.is_in(heads.implode()).any():
        doubt = "human scores. For those, name the file RELATION.train"
    elif len(tails) < len(middles) and _shared(middles, heads) > _shared(tails, heads):
        doubt = "head, tail and relation. For that order, give a header that says so"
    elif table.height >= _ENOUGH_ROWS and len(middles) > 0.9 * table.height:
        doubt = "text about entities. For that, use the header: entity, text"
    else:
        return table
    raise InputError.at(path, table["line"][0], f"this could be {doubt}. {_ADVICE}")


def _refuse_partial_header(path: Path, rows: list[Row]) -> None:
    """Two columns of an edge list would otherwise be taken for entities and their text."""
    for line, cells in rows[:1]:
        named = {_column_of(cell) for cell in cells if cell.casefold() != "value"}
        if len(cells) == len(named - {None}) == 2:
            (missing,) = set(COLUMNS) - named
            advice = "Add it" + ", or name the relation with --relation" * (missing == "relation")
            raise InputError.at(path, line, f"the header has no {missing} column. {advice}.")


def _shared(names: pl.Series, others: pl.Series) -> float:
    return int(names.is_in(others.implode()).sum()) / len(names)


def _column_of(cell: str) -> str | None:
    word = cell.casefold().strip("#?: ")
    return _COLUMN_OF.get(word) or _COLUMN_OF.get(_SUFFIX.sub("", word))


def _rows(path: Path, limit: int | None = None) -> tuple[list[Row], str]:
    rows, separator = read_cells(
        path, 3, lambda cell: bool(_column_of(cell)), prose=False, limit=limit
    )
    if rows and all(len(cells) == 1 for _, cells in rows):
        spaced = [(line, cells[0].split()) for line, cells in rows]
        if all(len(cells) == 3 for _, cells in spaced):
            return spaced, " "
    return rows, separator


def _find_header(path: Path, rows: list[Row]) -> tuple[int, list[int] | None]:
    """The first row of data, and the position of each column if a header gives them."""
    for index, (line, cells) in enumerate(rows[: TITLE_ROWS + 1]):
        named = list(map(_column_of, cells))
        if "relation" not in named and {"head", "tail"} <= set(named):
            named = [
                "relation" if c.casefold() in ("type", "label") else _column_of(c) for c in cells
            ]
        if set(COLUMNS) <= set(named):
            if not are_titles(rows[:index], line, len(COLUMNS)):
                problem = "this looks like a header, with data above it. Move it to the top."
                raise InputError.at(path, line, problem)
            return index + 1, list(map(named.index, COLUMNS))
    return next(
        (at for at, (_, cells) in enumerate(rows) if not is_comment(cells)), len(rows)
    ), None

"""Read a MovieLens folder, and find its films in a store by title."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kb import InputError, KnowledgeBase, NameMatcher
from kb.io.streams import open_bytes, read_text

# Films, ratings, separator of the films, of the ratings, and whether there is a header.
_LAYOUTS = (
    ("u.item", "u.data", "|", "\t", False),
    ("movies.dat", "ratings.dat", "::", "::", False),
    ("movies.csv", "ratings.csv", ",", ",", True),
    ("*.item", "*.inter", "\t", "\t", True),
)
_YEAR = re.compile(r"\s*\((\d{4})\)\s*(\(V\))?$")


class Film(NamedTuple):
    title: str
    year: int
    day: int  # of the year, or 0 where the folder has years alone


class Ratings(NamedTuple):
    """`film` is a place in `films`: those that have a rating and a year, oldest first."""

    films: list[Film]
    user: np.ndarray
    film: np.ndarray
    stars: np.ndarray


def read_movielens(folder: Path) -> Ratings:
    for films_name, ratings_name, in_films, in_ratings, header in _LAYOUTS:
        paths = [min(folder.glob(name), default=None) for name in (films_name, ratings_name)]
        if paths[0] and paths[1]:
            films = {
                cells[0]: _film(cells) for _, cells in _rows(paths[0], in_films, header, width=2)
            }
            return _ratings(paths[1], _rows(paths[1], in_ratings, header, width=3), films)
    pairs = "; ".join(f"{layout[0]} and {layout[1]}" for layout in _LAYOUTS)
    raise InputError.at(folder, None, f"this is no MovieLens folder. Give one that has {pairs}.")


def _rows(path: Path, separator: str, header: bool, width: int) -> Iterator[tuple[int, list[str]]]:
    try:
        text = read_text(path)
    except InputError:  # The 100K and 1M sets are in Latin-1.
        with open_bytes(path) as stream:
            text = stream.read().decode("latin-1")
    for line, row in enumerate(re.split(r"\r?\n", text), 1):
        cells = next(csv.reader([row])) if separator == "," else row.split(separator)
        cells = [cell.strip() for cell in cells]
        if not any(cells) or (header and line == 1 and not cells[0].isdecimal()):
            continue
        if len(cells) < width or not cells[0].isdecimal():
            problem = f"expected a numeric id and {width - 1} more, separated by {separator!r}."
            raise InputError.at(path, line, f"{problem} Use the file as GroupLens ships it.")
        yield line, cells


def _film(cells: list[str]) -> Film | None:
    title, date = cells[1], "".join(cells[2:3])
    in_title = _YEAR.search(title)
    year = in_title[1] if in_title else date
    if not year.isdecimal():
        return None
    try:
        released = datetime.strptime(date, "%d-%b-%Y").timetuple()
        day = released.tm_yday if released.tm_year == int(year) else 0
    except ValueError:
        day = 0
    return Film(_YEAR.sub("", title), int(year), day)


def _ratings(
    path: Path, rows: Iterator[tuple[int, list[str]]], films: dict[str, Film | None]
) -> Ratings:
    kept = []
    for line, (user, film, stars, *_) in rows:
        if film not in films:
            raise InputError.at(path, line, f"film {film} is not listed. Add it, or drop the row.")
        if not re.fullmatch(r"[0-5](\.0*|\.50*)?", stars):
            raise InputError.at(path, line, f'the rating is "{stars}". Give 0 to 5, in halves.')
        if films[film]:
            kept.append((int(user), int(film), float(stars)))
    if len({row[1] for row in kept}) < 4:
        raise InputError.at(path, None, "it rates under 4 films that have a year. Give more.")
    users, ids, ratings = map(np.array, zip(*kept, strict=True))
    rated = set(ids.tolist())
    dated = [(film, int(id)) for id, film in films.items() if film and int(id) in rated]
    dated.sort(key=lambda pair: (pair[0].year, pair[0].day, pair[1]))
    places = {id: place for place, (_, id) in enumerate(dated)}
    return Ratings(
        [film for film, _ in dated],
        np.unique(users, return_inverse=True)[1],
        np.array([places[id] for id in ids.tolist()]),
        ratings,
    )


def link_films(base: KnowledgeBase, films: list[Film]) -> list[str | None]:
    """Each film's IRI, or None."""
    return NameMatcher(base).match([(film.title, film.year) for film in films])["iri"].to_list()

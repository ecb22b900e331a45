"""A graph shaped like Freebase-person: every edge touches a person, and most have an inverse."""

from __future__ import annotations

from itertools import product

import numpy as np
import polars as pl

from benchmarks.synthetic_people import Pairs, People, draw, scaled, spell, zipf

TRIPLES = 26_468_661
ENTITIES = 10_743_200
RELATIONS = 3_285
NAMESPACE = "http://rdf.freebase.com/ns/"

_CITIES, _CITY_LINKS = 40_000, 450_000
_WORKS, _WORK_LINKS = 750_000, 2_300_000
_PERSON_LINKS = 300_000
_CREEDS, _CREED_LINKS = 300, 150_000
_TOPICAL = 0.5
_DIGITS = "0123456789bcdfghjklmnpqrstvwxyz_"
_HIGH, _LOW = (pl.Series(map("".join, product(_DIGITS, repeat=n))) for n in (3, 2))
_ONE_WAY = [
    "type.object.name",
    "type.object.type",
    "common.topic.description",
    "people.person.date_of_birth",
    "people.person.gender",
    "people.person.nationality",
    "people.person.religion",
]
_TWO_WAY = {
    "people.person.profession": "people.profession.people_with_this_profession",
    "people.person.place_of_birth": "location.location.people_born_here",
    "people.deceased_person.place_of_death": "location.location.people_died_here",
}
_NAMED = [*_ONE_WAY, *(name for both in _TWO_WAY.items() for name in both)]
# Each further kind of link has two predicates: the second is the inverse of the first.
_KINDS = (RELATIONS - len(_NAMED)) // 2
_PERSON_KINDS, _WORK_KINDS = 60, 600


def _predicates() -> pl.Series:
    numbers = np.arange(2 * _KINDS)
    words = spell(numbers // 40) + "." + spell(numbers // 4 + 100) + "." + spell(numbers + 9_000)
    return f"<{NAMESPACE}" + pl.concat([pl.Series(_NAMED), words]) + ">"


def _targets(
    random: np.random.Generator, homes: np.ndarray, topics: np.ndarray, skew: float
) -> np.ndarray:
    """For each topic a position in `homes`, often one at home there. Early ones become hubs."""
    order = np.argsort(homes, kind="stable")
    sizes = np.bincount(homes, minlength=topics.max() + 1)
    depth = random.random(len(topics)) ** skew
    is_topical = (random.random(len(topics)) < _TOPICAL) & (sizes[topics] > 0)
    topics = np.where(is_topical, topics, random.choice(homes, len(topics)))
    return order[(np.cumsum(sizes) - sizes)[topics] + (depth * sizes[topics]).astype(np.int64)]


class Graph:
    """Nodes are numbers, persons first. A negative object is the complement of a literal's row."""

    def __init__(
        self, random: np.random.Generator, people: People, descriptions: pl.Series, scale: float
    ) -> None:
        self._random, self._people, self._scale = random, people, scale
        self._activity = people.popularity**0.75 * random.lognormal(sigma=0.7, size=len(people))
        self._nodes = 0
        self._literals = pl.Series([f"<{NAMESPACE}people.person>"])
        self._edges: list[pl.DataFrame] = []
        self._add_facts(descriptions)
        links = pl.concat([self._works(), self._acquaintances()]).unique(maintain_order=True)
        links = pl.concat([links, self._mediators(scaled(ENTITIES, scale) - self._nodes)])
        self._edges.append(links)
        self._add_inverses(links, scaled(TRIPLES, scale) - sum(map(len, self._edges)))
        # The dump is sorted by subject, and an id says nothing of what a node is.
        self._ids = random.permutation(self._nodes).astype(np.int32)
        edges = pl.concat(self._edges)
        self._edges.clear()
        self.edges = edges.sort(pl.lit(pl.Series(self._ids)).gather("s"), "p", "o")
        self._predicates = _predicates()

    def ids(self, nodes: np.ndarray) -> pl.Series:
        high, low = np.divmod(self._ids[nodes], len(_LOW))
        return "m.0" + _HIGH.gather(high) + _LOW.gather(low)

    def lines(self, edges: pl.DataFrame) -> str:
        objects = edges["o"].to_numpy()
        nodes = f"<{NAMESPACE}" + self.ids(np.maximum(objects, 0)) + ">"
        line = pl.format(
            f"<{NAMESPACE}{{}}>\t{{}}\t{{}}\t.\n",
            self.ids(edges["s"].to_numpy()),
            self._predicates.gather(edges["p"]),
            nodes.zip_with(edges["o"] >= 0, self._literals.gather(np.maximum(~objects, 0))),
        )
        return pl.select(line.str.join("")).item()

    def _new_nodes(self, count: int) -> np.ndarray:
        self._nodes += count
        return np.arange(self._nodes - count, self._nodes)

    @staticmethod
    def _frame(subjects: np.ndarray, predicates: np.ndarray, objects: np.ndarray) -> pl.DataFrame:
        return pl.DataFrame({"s": subjects, "p": predicates, "o": objects}).cast(pl.Int32)

    def _add(self, subjects: np.ndarray, predicate: str, objects: np.ndarray) -> None:
        numbers = np.full(len(subjects), _NAMED.index(predicate))
        self._edges.append(self._frame(subjects, numbers, objects).unique(maintain_order=True))
        if predicate in _TWO_WAY:
            self._add(objects, _TWO_WAY[predicate], subjects)

    def _add_literals(
        self, subjects: np.ndarray, predicate: str, texts: pl.Series, suffix: str = "@en"
    ) -> None:
        self._add(subjects, predicate, ~(len(self._literals) + np.arange(len(texts))))
        quoted = '"' + texts.str.replace_all('"', '\\"', literal=True) + '"' + suffix
        self._literals = pl.concat([self._literals, quoted], rechunk=True)

    def _add_facts(self, descriptions: pl.Series) -> None:
        random, people, scale = self._random, self._people, self._scale
        persons = self._new_nodes(len(people))
        self._add(persons, "type.object.type", np.full(len(persons), ~0))
        self._add_literals(persons, "type.object.name", people.names)
        self._add_literals(persons, "common.topic.description", descriptions)
        days = np.datetime64("1995") - random.gamma(2, 12_000, len(persons)).astype("m8[D]")
        date = "^^<http://www.w3.org/2001/XMLSchema#date>"
        self._add_literals(persons, "people.person.date_of_birth", pl.Series(days).cast(str), date)
        self._add(persons, "people.person.gender", self._new_nodes(2)[people.is_female * 1])
        for pairs in people.relations:
            types = self._new_nodes(len(pairs.labels))
            self._add_literals(types, "type.object.name", pairs.labels)
            self._add(pairs.persons, f"people.person.{pairs.name}", types[pairs.types])

        residents = np.resize(random.permutation(persons), scaled(_CITY_LINKS, scale))
        cities = self._share(residents, people.nationalities, scaled(_CITIES, scale), 3)
        born = len(residents) * 2 // 3
        self._add(residents[:born], "people.person.place_of_birth", cities[:born])
        self._add(residents[born:], "people.deceased_person.place_of_death", cities[born:])
        believers = random.choice(persons, scaled(_CREED_LINKS, scale))
        creeds = self._share(believers, people.nationalities, scaled(_CREEDS, scale**0.5), 4)
        self._add(believers, "people.person.religion", creeds)

    def _share(self, persons: np.ndarray, pairs: Pairs, count: int, skew: float) -> np.ndarray:
        """A new node for each of the first `count` persons, and one of those for each other."""
        topics = pairs.pick(self._random, persons)
        nodes = self._new_nodes(count)
        joined = _targets(self._random, topics[:count], topics[count:], skew)
        return np.concatenate([nodes, nodes[joined]])

    def _kinds(self, persons: np.ndarray, first: int, count: int) -> np.ndarray:
        """Predicates in Zipf use. Each profession has its own favourites."""
        random = self._random
        kinds = draw(random, zipf(count, 1.1), len(persons))
        favourites = draw(random, zipf(count), len(self._people.professions.labels) * 8)
        rows = np.flatnonzero(random.random(len(persons)) < _TOPICAL / 2)
        topics = self._people.professions.pick(random, persons[rows])
        kinds[rows] = favourites[topics * 8 + random.integers(8, size=len(rows))]
        kinds[:count] = np.arange(count)[: len(persons)]
        return len(_NAMED) + 2 * (first + kinds)

    def _works(self) -> pl.DataFrame:
        persons = draw(self._random, self._activity, scaled(_WORK_LINKS, self._scale))
        count = scaled(_WORKS, self._scale)
        works = self._share(persons, self._people.professions, count, 2.5)
        kinds = self._kinds(persons, _PERSON_KINDS, _WORK_KINDS)
        # Most who share a work have the same role in it, as a film's actors do.
        is_alike = self._random.random(len(works)) < 0.7
        return self._frame(persons, np.where(is_alike, kinds[works - works[0]], kinds), works)

    def _acquaintances(self) -> pl.DataFrame:
        random, count = self._random, scaled(_PERSON_LINKS, self._scale) // 2
        persons, others = (draw(random, self._activity, 2 * count) for _ in range(2))
        for half, pairs in zip((np.s_[:count], np.s_[count:]), self._people.relations, strict=True):
            homes, topics = pairs.pick(random, others[half]), pairs.pick(random, persons[half])
            others[half] = others[half][_targets(random, homes, topics, 1)]
        links = self._frame(persons, self._kinds(persons, 0, _PERSON_KINDS), others)
        return links.filter(pl.col("s") != pl.col("o"))

    def _mediators(self, count: int) -> pl.DataFrame:
        """Performances, awards, marriages: most touch one person, and one in 25 a second."""
        nodes = self._new_nodes(count)
        persons = draw(self._random, self._activity, count)
        taken = _PERSON_KINDS + _WORK_KINDS
        links = self._frame(persons, self._kinds(persons, taken, _KINDS - taken), nodes)
        partners = pl.Series(draw(self._random, self._activity, count // 25))
        shared = links.head(len(partners))
        return pl.concat([links, shared.with_columns(s=partners).filter(partners != shared["s"])])

    def _add_inverses(self, links: pl.DataFrame, count: int) -> None:
        """Nearly all links have an inverse, and each kind at least once."""
        lot = self._random.random(len(links), dtype=np.float32)
        lot[links["p"].arg_unique().to_numpy()] = -1
        chosen = links[np.sort(np.argsort(lot, kind="stable")[:count])]
        self._edges.append(chosen.select(s="o", p=pl.col("p") + 1, o="s"))

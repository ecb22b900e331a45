"""The made-up persons behind a synthetic data set, and the hidden strength of each type."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

PERSONS = 385_426
MENTIONS = 43_000_000
MOST_MENTIONS = 100_000

_ONSETS = "b c d f g h l m n p r s t v br ch st tr"
_SYLLABLES = [onset + vowel for onset in _ONSETS.split() for vowel in "aeiou"]
_ENDINGS = pl.Series(["n", "r", "l", "nt", "rd", "ng", "ct", "ns", "rth", "nds", "ght"])
_GIVEN_NAMES = 2_000


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def spell(numbers: np.ndarray) -> pl.Series:
    """A different word for each number, and longer words for larger ones."""
    syllables, base = pl.Series([*_SYLLABLES, ""]), len(_SYLLABLES)
    words, rest = _ENDINGS.gather(numbers % len(_ENDINGS)), numbers + base
    while rest.any():
        words = syllables.gather(np.where(rest > 0, rest % base, base)) + words
        rest = rest // base
    return words


def zipf(count: int, exponent: float = 1.0, shift: float = 0.0) -> np.ndarray:
    weights = (np.arange(1, count + 1) + shift) ** -exponent
    return weights / weights.sum()


def draw(random: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    """Positions in `weights`, in random order. Quicker than `choice` for millions."""
    times = random.multinomial(count, weights / weights.sum())
    return random.permutation(np.repeat(np.arange(len(weights), dtype=np.int32), times))


@dataclass(frozen=True)
class Pairs:
    """One relation's (person, type, strength) rows, sorted by person and then type."""

    name: str
    type_list: str
    labels: pl.Series
    persons: np.ndarray
    types: np.ndarray
    strengths: np.ndarray

    def pick(self, random: np.random.Generator, persons: np.ndarray) -> np.ndarray:
        """One of each person's types, the stronger the likelier; any type for one who has none."""
        tickets = np.repeat(self.types, self.strengths + 1)
        counts = np.bincount(self.persons, self.strengths + 1, persons.max(initial=0) + 1)
        counts = counts.astype(np.int32)
        starts = np.cumsum(counts, dtype=np.int32) - counts
        first = np.where(counts > 0, starts, 0)[persons]
        return tickets[first + random.integers(np.where(counts > 0, counts, len(tickets))[persons])]


@dataclass(frozen=True)
class People:
    names: pl.Series
    popularity: np.ndarray
    """Expected mentions."""
    is_female: np.ndarray
    professions: Pairs
    nationalities: Pairs

    def __len__(self) -> int:
        return len(self.names)

    @property
    def relations(self) -> tuple[Pairs, Pairs]:
        return self.professions, self.nationalities


def _pairs(
    random: np.random.Generator, fame: np.ndarray, holders: int, total: int, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every holder has a main type; the further ones go mostly to the famous."""
    persons = random.choice(len(fame), holders, replace=False)
    types = draw(random, shares, holders)
    types[: len(shares)] = np.arange(len(shares))[:holders]
    keys = main = np.sort(persons * len(shares) + types)
    appetite = fame[persons] ** 0.3 * random.exponential(size=holders)
    while missing := total - len(keys):
        more = persons[draw(random, appetite, missing)] * len(shares)
        keys = np.union1d(keys, more + draw(random, shares, missing))
    strengths = np.where(
        np.isin(keys, main), 7 - random.binomial(2, 0.2, total), random.integers(0, 7, total)
    )
    return keys // len(shares), (keys % len(shares)).astype(np.int16), strengths


def invent_people(random: np.random.Generator, scale: float) -> People:
    count = scaled(PERSONS, scale)
    popularity = random.lognormal(sigma=1.9, size=count)
    popularity = np.minimum(popularity * MENTIONS * scale / popularity.sum(), MOST_MENTIONS)
    family, member = np.divmod(random.permutation(count), 4)
    given = spell((family * 31 + member * 97) % _GIVEN_NAMES + 3_000)
    surnames = spell(family + 20_000)
    surnames = surnames.zip_with(pl.Series(family % 12 > 0), surnames.str.replace("e", "é"))

    def relation(
        name: str, type_list: str, word: int, holders: int, total: int, shares: np.ndarray
    ) -> Pairs:
        labels = spell(word + 7 * np.arange(len(shares))).str.to_titlecase()
        rows = _pairs(random, popularity, scaled(holders, scale), scaled(total, scale), shares)
        return Pairs(name, type_list, labels, *rows)

    countries = np.concatenate([[0.4], 0.6 * zipf(99, 1.2, 2)])
    return People(
        (given + " " + surnames).str.to_titlecase(),
        popularity,
        random.random(count) < 0.2,
        relation("profession", "professions", 500, 343_329, 500_000, zipf(200, 1.2, 1)),
        relation("nationality", "nationalities", 2_000, 301_590, 320_000, countries),
    )

"""Sentences and descriptions about made-up persons, in made-up words."""

from __future__ import annotations

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.synthetic_people import People, draw, spell, zipf

SENTENCES = 33_159_353

_MEAN_TOKENS = 25
_STOP_SHARE, _PUNCTUATION_SHARE = 0.42, 0.08
_TOPIC_SHARE, _OWN_SHARE = 0.06, 0.04
_TOPIC_WORDS, _OWN_WORDS = 200, 300
_FURTHER_MENTIONS = 0.3
_RUN = 3
# English has two Zipf regimes. The second has no last rank, which gives Heaps' law.
_CORE_WORDS, _TAIL_SHARE, _TAIL_EXPONENT = 8_000, 0.18, 1.7
_SPELT_WORDS = 200_000
_LOTS = 1 << 20
_COMMONEST = "the of and in to a was for as with on by at that from is an which had"
_OPENERS = ["The", "In", "After", "On", "During", "At", "As", "However", "When", "This", "A"]
_PUNCTUATION = [",", ",", ",", ",", ",", "(", ")", '"', "'s", ";", "-", ":"]


def _words(ranks: np.ndarray) -> pl.Series:
    """Rare words are more often names, and some common ones are years."""
    words = spell(ranks)
    is_name = ranks % 10 < np.where(ranks < _CORE_WORDS, 2, 6)
    words = words.str.to_titlecase().zip_with(pl.Series(is_name), words)
    is_year = (ranks % 13 == 0) & (ranks < 2_600)
    return pl.Series(2016 - ranks // 13).cast(pl.String).zip_with(pl.Series(is_year), words)


class Writer:
    """Tokens are positions in one table of strings, so that a batch is a single gather."""

    def __init__(self, random: np.random.Generator, people: People) -> None:
        self._people = people
        stop_words = list(dict.fromkeys([*_COMMONEST.split(), *sorted(ENGLISH_STOP_WORDS)]))
        link = "[" + people.names.str.replace(" ", "_") + "|"
        surnames = people.names.str.split(" ").list.last()
        pronouns = pl.Series(np.where(people.is_female, "she", "he"))
        parts = {
            "words": _words(np.arange(_SPELT_WORDS)),
            "stop": pl.Series(stop_words),
            "punctuation": pl.Series(_PUNCTUATION),
            "openers": pl.Series(_OPENERS),
            "labels": pl.concat([pairs.labels for pairs in people.relations]),
            "mentions": pl.concat([link + x + "]" for x in (people.names, surnames, pronouns)]),
        }
        *starts, self._end = np.cumsum([0, *map(len, parts.values())]).tolist()
        self._start = dict(zip(parts, starts, strict=True))
        self._table = pl.concat([pl.concat(parts.values()) + " ", pl.Series([".\n"])]).rechunk()
        self._lots = self._make_lots(random, len(stop_words))
        # Topics are made of ordinary words, so they overlap each other and the background.
        size = (len(parts["labels"]), _TOPIC_WORDS)
        self._topics = (50 * 400 ** random.random(size)).astype(np.int32)
        self._topics[:, 3] = self._start["labels"] + np.arange(size[0])

    def _make_lots(self, random: np.random.Generator, stop_words: int) -> np.ndarray:
        """Equally likely tokens. -1, -2 and -3 stand for a rare, a topical and a personal word."""
        plain = 1 - _STOP_SHARE - _PUNCTUATION_SHARE - _TOPIC_SHARE - _OWN_SHARE
        shares = np.zeros(self._start["openers"])
        shares[:_CORE_WORDS] = plain * (1 - _TAIL_SHARE) * zipf(_CORE_WORDS, shift=10)
        shares[_SPELT_WORDS:][:stop_words] = _STOP_SHARE * zipf(stop_words, 1.3, 1)
        shares[self._start["punctuation"] :] = _PUNCTUATION_SHARE / len(_PUNCTUATION)
        special = [_OWN_SHARE, _TOPIC_SHARE, plain * _TAIL_SHARE]
        return draw(random, np.concatenate([special, shares]), _LOTS) - len(special)

    def _tokens(
        self, random: np.random.Generator, subjects: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tokens of a sentence on each subject, and each sentence's start and length."""
        people = self._people
        lengths = 4 + random.gamma(3.5, (_MEAN_TOKENS - 3.5) / 3.5, len(subjects)).astype(np.int32)
        starts = np.cumsum(lengths) - lengths
        sentence = np.repeat(np.arange(len(subjects), dtype=np.int32), lengths)
        tokens = self._lots[random.integers(_LOTS, size=len(sentence), dtype=np.int32)]
        rare, topical, own = (np.flatnonzero(tokens == mark) for mark in (-1, -2, -3))

        ranks = _CORE_WORDS * (1 + random.pareto(_TAIL_EXPONENT - 1, len(rare)))
        ranks = np.minimum(ranks, 2**30).astype(np.int32)
        tokens[rare] = np.where(ranks < _SPELT_WORDS, ranks, -ranks)

        professions, nationalities = (pairs.pick(random, subjects) for pairs in people.relations)
        nationalities += len(people.professions.labels)
        topics = np.where(random.random(len(subjects)) < 0.7, professions, nationalities)
        choice = (_TOPIC_WORDS ** random.random(len(topical))).astype(np.int32)
        tokens[topical] = self._topics[topics[sentence[topical]], choice]

        choice = (_OWN_WORDS ** random.random(len(own))).astype(np.int64)
        tokens[own] = (subjects[sentence[own]] * np.int64(7_919) + choice * 104_729) % _SPELT_WORDS

        tokens[starts] = self._start["openers"] + random.integers(len(_OPENERS), size=len(starts))
        tokens[starts + lengths - 1] = self._end
        return tokens, starts, lengths

    def _text(self, tokens: np.ndarray) -> str:
        """A negative token is the rank of a word too rare for the table."""
        unspelt = np.flatnonzero(tokens < 0)
        table = pl.concat([self._table, _words(-tokens[unspelt]) + " "], rechunk=True)
        tokens[unspelt] = len(self._table) + np.arange(len(unspelt))
        return table.gather(tokens).str.join("").item()

    def sentences(self, random: np.random.Generator, count: int) -> str:
        """Lines with marked mentions. As in articles, a few in a row are on the same person."""
        people = self._people
        run = np.cumsum(random.random(count) < 1 / _RUN)
        subjects = draw(random, people.popularity, run[-1] + 1)[run]
        tokens, starts, lengths = self._tokens(random, subjects)
        further = np.repeat(np.arange(count), random.poisson(_FURTHER_MENTIONS, count))
        rows = np.concatenate([further, np.arange(count)])
        persons = np.concatenate([draw(random, people.popularity, len(further)), subjects])
        places = starts[rows] + random.integers(lengths[rows] - 1)
        forms = random.integers(3, size=len(rows))
        tokens[places] = self._start["mentions"] + forms * len(people) + persons
        return self._text(tokens)

    def descriptions(self, random: np.random.Generator) -> pl.Series:
        """A paragraph for each person, whose first sentence tends to name the strong types."""
        people = self._people
        everyone = pl.DataFrame({"person": np.arange(len(people)), "name": people.names})
        for pairs in people.relations:
            named = random.random(len(pairs.types)) < 0.05 + 0.8 * (pairs.strengths / 7) ** 2
            rows = {"person": pairs.persons, pairs.name: pairs.labels.gather(pairs.types)}
            lists = pl.DataFrame(rows).filter(named).group_by("person").agg(pl.all().str.join(", "))
            everyone = everyone.join(lists, on="person", how="left", maintain_order="left")
        subjects = np.repeat(np.arange(len(people)), 1 + random.poisson(1.5, len(people)))
        lines = pl.Series(self._text(self._tokens(random, subjects)[0]).splitlines())
        rest = pl.DataFrame({"person": subjects, "text": lines.str.replace_all(" ([.,;:])", "$1")})
        rest = rest.group_by("person", maintain_order=True).agg(pl.col("text").str.join(" "))
        paragraph = pl.format(
            "{} was a {} {}. {}",
            "name",
            pl.col("nationality").fill_null("noted"),
            pl.col("profession").str.to_lowercase().fill_null("figure"),
            rest["text"],
        )
        return everyone.select(paragraph).to_series()

"""Why a pair has its score, from the very models that made it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from kb.state import State
from triplescore.best.features import MEANINGS
from triplescore.best.method import Best
from triplescore.mentions import find_mentions, first_sentence_ends
from triplescore.method import Evidence, Method
from triplescore.scorers.base import GraphClue
from triplescore.scorers.path_ranking import PathRanking
from triplescore.triggers import KINDS, PAPER_KINDS

_WORDS = 5
_REASONS = 6
_SENTENCES_SEARCHED = 2_000
_CONTEXT = 110


@dataclass(frozen=True)
class Quote:
    """`text[start:end]` is the word in question."""

    text: str
    start: int
    end: int

    @classmethod
    def around(cls, text: str, start: int, end: int) -> Quote:
        left = text.rfind(" ", 0, max(start - _CONTEXT, 0)) + 1
        right = text.find(" ", end + _CONTEXT)
        before = "… " * (left > 0) + text[left:start]
        after = text[end:] if right < 0 else text[end:right] + " …"
        return cls(before + text[start:end] + after, len(before), len(before) + end - start)


@dataclass(frozen=True)
class Vote:
    """Both numbers are None if the scorer abstains."""

    scorer: str
    score: int | None
    raw: float | None


@dataclass(frozen=True)
class Word:
    word: str
    weight: float
    sentence: Quote | None


@dataclass(frozen=True)
class Trigger:
    word: str
    kind: str
    in_first_sentence: bool
    sentence: Quote


@dataclass(frozen=True)
class Route:
    """A real path. Step `i` joins node `i` to the next; "^" marks one taken backwards."""

    iris: list[str]
    labels: list[str]
    steps: list[str]
    text: str


@dataclass(frozen=True)
class Feature:
    feature: str
    count: float
    weight: float
    examples: list[Route]


@dataclass(frozen=True)
class Reason:
    """What one of the combiner's features adds to the log odds of a higher score."""

    reason: str
    weight: float


@dataclass(frozen=True)
class Explanation:
    entity: str
    type: str
    relation: str
    method: str
    is_stored: bool
    score: int
    expected: float
    spread: float
    has_evidence: bool
    votes: list[Vote]
    trigger: Trigger | None
    words: list[Word]
    paths: list[Feature]
    facts: list[Feature]
    # Only `best` has the last three.
    distribution: list[float] | None = None
    chance_true: float | None = None
    reasons: list[Reason] | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        from triplescore.explanation_text import as_text

        return as_text(self)


def explain(system: Method[Any], entity: int, type: int) -> Explanation:
    task, state = system.task, system.task.state
    evidence = system.evidence(np.array([entity]), np.array([type]))
    (row,) = evidence.asked
    judged, votes = system.judge(evidence, system.fitted), system.votes(evidence)

    def vote(name: str, title: str) -> Vote:
        if np.isnan(votes[name][row]):
            return Vote(title, None, None)
        return Vote(title, int(votes[name][row]), float(evidence.columns[name][row]))

    def features(*, paths: bool) -> list[Feature]:
        scorers = [scorer for scorer in system.scorers if isinstance(scorer, PathRanking) == paths]
        return [
            _feature(state, clue) for s in scorers for clue in s.strongest_features(entity, type)
        ]

    entity_name, type_name = state.names.labels([entity, type])
    return Explanation(
        entity=entity_name,
        type=type_name,
        relation=task.relation.name,
        method=system.name,
        is_stored=bool(evidence.is_stored[row]),
        **{name: values[row].item() for name, values in judged.items()},
        votes=[vote(scorer.name, scorer.title) for scorer in system.scorers],
        trigger=_trigger(system, evidence),
        words=_words(system, entity, type),
        paths=features(paths=True),
        facts=features(paths=False),
        **(_combiner_view(system, evidence) if isinstance(system, Best) else {}),
    )


def _feature(state: State, clue: GraphClue) -> Feature:
    routes = [
        Route(
            state.snapshot.iris(example.nodes),
            state.names.labels(example.nodes),
            ["^" * back + state.profile.shorten(predicate) for predicate, back in example.steps],
            example.text(state),
        )
        for example in clue.examples
    ]
    return Feature(clue.feature, clue.count, clue.weight, routes)


def _trigger(system: Method[Any], evidence: Evidence) -> Trigger | None:
    kinds = KINDS if isinstance(system, Best) else PAPER_KINDS
    found = find_mentions(system.task, evidence.candidates)
    found = found.filter(pl.col("kind").is_in(kinds), row=evidence.asked[0])
    if found.is_empty():
        return None
    best = found.sort(~pl.col("kind").is_in(PAPER_KINDS), "start").row(0, named=True)
    entities = evidence.candidates.entities[evidence.asked]
    text = system.task.state.names.descriptions(entities)[0] or ""
    start, end = best["start"], best["end"]
    if best["in_first"]:
        text = text[: max(end, first_sentence_ends(system.task, entities)[0])]
    return Trigger(text[start:end], best["kind"], best["in_first"], Quote.around(text, start, end))


def _words(system: Method[Any], entity: int, type: int) -> list[Word]:
    state = system.task.state
    weights: Counter[str] = Counter()
    for scorer in system.scorers:
        weights.update(scorer.strongest_words(entity, type))
    strongest = {word: weight for word, weight in weights.most_common(_WORDS) if weight > 0}
    quotes: dict[str, Quote] = {}
    patterns = {word: re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE) for word in strongest}
    sentences = islice(state.corpus.sentences(entity), _SENTENCES_SEARCHED)
    for text in chain(filter(None, state.names.descriptions([entity])), sentences):
        for word, pattern in list(patterns.items()):
            if match := pattern.search(text):
                quotes[word] = Quote.around(text, *match.span())
                del patterns[word]
        if not patterns:
            break
    return [Word(word, weight, quotes.get(word)) for word, weight in strongest.items()]


def _combiner_view(system: Best, evidence: Evidence) -> dict[str, Any]:
    combiner, (row,) = system.fitted, evidence.asked
    weights: Counter[str] = Counter()
    parts = combiner.contributions(evidence.columns["features"][row])
    for name, weight in zip(combiner.names, parts.tolist(), strict=True):
        weights.update({MEANINGS[name]: weight})
    offset = combiner.offsets_of(evidence.candidates.types[evidence.asked]).item()
    weights.update({"human scores of this type": offset})
    strongest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:_REASONS]
    return {
        "distribution": system.distribution(evidence, combiner)[row].tolist(),
        "chance_true": float(evidence.columns["true"][row]),
        "reasons": [Reason(*item) for item in strongest if item[1]],
    }

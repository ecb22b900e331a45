"""An explanation, as data and as plain text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from triplescore.evidence import Reason
from triplescore.facts.explanation import FactExplanation

_CONTEXT = 110
_DOUBTFUL = 0.5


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
    is_human: bool
    """Whether the score is one that a person gave."""
    sentences: list[str]
    """Why, in plain words."""
    votes: list[Vote]
    trigger: Trigger | None
    words: list[Word]
    paths: list[Feature]
    facts: list[Feature]
    # Only `best` has these.
    distribution: list[float] | None = None
    chance_true: float | None = None
    reasons: list[Reason] | None = None
    probability: float | None = None
    fact: FactExplanation | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            f"{self.entity}, {self.relation}, {self.type}: {self.score} of 7",
            "",
            *self.sentences,
        ]
        return "\n".join(
            lines + (["", self.fact.reasons()] if self.fact and self.is_in_doubt else [])
        )

    @property
    def is_in_doubt(self) -> bool:
        return not self.is_stored or bool(self.fact and self.fact.probability_if_stated < _DOUBTFUL)

    def details(self) -> str:
        """The text, and then what each part of the method found."""
        return _details(self)


def _marked(quote: Quote) -> str:
    text, start, end = quote.text, quote.start, quote.end
    return " ".join(f"{text[:start]}[{text[start:end]}]{text[end:]}".split())


def _features(features: list[Feature]) -> Iterator[str]:
    for feature in features:
        yield f"{feature.weight:+.3f}  {feature.feature}" + f" ({feature.count:,g})" * (
            feature.count != 1
        )
        yield from (f"        {route.text}" for route in feature.examples)


def _summary(why: Explanation) -> Iterator[str]:
    yield f"Expected {why.expected:.1f} ± {why.spread:.1f} ({why.method})"
    if why.distribution:
        yield "  ".join(f"{score}: {share:.0%}" for score, share in enumerate(why.distribution))


def _details(why: Explanation) -> str:
    trigger = []
    if why.trigger:
        place = "its first sentence" if why.trigger.in_first_sentence else "a later sentence"
        trigger = [f"{why.trigger.word} ({why.trigger.kind}, in {place})"]
        trigger.append(_marked(why.trigger.sentence))
    sections = {
        "Votes": [
            f"{vote.scorer:<28}"
            + (
                "abstains"
                if vote.score is None
                else f"{vote.score}" + ("" if vote.raw is None else f"  ({vote.raw:.3g})")
            )
            for vote in why.votes
        ],
        "What moved the score": [f"{one.weight:+.2f}  {one.reason}" for one in why.reasons or []],
        "Trigger word": trigger,
        "Strongest words": [
            f"{word.weight:+.2f}  {word.word}"
            + (f": {_marked(word.sentence)}" if word.sentence else "")
            for word in why.words
        ],
        "Strongest paths": list(_features(why.paths)),
        "Strongest facts": list(_features(why.facts)),
    }
    blocks = [str(why), *([why.fact.reasons()] if why.fact and not why.is_in_doubt else [])]
    blocks.append("\n".join(_summary(why)))
    blocks += ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)

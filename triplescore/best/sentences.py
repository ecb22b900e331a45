"""A few plain sentences that say why a pair has its score."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from triplescore.evidence import Verdict
from triplescore.facts.explanation import FactExplanation
from triplescore.scorers.base import Case, Scorer, Statement, listing

_HIGH, _LOW = 5, 2
# How many sentences are given for and against a high, a middling and a low score.
_COUNTS = {"high": (3, 1), "middling": (2, 2), "low": (1, 3)}
_DOUBTFUL = 0.95


def sentences_for(
    case: Case, verdict: Verdict, scorers: Sequence[Scorer], fact: FactExplanation
) -> list[str]:
    """`verdict` is on the case's types."""
    score = verdict.score[case.row]
    level = "high" if score >= _HIGH else "low" if score <= _LOW else "middling"
    # Each scorer has its first say before any has a second.
    told = [
        (rank, scorer.position, one)
        for scorer in scorers
        for rank, one in enumerate(scorer.statements(case))
    ]
    statements = [one for *_, one in sorted(told, key=lambda item: item[:2])]
    if fact.probability_if_stated < _DOUBTFUL:
        against = [
            rule for rule in fact.rules if rule.weight < 0 and rule.kind in ("fact", "value")
        ]
        statements[:0] = [Statement(f"{case.name} {rule.text}.", False) for rule in against[:1]]
    sides = [
        [one.text for one in statements if one.is_for == side][:count]
        for side, count in zip((True, False), _COUNTS[level], strict=True)
    ]
    if level == "high" and score > _HIGH:
        sides[1] = []
    if level == "low":
        sides.reverse()
    if sides[0] and sides[1]:
        first = sides[1][0]
        sides[1][0] = "But " + (
            first if first.startswith((case.name, *case.labels)) else first[0].lower() + first[1:]
        )
    sentences = [*sides[0], *sides[1]]
    if not verdict.has_evidence[case.row]:
        sentences.insert(0, f"There is no evidence on {case.name} beyond the types themselves.")
    elif not sentences:
        sentences = [f"Nothing that is known of {case.name} clearly speaks for or against it."]
    return [*sentences, *_standing(case, verdict, fact)]


def _standing(case: Case, verdict: Verdict, fact: FactExplanation) -> list[str]:
    count, expected = len(case.types), verdict.expected
    if not fact.is_stored:
        return [
            "The store does not hold this pair, so its score is lowered as far as it is in doubt."
        ]
    if count == 1:
        return [f"It is the only one that the store has for {case.name}."]
    ahead = [
        case.labels[at]
        for at in np.argsort(-expected, kind="stable")
        if expected[at] > expected[case.row]
    ]
    if not ahead:
        return [f"It is the strongest of the {count} that the store has for {case.name}."]
    behind = (
        listing(ahead) if len(ahead) <= 3 else f"{', '.join(ahead[:2])} and {len(ahead) - 2} more"
    )
    return [f"Of the {count} that the store has for {case.name}, it comes after {behind}."]

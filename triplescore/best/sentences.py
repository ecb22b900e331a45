"""A few plain sentences that say why a pair has its score."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from triplescore.evidence import Verdict
from triplescore.facts.explanation import FactExplanation
from triplescore.scorers.base import Case, Scorer, Statement, listing

_HIGH, _LOW = 5, 2
# How many sentences are given for and against a high, a middling and a low score.
_COUNTS = {"high": (3, 1), "middling": (2, 2), "low": (1, 3)}
_DOUBTFUL = 0.5
# In log odds: a scorer that sets a type this far from the entity's others is worth a sentence.
_CLEAR_PULL = 0.15


def sentences_for(
    case: Case,
    verdict: Verdict,
    scorers: Sequence[Scorer],
    pulls: Mapping[str, np.ndarray],
    fact: FactExplanation,
) -> list[str]:
    """`verdict`, and each scorer's `pulls` on the log odds, are on the case's types."""
    score, expected = verdict.score[case.row], verdict.expected
    level = "high" if score >= _HIGH else "low" if score <= _LOW else "middling"
    # Each scorer has its first say before any has a second.
    told = [
        (rank, scorer.position, one)
        for scorer in scorers
        for rank, one in enumerate(scorer.statements(case))
        if not scorer.speaks_first
        and (one.rival is None or expected[one.rival] > expected[case.row])
    ]
    statements = [one for *_, one in sorted(told, key=lambda item: item[:2])]
    if fact.probability_if_stated < _DOUBTFUL or (level == "low" and not fact.is_stored):
        against = [r for r in fact.rules if r.weight < 0 and r.kind in ("fact", "value", "kind")]
        statements[:0] = [
            Statement(
                f"{rule.text}." if rule.kind == "kind" else f"{case.name} {rule.text}.", False
            )
            for rule in against[:1]
        ]
    is_ahead = expected[case.row] >= expected.mean()
    leaning = level == "high" or (level == "middling" and bool(is_ahead))
    if not any(one.is_for == leaning for one in statements):
        statements += _gists(case, scorers, pulls, leaning)
    sides = [
        _distinct([one.text for one in statements if one.is_for == side])[:count]
        for side, count in zip((True, False), _COUNTS[level], strict=True)
    ]
    if score > _HIGH:
        sides[1] = []
    if level == "low":
        sides.reverse()
    if sides[0] and sides[1]:
        first = sides[1][0]
        is_name = first.startswith((case.name, *case.labels))
        sides[1][0] = "But " + (first if is_name else first[0].lower() + first[1:])
    sentences = [*sides[0], *sides[1]]
    if not verdict.has_evidence[case.row]:
        sentences.insert(0, f"There is no evidence on {case.name} beyond the types themselves.")
    elif not sentences and len(case.types) > 1:
        sentences = [f"Nothing that is known of {case.name} sets it clearly apart from the others."]
    first_words = [one.text for s in scorers if s.speaks_first for one in s.statements(case)]
    return [*first_words, *sentences, *_standing(case, verdict, fact)]


def _distinct(texts: list[str]) -> list[str]:
    """Two scorers may cite one fact, with and without its counts."""
    by_claim: dict[str, str] = {}
    for text in texts:
        by_claim.setdefault(re.sub(r" \([\d,]+ of .*\)\.$", ".", text), text)
    return list(by_claim.values())


def _gists(
    case: Case, scorers: Sequence[Scorer], pulls: Mapping[str, np.ndarray], is_for: bool
) -> list[Statement]:
    """Where no one word or fact decides, the kind of evidence that moved the score most."""
    leads = {
        scorer.gist: (pulls[scorer.name][case.row] - pulls[scorer.name].mean())
        * (1 if is_for else -1)
        for scorer in scorers
        if scorer.gist
    }
    clear = sorted((gist for gist in leads if leads[gist] > _CLEAR_PULL), key=lambda g: -leads[g])
    rest = f"{case.label} {'better' if is_for else 'worse'} than the other types."
    return [Statement(f"{gist.format(name=case.name)} {rest}", is_for) for gist in clear[:1]]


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

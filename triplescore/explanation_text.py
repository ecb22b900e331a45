"""An explanation as plain text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triplescore.explain import Explanation, Feature, Quote


def _marked(quote: Quote) -> str:
    text, start, end = quote.text, quote.start, quote.end
    return " ".join(f"{text[:start]}[{text[start:end]}]{text[end:]}".split())


def _features(features: list[Feature]) -> Iterator[str]:
    for feature in features:
        yield f"{feature.weight:+.3f}  {feature.feature} ({feature.count:,g})"
        yield from (f"        {route.text}" for route in feature.examples)


def _summary(why: Explanation) -> Iterator[str]:
    yield f"{why.entity}, {why.relation}, {why.type}: {why.score} of 7"
    yield f"Expected {why.expected:.1f} ± {why.spread:.1f} ({why.method})"
    if why.distribution:
        yield "  ".join(f"{score}: {share:.0%}" for score, share in enumerate(why.distribution))
    if not why.is_stored:
        yield "The store does not hold this pair."
    if why.chance_true is not None and why.chance_true < 0.95:
        yield f"The chance that the pair is true at all is {why.chance_true:.0%}."
    if not why.has_evidence:
        given = "the prior" if why.distribution else "the paper's default"
        yield f"There is no evidence on this entity, so the score is {given}."


def as_text(why: Explanation) -> str:
    trigger = ["None in the description."]
    if why.trigger:
        place = "its first sentence" if why.trigger.in_first_sentence else "a later sentence"
        trigger = [f"{why.trigger.word} ({why.trigger.kind}, in {place})"]
        trigger.append(_marked(why.trigger.sentence))
    sections = {
        "Votes": [
            f"{vote.scorer:<28}"
            + ("abstains" if vote.raw is None else f"{vote.score}  ({vote.raw:.3g})")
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
    blocks = ["\n".join(_summary(why))]
    blocks += ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)

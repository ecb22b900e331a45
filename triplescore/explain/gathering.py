"""Why a pair has its score, from the very models that made it."""

from __future__ import annotations

import re
from collections import Counter
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from kb import Revision
from kb.text import corpus_of
from triplescore.evidence import Evidence
from triplescore.explain.explanation import Explanation, Feature, Quote, Route, Trigger, Vote, Word
from triplescore.method import Method
from triplescore.scorers.base import Case, GraphClue
from triplescore.triggers import PAPER_KINDS
from triplescore.triggers.mentions import find_mentions, first_sentence_ends

_WORDS = 5
_SENTENCES_SEARCHED = 2_000


def explain(method: Method[Any], entity: int, type: int) -> Explanation:
    task, revision = method.task, method.task.revision
    evidence = method.evidence(np.array([entity]), np.array([type]))
    (row,) = evidence.asked
    (verdict, is_human), votes = method.verdict(evidence), method.votes(evidence)

    def vote(name: str, title: str) -> Vote:
        if np.isnan(votes[name][row]):
            return Vote(title, None, None)
        raw = float(evidence.observed[name][row])
        return Vote(title, int(votes[name][row]), None if np.isnan(raw) else raw)

    entity_name, type_name = revision.names.labels([entity, type])
    types = evidence.candidates.types
    case = Case(entity, entity_name, types, revision.names.labels(types), evidence.observed, row)
    account = method.account(evidence, case)
    if type not in task.types:
        account["sentences"] = [f"{type_name} is no {task.title} of any entity in the store."]
    elif not verdict.has_evidence[row] and not account["sentences"]:
        account["sentences"] = [f"There is no evidence on {entity_name}."]
    return Explanation(
        entity=entity_name,
        type=type_name,
        relation=task.title,
        method=method.name,
        is_human=bool(is_human[row]),
        is_stored=bool(evidence.is_stored[row]),
        **{name: values[row].item() for name, values in verdict._asdict().items()},
        votes=[vote(scorer.name, scorer.title) for scorer in method.scorers],
        trigger=_trigger(method, evidence),
        words=_words(method, entity, type),
        paths=[
            _feature(revision, c) for s in method.scorers for c in s.strongest_paths(entity, type)
        ],
        facts=[
            _feature(revision, c) for s in method.scorers for c in s.strongest_facts(entity, type)
        ],
        **account,
    )


def _feature(revision: Revision, clue: GraphClue) -> Feature:
    routes = [
        Route(
            revision.snapshot.iris(example.nodes),
            revision.names.labels(example.nodes),
            ["^" * back + revision.profile.shorten(predicate) for predicate, back in example.steps],
            example.text(revision),
        )
        for example in clue.examples
    ]
    return Feature(clue.feature, clue.count, clue.weight, routes)


def _trigger(method: Method[Any], evidence: Evidence) -> Trigger | None:
    found = find_mentions(method.task, evidence.candidates)
    found = found.filter(pl.col("kind").is_in(method.trigger_kinds), row=evidence.asked[0])
    if found.is_empty():
        return None
    best = found.sort(~pl.col("kind").is_in(PAPER_KINDS), "start").row(0, named=True)
    entities = evidence.candidates.entities[evidence.asked]
    text = method.task.revision.names.descriptions(entities)[0] or ""
    start, end = best["start"], best["end"]
    if best["in_first"]:
        text = text[: max(end, first_sentence_ends([text])[0])]
    return Trigger(text[start:end], best["kind"], best["in_first"], Quote.around(text, start, end))


def _words(method: Method[Any], entity: int, type: int) -> list[Word]:
    revision = method.task.revision
    weights: Counter[str] = Counter()
    for scorer in method.scorers:
        weights.update(scorer.strongest_words(entity, type))
    strongest = {word: weight for word, weight in weights.most_common(_WORDS) if weight > 0}
    quotes: dict[str, Quote] = {}
    patterns = {word: re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE) for word in strongest}
    sentences = islice(corpus_of(revision).sentences(entity), _SENTENCES_SEARCHED)
    for text in chain(filter(None, revision.names.descriptions([entity])), sentences):
        for word, pattern in list(patterns.items()):
            if match := pattern.search(text):
                quotes[word] = Quote.around(text, *match.span())
                del patterns[word]
        if not patterns:
            break
    return [Word(word, weight, quotes.get(word)) for word, weight in strongest.items()]

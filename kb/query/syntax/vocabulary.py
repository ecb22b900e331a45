"""The predicates, classes and nodes that a query names, set against those of a store."""

from __future__ import annotations

import re
import warnings

import numpy as np

from kb.errors import KbWarning, QueryError
from kb.profile import ROLE
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.tokens import Token, iri_of, places, prologue
from kb.revision import Revision, per_revision

_CLOSE = 80


def named_iris(tokens: list[Token], revision: Revision) -> dict[int, str]:
    """By position; but for roles, functions and datatypes."""
    declared, start = prologue(tokens)
    prefixes, where = {**revision.profile.prefixes, **declared}, places(tokens)
    order, found = list(where), {}
    for before, at, after in zip(order, order[1:], order[2:], strict=False):
        iri = iri_of(tokens[at], prefixes) or ""
        is_call = tokens[after].symbol == "(" and where[after].context != "pattern"
        is_datatype = tokens[before].symbol == "^" == tokens[before - 1].symbol
        if at >= start and ":" in iri and not (is_call or is_datatype or iri.startswith(ROLE)):
            found[at] = iri
    return found


def as_features_spell(tokens: list[Token], revision: Revision) -> list[Token]:
    """Where several IRIs mean one thing, features know it by one of them."""
    named, snapshot, tokens = named_iris(tokens, revision), revision.snapshot, list(tokens)
    usual = list(map(revision.profile.usual, named.values()))
    for (at, written), iri, node in zip(named.items(), usual, snapshot.ids(usual), strict=True):
        if node >= 0 and iri not in snapshot.predicate_numbers:
            (iri,) = snapshot.iris([node])
        if iri != written and not iri.startswith("_:"):
            tokens[at] = tokens[at]._replace(kind="iri", text=f"<{iri}>")
    return tokens


def check_vocabulary(query: FeatureQuery, revision: Revision) -> None:
    """A pattern with a term that the store lacks matches nothing, which would pass for a zero.

    It is only a warning if the term is like none of the store's, in a query that has alternatives.
    """
    for use in query.uses.values():
        check_vocabulary(use.query, revision)
    snapshot, where = revision.snapshot, places(query.tokens)
    named = {} if query.shipped else named_iris(query.tokens, revision)
    named = {
        at: revision.profile.usual(iri)
        for at, iri in named.items()
        if where[at].context != "expression"
    }
    known = {*snapshot.predicates, *revision.left_out}
    missing = [
        at
        for at, node in zip(named, snapshot.ids(list(named.values())), strict=True)
        if node < 0 and named[at] not in known and "/XMLSchema#" not in named[at]
    ]
    has_choices = any(
        t.symbol in ("|", "UNION", "OPTIONAL", "MINUS", "NOT", "!", "IN", "VALUES")
        for t in query.tokens
    )
    for at in missing:
        close = " or ".join(map(revision.profile.shorten, close_terms(revision, named[at])))
        hint = f"Did you mean {close}?" if close else "Check its spelling and its prefix."
        error = QueryError.at(
            query.origin, query.tokens[at].line, f"the store has no {query.tokens[at].text}. {hint}"
        )
        if close or not has_choices or len(missing) == len(named):
            raise error
        warnings.warn(str(error), KbWarning, stacklevel=2)


def predicate_steps(revision: Revision, name: str) -> list[int]:
    """The steps by which a predicate, a relation or a role leaves a node. ^ turns them round."""
    numbers, bare = revision.snapshot.predicate_numbers, name.removeprefix("^")
    if paths := revision.profile.roles.get(
        revision.profile.expand(bare).removeprefix(ROLE) * (":" in bare)
    ):
        steps = [2 * numbers[iri] + back for (iri, back), *_ in paths if iri in numbers]
    else:
        steps = revision.relations.steps(revision.relations.get(bare))
    return [step ^ (bare != name) for step in steps]


@per_revision
def classes_of(revision: Revision) -> np.ndarray:
    """The nodes that have instances or subclasses."""
    steps = (path[-1] for role in ("type", "subClassOf") for path in revision.profile.roles[role])
    ends = [revision.snapshot.edges(iri)[not backwards] for iri, backwards in steps]
    return np.unique(np.concatenate([np.zeros(0, np.int32), *ends]))


def close_terms(revision: Revision, iri: str) -> list[str]:
    """Predicates and classes whose IRIs end much like this one."""
    from rapidfuzz import fuzz, process

    def ending(term: str) -> str:
        return re.split(r"[/#:]", term)[-1].lower()

    snapshot = revision.snapshot
    terms = [*snapshot.predicates, *snapshot.iris(classes_of(revision))]
    hits = process.extract(
        iri, terms, scorer=fuzz.ratio, processor=ending, score_cutoff=_CLOSE, limit=3
    )
    return [term for term, _, _ in hits]

"""Replace roles such as `kb:type` by what they mean in one store."""

from __future__ import annotations

from collections import defaultdict
from itertools import compress

import numpy as np

from kb.errors import QueryError
from kb.profile import ROLE, RolePath
from kb.query.syntax.tokens import Token, iri_of, join, places, prologue, tokenize
from kb.revision import Revision, per_revision

IGNORED = ROLE + "ignored"
ANY_CLASS = "class__"


def replace_roles(
    tokens: list[Token], revision: Revision, origin: str, *, keep_ignored: bool = False
) -> list[Token]:
    declared, start = prologue(tokens)
    prefixes = {**revision.profile.prefixes, **declared}
    texts = [token.text for token in tokens]
    choices: dict[int, str] = defaultdict(str)
    for at, place in places(tokens).items():
        iri = iri_of(tokens[at], prefixes) or ""
        if at < start or not iri.startswith(ROLE) or (keep_ignored and iri == IGNORED):
            continue
        role = iri.removeprefix(ROLE)
        if iri != IGNORED and role not in revision.profile.roles:
            known = ", ".join(sorted([*revision.profile.roles, "ignored"]))
            problem = f"there is no role kb:{role}. Choose from {known}, or add it to a profile."
            raise QueryError.at(origin, tokens[at].line, problem)
        paths = meanings(role, revision)
        spelt = ["/".join(f"{'^' * back}<{step}>" for step, back in path) for path in paths]
        terms = [text for text, path in zip(spelt, paths, strict=True) if path == _plain(path)]
        if len(paths) == len(terms) <= 1:
            # A role that the store has no use for stays as it is, and so matches nothing.
            texts[at] = terms[0] if terms else f"<{iri}>"
        elif place.context == "pattern" and _is_class(role):
            texts[at] = f"?{ANY_CLASS}{at}"
            choices[place.group] += f" VALUES {texts[at]} {{ {' '.join(terms)} }} "
        elif place.context == "pattern":
            texts[at] = f"({'|'.join(spelt)})"
        elif place.context == "negated" and len(terms) == len(paths):
            alone = tokens[at - 1].symbol == "!"
            texts[at] = f"({'|'.join(terms)})" if alone else "|".join(terms)
        elif place.context in ("list", "data"):
            texts[at] = (", " if place.context == "list" else " ").join(terms) or f"<{iri}>"
        else:
            problem = (
                f"kb:{role} means {', '.join(spelt[:3])} in this store, which is not one term. "
                f"Use it in a triple pattern, or write `IN (kb:{role})`."
            )
            raise QueryError.at(origin, tokens[at].line, problem)
    for group, values in choices.items():
        texts[group] += values
    text = "".join(texts)
    return tokens if text == join(tokens) else tokenize(text, origin)


def meanings(role: str, revision: Revision) -> list[RolePath]:
    """The alternatives of a role that occur in the store."""
    snapshot = revision.snapshot
    if ROLE + role == IGNORED:
        return [
            ((iri, False),) for iri in compress(snapshot.predicates, ignored_predicates(revision))
        ]
    paths = revision.profile.roles[role]
    if _is_class(role):
        ids = snapshot.ids([path[0][0] for path in paths])
        return [path for path, node in zip(paths, ids, strict=True) if node >= 0]
    return [path for path in paths if all(iri in snapshot.predicate_numbers for iri, _ in path)]


@per_revision
def ignored_predicates(revision: Revision) -> np.ndarray:
    """A flag for each predicate of the store."""
    return np.array(list(map(revision.profile.ignores, revision.snapshot.predicates)), dtype=bool)


def _is_class(role: str) -> bool:
    return role[:1].isupper()


def _plain(path: RolePath) -> RolePath:
    return ((path[0][0], False),)

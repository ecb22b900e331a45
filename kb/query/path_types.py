"""The kinds of path between two nodes, with examples, for `kb paths`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from itertools import islice

import numpy as np

from kb.errors import InputError
from kb.query.conditions import path_pattern
from kb.query.extraction import extract
from kb.query.library import QueryLibrary
from kb.query.path_examples import PathExample, example_texts, find_path_examples
from kb.query.syntax.feature_query import FeatureQuery
from kb.resources import QUERIES
from kb.revision import Revision

LONGEST = 3


@dataclass(frozen=True)
class PathType:
    """A step is (predicate, whether taken backwards); `name` spells them as a property path."""

    name: str
    steps: tuple[tuple[str, bool], ...]
    count: int
    examples: list[str]
    walks: list[PathExample] = field(repr=False)
    """The examples as nodes, for drawing."""

    @property
    def sparql(self) -> str:
        """A feature query that counts the simple paths of this type for any pair."""
        body = "".join(f"  {line}\n" for line in path_pattern(self.steps, "$entity", "$target"))
        return f"#+ summary: Paths {self.name}\nSELECT (COUNT(*) AS ?value)\nWHERE {{\n{body}}}\n"


def find_paths(
    revision: Revision,
    start: str,
    end: str,
    *,
    max_length: int,
    limit: int | None,
    examples: int,
    offset: int = 0,
) -> list[PathType]:
    if not 1 <= max_length <= LONGEST or min(limit or 0, examples) < 0:
        raise InputError(f"Give a length from 1 to {LONGEST}, and no negative limit or examples.")
    entity, target = revision.names.resolve([start, end])
    found: list[tuple[FeatureQuery, str, int]] = []
    for length in range(1, max_length + 1):
        room = None if limit is None else offset + limit - len(found)
        if room != 0:
            block = extract(revision, query := _shipped(length), [entity], [target])
            counts = block.matrix.toarray()[0]
            commonest = np.argsort(-counts, kind="stable")[:room]
            found += [(query, block.keys[column], int(counts[column])) for column in commonest]
    del found[:offset]
    shown = [
        find_path_examples(revision, query, key, entity, target, limit=max(examples, 1))
        for query, key, _ in found
    ]
    texts = iter(example_texts(revision, [one for some in shown for one in some[:examples]]))
    types = []
    for (_, _, count), some in zip(found, shown, strict=True):
        steps = some[0].steps
        name = "/".join("^" * backwards + revision.profile.shorten(iri) for iri, backwards in steps)
        walks = some[:examples]
        types.append(PathType(name, steps, count, list(islice(texts, len(walks))), walks))
    return types


@cache
def _shipped(length: int) -> FeatureQuery:
    return QueryLibrary().get(QUERIES / f"paths{length}.rq")


def count_path_types(revision: Revision, start: str, end: str, max_length: int) -> int:
    entity, target = revision.names.resolve([start, end])
    return sum(
        len(extract(revision, _shipped(n + 1), [entity], [target]).keys) for n in range(max_length)
    )

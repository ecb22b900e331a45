"""Score across relations: files of pairs, or whatever the store holds."""

from __future__ import annotations

import gc
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb import InputError, KnowledgeBase, spread
from kb.arrays import spans
from kb.io import notify, read_table
from kb.load import relation_of_file
from triplescore.api import TripleScorer

_HOLDERS_OF_A_TYPE = 10
_SMALL_GRAPH_STEPS = 10_000_000


def relations_to_score(base: KnowledgeBase, relation: str | None) -> list[str]:
    if relation:
        return [relation]
    known = [found.name for found in base.revision.relations.type_like()]
    if not known:
        raise InputError(
            "The store has no relation that kb knows to be type-like. "
            "Give --relation a predicate's IRI, or load a .kb file."
        )
    return known


def only_relation(base: KnowledgeBase, relation: str | None) -> str:
    first, *others = relations_to_score(base, relation)
    if others:
        raise InputError(f"Give --relation {' or '.join([first, *others])}.")
    return first


def relations_with(base: KnowledgeBase, *, entity: str | None, type: str | None) -> list[str]:
    """The relations that store this type, or else this entity. It is an error if none does."""
    revision = base.revision
    text, column = (type, 1) if type is not None else (entity or "", 0)
    members = {}
    for name in relations_to_score(base, None):
        relation = revision.relations.get(name)
        members[name] = revision.relations.stored_pairs(relation)[:, column]
        if type is not None:
            members[name] = np.concatenate(
                [members[name], revision.relations.listed_types(relation)]
            )
    (node,) = revision.names.resolve([text], among=np.concatenate(list(members.values())))
    found = [name for name, nodes in members.items() if node in nodes]
    if not found:
        role = "a type" if type is not None else "an entity"
        raise InputError(f'"{text}" is not {role} of {" or ".join(members)}. Give --relation.')
    return found


def score_file(
    base: KnowledgeBase,
    path: Path,
    relation: str | None = None,
    *,
    ids: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """One row for each row of the file. The relation defaults to its name up to the first dot."""
    relation = relation or relation_of_file(path)
    rows = read_table(path, ("entity", "type"), headings=[relation])
    scorer = TripleScorer(base, relation, **options)
    return _with_relation(scorer, scorer.scores(rows.with_columns(file=pl.lit(str(path))), ids=ids))


def _with_relation(scorer: TripleScorer, table: pl.DataFrame) -> pl.DataFrame:
    for remark in scorer.method_.remarks():
        notify(remark)
    return table.with_columns(relation=pl.lit(scorer.method_.task.title))


def score_stored(
    base: KnowledgeBase,
    relation: str | None = None,
    *,
    entity: str | None = None,
    type: str | None = None,
    ids: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Every stored pair; or, ranked, those of one entity or one type."""
    if entity is None and type is None:

        def score(name: str) -> tuple[TripleScorer, pl.DataFrame]:
            scorer = TripleScorer(base, name, **options)
            return scorer, scorer.scores(ids=ids)

        def score_alone(name: str) -> tuple[TripleScorer, pl.DataFrame]:
            gc.collect()  # the last relation's task and its models refer to each other
            return score(name)

        names = relations_to_score(base, relation)
        # Side by side, relations keep the cores busier, and take twice the memory.
        is_small = len(base.revision.snapshot.steps) < _SMALL_GRAPH_STEPS
        each = spread(score, names, "Relations") if is_small else map(score_alone, names)
        return pl.concat(starmap(_with_relation, each), how="diagonal")
    names = [relation] if relation else relations_with(base, entity=entity, type=type)
    scorers = [TripleScorer(base, name, **options) for name in names]
    table = pl.concat(
        (_with_relation(one, one.rank(entity=entity, type=type, ids=ids)) for one in scorers),
        how="diagonal",
    )
    if table.is_empty():
        raise InputError(
            f'The store has no {relation or "such"} pair with "{entity or type}". '
            "To score a pair that is not stored, give both --entity and --type."
        )
    return table


def relation_of_value(base: KnowledgeBase, entity: str, value: str) -> str:
    """The relation that links the two, else the one that has the value; a type-like one first."""
    revision = base.revision
    relations, snapshot = revision.relations, revision.snapshot
    entities, values = (
        found.explode().drop_nulls().to_numpy()
        for found in map(revision.names.candidates, ([entity], [value]))
    )
    for nodes, name in ((entities, entity), (values, value)):
        if not len(nodes):
            revision.names.resolve([name])
    edges = spans(snapshot.offsets[values], snapshot.degrees(values))
    arriving = snapshot.steps[edges] ^ 1
    linking, typed = arriving[np.isin(snapshot.neighbours[edges], entities)], relations.type_like()
    listing = [one for one in typed if np.isin(values, relations.listed_types(one)).any()]
    for candidates, steps in (
        (one, steps)
        for steps in (set(linking.tolist()), set(arriving.tolist()))
        for one in (typed, relations.between_nodes())
    ):
        found = [one for one in candidates if steps.intersection(relations.steps(one))]
        if len(found) > 1:
            names = " and of ".join(map(relations.title, found[:3]))
            raise InputError(f'"{value}" is a value of {names}. Give --relation.')
        if found:
            return found[0].predicate
    if listing:
        return listing[0].predicate
    raise InputError(f'"{value}" is not a value of any relation. Give --relation.')


def is_scored(base: KnowledgeBase, relation: str) -> bool:
    """Whether scores make sense of it: it is type-like, or its values are shared as types are."""
    relations = base.revision.relations
    found = relations.get(relation)
    values = relations.graph_pairs(found)[:, 1]
    is_known = any(one.predicate == found.predicate for one in relations.type_like())
    return is_known or len(values) >= _HOLDERS_OF_A_TYPE * len(np.unique(values))

"""Score across relations: files of pairs, or whatever the store holds."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb import InputError, KnowledgeBase
from kb.io import read_table
from kb.load import relation_of_file
from triplescore.api import TripleScorer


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
    return scorer.scores(rows.with_columns(file=pl.lit(str(path))), ids=ids)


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
        names = relations_to_score(base, relation)
        return pl.concat(TripleScorer(base, name, **options).scores(ids=ids) for name in names)
    names = [relation] if relation else relations_with(base, entity=entity, type=type)
    scorers = [TripleScorer(base, name, **options) for name in names]
    table = pl.concat(scorer.rank(entity=entity, type=type, ids=ids) for scorer in scorers)
    if table.is_empty():
        raise InputError(
            f'The store has no {relation or "such"} pair with "{entity or type}". '
            "To score a pair that is not stored, give both --entity and --type."
        )
    return table


def relation_of_type(base: KnowledgeBase, type: str) -> str:
    first, *others = relations_with(base, entity=None, type=type)
    if others:
        raise InputError(f'"{type}" is a type of {first} and of {others[0]}. Give --relation.')
    return first

"""Relations: found by name or predicate, with the pairs that a store holds of each."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kb.errors import InputError
from kb.graph.snapshot import Snapshot
from kb.profile import Profile, Relation, is_iri, shipped_profiles
from kb.store.sources import scan

_NEW_RELATION = "urn:triplescore:relation:"


def local_name(iri: str) -> str:
    return re.split(r"[/#:.]", iri)[-1]


class Relations:
    """The relations of one revision."""

    def __init__(
        self, folder: Path, snapshot: Snapshot, profile: Profile, summary: Mapping[str, Any]
    ) -> None:
        self._folder = folder
        self._snapshot = snapshot
        self._profile = profile
        self._summary = summary

    def named(self, text: str) -> Relation:
        """The relation with this name, prefixed name or IRI, whether or not the store has it."""
        # A table's relation stays the one that it was tied to, whatever other tables added.
        tied = self._summary["relations"].get(text)
        return relation_named(text, self._profile, [tied] if tied else self._snapshot.predicates)

    def get(self, text: str) -> Relation:
        """Like `named`, but it is an error if the store lacks the relation."""
        if not self._is_held(found := self.named(text)):
            known = ", ".join(relation.name for relation in self.type_like())
            raise InputError(
                f'The store has no relation "{text}". Give --relation '
                f"{f'one of {known}, or ' if known else ''}the IRI of a predicate."
            )
        return found

    def _is_held(self, relation: Relation) -> bool:
        numbers = self._snapshot.predicate_numbers
        return any(iri in numbers for iri in (relation.predicate, *relation.inverses))

    def type_like(self) -> list[Relation]:
        """The relations that have a `.kb` file, and those of the profile that the graph uses."""
        texts = {one.predicate for one in self._profile.relations if self._is_held(one)}
        found = map(self.get, sorted(texts.union(self._summary["with_facts"])))
        return sorted({one.predicate: one for one in found}.values(), key=lambda one: one.name)

    def graph_pairs(self, relation: Relation) -> np.ndarray:
        """Every (entity, type) that the graph holds, by the relation or by an inverse, sorted."""
        ends = [np.column_stack(self._snapshot.edges(relation.predicate))]
        ends += [np.column_stack(self._snapshot.edges(iri)[::-1]) for iri in relation.inverses]
        pairs = pl.DataFrame(np.concatenate(ends), orient="row")
        return pairs.unique().sort(pl.all()).to_numpy(order="c")

    def _tabled(self, relation: Relation) -> pl.DataFrame:
        rows = scan(self._folder / "pairs.parquet")
        return rows.filter(pl.col("predicate") == relation.predicate).drop("predicate").collect()

    def stored_pairs(self, relation: Relation) -> np.ndarray:
        """The relation's sorted (entity, type) rows: its `.kb` files', else the graph's."""
        pairs = self._tabled(relation).drop_nulls().to_numpy(order="c")
        return pairs if len(pairs) else self.graph_pairs(relation)

    def listed_types(self, relation: Relation) -> np.ndarray:
        return self._tabled(relation).filter(pl.col("entity").is_null())["type"].to_numpy()

    def own_edges(self, relation: Relation, entities: ArrayLike, values: ArrayLike) -> np.ndarray:
        """The edges that would state each pair, as the `hidden` argument of `extract`."""
        rows, numbers = np.arange(np.size(entities)), self._snapshot.predicate_numbers
        edges = [(entities, relation.predicate, values)]
        edges += [(values, inverse, entities) for inverse in relation.inverses]
        return np.concatenate(
            [
                np.column_stack([rows, s, np.full_like(rows, numbers.get(p, -1)), o])
                for s, p, o in edges
            ]
        )


def relation_named(text: str, profile: Profile, predicates: Collection[str]) -> Relation:
    return _find_relation(text, profile, predicates) or _new_relation(text, profile)


def _find_relation(text: str, profile: Profile, predicates: Collection[str]) -> Relation | None:
    """A relation of the profile, else a predicate of the graph by its IRI or its last part."""
    iri = profile.expand(text)
    for relation in profile.relations:
        if relation.name.casefold() == text.casefold() or relation.predicate == iri:
            return _with_paper_settings(relation)
    if iri in predicates:
        return Relation(profile.shorten(iri), iri)
    matches = sorted(p for p in predicates if local_name(p).casefold() == text.casefold())
    if len(matches) > 1:
        listed = ", ".join(map(profile.shorten, matches))
        raise InputError(f'"{text}" could mean {listed}. Give one of them as --relation.')
    if not matches:
        # The same relation under this vocabulary's name for it.
        alike = (r for r in profile.relations if r.settings.get("like") == text.casefold())
        return next(map(_with_paper_settings, alike), None)
    for relation in profile.relations:
        if relation.predicate == matches[0]:
            return _with_paper_settings(relation)
    return _with_paper_settings(Relation(text.casefold(), matches[0]))


def _new_relation(text: str, profile: Profile) -> Relation:
    """The relation of a table whose name the graph does not know."""
    iri = profile.expand(text)
    if ":" in iri:
        if not is_iri(iri):
            raise InputError(f'"{text}" is not a valid IRI. Give --relation a name or an IRI.')
        return Relation(profile.shorten(iri), iri)
    name = text.casefold()
    return _with_paper_settings(Relation(name, _NEW_RELATION + quote(name, safe="")))


def _with_paper_settings(relation: Relation) -> Relation:
    """Add the settings of the shipped relation that this one is `like`, or is named after."""
    model = relation.settings.get("like", relation.name)
    for profile in shipped_profiles().values():
        for shipped in profile.relations:
            if shipped.name == model and "like" not in shipped.settings:
                return replace(relation, settings={**shipped.settings, **relation.settings})
    return relation


def relation_of_type_list(file_name: str) -> str | None:
    for profile in shipped_profiles().values():
        for relation in profile.relations:
            if relation.settings.get("typeList") == file_name:
                return relation.name
    return None

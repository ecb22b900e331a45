"""Relations: found by name or predicate, with the pairs that a store holds of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kb.errors import InputError
from kb.graph.snapshot import Snapshot
from kb.profile import BASE_PROFILE, Profile, Relation, is_iri, shipped_profiles
from kb.store.sources import scan

_NAMES_SHOWN = 5
_NEW_RELATION = "urn:triplescore:relation:"


def local_name(iri: str) -> str:
    if iri.startswith(_NEW_RELATION):
        return unquote(iri.removeprefix(_NEW_RELATION))
    return re.split(r"[/#:.]", iri)[-1]


class Relations:
    """The relations of one revision."""

    def __init__(
        self,
        folder: Path,
        snapshot: Snapshot,
        profile: Profile,
        summary: Mapping[str, Any],
        label: Callable[[str], str],
    ) -> None:
        self._folder = folder
        self._snapshot = snapshot
        self._profile = profile
        self._summary = summary
        self._label = label

    def named(self, text: str) -> Relation:
        """The relation with this name, prefixed name or IRI, whether or not the store has it."""
        # A table's relation stays the one that it was tied to, whatever other tables added.
        tied = self._summary["relations"].get(text)
        predicates = [tied] if tied else self._snapshot.predicate_numbers
        found = _find_relation(text, self._profile, predicates)
        if not found and (worded := [iri for iri in predicates if self._label(iri) == text]):
            found = _find_relation(worded[0], self._profile, predicates)
        return self._with_inverses(found or _new_relation(text, self._profile))

    def _with_inverses(self, relation: Relation) -> Relation:
        declared = self._profile.inverses
        own = [iri for iri in declared.get(relation.predicate, ()) if iri not in relation.inverses]
        whole = [iri for iri in own if len(declared[iri]) == 1]
        partial = tuple(iri for iri in own if iri not in whole)
        return replace(relation, inverses=(*relation.inverses, *whole), partial_inverses=partial)

    def title(self, relation: Relation) -> str:
        """The relation in words if `get` takes those for it, else by its name."""
        is_named = any(one.predicate == relation.predicate for one in self._profile.relations)
        if is_named or relation.predicate.startswith(_NEW_RELATION):
            return relation.name
        with suppress(InputError):
            if self.named(label := self._label(relation.predicate)).predicate == relation.predicate:
                return label
        return self._profile.shorten(relation.predicate)

    def get(self, text: str) -> Relation:
        """Like `named`, but it is an error if the store lacks the relation."""
        if not self._is_held(found := self.named(text)):
            names = [relation.name for relation in self.type_like()]
            if not names or not get_close_matches(text, names):
                others = list(map(self.title, self.between_nodes()))
                names = get_close_matches(text, others) or names or others[:_NAMES_SHOWN]
            known = f"one such as {', '.join(names)}, or " if names else ""
            raise InputError(f'The store has no relation "{text}". Give {known}a predicate\'s IRI.')
        return found

    def _is_held(self, relation: Relation) -> bool:
        numbers = self._snapshot.predicate_numbers
        return any(iri in numbers for iri in (relation.predicate, *relation.inverses))

    def type_like(self) -> list[Relation]:
        """The relations that have a `.kb` file, and those of the profile that the graph uses."""
        texts = {one.predicate for one in self._profile.relations if self._is_held(one)}
        found = map(self.get, sorted(texts.union(self._summary["with_facts"])))
        return sorted({one.predicate: one for one in found}.values(), key=lambda one: one.name)

    def between_nodes(self) -> list[Relation]:
        """Every relation that links nodes, but for inverses and ignored ones."""
        profile, snapshot = self._profile, self._snapshot
        inverses = {iri for relation in profile.relations for iri in relation.inverses}
        linking = compress(snapshot.predicates, snapshot.edge_counts)
        iris = {iri for iri in linking if iri not in inverses and not profile.ignores(iri)}
        iris |= {one.predicate for one in profile.relations if one.inverses and self._is_held(one)}
        uses = dict(zip(snapshot.predicates, snapshot.edge_counts.tolist(), strict=True))
        listed = {one.predicate for one in profile.relations}
        found: dict[str, Relation] = {}
        for iri in sorted(iris, key=lambda iri: (iri not in listed, -uses.get(iri, 0), iri)):
            relation = self._with_inverses(relation_named(iri, profile, iris))
            if not any(one in found and iri in found[one].inverses for one in relation.inverses):
                found[iri] = relation
        kept = [found[iri] for iri in sorted(found)]
        return [one for one in kept if not len(snapshot.helpers) or len(self.graph_pairs(one))]

    def graph_pairs(self, relation: Relation) -> np.ndarray:
        """Every (entity, type) that the graph holds, by the relation or by an inverse, sorted."""
        ends = [np.column_stack(self._snapshot.edges(relation.predicate))]
        ends += [np.column_stack(self._snapshot.edges(iri)[::-1]) for iri in relation.inverses]
        pairs = pl.DataFrame(np.concatenate(ends), orient="row")
        helpers = pl.Series(self._snapshot.helpers).implode()
        pairs = pairs.filter(~pl.any_horizontal(pl.all().is_in(helpers)))
        return pairs.unique().sort(pl.all()).to_numpy(order="c")

    def stored_pairs(self, relation: Relation) -> np.ndarray:
        """`graph_pairs`, which hold those of tables too; with a list of types, only of those."""
        pairs, listed = self.graph_pairs(relation), self.listed_types(relation)
        return pairs[np.isin(pairs[:, 1], listed)] if len(listed) else pairs

    def listed_types(self, relation: Relation) -> np.ndarray:
        rows = scan(self._folder / "listed.parquet").filter(predicate=relation.predicate)
        return rows.collect()["type"].to_numpy()

    def steps(self, relation: Relation) -> list[int]:
        """The steps of the snapshot by which the relation leaves its entities."""
        numbers = self._snapshot.predicate_numbers
        ways = [(relation.predicate, 0), *((inverse, 1) for inverse in relation.backwards)]
        return [2 * numbers[iri] + backwards for iri, backwards in ways if iri in numbers]

    def own_edges(self, relation: Relation, entities: ArrayLike, values: ArrayLike) -> np.ndarray:
        """The edges that would state each pair, as the `hidden` argument of `extract`."""
        rows, numbers = np.arange(np.size(entities)), self._snapshot.predicate_numbers
        edges = [(entities, relation.predicate, values)]
        edges += [(values, inverse, entities) for inverse in relation.backwards]
        return np.concatenate(
            [
                np.column_stack([rows, s, np.full_like(rows, numbers.get(p, -1)), o])
                for s, p, o in edges
            ]
        )


def relation_named(text: str, profile: Profile, predicates: Collection[str]) -> Relation:
    return _find_relation(text, profile, predicates) or _new_relation(text, profile)


def edge_predicate(text: str, profile: Profile, predicates: Collection[str]) -> str:
    """The predicate that a word in an edge list means. A new one keeps its spelling."""
    if found := _find_relation(text, profile, predicates):
        return found.predicate
    iri = profile.expand(text)
    return (
        iri if iri.startswith(("http://", "https://", "urn:")) and is_iri(iri) else _made_up(text)
    )


def _made_up(name: str) -> str:
    return _NEW_RELATION + quote(name, safe="")


def _name_of(predicate: str, profile: Profile) -> str:
    return (
        local_name(predicate) if predicate.startswith(_NEW_RELATION) else profile.shorten(predicate)
    )


def _find_relation(text: str, profile: Profile, predicates: Collection[str]) -> Relation | None:
    """A relation of the profile, else a predicate of the graph by its IRI or its last part."""
    iri = profile.expand(text)
    named = [
        r for r in profile.relations if text.casefold() == r.name.casefold() or r.predicate == iri
    ]
    for relation in named:
        if any(one in predicates for one in (relation.predicate, *relation.inverses)):
            return _with_paper_settings(relation)
    for written in (iri, _made_up(text)):
        if written in predicates:
            return _with_paper_settings(Relation(_name_of(written, profile), written))
    matches = sorted(p for p in predicates if local_name(p).casefold() == text.casefold())
    if len(matches) > 1:
        listed = ", ".join(map(profile.shorten, matches))
        raise InputError(f'"{text}" could mean {listed}. Give one of them as --relation.')
    # A relation of a vocabulary that the store may not use yields to a predicate that it has.
    if not matches and (
        own := [
            r
            for r in named
            if r not in shipped_profiles()[BASE_PROFILE].relations or r.predicate == iri
        ]
    ):
        return _with_paper_settings(own[0])
    if not matches:
        # The same relation under this vocabulary's name for it.
        alike = (r for r in profile.relations if r.settings.get("like") == text.casefold())
        return next(map(_with_paper_settings, alike), None)
    for relation in profile.relations:
        if relation.predicate == matches[0]:
            return _with_paper_settings(relation)
    name = local_name(matches[0]) if matches[0].startswith(_NEW_RELATION) else text.casefold()
    return _with_paper_settings(Relation(name, matches[0]))


def _new_relation(text: str, profile: Profile) -> Relation:
    """The relation of a table whose name the graph does not know."""
    iri = profile.expand(text)
    if ":" in iri:
        if not is_iri(iri):
            raise InputError(f'"{text}" is not a valid IRI. Give --relation a name or an IRI.')
        return Relation(profile.shorten(iri), iri)
    name = text.casefold()
    return _with_paper_settings(Relation(name, _made_up(name)))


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

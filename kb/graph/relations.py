"""Find a relation by its name or its predicate."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from urllib.parse import quote

from kb.errors import InputError
from kb.profile import Profile, Relation, is_iri, shipped_profiles

_NEW_RELATION = "urn:triplescore:relation:"


def local_name(iri: str) -> str:
    return re.split(r"[/#:.]", iri)[-1]


def find_relation(text: str, profile: Profile, predicates: Collection[str]) -> Relation | None:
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


def new_relation(text: str, profile: Profile) -> Relation:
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

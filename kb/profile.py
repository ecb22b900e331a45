"""Vocabulary profiles: which predicate means what, read from the Turtle files in `ontologies/`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pyoxigraph as ox

from kb.errors import InputError
from kb.resources import ONTOLOGIES

ROLE = "urn:triplescore:role:"
_TERM = "urn:triplescore:profile:"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
BASE_PROFILE = "rdfs"
_LOCAL_NAME = re.compile(r"\w(?:[\w.-]*[\w-])?")

# One way to follow a role: a chain of (predicate, whether it is followed backwards).
RolePath = tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Relation:
    """A type-like relation. `settings` holds whatever else its profile says of it."""

    name: str
    predicate: str
    inverses: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict, hash=False)
    partial_inverses: tuple[str, ...] = ()
    """They restate its facts backwards among others, as "child" does those of "father"."""

    @property
    def backwards(self) -> tuple[str, ...]:
        return *self.inverses, *self.partial_inverses

    @property
    def stating(self) -> tuple[str, ...]:
        """Every predicate that can state one of its facts."""
        return tuple(dict.fromkeys((self.predicate, *self.backwards)))


@dataclass(frozen=True)
class Marker:
    """Which nodes are no things. A "record" is about facts; a "helper" organises them.

    A node is marked if all that is given holds: its IRI fits `pattern`; it `has` a predicate,
    with one of `values` if any; it is a value of a predicate that starts with `value_of`.
    """

    kind: str
    pattern: str = ""
    has: str = ""
    values: tuple[str, ...] = ()
    value_of: str = ""


@dataclass(frozen=True)
class Profile:
    names: tuple[str, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, list[RolePath]] = field(default_factory=dict)
    relations: tuple[Relation, ...] = ()
    namespaces: tuple[str, ...] = ()
    id_namespaces: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    ignored_prefixes: tuple[str, ...] = ()
    phrases: Mapping[tuple[str, bool], str] = field(default_factory=dict)
    """How a predicate reads forwards or backwards, such as "acted in {films}"."""

    markers: tuple[Marker, ...] = ()
    dumps: Mapping[str, str] = field(default_factory=dict)
    """A pattern for the names of files, and their format."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Another spelling of a namespace, and the namespace."""
    same_predicates: Mapping[str, str] = field(default_factory=dict)
    """From a store's own data: predicates that are declared to mean another."""
    inverses: Mapping[str, list[str]] = field(default_factory=dict)
    """From a store's own data: each predicate's declared inverses."""

    def predicates(self, role: str) -> list[str]:
        """The plain predicates that play a role, such as "label"."""
        paths = self.roles.get(role, [])
        return [path[0][0] for path in paths if len(path) == 1 and not path[0][1]]

    def ignores(self, predicate: str) -> bool:
        return predicate in self.ignored or predicate.startswith(self.ignored_prefixes)

    def shorten(self, iri: str) -> str:
        """A prefixed name where a prefix fits, else the IRI."""
        for prefix, namespace in sorted(self.prefixes.items(), key=lambda item: -len(item[1])):
            if iri.startswith(namespace) and _LOCAL_NAME.fullmatch(iri[len(namespace) :]):
                return f"{prefix}:{iri[len(namespace) :]}"
        return iri

    def expand(self, text: str) -> str:
        """The IRI that `<iri>` or a prefixed name stands for; other text is returned as it is."""
        if text.startswith("<") and text.endswith(">"):
            return self.usual(text[1:-1])
        prefix, colon, local = text.partition(":")
        return self.usual(
            self.prefixes[prefix] + local if colon and prefix in self.prefixes else text
        )

    def usual(self, iri: str) -> str:
        """The one spelling by which features know a term that has several."""
        for other, namespace in self.spellings.items():
            if iri.startswith(other):
                iri = namespace + iri.removeprefix(other)
        return self.same_predicates.get(iri, iri)


def is_iri(text: str) -> bool:
    try:
        ox.NamedNode(text)
    except ValueError:
        return False
    return True


def parse_profile(text: str, name: str) -> Profile:
    if re.search(r"<<|\{\|", re.sub(r"(?m)^\s*#.*", "", text)):
        raise InputError.at(name, None, "a profile cannot hold triple terms. Remove them.")
    try:
        parser = ox.parse(text, format=ox.RdfFormat.TURTLE)
        facts: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for quad in parser:
            if not isinstance(quad.object, ox.Triple):
                facts[quad.subject][quad.predicate.value.removeprefix(_TERM)].append(quad.object)
    except SyntaxError as error:
        raise InputError.at(name, error.lineno, f"{error.msg}. A profile is Turtle.") from None

    def iri(node: Any) -> str:
        if not isinstance(node, ox.NamedNode):
            raise InputError.at(name, None, f"{node} stands where an IRI must. Write it as <...>.")
        return node.value

    def values(term: str) -> tuple[str, ...]:
        return tuple(value.value for about in facts.values() for value in about.get(term, []))

    def step(node: Any) -> tuple[str, bool]:
        inverse = facts.get(node, {}).get("inverseOf")
        return (iri(inverse[0]), True) if inverse else (iri(node), False)

    def path(node: Any) -> RolePath:
        steps: list[tuple[str, bool]] = []
        while (cell := facts.get(node, {})).get(_RDF + "rest") and len(steps) < len(facts):
            steps += map(step, cell[_RDF + "first"] or [node])
            node = cell[_RDF + "rest"][0]
        return tuple(steps) or (step(node),)

    def marker(about: dict[str, list[Any]]) -> Marker:
        terms = (about.get(term) for term in ("marks", "pattern", "has", "valueOf"))
        kind, pattern, has, value_of = (found[0].value if found else "" for found in terms)
        if kind not in ("record", "helper") or not (pattern or has or value_of):
            problem = 'profile:marks takes "record" or "helper", beside a pattern or a predicate.'
            raise InputError.at(name, None, problem)
        try:
            re.compile(pattern)
        except re.error:
            raise InputError.at(name, None, f'"{pattern}" is no regular expression.') from None
        return Marker(kind, pattern, has, tuple(map(iri, about.get("value", []))), value_of)

    def pairs(first: str, second: str) -> dict[str, str]:
        having = (about for about in facts.values() if first in about and second in about)
        return {one.value: about[second][0].value for about in having for one in about[first]}

    roles, relations = {}, []
    for subject, about in facts.items():
        if subject.value.startswith(ROLE):
            roles[subject.value.removeprefix(ROLE)] = [path(node) for node in about.get("is", [])]
        elif "relation" in about:
            settings = {term: found[0].value for term, found in about.items()}
            if "predicate" not in settings:
                problem = f"relation {settings['relation']} needs a profile:predicate."
                raise InputError.at(name, None, problem)
            inverses = tuple(map(iri, about.get("inverse", [])))
            relations.append(
                Relation(settings["relation"], iri(about["predicate"][0]), inverses, settings)
            )
    profile = Profile(
        names=(name,),
        prefixes={key: start for key, start in parser.prefixes.items() if start != _TERM},
        roles=roles,
        relations=tuple(relations),
        namespaces=values("recognises"),
        id_namespaces=values("idNamespace"),
        ignored=values("ignores"),
        ignored_prefixes=values("ignoresPrefix"),
        markers=tuple(marker(about) for about in facts.values() if "marks" in about),
        dumps=pairs("fileName", "format"),
        spellings=pairs("alsoSpelt", "namespace"),
        phrases={
            (subject.value, backwards): about[term][0].value
            for subject, about in facts.items()
            for backwards, term in ((False, "reads"), (True, "readsBackwards"))
            if term in about
        },
    )
    if profile == Profile(profile.names, profile.prefixes):
        problem = f"it sets no role, relation or namespace. A profile's terms start with <{_TERM}>."
        raise InputError.at(name, None, problem)
    return profile


@cache
def shipped_profiles() -> dict[str, Profile]:
    paths = sorted(ONTOLOGIES.glob("*.ttl"))
    return {path.stem: parse_profile(path.read_text("utf-8"), path.stem) for path in paths}


def merge(profiles: Sequence[Profile], own: Sequence[Profile] = ()) -> Profile:
    """Join profiles, the first taking precedence. A role in a user's `own` replaces theirs."""
    roles: dict[str, list[RolePath]] = defaultdict(list)
    overridden = {role for profile in own for role in profile.roles}
    for profile in [*own, *profiles]:
        for role, paths in profile.roles.items():
            if profile in own or role not in overridden:
                roles[role] += [path for path in paths if path not in roles[role]]
    everything = [*own, *profiles]

    def joined(attribute: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(v for one in everything for v in getattr(one, attribute)))

    def united(attribute: str) -> dict[Any, Any]:
        return {k: v for one in reversed(everything) for k, v in getattr(one, attribute).items()}

    return Profile(
        names=joined("names"),
        prefixes=united("prefixes"),
        roles=dict(roles),
        relations=joined("relations"),
        namespaces=joined("namespaces"),
        id_namespaces=joined("id_namespaces"),
        ignored=joined("ignored"),
        ignored_prefixes=joined("ignored_prefixes"),
        phrases=united("phrases"),
        markers=joined("markers"),
        dumps=united("dumps"),
        spellings=united("spellings"),
    )


def recognise(predicate_counts: Mapping[str, int], relation_names: Iterable[str]) -> list[str]:
    """The shipped profiles that the data uses, most used first, and the base profile last."""
    shipped = shipped_profiles()
    use = {
        name: sum(n for iri, n in predicate_counts.items() if iri.startswith(profile.namespaces))
        for name, profile in shipped.items()
    }
    found = sorted((name for name in use if use[name]), key=lambda name: -use[name])
    if not predicate_counts:
        # With tables and no graph, the names of their relations are all there is to go by.
        wanted = set(relation_names)
        # A name that most vocabularies have, such as "genre", points to none of them.
        wanted -= {relation.name for relation in shipped[BASE_PROFILE].relations}
        known = {name: len(wanted & {r.name for r in shipped[name].relations}) for name in shipped}
        best = max(known, key=lambda name: known[name])
        found = [best] if known[best] else []
    return [*found, BASE_PROFILE]

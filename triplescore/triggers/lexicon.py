"""From a type's label to its trigger words."""

from __future__ import annotations

import gzip
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from zlib import crc32

from kb import ONTOLOGIES
from kb.io import digest

KINDS = ("name", "synonym", "hyponym", "narrower", "broader", "related")  # strongest first
PAPER_KINDS = KINDS[:4]  # "the same meaning, or any specialization of it"

_FOLDER = ONTOLOGIES / "lexicon"
_QUALIFIER = re.compile(r" (?:of|in|for|from|at) .*")
_STATE = re.compile(
    r"^(?:\S+ )*?(?:kingdom|republic|state|states|empire|duchy|principality|"
    r"commonwealth|union|dominion|federation) of (?:the )?"
)
# In "baseball player" and "rock music" it is the other word that carries the meaning.
_LIGHT_HEADS = {"player", "music", "film", "personnel", "performer", "person", "worker"}
_FEMININE = {
    "abbot": "abbess", "actor": "actress", "author": "authoress", "aviator": "aviatrix",
    "baron": "baroness", "comedian": "comedienne", "duke": "duchess", "emperor": "empress",
    "hero": "heroine", "host": "hostess", "poet": "poetess", "priest": "priestess",
    "prince": "princess", "prophet": "prophetess", "sculptor": "sculptress", "waiter": "waitress",
}  # fmt: skip


class Trigger(NamedTuple):
    """A phrase that speaks for a type. Its capitals must be capitals in a text too."""

    phrase: str
    kind: str


class _Place(NamedTuple):
    names: list[str]
    adjectives: list[str]
    wholes: list[str]
    parts: list[str]


class _Sense(NamedTuple):
    words: list[str]
    hyponyms: list[int]
    broader: list[str]
    related: list[str]


def triggers_of(label: str) -> list[Trigger]:
    """The trigger words of any label, each once, under its strongest kind.

    >>> Trigger("actress", "name") in triggers_of("Actor")
    True
    """
    return list(_triggers(label))


@cache
def lexicon_key() -> str:
    """Names the content of the lexicon as this process read it, for the keys of caches."""
    plain = [_supplement(path.stem) for path in sorted(_FOLDER.glob("*.tsv"))]
    return digest(plain, [crc32(path.read_bytes()) for path in sorted(_FOLDER.glob("*.gz"))])


def lookalikes() -> list[str]:
    """Phrases such as "New England", which hold a trigger word without meaning it."""
    return [phrase for row in _supplement("lookalikes") for phrase in row[0]]


@lru_cache(maxsize=4096)
def _triggers(label: str) -> tuple[Trigger, ...]:
    bare = re.sub(r"\s*\(.*\)\s*$", "", label) or label  # "Georgia (country)"
    key = _key(bare)
    if not any(character.isalnum() for character in key):
        return ()
    place = _place(key, capitalised=not bare.islower())
    found = _place_phrases(place) if place else _noun_phrases(key)
    kinds: dict[str, str] = {}
    for kind in KINDS:
        for phrase in sorted(found.get(kind, ())):
            kinds.setdefault(phrase, kind)
    return tuple(map(Trigger._make, kinds.items()))


def _key(label: str) -> str:
    letters = unicodedata.normalize("NFD", label.lower().replace("’", "'"))
    plain = re.sub("[\u0300-\u036f]", "", letters)
    plain = unicodedata.normalize("NFC", plain)
    return " ".join(re.sub("[-_\u2010-\u2013]", " ", plain).split()).removeprefix("the ")


# Places


def _place(key: str, *, capitalised: bool) -> _Place | None:
    senses = _senses(key)
    if senses and not capitalised:  # "turkey"
        return None
    if key in _countries():
        return _countries()[key]
    if row := _row("places", key):
        names, adjectives, wholes = map(_split, row[:3])
        # Title case is no proof of a place: "Reading" and "Groom" are common nouns first.
        return _Place(names, adjectives, wholes, []) if adjectives or not senses else None
    short = _STATE.sub("", key)  # "Kingdom of Italy"
    if short != key and (place := _place(short, capitalised=True)):
        return place._replace(names=[key, *place.names])
    return None


def _place_phrases(place: _Place) -> dict[str, set[str]]:
    countries = _countries()

    def adjectives(names: Iterable[str]) -> set[str]:
        known = (countries[_key(name)] for name in names if _key(name) in countries)
        return {adjective for country in known for adjective in country.adjectives}

    demonyms = [word for word in place.adjectives if not word.endswith(("sh", "ch", "ese", "ic"))]
    regions = {word for name in place.names for word in _regions().get(_key(name), ())}
    return {
        "name": {*place.names, *place.adjectives, *_inflected(demonyms)},
        "narrower": adjectives(place.parts) | regions,
        "broader": adjectives(place.wholes),
    }


@cache
def _countries() -> dict[str, _Place]:
    places = [_Place(*row, *([] for _ in range(4 - len(row)))) for row in _supplement("countries")]
    by_name = {_key(name): place for place in places for name in place.names}
    # Each link is written on one side only.
    links = [(by_name[_key(x)].parts, place) for place in places for x in place.wholes]
    links += [(by_name[_key(x)].wholes, place) for place in places for x in place.parts]
    for names, place in links:
        names.append(place.names[0])
    return by_name


@cache
def _regions() -> dict[str, set[str]]:
    """WordNet's adjectives for the regions of each country: Bavarian, Sicilian, Texan."""
    taken = {word for country in _countries().values() for word in country.adjectives}
    regions: dict[str, set[str]] = {}
    for line in _table("places"):
        _, _, adjectives, wholes, level = line.decode().split("\t")
        if adjectives and level == "region":
            for whole in _split(wholes):
                regions.setdefault(_key(whole), set()).update(set(_split(adjectives)) - taken)
    return regions


# Common nouns


def _noun_phrases(key: str) -> dict[str, set[str]]:
    name = _singular(key)
    same = _variants(name)
    listed = {word for phrase in same for word in _occupations().get(phrase, ([], []))[0]}
    numbers = [number for phrase in same for number in _senses(phrase)]
    # Listed synonyms lead into WordNet only when the label does not, as they may be ambiguous.
    numbers = numbers or [number for phrase in listed for number in _senses(phrase)]
    senses = [_sense(number) for number in numbers]
    synonyms = same | listed | {word for sense in senses for word in sense.words}
    hyponyms = _hyponyms(senses)
    hyponyms |= _listed_hyponyms(same | listed, hyponyms)
    broader = {word for sense in senses for word in sense.broader}
    related = {word for sense in senses for word in sense.related}

    core = _singular(_QUALIFIER.sub("", name))  # "attorneys in the United States"
    if core != name:
        broader |= {core, *(word for n in _senses(core) for word in _sense(n).words)}
    *modifiers, head = core.split()
    tails = {" ".join([*modifiers[n:], head]) for n in range(1, len(modifiers) + 1)}
    synonyms -= tails - listed  # WordNet has "director" as a synonym of "theater director"
    broader |= {tail for tail in tails if tail == head or _senses(tail)}
    if modifiers and head in _LIGHT_HEADS:
        related.add(" ".join(modifiers))
        broader -= _LIGHT_HEADS
    return {
        "name": {key, *_inflected([name])},
        "synonym": _inflected(variant for word in synonyms for variant in _variants(word)),
        "hyponym": _inflected(hyponyms),
        "broader": _inflected(broader),
        "related": related,
    }


def _hyponyms(senses: list[_Sense]) -> set[str]:
    words: set[str] = set()
    seen: set[int] = set()
    pending = [number for sense in senses for number in sense.hyponyms]
    while pending:
        if (number := pending.pop()) not in seen:
            seen.add(number)
            sense = _sense(number)
            words.update(sense.words)
            pending += sense.hyponyms
    return words


def _listed_hyponyms(synonyms: set[str], hyponyms: set[str]) -> set[str]:
    listed = _occupations()
    pending = [*hyponyms, *(word for name in synonyms & listed.keys() for word in listed[name][1])]
    words: set[str] = set()
    while pending:
        if (word := pending.pop()) not in words:
            words.add(word)
            same, narrower = listed.get(word, ([], []))
            pending += same + narrower
    return words


@cache
def _occupations() -> dict[str, tuple[list[str], list[str]]]:
    return {
        name.lower(): (row[0], row[1] if len(row) > 1 else [])
        for row in _supplement("occupations")
        for name in row[0]
    }


def _variants(phrase: str) -> set[str]:
    found = {phrase}
    for (group,) in _supplement("variants"):
        for word in group:
            if f" {word} " in f" {phrase} " and (word != phrase or " " in word):
                found |= {f" {phrase} ".replace(f" {word} ", f" {x} ").strip() for x in group}
    return found


def _singular(phrase: str) -> str:
    if phrase.endswith(("s", "men")) and not _senses(phrase):
        head = phrase.rpartition(" ")[2]
        for ending, base in (("s", ""), ("es", ""), ("ies", "y"), ("men", "man")):
            known = head.endswith(ending) and _senses(head.removesuffix(ending) + base)
            if known and not head.endswith(("ss", "ics", "blues")):
                return phrase.removesuffix(ending) + base
    return phrase


def _inflected(phrases: Iterable[str]) -> set[str]:
    """The phrases with their feminine forms and plurals."""
    found = set()
    for phrase in phrases:
        qualifier = _QUALIFIER.search(phrase) if " " in phrase else None
        tail = qualifier.group() if qualifier else ""
        front, space, head = phrase.removesuffix(tail).rpartition(" ")
        for form in _genders(head):
            found.add(f"{front}{space}{form}{tail}")
            found.add(f"{front}{space}{_plural(form)}{tail}")
    return found


def _genders(word: str) -> Iterator[str]:
    yield word
    if word in _FEMININE:
        yield _FEMININE[word]
    elif _is_man_compound(word) and not word.endswith("woman"):
        yield word[:-3] + "woman"
    elif word.endswith("person") and word != "person":
        yield from (word[:-6] + ending for ending in ("man", "woman", "people"))


def _is_man_compound(word: str) -> bool:
    return word.endswith("man") and word.lower() not in {
        "german", "roman", "ottoman", "norman", "human", "shaman", "oklahoman", "alabaman",
    }  # fmt: skip


def _plural(word: str) -> str:
    if _is_man_compound(word):
        return word[:-2] + "en"
    if word.endswith(("ss", "x", "sh", "tch", "nch", "ach")):
        return word + "es"
    if word.endswith(("s", "people", ".")):
        return word
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    if word.endswith("wife"):
        return word[:-2] + "ves"
    return word + "s"


# Files. The generated ones are searched as they lie: parsing them whole would take a second.


@cache
def _table(name: str) -> list[bytes]:
    return gzip.decompress((_FOLDER / f"{name}.tsv.gz").read_bytes()).split(b"\n")


def _row(name: str, key: str) -> list[str] | None:
    lines, prefix = _table(name), f"{key}\t".encode(errors="replace")
    at = bisect_left(lines, prefix)
    if at < len(lines) and lines[at].startswith(prefix):
        return lines[at].decode().split("\t")[1:]
    return None


def _senses(word: str) -> list[int]:
    row = _row("words", word)
    return [int(number) for number in row[0].split()] if row else []


def _sense(number: int) -> _Sense:
    words, hyponyms, broader, related = _table("senses")[number].decode().split("\t")
    return _Sense(_split(words), [*map(int, hyponyms.split())], _split(broader), _split(related))


@cache
def _supplement(name: str) -> list[list[list[str]]]:
    lines = (_FOLDER / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [[*map(_split, line.split("\t"))] for line in lines if line and line[0] != "#"]


def _split(field: str) -> list[str]:
    return field.split("|") if field else []

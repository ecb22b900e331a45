"""Rebuild the generated files of ontologies/lexicon/ from WordNet 3.0.

    python scripts/build_lexicon.py [WORDNET_FOLDER] [-o FOLDER]

words.tsv.gz   sorted: a word, then the line numbers of the senses that it means as a label
senses.tsv.gz  a sense a line: words, hyponyms' line numbers, broader words, related words
places.tsv.gz  sorted: a place's name, then its names, its adjectives and its countries
"""

import argparse
import gzip
import io
import re
import warnings
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import Lemma, Synset, WordNetCorpusReader

from kb.resources import ONTOLOGIES

# WordNet's lexicographer files, by number.
PLACE, PERSON = "15", "18"
FIELDS = {"04", "06", "09", "10"}  # acts, artefacts, knowledge, communication
# A hypernym with more kinds than this under it says as little as "person".
MAX_BROADER_KINDS = 420
VAGUE = {"adult", "expert", "professional", "intellectual", "creator", "specialist", "maker"}
# WordNet's counts miss that in biographies these are mostly names, titles or everyday words.
MISLEADING = re.compile(
    r"baron|daniel|dean|dick|dr\.|father|gr[ae]y|green|jack|joe|john(ny)?|man|master|owner|"
    r"smith|tom(my)?|van|wave",
    re.IGNORECASE,
)


class DebianWordNet(WordNetCorpusReader):
    """Debian leaves out two files that the reader wants and this script does not."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{n} {n:02} 0\n" for n in range(45)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


def spelling(lemma: Lemma) -> str:
    return lemma.name().replace("_", " ").replace("-", " ")


def joined(words: Iterable[str]) -> str:
    return "|".join(sorted(set(words)))


class Builder:
    def __init__(self, folder: Path) -> None:
        nltk.data.path.append(str(folder))
        with warnings.catch_warnings(action="ignore"):  # about other languages
            self.wordnet = DebianWordNet(str(folder), None)
        self.counts = {}
        for line in (folder / "cntlist.rev").read_text().splitlines():
            key, _, count = line.split()
            self.counts[key] = int(count)
        nouns = list(self.wordnet.all_synsets("n"))
        self.kinds = [s for s in nouns if not s.instance_hypernyms()]
        self.places = [s for s in nouns if s.instance_hypernyms() and s.lexname() == PLACE]
        self.uses = cache(self._uses)
        self.size = cache(lambda sense: len(set(sense.closure(Synset.hyponyms))))

    def _uses(self, name: str) -> dict[Synset, float]:
        """How often a spelling has each meaning; sense order stands in where counts are thin."""
        uses = {}
        for pos in "nvar":
            lemmas = [x for x in self.wordnet.lemmas(name, pos) if x.name() == name]
            for rank, lemma in enumerate(lemmas, 1):
                uses[lemma.synset()] = self.counts.get(lemma.key(), 0) + 1 / rank
        return uses

    def is_telling(self, lemma: Lemma) -> bool:
        """Whether the word, met in a text, is likely to have this sense ("lead" is no actor)."""
        sense, uses = lemma.synset(), self.uses(lemma.name())
        if len(lemma.name()) < 3 or sense not in uses or MISLEADING.fullmatch(lemma.name()):
            return False
        if sense.lexname() != PERSON:
            return uses[sense] >= 0.4 * sum(uses.values())
        persons = [count for other, count in uses.items() if other.lexname() == PERSON]
        outweighed = max(persons) >= 4 and uses[sense] < max(persons) / 3
        # An otherwise unattested word that is a surname too ("chapman") is mostly the surname.
        namesakes = any(s.instance_hypernyms() for s in self.wordnet.synsets(lemma.name(), "n"))
        if outweighed or (namesakes and max(persons) <= 1):
            return False
        return sum(persons) >= 0.55 * sum(uses.values())

    def words(self, sense: Synset) -> list[str]:
        return [spelling(lemma) for lemma in sense.lemmas() if self.is_telling(lemma)]

    def meanings(self, name: str) -> list[Synset]:
        """The senses that a word has as a type's label."""
        uses = {
            sense: count
            for sense, count in self.uses(name).items()
            if sense.pos() == "n" and not sense.instance_hypernyms()
        }
        persons = {sense: count for sense, count in uses.items() if sense.lexname() == PERSON}
        # Of other senses, a type is likelier one with kinds: jazz the music, not the empty talk.
        uses = persons or {s: count * (1 + min(self.size(s), 9)) for s, count in uses.items()}
        return [sense for sense, count in uses.items() if count > 0.5 * max(uses.values())]

    def broader(self, sense: Synset) -> list[str]:
        return [
            word
            for parent in sense.hypernyms()
            if self.size(parent) <= MAX_BROADER_KINDS and parent.lemma_names()[0] not in VAGUE
            for word in self.words(parent)
        ]

    def related(self, sense: Synset) -> list[str]:
        if sense.lexname() != PERSON:
            return [
                spelling(form)
                for lemma in sense.lemmas()
                for form in lemma.derivationally_related_forms()
                if form.synset().lexname() == PERSON and self.is_telling(form)
            ]
        return [
            spelling(form)
            for lemma in sense.lemmas()
            if self.is_telling(lemma)
            for form in lemma.derivationally_related_forms()
            if form.synset().lexname() in FIELDS
        ]

    def kind_tables(self) -> tuple[list[str], list[str]]:
        number = {sense: n for n, sense in enumerate(self.kinds)}

        def numbers(senses: Iterable[Synset]) -> str:
            return " ".join(map(str, sorted(number[s] for s in senses if s in number)))

        senses = [
            "\t".join(
                [
                    joined(self.words(sense)),
                    numbers(sense.hyponyms()),
                    joined(self.broader(sense)),
                    joined(self.related(sense)),
                ]
            )
            for sense in self.kinds
        ]
        # Sorted so that the common noun ("polish") overwrites the proper one.
        names = sorted({name for sense in self.kinds for name in sense.lemma_names()})
        words = {re.sub("[_-]", " ", n.lower()): numbers(self.meanings(n)) for n in names}
        return sorted(f"{word}\t{found}" for word, found in words.items() if found), senses

    def place_table(self) -> list[str]:
        adjectives: dict[Synset, list[str]] = {}
        for sense in self.wordnet.all_synsets("a"):
            for lemma in sense.lemmas():
                for noun in lemma.pertainyms():
                    if lemma.name()[0].isupper():
                        adjectives.setdefault(noun.synset(), []).append(spelling(lemma))

        def is_a(place: Synset, kind: str) -> bool:
            return any(s.name() == kind for path in place.hypernym_paths() for s in path)

        rows = {}
        for place in self.places:
            wholes = place.closure(Synset.part_holonyms)
            countries = [spelling(s.lemmas()[0]) for s in wholes if is_a(s, "country.n.02")]
            # Two-letter codes such as "IN" and "OR" would match far more than the place.
            names = [spelling(lemma) for lemma in place.lemmas() if len(lemma.name()) > 2]
            level = "town" if is_a(place, "municipality.n.01") else "region"
            fields = [joined(names), joined(adjectives.get(place, [])), joined(countries), level]
            for lemma in place.lemmas():
                senses = self.wordnet.synsets(lemma.name(), "n")
                first = next(s for s in senses if s.lexname() == PLACE and s.instance_hypernyms())
                if first == place:
                    rows[spelling(lemma).lower()] = "\t".join(fields)
        return sorted(f"{name}\t{row}" for name, row in rows.items())


def licence(folder: Path) -> str:
    """The notice that heads each of WordNet's data files."""
    lines = (folder / "data.adv").read_text().splitlines()
    return "".join(re.sub(r"^ +\d+ ?", "", x).rstrip() + "\n" for x in lines if x.startswith(" "))


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the trigger lexicon from WordNet 3.0.")
    parser.add_argument("wordnet", nargs="?", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("-o", "--output", type=Path, default=ONTOLOGIES / "lexicon")
    arguments = parser.parse_args()
    if not (arguments.wordnet / "data.noun").is_file():
        parser.error(f"no WordNet in {arguments.wordnet}; install Debian's wordnet-base")
    warnings.filterwarnings("ignore", "Discarded redundant search")
    builder = Builder(arguments.wordnet.resolve())
    words, senses = builder.kind_tables()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, rows in {"words": words, "senses": senses, "places": builder.place_table()}.items():
        packed = gzip.compress("\n".join(rows).encode(), mtime=0)
        (arguments.output / f"{name}.tsv.gz").write_bytes(packed)
    (arguments.output / "LICENSE.wordnet").write_text(licence(arguments.wordnet))


if __name__ == "__main__":
    main()

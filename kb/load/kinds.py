"""Tell from a file's name what it holds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from kb.errors import InputError
from kb.graph.relations import relation_of_type_list
from kb.load.rdf import rdf_format
from kb.load.streams import plain_name
from kb.progress import notify
from kb.store.manifest import Kind

_KNOWN = (
    "RDF (.nt, .ttl, .nq, .trig, .n3, .rdf, .jsonld), persons, RELATION.kb, RELATION.train, "
    "RELATION.types, wiki-sentences, or text for entities (.csv, .tsv, .jsonl)"
)
_BY_SUFFIX = {
    ".kb": Kind.FACTS,
    ".train": Kind.LABELS,
    ".types": Kind.TYPES,
    ".sentences": Kind.SENTENCES,
}


def relation_of_file(path: Path) -> str:
    return path.name.partition(".")[0].casefold()


def kind_of(path: Path) -> tuple[Kind, str] | None:
    """The kind of a file, and the relation that it speaks of, if any."""
    if rdf_format(path):
        return Kind.RDF, ""
    # A spreadsheet or an editor adds its own suffix to whatever it saves.
    name = re.sub(r"\.(csv|tsv|txt)$", "", plain_name(path))
    if kind := _BY_SUFFIX.get(Path(name).suffix):
        return kind, "" if kind is Kind.SENTENCES else relation_of_file(path)
    if name == "persons":
        return Kind.PERSONS, ""
    if name.startswith("wiki-sentences"):
        return Kind.SENTENCES, ""
    if relation := relation_of_type_list(name):
        return Kind.TYPES, relation
    if plain_name(path).endswith((".csv", ".tsv", ".jsonl", ".ndjson")):
        return Kind.TEXTS, ""
    return None


def find_files(paths: Iterable[Path]) -> list[tuple[Path, Kind, str]]:
    """The files to load. A folder gives the files directly in it that are of a known kind."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError.at(path, None, "there is no such file or folder. Check the path.")
        if path.is_dir():
            found += _files_in(path)
        elif kind := kind_of(path):
            found.append((path, *kind))
        else:
            problem = f"its name does not say what it holds. Name it as one of: {_KNOWN}."
            raise InputError.at(path, None, problem)
    return found


def _files_in(folder: Path) -> list[tuple[Path, Kind, str]]:
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_dir():
            continue
        kind = kind_of(path)
        # Any table can end in .csv, so one is taken for text only when it is named on its own.
        if kind is None or (kind[0] is Kind.TEXTS and not path.name.lower().startswith("text")):
            notify(f"Left out {path}: its name does not say what it holds.")
        else:
            found.append((path, *kind))
    if not found:
        raise InputError.at(folder, None, f"it holds nothing to load. Expected: {_KNOWN}.")
    return found

"""Tell from a file's name, or for a plain table from its content, what it holds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from kb.errors import InputError
from kb.graph.relations import relation_of_type_list
from kb.io.edge_lists import read_if_edges
from kb.io.reporting import notify
from kb.io.streams import plain_name
from kb.load.changes import PATCH_SUFFIXES, UPDATE_SUFFIXES
from kb.load.rdf import rdf_format
from kb.store.folder import MANIFEST
from kb.store.manifest import Kind

_KNOWN = (
    "RDF (.nt, .ttl, .nq, .trig, .n3, .rdf, .jsonld), persons, RELATION.kb, RELATION.train, "
    "RELATION.opinions, RELATION.types, an edge list (.tsv, .csv, .txt), wiki-sentences, "
    "changes (.rdfp, .ru), "
    "or text for entities (.csv, .tsv, .jsonl)"
)
_BY_SUFFIX = {
    ".kb": Kind.FACTS,
    ".edges": Kind.EDGES,
    **dict.fromkeys((*PATCH_SUFFIXES, *UPDATE_SUFFIXES), Kind.CHANGES),
    ".train": Kind.HUMAN_SCORES,
    ".opinions": Kind.OPINIONS,
    ".types": Kind.TYPES,
    ".sentences": Kind.SENTENCES,
}


_NAMES_SHOWN = 5


class File(NamedTuple):
    path: Path
    kind: Kind
    relation: str = ""
    rows: pl.DataFrame | None = None
    """Its content, if that had to be read to tell its kind."""


def relation_of_file(path: Path) -> str:
    return path.name.partition(".")[0].casefold()


def kind_of(path: Path) -> tuple[Kind, str] | None:
    """The kind of a file, and the relation that it speaks of, if any."""
    if rdf_format(path):
        return Kind.RDF, ""
    # A spreadsheet or an editor adds its own suffix to whatever it saves.
    name = re.sub(r"\.(csv|tsv|txt)$", "", plain_name(path))
    if kind := _BY_SUFFIX.get(Path(name).suffix):
        return kind, "" if kind in (Kind.SENTENCES, Kind.EDGES, Kind.CHANGES) else relation_of_file(
            path
        )
    if name == "persons":
        return Kind.PERSONS, ""
    if re.fullmatch(r"wiki-sentences[^.]*(\.\d+)?", name):
        return Kind.SENTENCES, ""
    if relation := relation_of_type_list(name):
        return Kind.TYPES, relation
    if plain_name(path).endswith((".csv", ".tsv", ".jsonl", ".ndjson")):
        return Kind.TEXTS, ""
    return None


def find_files(
    paths: Iterable[Path], relation: str | None = None, format: str | None = None
) -> list[File]:
    """The files to load. A folder gives the files directly in it that are of a known kind.

    `relation` takes the place of the one in a file's name, and makes a plain table one of facts.
    """
    found = []
    for path in paths:
        if not path.exists():
            raise InputError.at(path, None, "there is no such file or folder. Check the path.")
        if format and path.is_dir():
            raise InputError.at(path, None, "--format is for files. Give them one by one.")
        if format:
            found.append(File(path, Kind.EDGES if format == "edges" else Kind.RDF))
        elif path.is_dir():
            inside = _files_in(path)
            if relation and len({file.relation for file in inside} - {""}) > 1:
                problem = "it has tables of several relations. Give --relation with single files."
                raise InputError.at(path, None, problem)
            found += inside
        elif _is_plain_table(path) and (edges := read_if_edges(path, relation)) is not None:
            found.append(File(path, Kind.EDGES, rows=edges))
        elif relation and _is_plain_table(path):
            found.append(File(path, Kind.FACTS, relation))
        elif kind := kind_of(path):
            found.append(File(path, *kind))
        else:
            problem = (
                "its name does not say what it holds. Give --format, or name it as one of: "
                f"{_KNOWN}."
            )
            raise InputError.at(path, None, problem)
    return [file._replace(relation=file.relation and (relation or file.relation)) for file in found]


def _is_plain_table(path: Path) -> bool:
    is_table = plain_name(path).endswith((".csv", ".tsv", ".txt"))
    return is_table and kind_of(path) in (None, (Kind.TEXTS, "")) and _could_be_anything(path)


def _could_be_anything(path: Path, kind: Kind = Kind.TEXTS) -> bool:
    """Files of all sorts end in .csv or .json, so these are read only when named on their own."""
    name = plain_name(path)
    return name.endswith((".json", ".xml")) or (kind is Kind.TEXTS and not name.startswith("text"))


def _files_in(folder: Path) -> list[File]:
    if (folder / MANIFEST).exists() and (folder / "sources").is_dir():
        problem = "this is a store. Open it with --store, or `kb export` it and load that file."
        raise InputError.at(folder, None, problem)
    found, left_out = [], []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):
            continue
        kind = kind_of(path)
        if kind and not _could_be_anything(path, kind[0]) and not path.is_dir():
            found.append(File(path, *kind))
        else:
            left_out.append(path.name)
    if not found:
        raise InputError.at(folder, None, f"it holds nothing to load. Expected: {_KNOWN}.")
    if left_out:
        more = len(left_out) - _NAMES_SHOWN
        names = ", ".join(left_out[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        notify(f"Left out of {folder}: {names}. To load one, give its own path.")
    return found

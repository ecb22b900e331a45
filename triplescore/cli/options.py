"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from kb.base import KnowledgeBase

Store = Annotated[
    Path | None,
    typer.Option("--store", metavar="DIR", help="The store. Default: $KB_STORE, else ./.kb."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write here instead of to standard output.")
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="table, tsv, csv, json, jsonl or parquet. "
        "Default: the output's suffix, else a table on a terminal, else tsv.",
    ),
]
Queries = Annotated[
    list[Path] | None,
    typer.Option(
        "--queries", metavar="DIR", help="A folder of your own .rq files, as $KB_QUERIES."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Send heavy work to this Dask scheduler."),
]


def open_base(store: Path | None) -> KnowledgeBase:
    from kb.base import KnowledgeBase

    return KnowledgeBase(store)

"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kb.io import notify

if TYPE_CHECKING:
    from kb import KnowledgeBase
    from triplescore import FactChecker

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
Relation = Annotated[
    str | None, typer.Option("--relation", help="A relation's name, or its predicate's IRI.")
]
Method = Annotated[
    str, typer.Option("--method", help="best, or bokchoy for the system of the paper.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of all sampling in training.")]
AllowSlow = Annotated[
    bool, typer.Option("--allow-slow", help="Run your queries even if they would take hours.")
]
KeepModels = Annotated[
    bool,
    typer.Option("--keep-models", help="Apply the last models to new data, and train none."),
]
Embeddings = Annotated[
    str | None,
    typer.Option(
        "--embeddings",
        metavar="hub|DIR",
        help="Also use all-MiniLM-L6-v2: downloaded from the hub, or read from a folder.",
    ),
]


def scorer_options(
    method: str, seed: int, queries: list[Path] | None, allow_slow: bool, embeddings: str | None
) -> dict[str, Any]:
    return {
        "method": method.lower(),
        "seed": seed,
        "queries": queries or (),
        "allow_slow": allow_slow,
        "embeddings": True if embeddings == "hub" else embeddings or False,
    }


Ids = Annotated[bool, typer.Option("--ids", help="Write IRIs for names.")]


def open_base(store: Path | None) -> KnowledgeBase:
    from kb import KnowledgeBase

    return KnowledgeBase(store)


def open_checker(
    context: typer.Context,
    base: KnowledgeBase,
    seed: int,
    queries: list[Path] | None,
    allow_slow: bool,
    keep_models: bool,
) -> FactChecker:
    """Its remarks are printed when the command ends."""
    from triplescore import FactChecker

    checker = FactChecker(
        base, seed=seed, queries=queries or (), allow_slow=allow_slow, keep_models=keep_models
    )
    context.call_on_close(lambda: list(map(notify, checker.remarks())))
    return checker

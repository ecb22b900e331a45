"""The options that choose a scorer, shared by the commands that score."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

RelationOption = Annotated[
    str | None, typer.Option("--relation", help="A relation's name, or its predicate's IRI.")
]
MethodOption = Annotated[
    str, typer.Option("--method", help="best, or bokchoy for the system of the paper.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of all sampling in training.")]
AllowSlow = Annotated[
    bool, typer.Option("--allow-slow", help="Run your queries even if they would take hours.")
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

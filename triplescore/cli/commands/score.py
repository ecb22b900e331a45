from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kb import InputError, on_cluster
from kb.io import notify
from triplescore.cli import options
from triplescore.cli.memory import share_one_heap
from triplescore.cli.output import choose_format, write_table

if TYPE_CHECKING:
    import polars as pl


def score(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Rows of entity and type. Default: all stored pairs."),
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option("--input", "-i", help="As FILES, but -o is a folder, as the Cup ran entries."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file, or with -i the folder, to write."),
    ] = None,
    relation: options.Relation = None,
    method: options.Method = "best",
    entity: Annotated[str | None, typer.Option(help="Rank this entity's types.")] = None,
    type: Annotated[str | None, typer.Option(help="Rank this type's entities.")] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add the expected score, its spread and the votes.")
    ] = False,
    unsure: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="List the N pairs most worth a human score, to fill in."
        ),
    ] = None,
    ids: options.Ids = False,
    save: Annotated[
        bool, typer.Option("--save", help="Also keep all stored pairs' scores for SPARQL.")
    ] = False,
    format: options.Format = None,
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    keep_models: options.KeepModels = False,
    embeddings: options.Embeddings = None,
    scheduler: options.Scheduler = None,
    store: options.Store = None,
) -> None:
    """Score from 0 to 7 how strongly entities belong to types. Trains on first use."""
    share_one_heap()  # before any library starts threads
    import polars as pl

    from triplescore import batch
    from triplescore.api import TripleScorer

    context.with_resource(on_cluster(scheduler))
    base = options.open_base(store)
    settings = options.scorer_options(method, seed, queries, allow_slow, embeddings)
    settings["keep_models"] = keep_models
    paths = [*(files or []), *(inputs or [])]
    if paths and (entity or type or save or unsure):
        raise InputError(
            "--entity, --type, --save and --unsure work on stored pairs. Give no file."
        )
    if unsure:
        format = choose_format(format, output)
        relation = batch.only_relation(base, relation)
        table = TripleScorer(base, relation, **settings).unsure(unsure, ids=ids)
        write_table(
            table.select("entity", "type", score=pl.lit(None, pl.Int8), guess="score"),
            output,
            format,
        )
        notify(f"Fill in the scores, save the file as {relation}.train, and `kb load` it.")
        return
    folder = output if output and paths and (inputs or output.is_dir()) else None
    targets = [folder / path.name for path in paths] if folder else [output]
    _check_targets(paths, targets)
    format = choose_format(format or ("tsv" if folder else None), None if folder else output)

    tables = [batch.score_file(base, path, relation, ids=ids, **settings) for path in paths]
    if not paths:
        tables = [batch.score_stored(base, relation, entity=entity, type=type, ids=ids, **settings)]
    _report_guesses(pl.concat(tables, how="diagonal"), settings["method"])
    if save:
        for name in batch.relations_to_score(base, relation):
            TripleScorer(base, name, **settings).save()
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    for table, target in zip(
        tables if folder else [pl.concat(tables, how="diagonal")], targets, strict=True
    ):
        shown = table if details else table.select("entity", "type", "score", "relation")
        # Tab-separated rows stay as the Cup has them.
        if table["relation"].n_unique() < 2 or (format == "tsv" and not details):
            shown = shown.drop("relation")
        if format in ("tsv", "csv"):
            shown = shown.with_columns(pl.col(pl.Float64).round(4))
        write_table(shown, target, format, header=details)


def _check_targets(paths: list[Path], targets: Sequence[Path | None]) -> None:
    if len(set(targets)) < len(targets):
        raise InputError("Two input files have one name, so one result would be lost. Rename one.")
    for target in targets:
        if target and any(target.resolve() == path.resolve() for path in paths):
            raise InputError.at(target, None, "the result would replace its input. Change -o.")


def _report_guesses(table: pl.DataFrame, method: str) -> None:
    if count := (~table["has_evidence"]).sum():
        given = "the prior" if method == "best" else "0, as in the paper"
        notify(
            f"No evidence for {count:,} of {table.height:,} pairs: they get {given}. See --details."
        )

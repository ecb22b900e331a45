from pathlib import Path
from typing import Annotated

import typer

from kb import InputError
from kb.io import notify
from triplescore.cli import options
from triplescore.cli.fact_rows import write_facts
from triplescore.cli.output import choose_format

_ROWS_ON_A_TERMINAL = 30


def check(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(help="Rows of entity, relation and value. Default: stored facts."),
    ] = None,
    relation: options.Relation = None,
    entity: Annotated[str | None, typer.Option(help="Only this entity's stored facts.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="How many rows; 0 for all.")] = None,
    ids: options.Ids = False,
    output: options.Output = None,
    format: options.Format = None,
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    keep_models: options.KeepModels = False,
    store: options.Store = None,
) -> None:
    """Say how likely the facts in a file are, or list stored facts, the most doubtful first."""
    import polars as pl

    from kb.io import read_edges

    format = choose_format(format, output)
    base = options.open_base(store)
    checker = options.open_checker(context, base, seed, queries, allow_slow, keep_models)
    if file is None:
        is_cut = limit is None and format == "table"
        shown = _ROWS_ON_A_TERMINAL if is_cut else limit or None
        facts = checker.doubtful(relation, entity=entity, limit=shown, ids=ids)
        write_facts(facts, output, format)
        if is_cut and facts.height == shown:
            notify(
                f"These are the {shown} most doubtful. --limit gives more, and `kb explain` "
                "says why."
            )
        return
    if entity is not None:
        raise InputError("--entity works on stored facts. Give it no file.")
    if output and output.resolve() == file.resolve():
        raise InputError.at(output, None, "the result would replace its input. Change -o.")
    rows = read_edges(file).rename({"head": "entity", "tail": "value"})
    if relation:
        relations = checker.base.revision.relations
        wanted = relations.get(relation).predicate
        own = [
            text for text in rows["relation"].unique() if relations.named(text).predicate == wanted
        ]
        rows = rows.filter(pl.col("relation").is_in(own))
    rows = rows[: limit or None].with_columns(file=pl.lit(str(file)))
    write_facts(checker.check(rows, ids=ids), output, format)

from typing import Annotated

import typer

from kb.io import notify
from triplescore.cli import options
from triplescore.cli.fact_rows import write_facts
from triplescore.cli.output import choose_format


def suggest(
    context: typer.Context,
    entity: Annotated[str | None, typer.Option(help="Only facts about this entity.")] = None,
    relation: options.Relation = None,
    limit: Annotated[
        int, typer.Option(min=0, help="How many rows; 0 for all that were found.")
    ] = 20,
    ids: options.Ids = False,
    output: options.Output = None,
    format: options.Format = None,
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    keep_models: options.KeepModels = False,
    store: options.Store = None,
) -> None:
    """List facts that the graph lacks, the likeliest first."""

    format = choose_format(format, output)
    base = options.open_base(store)
    checker = options.open_checker(context, base, seed, queries, allow_slow, keep_models)
    facts = checker.suggest(entity, relation, limit=limit or None, ids=ids)
    write_facts(facts, output, format)
    if facts.is_empty():
        notify("There is nothing to suggest: no known value is left to add.")

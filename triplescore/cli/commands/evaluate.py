from pathlib import Path
from typing import Annotated

import typer

from kb import InputError, on_cluster
from triplescore.cli import options
from triplescore.cli.output import choose_format, write_table


def evaluate(
    context: typer.Context,
    gold: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of entity, type and score. Default: the loaded .train files."),
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Grade these scores instead of kb's.")
    ] = None,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Show what each part and each query contributes.")
    ] = False,
    facts: Annotated[
        bool,
        typer.Option(
            "--facts", help="Grade checking and suggesting. The default without human scores."
        ),
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the results as .png, .svg or .pdf.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="How often to cross-validate.")] = 5,
    relation: options.Relation = None,
    method: options.Method = "best",
    output: options.Output = None,
    format: options.Format = None,
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    embeddings: options.Embeddings = None,
    scheduler: options.Scheduler = None,
    store: options.Store = None,
) -> None:
    """Grade scores against human ones, or checking and suggesting on hidden facts."""
    import polars as pl

    from triplescore import evaluate_facts, evaluation
    from triplescore.evaluation.plot import check_can_draw

    format = choose_format(format, output)
    if facts and (gold or predictions or plot):
        raise InputError("--facts hides facts of the store itself. Give it no file and no --plot.")
    base = options.open_base(store)
    if facts or not (gold or predictions or plot or evaluation.has_human_scores(base, relation)):
        graded = evaluate_facts(
            base,
            relation=relation,
            ablation=ablation,
            seed=seed,
            queries=queries or (),
            allow_slow=allow_slow,
        )
        write_table(graded.with_columns(pl.col(pl.Float64).round(3)), output, format)
        return
    if plot:
        check_can_draw(plot)
    context.with_resource(on_cluster(scheduler))
    result = evaluation.evaluate(
        base,
        gold or (),
        relation=relation,
        predictions=predictions or (),
        ablation=ablation,
        repeats=repeats,
        **options.scorer_options(method, seed, queries, allow_slow, embeddings),
    )
    table = result.summary.with_columns(pl.col(pl.Float64).round(3))
    table = table.rename(
        lambda name: name.replace("acc", "ACC").replace("asd", "ASD").replace("tau", "TAU")
    )
    if format == "table":
        for name in ("ACC", "ASD", "TAU"):
            bounds = zip(table[f"{name}_low"], table[f"{name}_high"], strict=True)
            interval = pl.Series(f"{name} 95%", [f"{low:.2f}-{high:.2f}" for low, high in bounds])
            table = table.with_columns(interval).drop(f"{name}_low", f"{name}_high")
    write_table(table, output, format)
    if plot:
        result.plot(plot)

import json
from pathlib import Path
from typing import Annotated

import typer

from kb.io import notify
from triplescore.cli import options

_CHARACTERS_IN_A_TOKEN = 4


def judge(
    url: Annotated[str, typer.Option(help="A server with OpenAI's chat API, up to its /v1.")],
    model: Annotated[str, typer.Option(help="The model's name on that server.")],
    file: Annotated[
        Path | None, typer.Argument(help="Rows of entity and type. Default: all stored pairs.")
    ] = None,
    relation: options.Relation = None,
    limit: Annotated[
        int | None, typer.Option(min=0, help="Ask about at most this many more entities.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show one request and the totals; send nothing.")
    ] = False,
    prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own prompt.")] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="How many requests run at once.")] = 4,
    again: Annotated[
        bool, typer.Option("--again", help="Also repeat questions whose answers were unreadable.")
    ] = False,
    store: options.Store = None,
) -> None:
    """Ask a language model about pairs, and load its answers as opinions."""
    import polars as pl

    from kb.io import read_table
    from kb.load import relation_of_file
    from triplescore import Judge, TripleScorer, batch
    from triplescore.judging.chat import request_for

    base, pairs = options.open_base(store), None
    relation = batch.only_relation(base, relation or (relation_of_file(file) if file else None))
    if file:
        pairs = read_table(file, ("entity", "type"), headings=[relation]).with_columns(
            file=pl.lit(str(file))
        )
    asking = Judge(TripleScorer(base, relation), model, prompt=prompt)
    if dry_run:
        questions = asking.questions(pairs, limit=limit, again=again)
        for question in questions[:1]:
            typer.echo(json.dumps(request_for(question, model), indent=1, ensure_ascii=False))
        tokens = sum(len(question.text) for question in questions) // _CHARACTERS_IN_A_TOKEN
        typer.echo(f"{len(questions):,} requests, with about {tokens:,} tokens. Nothing was sent.")
        return
    done = asking.ask(url, pairs, limit=limit, again=again, jobs=jobs)
    notify(
        f"{done.answered:,} entities answered, {done.unreadable:,} unreadable, {done.refused:,} "
        f"refused. The store has {done.opinions:,} opinions of {model} on {relation}."
    )
    if not done.answered and done.unreadable + done.refused:
        raise typer.Exit(1)

import json
from typing import Annotated

import typer

from triplescore.cli.options import Queries, Store, open_base
from triplescore.cli.output import choose_format, printable
from triplescore.cli.scoring import (
    AllowSlow,
    Embeddings,
    MethodOption,
    RelationOption,
    Seed,
    scorer_options,
)


def explain(
    entity: Annotated[str, typer.Argument(help="A name, id or IRI.")],
    type: Annotated[str, typer.Argument(help="A name, id or IRI.")],
    relation: RelationOption = None,
    method: MethodOption = "best",
    format: Annotated[str, typer.Option(help="text or json.")] = "text",
    seed: Seed = 0,
    queries: Queries = None,
    allow_slow: AllowSlow = False,
    embeddings: Embeddings = None,
    store: Store = None,
) -> None:
    """Show why a pair has its score: votes, words, paths and the trigger word."""
    from triplescore.batch import relation_of_type
    from triplescore.scorer import TripleScorer

    format = choose_format(format, None, ("text", "json"))
    base = open_base(store)
    options = scorer_options(method, seed, queries, allow_slow, embeddings)
    scorer = TripleScorer(base, relation or relation_of_type(base, type), **options)
    explanation = scorer.explain(entity, type)
    if format == "json":
        typer.echo(json.dumps(explanation.to_dict(), indent=2, ensure_ascii=False))
    else:
        typer.echo("\n".join(map(printable, str(explanation).split("\n"))))


def register(app: typer.Typer) -> None:
    app.command()(explain)

import json
from typing import Annotated

import typer

from triplescore.cli import options
from triplescore.cli.output import choose_format, printable


def explain(
    entity: Annotated[str, typer.Argument(help="A name, id or IRI.")],
    type: Annotated[str, typer.Argument(help="A name, id or IRI.")],
    relation: options.Relation = None,
    method: options.Method = "best",
    format: Annotated[str, typer.Option(help="text or json.")] = "text",
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    embeddings: options.Embeddings = None,
    store: options.Store = None,
) -> None:
    """Show why a pair has its score: votes, words, paths and the trigger word."""
    from triplescore.api import TripleScorer
    from triplescore.batch import relation_of_type

    format = choose_format(format, None, ("text", "json"))
    base = options.open_base(store)
    settings = options.scorer_options(method, seed, queries, allow_slow, embeddings)
    scorer = TripleScorer(base, relation or relation_of_type(base, type), **settings)
    explanation = scorer.explain(entity, type)
    if format == "json":
        typer.echo(json.dumps(explanation.to_dict(), indent=2, ensure_ascii=False))
    else:
        typer.echo("\n".join(map(printable, str(explanation).split("\n"))))

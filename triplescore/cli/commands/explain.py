import json
from typing import TYPE_CHECKING, Annotated

import typer

from kb.io import notify
from triplescore.cli import options
from triplescore.cli.output import choose_format, printable

if TYPE_CHECKING:
    from triplescore.explain.explanation import Explanation
    from triplescore.facts.explanation import FactExplanation


def explain(
    context: typer.Context,
    entity: Annotated[str, typer.Argument(help="A name, id or IRI.")],
    value: Annotated[str, typer.Argument(help="A type or any other node, likewise.")],
    relation: options.Relation = None,
    method: options.Method = "best",
    details: Annotated[
        bool, typer.Option("--details", help="Add votes, words, paths and rules.")
    ] = False,
    fact: Annotated[
        bool, typer.Option("--fact", help="Only say whether the fact is true.")
    ] = False,
    rule: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Print rule N as a .rq file instead.")
    ] = None,
    format: Annotated[str, typer.Option(help="text or json.")] = "text",
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    keep_models: options.KeepModels = False,
    embeddings: options.Embeddings = None,
    store: options.Store = None,
) -> None:
    """Say why a pair has its score, or why a fact is likely or not."""
    from triplescore import TripleScorer
    from triplescore.batch import is_scored, relation_of_value

    format = choose_format(format, None, ("text", "json"))
    base = options.open_base(store)
    relation = relation or relation_of_value(base, entity, value)
    why: Explanation | FactExplanation
    if rule is None and not fact and (method != "best" or is_scored(base, relation)):
        settings = options.scorer_options(method, seed, queries, allow_slow, embeddings)
        scorer = TripleScorer(base, relation, keep_models=keep_models, **settings)
        why = scorer.explain(entity, value)
        for remark in scorer.method_.remarks() if keep_models else ():
            notify(remark)
        text = why.details() if details else str(why)
    else:
        checker = options.open_checker(context, base, seed, queries, allow_slow, keep_models)
        why = checker.explain(entity, relation, value)
        text = why.rule_query(rule).rstrip() if rule else str(why)
    if format == "json" and not rule:
        typer.echo(json.dumps(why.to_dict(), indent=2, ensure_ascii=False))
    else:
        typer.echo("\n".join(map(printable, text.split("\n"))))

"""Check a feature query against a store, and choose the engine that runs it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from kb.errors import QueryError
from kb.query.oxigraph.runner import check_syntax
from kb.query.sparse.chain import may_meet_literals
from kb.query.sparse.plan import Plan
from kb.query.syntax.compose import has_base, standalone
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.roles import replace_roles
from kb.query.syntax.tokens import join
from kb.query.syntax.vocabulary import as_features_spell, check_vocabulary, named_iris
from kb.revision import Revision
from kb.store.manifest import Scope

# Raise this when the planner's output changes, so that stores drop the plans that they cached.
_PLANNER_VERSION = 2
# rdflib parses slowly, and no chain needs more.
_LONGEST_PLANNED = 20_000


@dataclass(frozen=True)
class Prepared:
    """A plan for the sparse engine, or else the reason why Oxigraph runs the query."""

    plan: Plan | None
    reason: str = ""


def prepare_query(revision: Revision, query: FeatureQuery) -> Prepared:
    def build(folder: Path) -> None:
        (folder / "plan.json").write_text(json.dumps(asdict(_prepare(revision, query))), "utf-8")

    if (key := ("plan", _PLANNER_VERSION, query.digest)) not in revision.remembered:
        folder = revision.cache.folder(Scope.GRAPH, f"plan-{query.name[:60]}", key, build)
        saved = json.loads((folder / "plan.json").read_text("utf-8"))
        plan = saved["plan"] and Plan.from_json(saved["plan"])
        check_vocabulary(query, revision)
        revision.remembered[key] = Prepared(plan, saved["reason"])
    return revision.remembered[key]


def _prepare(revision: Revision, query: FeatureQuery) -> Prepared:
    from kb.query.sparse.planner import Unplannable, plan_query

    if not query.shipped:
        check_syntax(revision, query)
    if query.form != "SELECT" or "entity" not in query.variables:
        problem = "a feature query is a SELECT that mentions $entity. See `kb queries new`."
        raise QueryError.at(query.origin, None, problem)
    tokens = replace_roles(
        as_features_spell(query.tokens, revision), revision, query.origin, keep_ignored=True
    )
    if set(named_iris(query.tokens, revision).values()) & set(revision.left_out):
        return Prepared(None, "it reads records about facts")
    if query.uses:
        return Prepared(None, "it uses other queries")
    if has_base(tokens):
        return Prepared(None, "it declares a BASE")
    sparql = join(standalone(tokens, revision.profile.prefixes))
    if len(sparql) > _LONGEST_PLANNED:
        return Prepared(None, "it is too long to plan")
    try:
        plan = plan_query(sparql)
    except Unplannable as reason:
        return Prepared(None, str(reason))
    if plan.is_pair != query.is_pair:
        return Prepared(None, "$target is not the end of the chain")
    if may_meet_literals(plan, revision):
        return Prepared(None, "it may match literals")
    return Prepared(plan)

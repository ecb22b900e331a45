"""Check a feature query against a store, and choose the engine that runs it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from kb.errors import QueryError
from kb.query.chain import may_meet_literals
from kb.query.compose import has_base, standalone
from kb.query.library import FeatureQuery
from kb.query.plan import Plan
from kb.query.roles import replace_roles
from kb.query.runner import check_syntax
from kb.query.tokens import join
from kb.store.manifest import Scope

if TYPE_CHECKING:
    from kb.state import State

# Raise this when the planner's output changes, so that stores drop the plans that they cached.
_PLANNER_VERSION = 2
# rdflib parses slowly, and no chain needs more.
_LONGEST_PLANNED = 20_000

_prepared: WeakKeyDictionary[State, dict[str, Prepared]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Prepared:
    """A plan for the sparse engine, or else the reason why Oxigraph runs the query."""

    plan: Plan | None
    reason: str = ""


def prepare(state: State, query: FeatureQuery) -> Prepared:
    known = _prepared.setdefault(state, {})
    if query.digest not in known:

        def build(folder: Path) -> None:
            prepared = asdict(_prepare(state, query))
            (folder / "plan.json").write_text(json.dumps(prepared), "utf-8")

        key = [_PLANNER_VERSION, query.digest, state.profile.roles, state.profile.prefixes]
        folder = state.cache.folder(Scope.GRAPH, f"plan-{query.name[:60]}", key, build)
        saved = json.loads((folder / "plan.json").read_text("utf-8"))
        known[query.digest] = Prepared(
            saved["plan"] and Plan.from_json(saved["plan"]), saved["reason"]
        )
    return known[query.digest]


def _prepare(state: State, query: FeatureQuery) -> Prepared:
    from kb.query.planner import Unplannable, plan_query

    check_syntax(state, query)
    if query.form != "SELECT" or "entity" not in query.variables:
        problem = "a feature query is a SELECT that mentions $entity. See `kb queries new`."
        raise QueryError.at(query.origin, None, problem)
    tokens = replace_roles(query.tokens, state, query.origin, keep_ignored=True)
    if query.uses:
        return Prepared(None, "it uses other queries")
    if has_base(tokens):
        return Prepared(None, "it declares a BASE")
    sparql = join(standalone(tokens, state.profile.prefixes))
    if len(sparql) > _LONGEST_PLANNED:
        return Prepared(None, "it is too long to plan")
    try:
        plan = plan_query(sparql)
    except Unplannable as reason:
        return Prepared(None, str(reason))
    if plan.is_pair != query.is_pair:
        return Prepared(None, "$target is not the end of the chain")
    if may_meet_literals(plan, state):
        return Prepared(None, "it may match literals")
    return Prepared(plan)

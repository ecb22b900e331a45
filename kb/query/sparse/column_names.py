"""Name the columns of a tally, by keys or by ids. Both give the place of each code's name too."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from kb.arrays import number, number_rows
from kb.graph.terms import term_of
from kb.query.ids import feature_ids, ids_of_fields, term_fingerprints
from kb.query.sparse.chain import Chain


def keys_of(chain: Chain, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Terms are few and keys are many, so keys are sorted by the ranks of their terms."""
    plan = chain.plan
    if not plan.key:
        return [""][: codes.shape[1]], np.zeros(codes.shape[1], dtype=np.int64)
    terms, ranks = {}, {}

    def add(variable: str, spelt: pl.Series, places: np.ndarray) -> None:
        terms[variable] = spelt.unique().sort()
        ranks[variable] = (spelt.rank("dense").to_numpy() - 1).astype(np.int64)[places]

    for variable, nodes in _nodes(chain, codes):
        reached, places = number(nodes)
        iris = pl.Series(chain.snapshot.iris(reached), dtype=pl.String)
        add(variable, pl.select(term_of(pl.lit(iris))).to_series(), places)
    for variable, spelt, places in _step_terms(chain, codes):
        add(variable, pl.Series(spelt, dtype=pl.String), places)
    distinct, key_of_code = number_rows([ranks[variable] for variable in plan.key])
    fields = [terms[name].gather(own) for name, own in zip(plan.key, distinct, strict=True)]
    return pl.select(pl.concat_str(fields, separator="\t")).to_series().to_list(), key_of_code


def ids_of(source: str, chain: Chain, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `feature_ids` of those keys, sorted."""
    if not chain.plan.key:
        keys, places = keys_of(chain, codes)
        return feature_ids(source, keys), places
    fields = {name: chain.snapshot.fingerprints[nodes] for name, nodes in _nodes(chain, codes)}
    for variable, spelt, places in _step_terms(chain, codes):
        fields[variable] = term_fingerprints(spelt)[places]
    return number(ids_of_fields(source, map(fields.__getitem__, chain.plan.key)))


def _nodes(chain: Chain, codes: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each variable of the key that stands for a node, and its node in each code."""
    hops = chain.plan.hops
    for place, nodes in zip(chain.plan.key_nodes, codes[len(hops) :], strict=True):
        yield hops[place - 1].node, nodes


def _step_terms(chain: Chain, codes: np.ndarray) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Each variable of the key that a step binds, its terms, and each code's place among them."""
    predicates = chain.snapshot.predicates
    for hop, steps in zip(chain.plan.hops, codes, strict=False):
        is_taken = np.bincount(steps) > 0
        taken, places = np.flatnonzero(is_taken).tolist(), (np.cumsum(is_taken) - 1)[steps]
        arms = {arm.backwards: arm for arm in hop.arms}
        for variable in hop.variables.intersection(chain.plan.key):
            spelt = [arms[step % 2 == 1].term(variable, predicates[step // 2]) for step in taken]
            yield variable, spelt, places

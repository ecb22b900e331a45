"""From all signals on a fact to its probability."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from operator import call
from typing import Any

import numpy as np
from scipy.special import expit

from kb import once, one_blas_thread, spread
from kb.arrays import pieces
from kb.io import progress
from kb.learn import Network
from kb.query import FeatureQuery, prepare_query
from kb.store import Arrays
from triplescore.evidence import Signals
from triplescore.facts.associations import rule_signals
from triplescore.facts.ends import End
from triplescore.facts.examples import draw_examples
from triplescore.facts.links import Answers, Links, ask, grow_links, named_in
from triplescore.facts.table import Table
from triplescore.facts.traits import corpora_of
from triplescore.task import Task

# Before the evidence, a stored fact is taken to be an error this often.
ERROR_RATE = 0.02
# How many facts are hidden in training, and up to how often false ones are drawn for each.
EXAMPLES = 15_000, 4
# Oxigraph answers one pair at a time, so a pair query that needs it gets fewer.
EXAMPLES_ON_OXIGRAPH = 1_500, 1
_PAIRS_AT_ONCE = 200_000
# A small relation cannot outweigh its penalty, and so keeps to what its rules say.
_PENALTY, _SMALL_RELATION_PENALTY = 1.0, 100.0
# With few facts, a network could learn a false one by heart. So each fold of the entities gets one
# that has not seen it.
_FOLDS, _LARGE_RELATION = 3, 5_000
_MINUTES_IN = {"day": 24 * 60, "hour": 60, "minute": 1}
_NOBODY = np.zeros(0, dtype=np.int32)


class FactModel:
    """One relation's model. No answer owes anything to whether its fact is stored."""

    def __init__(
        self,
        task: Task,
        queries: Sequence[FeatureQuery],
        *,
        with_text: bool = True,
        held_out: np.ndarray = _NOBODY,
    ) -> None:
        self.task = task
        self.last_reasons: tuple[object, Any] = None, None
        self.pair_queries = [query for query in queries if query.is_pair]
        of_entities = [query for query in queries if not query.is_pair]
        self.corpora = corpora_of(task.revision) if with_text else {}
        self.table = table = Table(task, of_entities, self.corpora, held_out)
        unseen = task.fingerprints(held_out).tolist()
        self.entity_end = End(task, of_entities, table.entities, "entities", unseen)
        self.value_end = End(task, of_entities, table.values, "values", unseen)
        self.key = table.key, [query.key for query in self.pair_queries]

    @once
    def is_planned(self) -> bool:
        return all(prepare_query(self.task.revision, query).plan for query in self.pair_queries)

    @once
    def arrays(self) -> Arrays:
        """Asking for this trains the model, unless the store has it."""
        return self.task.model("facts/model", self.key, self._train)

    @once
    def links(self) -> Links:
        return Links(self.arrays)

    @property
    def is_open(self) -> bool:
        return "arrays" in vars(self)

    def age_remarks(self) -> list[str]:
        """With `keep_models`, how old the models are."""
        if not self.task.keep_models:
            return []
        trained = datetime.fromtimestamp(self.arrays["trained_at"].item()).astimezone()
        minutes = max((datetime.now().astimezone() - trained) // timedelta(minutes=1), 0)
        count, unit = next(
            (minutes // size, unit)
            for unit, size in _MINUTES_IN.items()
            if minutes >= 2 * size or size == 1
        )
        return [
            f"{self.task.title}: the models are {count:,} {unit}{'s' * (count != 1)} old, from "
            f"{trained:%Y-%m-%d %H:%M}."
        ]

    def _train(self) -> Arrays:
        random = self.task.random("facts")
        with progress(f"{self.task.relation.name}: learning from its facts"), one_blas_thread():
            examples = draw_examples(
                self.table, *(EXAMPLES if self.is_planned else EXAMPLES_ON_OXIGRAPH)
            )
            answers = ask(self.task, self.pair_queries, *examples[:3])
            arrays = grow_links(self.task, answers, examples, random)
            signals = self._signals(Links(arrays), answers, *examples[:3])
            inputs, is_true = _inputs(signals), examples.is_true
            for source in self.corpora:
                # For explanations: the facts with such text, those that it names, and false ones.
                has, named = signals[f"has_{source}"], signals[f"named_in_{source}"]
                false = examples.error_weights * (has & ~is_true)
                counts = (has & is_true).sum(), (named & is_true).sum()
                arrays[f"named_in_{source}"] = np.array(
                    [*counts, false @ named / max(false.sum(), 1e-9)]
                )
            penalty = _PENALTY + _SMALL_RELATION_PENALTY / is_true.sum()
            offsets, folds = _offsets(signals), self._folds(examples.entities)
            weights = {"missing": examples.weights, "stated": examples.error_weights}

            def fit(job: tuple[str, int]) -> Arrays:
                name, fold = job
                is_used = (weights[name] > 0) & ((folds != fold) | (self._fold_count == 1))
                if len(np.unique(is_true[is_used])) < 2:
                    return {}
                known = (part[is_used] for part in (inputs, is_true, weights[name], offsets[name]))
                network = Network.fit(*known, penalty=penalty, random=self.task.random(*job))
                return network.to_arrays(f"{name}{fold}")

            for network in spread(
                fit, product(weights, range(self._fold_count)), "Weighing signals"
            ):
                arrays |= network
        return arrays | {"trained_at": np.array([time.time()])}

    @property
    def _fold_count(self) -> int:
        return _FOLDS if len(self.table.pairs) < _LARGE_RELATION else 1

    def _folds(self, entities: np.ndarray) -> np.ndarray:
        return self.task.revision.snapshot.folds(entities, self._fold_count)

    @once
    def _stating_ends(self) -> np.ndarray:
        relation, snapshot = self.task.relation, self.task.revision.snapshot
        ends = [end for iri in relation.stating for end in snapshot.edges(iri)]
        return np.sort(np.concatenate(ends))

    def other_edges(self, nodes: np.ndarray) -> np.ndarray:
        """How many edges of other relations each node has."""
        first, last = np.searchsorted(self._stating_ends, [nodes, nodes + 1])
        return self.task.revision.snapshot.degrees(nodes) - (last - first)

    def _signals(
        self,
        links: Links,
        answers: Answers,
        entities: np.ndarray,
        values: np.ndarray,
        hidden: np.ndarray,
    ) -> Signals:
        distinct, places = np.unique(entities, return_inverse=True)
        rows, asking = self.table.rows(distinct), self.table.asking(entities, values, hidden)
        associations, task = self.table.associations, self.task
        # By value, since look-ups of one value's counts are then close together in memory.
        order = np.argsort(values, kind="stable")

        def of_rules(some: np.ndarray) -> Signals:
            cases = associations.cases(rows[places[some]], *(column[some] for column in asking))
            return rule_signals(cases, associations.value_count) | {"holders": cases.holders}

        def of_text() -> Signals:
            found: Signals = {}
            for source, corpus in self.corpora.items():
                share = named_in(task, corpus, entities, values)
                found |= {
                    f"has_{source}": ~np.isnan(share),
                    f"partly_named_in_{source}": np.nan_to_num(share),
                    f"named_in_{source}": share == 1,
                }
            return found

        def of_ends() -> Signals:
            return {
                "entity_kind": self.entity_end.likeness(distinct)[places],
                "value_kind": self.value_end.likeness(values),
                "entity_edges": np.log1p(self.other_edges(distinct))[places],
                "value_edges": np.log1p(self.other_edges(values)),
                "is_loop": entities == values,
            }

        title, sizes = f"{task.relation.name}: signals", 8 * np.diff(rows.indptr)[places[order]] + 8
        parts = list(spread(of_rules, (order[piece] for piece in pieces(sizes)), title))
        back = np.argsort(order)
        signals = {name: np.concatenate([part[name] for part in parts])[back] for name in parts[0]}
        others: list[Callable[[], Signals]] = [
            partial(self.table.expectations.signals, rows, places, asking, signals.pop("holders")),
            of_text,
            partial(links.signals, answers, task.fingerprints(entities)),
            of_ends,
        ]
        # For a few pairs, starting threads takes longer than the work.
        for more in spread(call, others, title) if len(parts) > 1 else map(call, others):
            signals |= more
        return signals

    def assess(
        self, entities: np.ndarray, values: np.ndarray, hidden: np.ndarray | None = None
    ) -> Iterator[Signals]:
        """The signals on each fact, in parts, with two log odds.

        `missing` is that it holds if the graph lacks it, and `stated` how much likelier it is as a
        true fact than as an error.
        """
        links, hidden = self.links, values if hidden is None else hidden

        def assess_part(part: slice) -> Signals:
            asked = entities[part], values[part], hidden[part]
            signals = self._signals(links, ask(self.task, self.pair_queries, *asked), *asked)
            odds, inputs = _offsets(signals), _inputs(signals)
            folds = self._folds(asked[0])
            for name, fold in product(odds, range(self._fold_count)):
                if f"{name}{fold}_bias" in self.arrays:
                    network = Network.from_arrays(f"{name}{fold}", self.arrays)
                    odds[name][folds == fold] += network.predict(inputs[folds == fold])
            return signals | odds

        size = _PAIRS_AT_ONCE if self.is_planned else max(len(entities), 1)
        parts = [slice(at, at + size) for at in range(0, len(entities), size)]
        return spread(assess_part, parts, f"{self.task.relation.name}: checking")

    def probability(self, entities: np.ndarray, values: np.ndarray) -> np.ndarray:
        """That a fact holds, if the graph is silent on it."""
        parts = (part["missing"] for part in self.assess(entities, values))
        return expit(np.concatenate([np.zeros(0), *parts]))

    def probability_if_stated(self, entities: np.ndarray, values: np.ndarray) -> np.ndarray:
        """That a fact holds, if the graph states it."""
        return np.concatenate([np.zeros(0), *map(self.if_stated, self.assess(entities, values))])

    def if_stated(self, signals: Signals) -> np.ndarray:
        # Being rare is no evidence. A value can speak against a fact only as far as it is known:
        # by its other holders, or by edges that show it to be of another kind.
        holders = np.exp(signals["share"]) * len(self.table.entities)
        known = holders + np.expm1(signals["value_edges"]) * (1 - signals["value_kind"])
        evidence = np.maximum(signals["stated"], -2 * np.log(2 + known))
        return expit(evidence + np.log((1 - ERROR_RATE) / ERROR_RATE))

    @once
    def stored_probabilities(self) -> np.ndarray:
        """`probability_if_stated` of each of the task's `graph_pairs`."""

        def check() -> Arrays:
            return {"probability": self.probability_if_stated(*self.task.graph_pairs.T)}

        return self.task.result("facts/doubt", self.key, check)["probability"]


def fact_model(task: Task, queries: Sequence[FeatureQuery]) -> FactModel:
    """The one that all of a task's scorers share."""
    key = tuple(query.name for query in queries)
    if key not in task.fact_models:
        task.fact_models.setdefault(key, FactModel(task, queries))
    return task.fact_models[key]


def _inputs(signals: Signals) -> np.ndarray:
    return np.array(list(signals.values()), dtype=np.float32).T.copy()


def _offsets(signals: Signals) -> Signals:
    """What the rules alone say. The networks learn what to add."""
    return {
        "missing": signals["mean_rule"].copy(),
        "stated": signals["mean_rule"] - signals["share"],
    }

"""True and false facts to learn from, each about an entity with at most one fact hidden.

A hidden fact is the true example, and every value that the entity lacks is a false one beside it.
Entities with nothing hidden give false examples only. Values are too many to list, so some are
drawn, the plausible ones most often, and weighted by how many each stands for.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kb.arrays import positions
from triplescore.candidates import pair_keys
from triplescore.facts.ends import draw_outsiders
from triplescore.facts.nearby import nearby
from triplescore.facts.table import Table

# For each entity: how many values are drawn as the ridge expects them, by frequency, and evenly.
_EXPECTED, _COMMON, _ANY = 4, 2, 1
_NEARBY, _NEARBY_DRAWS = 30, 2
# Nodes that are no value and not nearby count as at most this many, lest one outweigh all else.
_MOST_STRANGERS = 500
# Likewise for entities that lack the relation, against those that have it.
_MOST_OUTSIDERS = 20
# Of the errors in a graph, this share is taken to be a node of the wrong kind, at each end.
_WRONG_KIND = 0.05
_AT_ONCE = 4_000


class Examples(NamedTuple):
    """`weights` count every value once. `error_weights` make false ones as many as true ones, and
    as common as errors are: a value as often as it is stored."""

    entities: np.ndarray
    values: np.ndarray
    hidden: np.ndarray
    weights: np.ndarray
    error_weights: np.ndarray

    @property
    def is_true(self) -> np.ndarray:
        return self.values == self.hidden


def draw_examples(table: Table, count: int, most_rounds: int) -> Examples:
    """About `count` true examples, and some twenty false ones for each in a round."""
    task, pairs = table.task, table.pairs
    random = task.random("examples")
    lots = (task.lots(pairs[:, 0], "facts") + task.lots(pairs[:, 1], "their values")) % 1
    facts = pairs[np.sort(np.argsort(lots, kind="stable")[:count])]
    share = len(facts) / len(pairs)
    whole = task.sample(table.entities, int(np.ceil(share * len(table.entities))), "whole")
    outsiders, worth = draw_outsiders(
        task, task.graph_entities, max(len(facts), count // 10) // 4, "entities without it"
    )
    worth *= share * min(1, _MOST_OUTSIDERS * len(table.entities) / max(worth.sum(), 1))
    entities = np.concatenate([facts[:, 0], whole, outsiders])
    hidden = np.append(facts[:, 1], np.full(len(whole) + len(outsiders), -1))
    weights = np.append(np.ones(len(facts) + len(whole)), worth)
    # An error may replace a fact, or be added beside one.
    held = np.diff(np.searchsorted(pairs[:, 0], [whole, whole + 1]), axis=0)[0]
    wrong_entity = 2 * _WRONG_KIND * len(facts) * worth / max(worth.sum(), 1e-9)
    error_weights = np.concatenate([np.ones(len(facts)), held, wrong_entity])

    rounds = int(np.clip(count // 2 // len(facts), 1, most_rounds))
    parts = [part for _ in range(rounds) for part in _false_values(table, entities, random)]
    rows, values, stands_for, error_share = map(np.concatenate, zip(*parts, strict=True))
    is_false = positions(task.graph_keys, pair_keys(entities[rows], values)) < 0
    rows, values = rows[is_false], values[is_false]
    errors = error_weights[rows] * error_share[is_false]
    ones = np.ones(len(facts))
    return Examples(
        np.concatenate([facts[:, 0], entities[rows]]),
        np.concatenate([facts[:, 1], values]),
        np.concatenate([facts[:, 1], hidden[rows]]),
        np.concatenate([ones, weights[rows] * stands_for[is_false] / rounds]),
        np.concatenate([ones, errors * len(facts) / max(errors.sum(), 1e-9)]),
    )


def _false_values(
    table: Table, entities: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Parts of (row, node, how many nodes it stands for, which share of errors)."""
    values, count = table.values, len(entities)
    frequency = table.associations.holders / len(table.pairs)
    near_rows, near = nearby(table.task.revision.snapshot, entities, _NEARBY)
    known = table.expectations.values
    is_rare = positions(values[known], near) < 0
    near_rows, near = near_rows[is_rare], near[is_rare]

    def unless_near(*part: np.ndarray) -> tuple[np.ndarray, ...]:
        is_far = positions(pair_keys(near_rows, near), pair_keys(part[0], part[1])) < 0
        return tuple(column[is_far] for column in part)

    sizes = np.bincount(near_rows, minlength=count)
    rows = np.repeat(np.flatnonzero(sizes), _NEARBY_DRAWS)
    nodes = near[(np.cumsum(sizes) - sizes)[rows] + random.integers(sizes[rows])]
    weights = sizes[rows] / _NEARBY_DRAWS
    yield rows, nodes, weights, weights * np.append(frequency, 0)[positions(values, nodes)]

    strangers, worth = draw_outsiders(table.task, values, _MOST_STRANGERS, "strangers")
    if len(strangers):
        nodes, weight = random.choice(strangers, count), min(worth.sum(), _MOST_STRANGERS)
        yield unless_near(
            np.arange(count), nodes, np.full(count, weight), np.full(count, _WRONG_KIND)
        )

    for start in range(0, count, _AT_ONCE):
        some = entities[start : start + _AT_ONCE]
        drawn = [
            random.choice(len(values), (len(some), _COMMON), p=frequency),
            random.integers(len(values), size=(len(some), _ANY)),
        ]
        # The last column stays 0, for the values that the ridge does not know.
        expected = np.zeros((len(some), len(known) + 1))
        if len(known):
            expected[:, :-1] = table.chances(some) + 1e-6
            expected /= expected.sum(axis=1, keepdims=True)
            marks = (np.arange(_EXPECTED) + random.random((len(some), _EXPECTED))) / _EXPECTED
            below = (np.cumsum(expected, axis=1)[:, None] < marks[:, :, None]).sum(axis=2)
            drawn.append(known[np.minimum(below, len(known) - 1)])
        columns = np.hstack(drawn)
        rows, columns = np.repeat(np.arange(len(some)), columns.shape[1]), columns.ravel()
        draws = _EXPECTED * expected[rows, positions(known, columns)]
        draws += _COMMON * frequency[columns] + _ANY / len(values)
        yield unless_near(start + rows, values[columns], 1 / draws, frequency[columns] / draws)

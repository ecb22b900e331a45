"""The examples that the path forest learns from, and the edges that each may not see."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kb.arrays import positions
from triplescore.candidates import pair_keys
from triplescore.task import Task

TOP_ENTITIES = 10_000
_DRAWS = 100


class Examples(NamedTuple):
    entities: np.ndarray
    types: np.ndarray
    true_types: np.ndarray
    """For a positive its own type; for a negative, the type that was replaced."""

    @property
    def is_true(self) -> np.ndarray:
        return self.types == self.true_types


def corrupt(task: Task, entities: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each entity a random type that it does not have, or -1 if none turned up."""
    held = task.graph_keys
    types = np.full(len(entities), -1, dtype=np.int32)
    for _ in range(_DRAWS):
        open_rows = np.flatnonzero(types < 0)
        drawn = random.choice(task.types, len(open_rows))
        is_false = positions(held, pair_keys(entities[open_rows], drawn)) < 0
        types[open_rows[is_false]] = drawn[is_false]
    return types


def draw_examples(task: Task) -> Examples:
    """Each pair of the best connected entities, and beside it one with its type replaced."""
    pairs = task.graph_pairs[np.isin(task.graph_pairs[:, 1], task.types)]
    holders = np.unique(pairs[:, 0])
    by_degree = np.argsort(-task.revision.snapshot.degrees(holders), kind="stable")
    entities, types = pairs[np.isin(pairs[:, 0], holders[by_degree[:TOP_ENTITIES]])].T
    false_types = corrupt(task, entities, task.random("negatives"))
    paired = false_types >= 0
    entities, types, false_types = entities[paired], types[paired], false_types[paired]
    return Examples(np.tile(entities, 2), np.concatenate([types, false_types]), np.tile(types, 2))

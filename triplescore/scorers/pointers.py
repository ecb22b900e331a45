"""What the scorers that learn from traits share: how far a kind of trait points to each type."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from kb import once, one_blas_thread, spread
from kb.arrays import column_counts, commonest, moved_columns, owners, places_in, positions
from kb.learn import fit_targets
from kb.store import Arrays
from triplescore.candidates import Candidates, pair_keys
from triplescore.facts.model import FactModel, fact_model
from triplescore.facts.rules import cautious_weight
from triplescore.facts.traits import Trait
from triplescore.scorers.base import Scorer

_COLUMNS = 3_000
_TRAINING_ENTITIES = 100_000
# Rows are scaled to this length. The intercept's column is far longer, so it is hardly penalised.
_ROW_LENGTH, _INTERCEPT = 4.5, 10.0
_PAIRS_AT_ONCE = 25_000
# A trait is worth telling if it doubles the odds, and does so nearly as much as for any rival.
_CLEAR, _NEAR_BEST = np.log(2), 0.6
# Fewer cases, or a smaller share of those with the trait, would not convince a reader.
_LEAST_AGREEING, _LEAST_SHARE = 4, 1 / 3


class Pointer(NamedTuple):
    """Of the `others` with the trait, `agreeing` have the type. `weight` is as for a rule."""

    trait: Trait
    agreeing: int
    others: int
    weight: float


class TraitScorer(Scorer):
    """It reads the traits of one `source` from the table of the facts model."""

    source: ClassVar[str]
    compares_types = True

    @once
    def facts(self) -> FactModel:
        return fact_model(self.task, self.queries)

    @property
    def key(self) -> object:
        return self.facts.table.key

    def traits(self, entities: np.ndarray) -> sparse.csr_array:
        return self.facts.table.rows(entities)[:, self.facts.table.columns_of(self.source)]

    def regress(
        self,
        name: str,
        rows_of: Callable[[np.ndarray], sparse.csr_array],
        candidates: Candidates,
        penalty: float,
    ) -> np.ndarray:
        """The chance of each type from these rows alone, by a model that never saw the entity."""
        task, table = self.task, self.facts.table
        ids = table.arrays["column_ids"][table.columns_of(self.source)]

        def train() -> Arrays:
            entities = task.sample(table.entities, _TRAINING_ENTITIES, name)
            entities = entities[task.fingerprints(entities).argsort()]
            rows = sparse.vstack(list(map(rows_of, _blocks(entities))), "csr")
            uses, count = column_counts(rows), np.count_nonzero(np.diff(rows.indptr))
            columns = commonest(uses, _COLUMNS)
            columns = columns[uses[columns] >= 2]
            rarity = np.log(count / uses[columns] + 0.1)
            rows = _scaled(rows[:, columns], rarity)
            with one_blas_thread():
                weights, leverages = fit_targets(rows, table.values_of(entities), penalty)
            return {
                "entities": task.fingerprints(entities),
                "values": task.fingerprints(table.values),
                "columns": ids[columns],
                "rarity": rarity,
                "weights": weights,
                "leverages": leverages,
            }

        if name not in self._models:
            model = self.trained(name, train)
            self._models[name] = model | {"places": places_in(model["columns"], ids)}
        model = self._models[name]
        types = places_in(model["values"], task.fingerprints(candidates.types))

        def predict(part: np.ndarray) -> np.ndarray:
            entities, places = np.unique(candidates.entities[part], return_inverse=True)
            rows = moved_columns(rows_of(entities), model["places"], len(model["columns"]))
            own = _scaled(rows, model["rarity"])[places]
            pair_of = owners(np.diff(own.indptr))
            cells = own.data * model["weights"][own.indices, types[part][pair_of]]
            totals = np.bincount(pair_of, cells, len(part)) * (types[part] >= 0)
            return np.where(np.diff(own.indptr) > 0, totals, np.nan)

        parts = _blocks(np.arange(len(candidates)))
        found = np.concatenate(list(spread(predict, parts, "Traits' chances")))
        leverage = np.append(model["leverages"], 0)[
            positions(model["entities"], task.fingerprints(candidates.entities))
        ]
        is_held = positions(task.graph_keys, pair_keys(candidates.entities, candidates.types)) >= 0
        is_held &= types >= 0
        return (found - leverage * is_held) / (1 - leverage)

    @once
    def _models(self) -> dict[str, Arrays]:
        return {}

    def _weights(self, candidates: Candidates) -> tuple[np.ndarray, ...]:
        """For each pair and each of its entity's traits: row, column, agreeing, others, weight."""
        table, (entities, types) = self.facts.table, (candidates.entities, candidates.types)
        own, rows = table.columns_of(self.source), table.rows(entities)
        rows.data = rows.data * (
            (rows.indices < len(table.values))
            | (rows.indices >= own.start) & (rows.indices < own.stop)
        )
        rows.eliminate_zeros()
        cases = table.associations.cases(rows, *table.asking(entities, types, types))
        usual = self._usual[positions(table.values, types)]
        found = cases.rows, cases.columns, cases.agreeing, cases.others
        row, column, agreeing, others = (field[cases.columns >= own.start] for field in found)
        return (
            row,
            column,
            agreeing,
            others,
            np.maximum(cautious_weight(agreeing, others, usual[row]), 0),
        )

    @once
    def _usual(self) -> np.ndarray:
        """The share of each value, and last of any other, among entities with such traits."""

        def count() -> Arrays:
            table = self.facts.table
            has = np.concatenate(
                [np.diff(self.traits(b).indptr) > 0 for b in _blocks(table.entities)]
            )
            held = table.values_of(table.entities[has]).sum(axis=0)
            return {"usual": (np.append(held, 0) + 0.5) / (has.sum() + 1)}

        return self.result("usual", count)["usual"]

    def shares(self, candidates: Candidates) -> np.ndarray:
        """Each type's share, if each trait is dealt among its entity's types as it points."""

        def of_groups(some: np.ndarray) -> np.ndarray:
            part = candidates.take(some)[0]
            rows, columns, _, _, weights = self._weights(part)
            cells = np.unique(part.groups[rows] << 32 | columns, return_inverse=True)[1]
            dealt = weights**2 / (np.bincount(cells, weights**2)[cells] + 1)
            total = np.bincount(rows, dealt, len(part)) + 0.1
            has_traits = part.total(np.bincount(rows, minlength=len(part))) > 0
            return np.where(has_traits, total / part.total(total), np.nan)

        groups = np.arange(len(candidates.sizes))
        parts = np.array_split(groups, len(candidates) // _PAIRS_AT_ONCE + 1)
        return np.concatenate(list(spread(of_groups, parts, "Traits' shares")))

    def pointers(self, entity: int, types: np.ndarray, row: int, count: int) -> list[Pointer]:
        """The traits that point most to one of some types, and not more to another of them."""
        group = Candidates.of_entity(entity, types)
        rows, columns, agreeing, others, weights = self._weights(group)
        strongest = np.zeros(columns.max(initial=0) + 1)
        np.maximum.at(strongest, columns, weights)
        is_clear = weights > np.maximum(_CLEAR, _NEAR_BEST * strongest[columns])
        is_firm = agreeing >= np.maximum(_LEAST_AGREEING, _LEAST_SHARE * others)
        own = np.flatnonzero((rows == row) & is_clear & is_firm)
        own = own[np.argsort(-(weights * np.sqrt(agreeing / others))[own], kind="stable")][
            : 4 * count
        ]
        table = self.facts.table
        traits = table.traits.named(table.arrays, entity, columns[own] - len(table.values))
        found: dict[Trait, Pointer] = {}
        for at, trait in zip(own, traits, strict=True):
            pointer = Pointer(trait, int(agreeing[at]), int(others[at]), float(weights[at]))
            found.setdefault(trait._replace(test=None), pointer)
        return list(found.values())[:count]


def _blocks(items: np.ndarray) -> list[np.ndarray]:
    return np.array_split(items, len(items) // _PAIRS_AT_ONCE + 1)


def _scaled(rows: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """Weighted by rarity, brought to one length, and with a column for the intercept."""
    row_of, values = owners(np.diff(rows.indptr)), rows.data * rarity[rows.indices]
    lengths = np.sqrt(np.bincount(row_of, values**2, rows.shape[0]))
    values = (values * (_ROW_LENGTH / np.maximum(lengths, 1e-6))[row_of]).astype(np.float32)
    intercepts = sparse.csr_array((lengths[:, None] > 0) * np.float32(_INTERCEPT))
    return sparse.hstack(
        [sparse.csr_array((values, rows.indices, rows.indptr), rows.shape), intercepts]
    )

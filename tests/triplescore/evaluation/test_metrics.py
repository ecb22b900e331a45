from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st

from triplescore.bokchoy.method import round_down, weighted_average
from triplescore.candidates import Candidates
from triplescore.evaluation.metrics import quality
from triplescore.scorers.votes import maplin, maplog, mapscale

NAN = np.nan


def tau_by_the_rules(rows):
    penalty = weight = 0
    for (p1, h1), (p2, h2) in combinations(rows, 2):
        weight += 0.5 if h1 == h2 else 1
        penalty += 0.5 if (h1 == h2) != (p1 == p2) else (p1 - p2) * (h1 - h2) < 0
    return penalty / weight if weight else 0


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 4)), min_size=1))
def test_measures_follow_the_cups_rules(rows):
    predicted, human, subjects = np.array(rows).T
    taus = [tau_by_the_rules([(p, h) for p, h, s in rows if s == one]) for one in set(subjects)]
    errors = abs(predicted - human)
    expected = (np.mean(errors <= 2), errors.mean(), np.mean(taus))
    assert quality(predicted, human, subjects) == pytest.approx(expected)


def groups(*sizes):
    entities = np.repeat(np.arange(len(sizes)), sizes)
    return Candidates.by_entity(entities, np.arange(len(entities)))


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        (maplin, [7, 3, 0, 0, NAN, NAN, NAN]),
        (maplog, [7, 6, 3, 0, NAN, NAN, NAN]),
        (mapscale, [7, 3, 0, 0, NAN, 0, 0]),
    ],
)
def test_mappings(mapping, expected):
    raw = np.array([1, 0.5, 0.1, 0, NAN, 0, 0])
    np.testing.assert_array_equal(mapping(raw, groups(5, 2)), expected)


def test_ensemble_averages_the_scorers_that_answer():
    votes = {"a": np.array([7, 7, NAN, NAN]), "b": np.array([7, 0, 3, NAN])}
    average, _ = weighted_average(votes, {"a": 0.74, "b": 0.59})
    assert round_down(average).tolist() == [7, 3, 3, 0]

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from kb.errors import InputError, StoreError
from kb.learn.forest.estimator import Forest


def path_counts(n_rows=900, n_columns=400, seed=0):
    random = np.random.default_rng(seed)
    frequency = 1 / np.arange(1, n_columns + 1)
    counts = random.poisson(14 * frequency / frequency.sum(), (n_rows, n_columns))
    signal = np.log1p(counts) @ random.normal(size=n_columns)
    labels = signal + random.normal(size=n_rows) > np.median(signal)
    return sparse.csr_array(counts.astype(np.float32)), labels.astype(int)


X, Y = path_counts()
GROUPS = np.arange(len(Y)) // 3 * 7


@pytest.fixture(scope="module")
def forest():
    return Forest.fit(X, Y, trees=43, max_features="sqrt", seed=0, groups=GROUPS)


def leaf_probability(forest, tree, row):
    node = int(forest.roots[tree])
    while forest.columns[node] >= 0:
        goes_right = row[forest.columns[node]] > forest.thresholds[node]
        node = int(forest.right[node]) if goes_right else node + 1
    return float(forest.probabilities[node])


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": "sqrt"},
        {"max_features": "log2", "min_samples_split": 10},
        {"max_features": 40, "min_samples_split": 8},
    ],
)
def test_agrees_with_scikit_learn_as_well_as_two_of_its_seeds(settings):
    train, test, trees = X[:500], X[500:], 150
    references = [
        RandomForestClassifier(trees, random_state=seed, **settings).fit(train.toarray(), Y[:500])
        for seed in (0, 1)
    ]
    first, second = (model.predict_proba(test.toarray())[:, 1] for model in references)
    ours = Forest.fit(train, Y[:500], trees=trees, seed=0, **settings)
    predicted = ours.predict(test)

    assert np.abs(predicted - first).mean() < 1.2 * np.abs(second - first).mean()
    expected_auc = roc_auc_score(Y[500:], (first + second) / 2)
    assert roc_auc_score(Y[500:], predicted) == pytest.approx(expected_auc, abs=0.02)
    expected_nodes = sum(tree.tree_.node_count for tree in references[0].estimators_)
    assert len(ours.columns) == pytest.approx(expected_nodes, rel=0.04)


def test_one_column_gives_exactly_scikit_learns_tree():
    random = np.random.default_rng(0)
    values = random.integers(0, 200, (300, 1)) * random.integers(0, 2, (300, 1))
    labels = random.random(300) < 0.2 + values[:, 0] / 300
    # A single group is drawn exactly once, which turns the bootstrap off.
    ours = Forest.fit(
        values, labels, trees=1, max_features=1, min_samples_split=18, seed=0, groups=[0] * 300
    )
    reference = DecisionTreeClassifier(min_samples_split=18).fit(values, labels)
    grid = np.arange(0, 210, 0.5)[:, None]
    np.testing.assert_allclose(ours.predict(grid), reference.predict_proba(grid)[:, 1], atol=1e-6)


def test_cutting_at_prediction_matches_growing_with_the_same_limit():
    def predict(grown, cut, seed):
        settings = {"trees": 400, "max_features": "sqrt", "min_samples_split": grown, "seed": seed}
        return Forest.fit(X[:300], Y[:300], **settings).predict(X, min_samples_split=cut)

    expected = predict(20, None, 0)
    noise = np.abs(predict(20, None, 1) - expected).mean()
    assert np.abs(predict(2, 20, 2) - expected).mean() < 1.25 * noise
    assert np.abs(predict(2, None, 2) - expected).mean() > 2 * noise


def test_predictions_equal_a_plain_walk_of_the_out_of_bag_trees(forest):
    in_bag = np.unpackbits(forest.in_bag, axis=1, count=43)
    expected = [
        np.mean([leaf_probability(forest, tree, row) for tree in np.flatnonzero(bag == 0)])
        for row, bag in zip(X[:70].toarray(), in_bag[GROUPS[:70] // 7], strict=True)
    ]
    np.testing.assert_allclose(forest.predict(X[:70], groups=GROUPS[:70]), expected)


def test_out_of_bag_scores_cannot_depend_on_the_groups_own_labels(forest):
    own = GROUPS == 35
    flipped = Forest.fit(X, Y ^ own, trees=43, max_features="sqrt", seed=0, groups=GROUPS)
    before, after = (model.predict(X, groups=GROUPS) for model in (forest, flipped))
    assert np.array_equal(before[own], after[own])
    assert np.abs(forest.predict(X) - flipped.predict(X))[own].min() > 0.2


def test_an_unseen_group_asks_every_tree_and_an_ever_present_one_none(forest):
    assert np.array_equal(forest.predict(X[:3], groups=[-1, 1, 10**9]), forest.predict(X[:3]))
    lone = Forest.fit(X, Y, trees=2, max_features=1, seed=0, groups=np.zeros_like(Y))
    assert np.isnan(lone.predict(X[:1], groups=[0])).all()


def test_results_depend_on_the_seed_but_not_on_threads_or_other_rows(forest):
    settings = {"trees": 43, "max_features": "sqrt", "groups": GROUPS}
    threaded = Forest.fit(X, Y, seed=0, threads=3, **settings)
    for name, array in forest.to_arrays().items():
        assert np.array_equal(array, threaded.to_arrays()[name])
    everything = forest.predict(X, min_samples_split=5)
    assert np.array_equal(forest.predict(X, min_samples_split=5, threads=3), everything)
    assert np.array_equal(forest.predict(X[[700, 3]], min_samples_split=5), everything[[700, 3]])
    assert not np.array_equal(Forest.fit(X, Y, seed=1, **settings).predict(X), forest.predict(X))


@pytest.mark.parametrize(("group", "cut"), [(None, None), (7, 10)])
def test_contributions_add_up_to_the_prediction(forest, group, cut):
    moved = forest.contributions(X[[4]], group=group, min_samples_split=cut)
    groups = None if group is None else [group]
    predicted = forest.predict(X[[4]], groups=groups, min_samples_split=cut)[0]
    assert forest.probabilities[forest._roots_for(group)].mean() + moved.sum() == pytest.approx(
        predicted
    )


def test_contributions_name_the_deciding_column():
    labels = X[:, [5]].toarray()[:, 0] > 0
    model = Forest.fit(X, labels, trees=20, max_features=100, seed=0)
    assert model.contributions(X[labels].toarray()[0]).argmax() == 5


def test_memory_mapped_arrays_predict_the_same(forest, tmp_path):
    for name, array in forest.to_arrays().items():
        np.save(tmp_path / name, array, allow_pickle=False)
    loaded = Forest.from_arrays({f.stem: np.load(f, mmap_mode="r") for f in tmp_path.iterdir()})
    assert np.array_equal(loaded.predict(X, groups=GROUPS), forest.predict(X, groups=GROUPS))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("columns", lambda array: array + 10**6),
        ("columns", lambda array: array - 10**6),
        ("right", lambda array: array + 10**9),
        ("right", np.zeros_like),
        ("roots", lambda array: array + 10**9),
        ("sizes", lambda array: array[:-1]),
        ("in_bag", lambda array: array[:, :1]),
        ("thresholds", lambda array: array.astype(float)),
    ],
)
def test_damaged_arrays_are_reported(forest, name, damage):
    arrays = forest.to_arrays()
    arrays[name] = damage(arrays[name])
    for ask in (Forest.predict, Forest.contributions):
        with pytest.raises(StoreError, match="damaged"):
            ask(Forest.from_arrays(arrays), X[:1])


def test_repeated_entries_and_stored_zeros_are_read_as_their_sum(forest):
    untidy = sparse.csr_array(([1.0, 0.0, 2.0], [3, 0, 3], [0, 3]), shape=(1, 400))
    assert forest.predict(untidy) == forest.predict(untidy.toarray())
    assert untidy.nnz == 3


@pytest.mark.parametrize("n_columns", [0, 5])
def test_featureless_rows_get_the_base_rate(n_columns):
    empty = sparse.csr_array((40, n_columns))
    model = Forest.fit(empty, np.arange(40) < 10, trees=200, max_features="log2", seed=0)
    assert model.predict(empty) == pytest.approx(0.25, abs=0.02)
    assert model.predict(empty[:0]).shape == (0,)


@pytest.mark.parametrize(
    "change",
    [
        {"X": -X},
        {"X": X * np.nan},
        {"y": Y + 1},
        {"y": Y[1:]},
        {"groups": GROUPS[1:]},
        {"max_features": "all"},
        {"trees": 0},
    ],
)
def test_bad_input_is_refused(change):
    with pytest.raises(InputError):
        Forest.fit(**{"X": X, "y": Y, "trees": 1, "max_features": 1, "seed": 0, **change})


def test_rows_of_another_width_are_refused(forest):
    with pytest.raises(InputError, match="400 columns"):
        forest.predict(X[:, :10])

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import ndtr
from sklearn.calibration import calibration_curve
from sklearn.utils.estimator_checks import parametrize_with_checks

from kb.errors import InputError
from kb.learn.probit.estimators import OrdinalProbit, ProbitClassifier, ProbitRegressor
from kb.learn.probit.kernels import truncate_normal

ESTIMATORS = [ProbitClassifier, OrdinalProbit, ProbitRegressor]


def noisy_scores(n_rows, n_columns=200):
    random = np.random.default_rng(0)
    X = sparse.csr_array(random.random((n_rows, n_columns)) < 5 / n_columns, dtype=float)
    weights = random.normal(scale=0.6, size=n_columns)
    return X, X @ weights + random.normal(size=n_rows), weights


def learn(model, X, y, classes):
    if isinstance(model, ProbitRegressor):
        return model.partial_fit(X, y)
    return model.partial_fit(X, y, classes)


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "classes", "label", "likelihood"),
    [
        (ProbitClassifier(), [0, 1], 1, lambda score: ndtr(score / 0.7)),
        (ProbitClassifier(), [0, 1], 0, lambda score: ndtr(-score / 0.7)),
        (
            OrdinalProbit(thresholds=[-1, 0.5], threshold_variance=0),
            [0, 1, 2],
            1,
            lambda score: ndtr((0.5 - score) / 0.7) - ndtr((-1 - score) / 0.7),
        ),
        (ProbitRegressor(), None, 1.3, lambda score: stats.norm.pdf(1.3, score, 0.7)),
    ],
)
def test_one_update_matches_numerical_integration(model, classes, label, likelihood):
    learn(model.set_params(beta=0.7), [[0, 0]], [label], classes)
    prior = np.array([[0.4, 0.5], [-0.9, 1.5], [0.2, 0.3]])
    model.beliefs_[0] = prior
    learn(model, [[1.0, -0.6]], [label], classes)

    nodes, node_weights = np.polynomial.hermite_e.hermegauss(60)
    weights = np.meshgrid(*(mean + np.sqrt(variance) * nodes for mean, variance in prior))
    posterior = np.prod(np.meshgrid(*[node_weights] * 3), axis=0)
    posterior *= likelihood(weights[0] - 0.6 * weights[1] + weights[2])
    for weight, belief in zip(weights, model.beliefs_[0], strict=True):
        mean = np.average(weight, weights=posterior)
        variance = np.average((weight - mean) ** 2, weights=posterior)
        assert belief == pytest.approx([mean, variance], abs=1e-8)


@pytest.mark.parametrize("low", [-np.inf, -40, -5.2, -1, 0.3, 4.9, 5.1, 30, 300])
@pytest.mark.parametrize("width", [0.01, 1, 8, np.inf])
def test_truncated_moments_match_numerical_integration(low, width):
    high = -min(width, 60) if low == -np.inf else low + width
    peak = np.clip(0, low, high)
    reach = 40 / max(abs(peak), 4)
    nodes, weights = np.polynomial.legendre.leggauss(80)
    points = np.interp(nodes, [-1, 1], [max(low, peak - reach), min(high, peak + reach)])
    weights *= np.exp((peak**2 - points**2) / 2)
    mean = np.average(points, weights=weights)
    variance = np.average((points - mean) ** 2, weights=weights)
    moments = truncate_normal(float(low), float(high))[:2]
    assert moments == pytest.approx((mean, 1 - variance), abs=1e-8)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("size", [40, 1e4, 1e20, 1e90])
def test_stays_finite_far_out_in_the_tails(estimator, size):
    model = learn(estimator(), [[1, 0]], [0], [0, 1, 2])
    model.beliefs_[:, 0] = size, 1e-6
    X = [[1, 0], [-1, 0], [1, 0], [0, size], [0, -size], [-1, 1]]
    learn(model, X, [0, 2, 1, 1, 0, 1], None)
    assert np.isfinite(model.beliefs_).all()
    assert (model.coef_variance_ > 0).all()
    assert (model.beliefs_[:, 0, 0] <= size).all()
    if estimator is not ProbitRegressor:
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    if estimator is ProbitClassifier:
        assert np.isfinite(model.predict_log_proba(X)).all()


@pytest.mark.parametrize("n_train", [300, 10_000])
def test_probabilities_are_calibrated(n_train):
    X, scores, _ = noisy_scores(25_000)
    model = ProbitClassifier(prior_variance=0.36).fit(X[:n_train], scores[:n_train] > 0)
    predicted = model.predict_proba(X[10_000:])[:, 1]
    observed, expected = calibration_curve(scores[10_000:] > 0, predicted, strategy="quantile")
    np.testing.assert_allclose(observed, expected, atol=0.05)


def test_ordinal_model_learns_uneven_thresholds():
    X, scores, weights = noisy_scores(25_000)
    thresholds = np.array([-2.5, -1.9, 0, 2.2])
    stars = np.searchsorted(thresholds, scores) + 1
    model = OrdinalProbit(prior_variance=0.36).fit(X[:20_000], stars[:20_000])
    np.testing.assert_allclose(np.diff(model.thresholds_), np.diff(thresholds), rtol=0.1)

    X, stars = X[20_000:], stars[20_000:]
    truth = np.diff(ndtr(thresholds - (X @ weights)[:, None]), prepend=0, append=1)
    probabilities = model.predict_proba(X)
    assert np.abs(probabilities - truth).mean() < 0.025
    assert np.array_equal(model.predict_median(X), (probabilities.cumsum(axis=1) < 0.5).sum(1) + 1)
    assert model.predict_mean(X).mean() == pytest.approx(stars.mean(), abs=0.05)


def test_an_absent_label_loses_its_share_and_can_win_it_back():
    X, scores, _ = noisy_scores(3_000)
    model = OrdinalProbit().partial_fit(X, np.where(scores > 0, 4, 0), classes=range(6))
    assert (np.diff(model.thresholds_) >= 0).all()
    assert model.predict_proba(X)[:, [0, 4]].sum(axis=1).mean() > 0.95
    model.partial_fit(X, np.digitize(scores, [-0.5, 0.5]) * 2)
    assert model.predict_proba(X)[:, 2].mean() > 0.08


def test_regression_intervals_cover_what_they_claim():
    X, scores, _ = noisy_scores(6_000)
    model = ProbitRegressor().fit(X[:3_000], scores[:3_000])
    means, deviations = model.predict(X[3_000:], return_std=True)
    assert (np.abs(scores[3_000:] - means) < 1.645 * deviations).mean() == pytest.approx(0.9, 0.03)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_sparse_batches_give_the_same_beliefs_as_one_dense_fit(estimator):
    X, scores, _ = noisy_scores(300)
    y = np.digitize(scores, [-1, 1])
    batched = estimator()
    for start in range(0, 300, 70):
        learn(batched, X[start : start + 70], y[start : start + 70], [0, 1, 2])
    assert np.array_equal(
        batched.beliefs_, estimator(shuffle=False, prior_variance=1).fit(X.toarray(), y).beliefs_
    )


def test_repeated_entries_count_as_their_sum():
    repeated = sparse.csr_array(([1.0, 1.0, 1.0], [0, 0, 1], [0, 2, 3]))
    first, second = (ProbitClassifier().fit(X, [0, 1]) for X in (repeated, [[2, 0], [0, 1]]))
    assert np.array_equal(first.beliefs_, second.beliefs_)


def test_weights_are_listed_by_name():
    table = pd.DataFrame({"good": [1, 0] * 9, "bad": [0, 1] * 9, "unseen": 0})
    model = ProbitClassifier(prior_variance=2).fit(table, ["yes", "no"] * 9)
    weights = model.weights()
    assert weights["good"].mean > 0 > weights["bad"].mean
    assert weights["good"].variance < 2
    assert weights["unseen"] == (0, 2)
    assert model.weights("abc", label="no")["a"].mean == -weights["good"].mean
    with pytest.raises(InputError, match="3 different"):
        model.weights(["a", "b"])


def test_each_of_several_classes_has_its_own_weights():
    model = ProbitClassifier().fit(np.eye(3), ["a", "b", "c"])
    assert model.weights(label="c")["x2"].mean > 0 > model.weights(label="a")["x2"].mean
    with pytest.raises(InputError, match="Pass label"):
        model.weights()


@pytest.mark.parametrize(
    ("message", "attempt"),
    [
        ("beta", lambda: ProbitClassifier(beta=0).fit([[0], [1]], [0, 1])),
        ("passes", lambda: ProbitRegressor(passes=0).fit([[0], [1]], [0, 1])),
        ("increasing", lambda: OrdinalProbit(thresholds=[1, 0]).fit(np.eye(3), [0, 1, 2])),
        ("Pass classes", lambda: ProbitClassifier().partial_fit([[0], [1]], [0, 1])),
        ("label 7", lambda: OrdinalProbit().partial_fit([[0], [1]], [0, 7], classes=[0, 1])),
        ("scale them", lambda: ProbitClassifier().fit([[0], [1e200]], [0, 1])),
    ],
)
def test_bad_input_is_refused(message, attempt):
    with pytest.raises(InputError, match=message):
        attempt()


def test_documented_examples_run():
    manual = (Path(__file__).parents[3] / "docs" / "probit.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})


def test_fit_chooses_the_prior_variance_from_the_data():
    random = np.random.default_rng(0)
    X = (random.random((3_000, 200)) < 0.1).astype(float)
    for deviation in (0.1, 1.0):
        y = X @ random.normal(scale=deviation, size=200) + random.normal(size=3_000) > 0
        assert 1 / 3 < ProbitClassifier().fit(X, y).prior_variance_ / deviation**2 < 3
    assert ProbitClassifier(prior_variance=5).fit(X, y).prior_variance_ == 5

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from kb.errors import InputError
from kb.learn.logistic import fit_logistic_cv


def documents(n_rows, words_per_row=80, positive_share=0.5, seed=0):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(n_rows) < positive_share * n_rows).astype(int)
    topics = np.exp(0.35 * random.normal(size=(2, 800))) / np.arange(1, 801)
    topics *= words_per_row / topics.sum(axis=1, keepdims=True)
    return TfidfTransformer().fit_transform(random.poisson(topics[labels])), labels


def probabilities(fit, X):
    return expit(X @ fit.weights + fit.intercept)


def liblinear(C):
    return LogisticRegression(solver="liblinear", C=C, tol=1e-9)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("n_rows", "words_per_row", "positive_share"),
    [(12, 80, 0.5), (61, 80, 0.5), (300, 80, 0.5), (203, 80, 0.25), (600, 10, 0.4)],
)
def test_matches_logistic_regression_cv(n_rows, words_per_row, positive_share):
    X, y = documents(n_rows, words_per_row, positive_share)
    fit = fit_logistic_cv(X, y)
    reference = LogisticRegressionCV(solver="liblinear", cv=5, scoring="accuracy", tol=1e-7)
    reference.fit(X, y)

    assert np.ravel(reference.C_)[0] == pytest.approx(fit.C)
    unseen, _ = documents(100, seed=1)
    expected = reference.predict_proba(unseen)[:, 1]
    np.testing.assert_allclose(probabilities(fit, unseen), expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_rare_class_gets_one_fold_per_row():
    X, y = documents(30, positive_share=0.1)
    reference = LogisticRegressionCV(solver="liblinear", cv=3, scoring="accuracy").fit(X, y)
    assert np.ravel(reference.C_)[0] == pytest.approx(fit_logistic_cv(X, y).C)


@pytest.mark.parametrize("n_rows", [2, 9])
def test_a_class_of_one_row_gets_c_of_one(n_rows):
    X, y = documents(n_rows)[0], np.arange(n_rows) == 0
    fit = fit_logistic_cv(X, y)
    assert fit.C == 1
    np.testing.assert_allclose(fit.weights, liblinear(1).fit(X, y).coef_[0], atol=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("C", [1e-4, 1.0, 1e4])
def test_empty_rows_and_contradicting_copies_do_no_harm(C):
    X, y = documents(60)
    X = sparse.vstack([X, X[:20], sparse.csr_matrix((6, 800))]).tocsr()
    y = np.concatenate([y, 1 - y[:20], [0, 1, 1, 0, 1, 1]])
    expected = liblinear(C).fit(X, y).predict_proba(X)[:, 1]
    fit = fit_logistic_cv(X, y, Cs=[C])
    np.testing.assert_allclose(probabilities(fit, X), expected, atol=5e-3)


def test_the_largest_c_converges_on_short_nearly_separable_rows():
    X, y = documents(1_000, words_per_row=6)
    fit = fit_logistic_cv(X, y, Cs=[1e4])
    assert np.mean((probabilities(fit, X) > 0.5) == liblinear(1e4).fit(X, y).predict(X)) > 0.99


def test_rows_without_any_word_get_even_odds():
    fit = fit_logistic_cv(sparse.csr_array((10, 4)), [0, 1] * 5)
    assert fit.intercept == 0 and not fit.weights.any()


@pytest.mark.parametrize(
    "change",
    [{"y": [1] * 4}, {"y": [0, 1]}, {"X": np.full((4, 2), np.nan)}, {"Cs": [0]}, {"folds": 1}],
)
def test_bad_input_is_refused(change):
    with pytest.raises(InputError):
        fit_logistic_cv(**{"X": np.eye(4), "y": [0, 1, 0, 1], **change})

"""Bayesian linear models for binary, ordinal and absolute feedback, as scikit-learn estimators.

Each weight has an independent Gaussian belief. A row's score is its dot product with the
weights, plus noise of standard deviation `beta`. After each row, every belief takes the mean and
variance of its exact posterior.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import log_ndtr, log_softmax, ndtr, ndtri
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kb.errors import InputError
from kb.learn.probit.kernels import update_beliefs

_LARGEST_VALUE = 1e100  # Squares and their sums must stay finite.
_FEWEST_TO_CHOOSE, _MOST_TO_CHOOSE, _MOST_DOUBLINGS = 100, 50_000, 20
_CUTS = np.array([0.4, 0.6, 0.8])
_AS_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class Belief(NamedTuple):
    """A Gaussian belief about one weight."""

    mean: float
    variance: float


class _BayesianLinearModel(BaseEstimator):
    """What the three estimators share. `beliefs_` is (models, features + intercept, 2)."""

    beliefs_: np.ndarray

    def __init__(
        self,
        *,
        beta: float = 1.0,
        prior_variance: float | None = None,
        intercept_variance: float = 1.0,
        passes: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.beta = beta
        self.prior_variance = prior_variance
        self.intercept_variance = intercept_variance
        self.passes = passes
        self.shuffle = shuffle
        self.random_state = random_state

    @property
    def coef_(self) -> np.ndarray:
        return self._per_model(self.beliefs_[:, :-1, 0])

    @property
    def coef_variance_(self) -> np.ndarray:
        return self._per_model(self.beliefs_[:, :-1, 1])

    @property
    def intercept_(self) -> np.ndarray:
        return self._per_model(self.beliefs_[:, -1, 0])

    @property
    def intercept_variance_(self) -> np.ndarray:
        return self._per_model(self.beliefs_[:, -1, 1])

    def weights(self, feature_names: Iterable[str] | None = None) -> dict[str, Belief]:
        """Each weight's belief by name: those given, the fitted table's, or x0, x1 and so on."""
        check_is_fitted(self)
        return self._named(self.beliefs_[0], feature_names)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "beliefs_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _per_model(self, values: np.ndarray) -> np.ndarray:
        return values[0]

    def _named(self, beliefs: np.ndarray, names: Iterable[str] | None) -> dict[str, Belief]:
        count = self.n_features_in_
        if names is None:
            names = getattr(self, "feature_names_in_", (f"x{column}" for column in range(count)))
        keys = [str(name) for name in names]
        if not len(keys) == len(set(keys)) == count:
            raise InputError(f"Give {count} different feature names, one per column.")
        return dict(zip(keys, map(Belief._make, beliefs[:-1].tolist()), strict=True))

    def _check_parameters(self) -> None:
        _check_number("beta", self.beta, zero_allowed=False)
        if self.prior_variance is not None:
            _check_number("prior_variance", self.prior_variance, zero_allowed=False)
        _check_number("intercept_variance", self.intercept_variance, zero_allowed=True)
        if not (isinstance(self.passes, Integral) and self.passes >= 1):
            raise InputError(f"passes must be a positive integer, not {self.passes!r}.")

    def _training_data(self, X: Any, y: Any, *, reset: bool) -> tuple[sparse.csr_array, np.ndarray]:
        self._check_parameters()
        X, y = validate_data(self, X, y, reset=reset, **_AS_ROWS)
        if reset:
            self.prior_variance_ = self.prior_variance or 1.0
        return _tidy_rows(X), y

    def _choose_prior(self, rows: sparse.csr_array, y: np.ndarray, **first_call: Any) -> None:
        """Take the prior under which rows are best foreseen from those before them."""
        if self.prior_variance is not None or len(y) < _FEWEST_TO_CHOOSE or not rows.data.any():
            return
        order = np.random.default_rng(0).permutation(len(y))[:_MOST_TO_CHOOSE]
        parts = [
            (rows[part], y[part]) for part in np.split(order, (len(order) * _CUTS).astype(int))
        ]
        unit = self.beta**2 * len(y) / (rows.data @ rows.data)

        @cache
        def foresight(step: int) -> float:
            model, total = clone(self).set_params(prior_variance=unit * 2.0**step), 0.0
            for seen, coming in pairwise(parts):
                total += model.partial_fit(*seen, **first_call)._log_likelihoods(*coming).sum()
            return total

        step = 1
        for stride in (2, 1):
            while (
                abs(step) < _MOST_DOUBLINGS
                and (best := max((step, step - stride, step + stride), key=foresight)) != step
            ):
                step = best
        self.prior_variance_ = unit * 2.0**step

    def _start_from_prior(self, models: int) -> None:
        self.beliefs_ = np.zeros((models, self.n_features_in_ + 1, 2))
        self.beliefs_[:, :-1, 1] = self.prior_variance_
        self.beliefs_[:, -1, 1] = self.intercept_variance

    def _fit_orders(self, n_rows: int) -> Iterable[np.ndarray]:
        random = check_random_state(self.random_state)
        for _ in range(self.passes):
            yield random.permutation(n_rows) if self.shuffle else np.arange(n_rows)

    def _update(
        self,
        rows: sparse.csr_array,
        feedback: np.ndarray,
        order: np.ndarray,
        *,
        model: int = 0,
        edges: ArrayLike = (),
        edge_covariance: np.ndarray | None = None,
    ) -> None:
        # A model loaded as a memory map is read-only.
        self.beliefs_ = np.require(self.beliefs_, requirements=["C", "W"])
        update_beliefs(
            rows.indptr.astype(np.uint64),
            rows.indices.astype(np.int32, copy=False).view(np.uint32),
            rows.data,
            order,
            feedback.astype(np.float64),
            float(self.beta) ** 2,
            self.beliefs_[model],
            np.asarray(edges, dtype=np.float64),
            np.empty((0, 0)) if edge_covariance is None else edge_covariance,
        )

    def _noisy_scores(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations, noise included, with a column per model."""
        check_is_fitted(self)
        rows = _tidy_rows(validate_data(self, X, reset=False, **_AS_ROWS))
        means, variances = self.beliefs_.T
        variance = rows.power(2) @ variances[:-1] + variances[-1] + self.beta**2
        return rows @ means[:-1] + means[-1], np.sqrt(variance)


class _ProbitOverClasses(ClassifierMixin, _BayesianLinearModel):
    classes_: np.ndarray

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from the prior, forgetting any earlier fit."""
        rows, labels = self._training_data(X, y, reset=True)
        check_classification_targets(labels)
        self._choose_prior(rows, labels, classes=np.unique(labels))
        self._set_classes(labels)
        levels = self._levels(labels)
        for order in self._fit_orders(len(levels)):
            self._learn(rows, levels, order)
        return self

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on learning from these rows, once and in order. The first call needs `classes`."""
        first = not self.__sklearn_is_fitted__()
        rows, labels = self._training_data(X, y, reset=first)
        if first:
            if classes is None:
                raise InputError("Pass classes, every possible label, to the first partial_fit.")
            check_classification_targets(labels)
            self._set_classes(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes must stay {self.classes_.tolist()}; call fit to start anew.")
        self._learn(rows, self._levels(labels), np.arange(len(labels)))
        return self

    def _set_classes(self, labels: ArrayLike) -> None:
        classes = np.unique(labels)
        if len(classes) < 2:
            raise InputError("Cannot learn from one class; give labels of at least two.")
        self._start(len(classes))
        self.classes_ = classes

    def _levels(self, labels: np.ndarray) -> np.ndarray:
        unknown = labels[~np.isin(labels, self.classes_)]
        if len(unknown):
            raise InputError(f"The label {unknown[0]} is not in classes, {self.classes_.tolist()}.")
        return np.searchsorted(self.classes_, labels)

    def _log_likelihoods(self, rows: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
        chances = self.predict_proba(rows)  # type: ignore[attr-defined]
        return np.log(chances[np.arange(len(labels)), self._levels(labels)] + 1e-12)

    def _start(self, n_classes: int) -> None:
        raise NotImplementedError

    def _learn(self, rows: sparse.csr_array, levels: np.ndarray, order: np.ndarray) -> None:
        raise NotImplementedError


class ProbitClassifier(_ProbitOverClasses):
    """Binary feedback: the label says whether the noisy score is above zero.

    With more than two classes there is one model per class, against the rest.

    Args:
        beta: The standard deviation of the noise on a row's score.
        prior_variance, intercept_variance: How far a weight, and the intercept, may be from 0.
            By default `fit` chooses the first from the data, and keeps it in `prior_variance_`.
        passes, shuffle, random_state: How often and in which order `fit` goes over the rows.

    >>> model = ProbitClassifier().fit([[1, 0], [0, 1]], ["no", "yes"])
    >>> model.predict([[0, 1]]).tolist()
    ['yes']
    """

    def decision_function(self, X: Any) -> np.ndarray:
        """The score's mean over its standard deviation, whose normal CDF is the probability."""
        means, deviations = self._noisy_scores(X)
        decisions = means / deviations
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: Any) -> np.ndarray:
        decisions = self.decision_function(X)
        best = (decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)
        return self.classes_[best]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Finite even where the probability itself rounds to zero."""
        decisions = self.decision_function(X)
        if decisions.ndim == 1:
            return log_ndtr(np.column_stack([-decisions, decisions]))
        return log_softmax(log_ndtr(decisions), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities averaged over the beliefs, so rare features give cautious ones."""
        return np.exp(self.predict_log_proba(X))

    def weights(
        self, feature_names: Iterable[str] | None = None, *, label: Any = None
    ) -> dict[str, Belief]:
        """Each weight's belief by name, in favour of `label`; by default the last of two."""
        check_is_fitted(self)
        classes = self.classes_.tolist()
        if label is None and len(classes) == 2:
            label = classes[1]
        if label not in classes:
            raise InputError(f"Pass label, one of {classes}, to choose whose weights to list.")
        if len(classes) > 2:
            return self._named(self.beliefs_[classes.index(label)], feature_names)
        sign = 1 if label == classes[1] else -1
        return self._named(self.beliefs_[0] * [sign, 1], feature_names)

    def _per_model(self, values: np.ndarray) -> np.ndarray:
        return values

    def _start(self, n_classes: int) -> None:
        self._start_from_prior(1 if n_classes == 2 else n_classes)

    def _learn(self, rows: sparse.csr_array, levels: np.ndarray, order: np.ndarray) -> None:
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        for model, positive in enumerate(positives):
            self._update(rows, levels == positive, order, model=model, edges=(-np.inf, 0, np.inf))


class OrdinalProbit(_ProbitOverClasses):
    """Ordinal feedback: the label says between which two thresholds the noisy score lies.

    Labels rank in sorted order. The thresholds start at `thresholds`, or evenly by probability,
    and are learned unless `threshold_variance` is 0. The other parameters are `ProbitClassifier`'s.

    >>> model = OrdinalProbit().fit([[1, 0], [1, 1], [0, 1]] * 20, [1, 3, 5] * 20)
    >>> model.predict_median([[1, 1]]).tolist()
    [3]
    """

    def __init__(
        self,
        *,
        beta: float = 1.0,
        prior_variance: float | None = None,
        intercept_variance: float = 1.0,
        thresholds: ArrayLike | None = None,
        threshold_variance: float = 1.0,
        passes: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            beta=beta,
            prior_variance=prior_variance,
            intercept_variance=intercept_variance,
            passes=passes,
            shuffle=shuffle,
            random_state=random_state,
        )
        self.thresholds = thresholds
        self.threshold_variance = threshold_variance

    def predict_proba(self, X: Any) -> np.ndarray:
        means, deviations = self._noisy_scores(X)
        edges = (self._edges() - means) / deviations
        low, high = edges[:, :-1], edges[:, 1:]
        # Subtract on the side where both masses are small, to keep the tails accurate.
        return np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_median(self, X: Any) -> np.ndarray:
        """The median label, which has the least expected absolute error."""
        means, _ = self._noisy_scores(X)
        return self.classes_[np.searchsorted(self.thresholds_, means[:, 0])]

    def predict_mean(self, X: Any) -> np.ndarray:
        """The mean of numeric labels, which has the least expected squared error."""
        probabilities = self.predict_proba(X)
        if self.classes_.dtype.kind not in "biuf":
            raise InputError("Only numeric labels have a mean; use predict_median.")
        return probabilities @ self.classes_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On classes that have no order.
        return tags

    def _edges(self) -> np.ndarray:
        return np.concatenate([[-np.inf], self.thresholds_, [np.inf]])

    def _start(self, n_classes: int) -> None:
        _check_number("threshold_variance", self.threshold_variance, zero_allowed=True)
        if self.thresholds is None:
            thresholds = math.sqrt(2) * self.beta * ndtri(np.arange(1, n_classes) / n_classes)
        else:
            thresholds = np.array(self.thresholds, dtype=np.float64)
        if not (
            thresholds.shape == (n_classes - 1,)
            and np.isfinite(thresholds).all()
            and (np.diff(thresholds) > 0).all()
        ):
            raise InputError(f"{n_classes} classes need {n_classes - 1} increasing thresholds.")
        self.thresholds_ = thresholds
        self.threshold_covariance_ = self.threshold_variance * np.eye(n_classes - 1)
        self._start_from_prior(1)

    def _learn(self, rows: sparse.csr_array, levels: np.ndarray, order: np.ndarray) -> None:
        edges, covariance = self._edges(), self.threshold_covariance_.copy()
        self._update(rows, levels, order, edges=edges, edge_covariance=covariance)
        self.thresholds_, self.threshold_covariance_ = edges[1:-1], covariance


class ProbitRegressor(RegressorMixin, _BayesianLinearModel):
    """Absolute feedback: the target is the noisy score itself, so `beta` is in its units.

    The parameters are those of `ProbitClassifier`.

    >>> model = ProbitRegressor(beta=0.1).fit([[1, 0], [0, 1]] * 20, [2.0, 4.0] * 20)
    >>> model.predict([[0, 1]]).round().tolist()
    [4.0]
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from the prior, forgetting any earlier fit."""
        rows, targets = self._numeric_data(X, y, reset=True)
        self._choose_prior(rows, targets)
        self._start_from_prior(1)
        for order in self._fit_orders(len(targets)):
            self._update(rows, targets, order)
        return self

    def partial_fit(self, X: Any, y: ArrayLike) -> Self:
        """Go on learning from these rows, once and in order."""
        rows, targets = self._numeric_data(X, y, reset=not self.__sklearn_is_fitted__())
        self._update(rows, targets, np.arange(len(targets)))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The expected target and, if asked, its standard deviation, noise included."""
        means, deviations = self._noisy_scores(X)
        return (means[:, 0], deviations[:, 0]) if return_std else means[:, 0]

    def _log_likelihoods(self, rows: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
        """But for a constant. It goes by the means alone, lest a wide prior stand in for `beta`."""
        return -((self.predict(rows) - targets) ** 2)

    def _numeric_data(self, X: Any, y: Any, *, reset: bool) -> tuple[sparse.csr_array, np.ndarray]:
        rows, targets = self._training_data(X, y, reset=reset)
        targets = targets.astype(np.float64)
        _check_magnitude(targets)
        if reset:
            self._start_from_prior(1)
        return rows, targets


def _tidy_rows(X: Any) -> sparse.csr_array:
    """CSR with each column at most once in a row, as the variances require."""
    rows = sparse.csr_array(X)
    rows.check_format()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    _check_magnitude(rows.data)
    return rows


def _check_magnitude(values: np.ndarray) -> None:
    if len(values) and not -_LARGEST_VALUE <= values.min() <= values.max() <= _LARGEST_VALUE:
        raise InputError(f"Values must be numbers within ±{_LARGEST_VALUE:g}; scale them down.")


def _check_number(name: str, value: Any, *, zero_allowed: bool) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf and (value or zero_allowed)):
        wanted = "zero or a positive number" if zero_allowed else "a positive number"
        raise InputError(f"{name} must be {wanted}, not {value!r}.")

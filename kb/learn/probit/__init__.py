"""Bayesian linear models that learn online."""

from kb.learn.probit.estimators import Belief, OrdinalProbit, ProbitClassifier, ProbitRegressor

__all__ = ["Belief", "OrdinalProbit", "ProbitClassifier", "ProbitRegressor"]

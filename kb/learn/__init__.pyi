from .forest.estimator import Forest as Forest
from .logistic import fit_logistic_cv as fit_logistic_cv

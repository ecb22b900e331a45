from .forest.estimator import Forest as Forest
from .logistic import fit_logistic_cv as fit_logistic_cv
from .mixture import estimate_mixtures as estimate_mixtures
from .network import Network as Network
from .ridge import Ridge as Ridge, fit_targets as fit_targets

from .api import TripleScorer as TripleScorer
from .evaluation import evaluate as evaluate

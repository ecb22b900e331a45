from .api import TripleScorer as TripleScorer
from .evaluation import evaluate as evaluate
from .evaluation.hidden_facts import evaluate_facts as evaluate_facts
from .facts.checker import FactChecker as FactChecker
from .judging.judge import Judge as Judge

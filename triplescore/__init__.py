"""Score how strongly an entity belongs to a type."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from triplescore.evaluation import evaluate
    from triplescore.scorer import TripleScorer

# Imported on first use, so that `kb --help` does not wait for numpy.
_HOMES = {"TripleScorer": "triplescore.scorer", "evaluate": "triplescore.evaluation"}

__all__ = ["TripleScorer", "evaluate"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triplescore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

"""A knowledge graph in Oxigraph, and features from it for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kb.errors import InputError, KbError, QueryError, StoreError, UnknownNameError

if TYPE_CHECKING:
    from kb.base import KnowledgeBase
    from kb.features import PathFeatures, SemanticFeatures
    from kb.learn.link.features import TextFeatures
    from kb.learn.link.linker import EntityLinker
    from kb.learn.probit import OrdinalProbit, ProbitClassifier, ProbitRegressor
    from kb.parallel import on_cluster

# Imported on first use, so that `kb --help` does not wait for scikit-learn.
_HOMES = {
    "KnowledgeBase": "kb.base",
    "on_cluster": "kb.parallel",
    "SemanticFeatures": "kb.features",
    "PathFeatures": "kb.features",
    "EntityLinker": "kb.learn.link.linker",
    "TextFeatures": "kb.learn.link.features",
    "ProbitClassifier": "kb.learn.probit",
    "OrdinalProbit": "kb.learn.probit",
    "ProbitRegressor": "kb.learn.probit",
}

__all__ = [
    "EntityLinker",
    "InputError",
    "KbError",
    "KnowledgeBase",
    "OrdinalProbit",
    "PathFeatures",
    "ProbitClassifier",
    "ProbitRegressor",
    "QueryError",
    "SemanticFeatures",
    "StoreError",
    "TextFeatures",
    "UnknownNameError",
    "on_cluster",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kb' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

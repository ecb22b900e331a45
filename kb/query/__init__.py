"""Find, compose, plan and run `.rq` files."""

from kb.query.block import FeatureBlock
from kb.query.examples import PathExample, path_examples
from kb.query.extraction import describe, estimate_seconds, extract
from kb.query.library import FeatureQuery, QueryLibrary

__all__ = [
    "FeatureBlock",
    "FeatureQuery",
    "PathExample",
    "QueryLibrary",
    "describe",
    "estimate_seconds",
    "extract",
    "path_examples",
]

"""A scikit-learn transformer from raw texts to the semantic features of their entities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kb.base import KnowledgeBase, PathLike
from kb.columns import check_columns
from kb.errors import InputError
from kb.features import SemanticFeatures
from kb.link.linker import EntityLinker, as_texts


class TextFeatures(TransformerMixin, BaseEstimator):
    """A text's features are those of its entities: 1 each, or summed if not `binary`.

    `queries`, `query_folders` and `exclude` are those of `SemanticFeatures`. `linker` is an
    `EntityLinker` with options of your own. A text with no entity gets a row of zeros.

    >>> TextFeatures(sample, "country").fit_transform(["Jane Austen wrote.", "Rain."]).toarray()
    array([[1.],
           [0.]], dtype=float32)
    """

    def __init__(
        self,
        base: KnowledgeBase | PathLike,
        queries: Sequence[PathLike] | PathLike = ("neighbour_nodes", "hypernyms"),
        *,
        linker: EntityLinker | None = None,
        binary: bool = True,
        query_folders: Sequence[PathLike] = (),
        exclude: Sequence[str] = (),
        sparse_output: bool = True,
    ) -> None:
        self.base = base
        self.queries = queries
        self.linker = linker
        self.binary = binary
        self.query_folders = query_folders
        self.exclude = exclude
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        texts = as_texts(X)
        check_columns(self, X, 1, reset=True)
        self.linker_ = (clone(self.linker) if self.linker else EntityLinker(self.base)).fit(texts)
        mentions, iris = self._mentions(texts)
        if not iris:
            raise InputError(
                "No text names an entity of the store. Load a graph that covers them, "
                "or pass linker=EntityLinker(base, ignore_case=True)."
            )
        self.features_ = SemanticFeatures(
            self.base, self.queries, query_folders=self.query_folders, exclude=self.exclude
        )
        return self._pooled(mentions, self.features_.fit_transform(iris))

    def transform(self, X: Any) -> Any:
        """An entity that `fit` never met still has the features that it shares with others."""
        check_is_fitted(self, "features_")
        check_columns(self, X, 1, reset=False)
        mentions, iris = self._mentions(as_texts(X))
        return self._pooled(mentions, self.features_.transform(iris))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "features_")
        return self.features_.get_feature_names_out()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _mentions(self, texts: list[str]) -> tuple[sparse.csr_matrix, list[str]]:
        """Texts by entities, and those entities."""
        found = self.linker_.link(texts).select("text", "iri").unique()
        iris = found["iri"].unique().sort()
        cells = found["text"].to_numpy(), iris.search_sorted(found["iri"]).to_numpy()
        ones = np.ones(found.height, dtype=np.float32)
        return sparse.csr_matrix((ones, cells), shape=(len(texts), len(iris))), iris.to_list()

    def _pooled(self, mentions: sparse.csr_matrix, rows: sparse.csr_matrix) -> Any:
        matrix = mentions @ rows
        if self.binary:
            matrix.data[:] = 1
        return matrix if getattr(self, "sparse_output", True) else matrix.toarray()

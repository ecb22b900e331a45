"""scikit-learn transformers whose features are the answers of `.rq` files."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kb.base import KnowledgeBase, PathLike
from kb.columns import NO_MATCH, check_columns, listed, text_table
from kb.errors import InputError, KbWarning, QueryError, StoreError
from kb.profile import ROLE, Relation
from kb.query import FeatureMatrix, FeatureQuery, QueryLibrary, describe, extract, node_iri
from kb.resources import QUERIES
from kb.revision import Revision

# If this share of the pairs are facts of one relation, that relation is likely the label.
_LEAKING_SHARE = 0.05
_KEYS_CHECKED = 50
_NODES_REMEMBERED = 2_000


class _QueryFeatures(TransformerMixin, BaseEstimator):
    """`keys_` holds the vocabulary, a list for each query."""

    _columns: ClassVar[tuple[str, ...]]
    base: KnowledgeBase | PathLike
    queries: Sequence[PathLike] | PathLike
    query_folders: Sequence[PathLike]
    binary: bool
    min_frequency: int | float
    max_features: int | None
    exclude: Sequence[str]
    on_unknown: Literal["error", "warn"]
    sparse_output: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        self._check_options()
        revision, queries = self._revision(), self._queries()
        nodes = self._nodes(revision, X, "row {}".format)
        check_columns(self, X, nodes.shape[1], reset=True)
        self._check_order(revision, nodes, is_fitting=True)
        self._check_for_leak(revision, nodes, y)
        blocks = self._pruned(self._extract(revision, queries, nodes))
        self.digests_ = [query.digest for query in queries]
        self.keys_ = [block.keys for block in blocks]
        return self._joined([block.matrix for block in blocks])

    def transform(self, X: Any) -> Any:
        """One row for each input. Features that `fit` did not keep are left out."""
        revision, queries = self._revision(), self._fitted_queries()
        self._check_graph(revision)
        check_columns(self, X, len(self._columns), reset=False)
        nodes = self._nodes(revision, X, "row {}".format)
        self._check_order(revision, nodes, is_fitting=False)
        blocks = self._extract(revision, queries, nodes)
        return self._joined([b.aligned(keys) for b, keys in zip(blocks, self.keys_, strict=True)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        revision = self._revision()
        fitted = list(zip(self._fitted_queries(), self.keys_, strict=True))
        names = [name for query, keys in fitted for name in describe(revision, query, keys)]
        # Namesakes are told apart by their terms, and whatever is still alike by a number.
        uses, seen = Counter(names), Counter[str]()
        for column, key in enumerate(key for keys in self.keys_ for key in keys):
            if uses[names[column]] > 1:
                name = f"{names[column]} ({' '.join(key.split())})"
                seen[name] += 1
                names[column] = name if seen[name] == 1 else f"{name} {seen[name]}"
        return np.array(names, dtype=object)

    def resolve(self, X: Any, *, where: Callable[[int], str] = "row {}".format) -> np.ndarray:
        """The node of each cell of `X`. In an error, `where` says where a row came from."""
        return self._nodes(self._revision(), X, where)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = len(self._columns) == 1
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _check_options(self) -> None:
        if self.on_unknown not in ("error", "warn"):
            raise InputError(f'on_unknown is {self.on_unknown!r}. Give "error" or "warn".')
        is_count = isinstance(self.min_frequency, Integral)
        if not 0 <= self.min_frequency <= (np.inf if is_count else 1):
            raise InputError("min_frequency is a number of rows, or a share from 0.0 to 1.0.")
        if self.max_features is not None and self.max_features < 1:
            raise InputError("max_features is a number from 1 up, or None.")

    def _revision(self) -> Revision:
        return KnowledgeBase.of(self.base).revision

    def _queries(self) -> list[FeatureQuery]:
        queries = list(map(QueryLibrary(self.query_folders).get, listed(self.queries)))
        if not queries:
            raise InputError("Give at least one query. `kb queries list` shows the names.")
        return queries

    def _fitted_queries(self) -> list[FeatureQuery]:
        check_is_fitted(self)
        queries = self._queries()
        if [query.digest for query in queries] != self.digests_:
            raise QueryError("The queries have changed since `fit`. Fit again.")
        return queries

    def _check_graph(self, revision: Revision) -> None:
        keys = (key for own in self.keys_ for key in own[:: len(own) // _KEYS_CHECKED + 1])
        iris = {iri for key in keys for term in key.split("\t") if (iri := node_iri(term))}
        known = revision.snapshot.predicate_numbers.keys() | revision.left_out
        lost = (revision.snapshot.ids(list(iris - known)) < 0).sum()
        if lost > len(iris) / 2:
            raise StoreError(
                f"The store at {revision.root} lacks most of the nodes and predicates that these "
                "features were fitted on. Load that graph into it, or fit again."
            )

    def _judged(self, revision: Revision) -> Relation | None:
        return None

    def _check_for_leak(self, revision: Revision, nodes: np.ndarray, y: Any) -> None:
        pass

    def _check_order(self, revision: Revision, nodes: np.ndarray, *, is_fitting: bool) -> None:
        pass

    def _among(self, revision: Revision) -> list[np.ndarray | None]:
        """For each column, the nodes that a name should mean if it has namesakes."""
        return [None] * len(self._columns)

    def _excluded(self, revision: Revision) -> list[str]:
        return [iri for name in listed(self.exclude) for iri in _predicates(revision, name)]

    def _extract(
        self, revision: Revision, queries: list[FeatureQuery], nodes: np.ndarray
    ) -> list[FeatureMatrix]:
        known = np.flatnonzero((nodes >= 0).all(axis=1))
        run = partial(extract, judging=self._judged(revision), without=self._excluded(revision))
        return [run(revision, one, *nodes[known].T).placed(known, len(nodes)) for one in queries]

    def _nodes(self, revision: Revision, X: Any, where: Callable[[int], str]) -> np.ndarray:
        table = text_table(X, len(self._columns))
        if table.width != len(self._columns):
            raise InputError(
                f"Give a list of rows of ({', '.join(self._columns)}), not shape {table.shape}."
            )
        columns = zip((column.to_list() for column in table), self._among(revision), strict=True)
        return np.column_stack([self._column(revision, *column, where) for column in columns])

    def _column(
        self,
        revision: Revision,
        texts: list[str | None],
        among: np.ndarray | None,
        where: Callable[[int], str],
    ) -> np.ndarray:
        if NO_MATCH in texts:
            rows = np.flatnonzero([text != NO_MATCH for text in texts])
            nodes = np.full(len(texts), -1, dtype=np.int32)
            nodes[rows] = self._column(
                revision, [texts[row] for row in rows], among, lambda at: where(rows[at])
            )
            return nodes
        if self.on_unknown == "error":
            if None in texts:
                problem = 'has no name. Drop the row, or pass on_unknown="warn".'
                raise InputError(f"Row {texts.index(None)} {problem}")
            return revision.names.resolve(map(str, texts), among=among, where=where)
        found = revision.names.candidates([text or "" for text in texts], among)
        is_known = (found.list.len().fill_null(0) == 1).to_numpy()
        if not is_known.all():
            unknown = [texts[row] for row in np.flatnonzero(~is_known)]
            message = (
                f"{len(unknown):,} unknown or ambiguous names get rows of zeros: {unknown[:5]}"
            )
            warnings.warn(message, stacklevel=2)
        return np.where(is_known, found.list.first().fill_null(-1).to_numpy(), -1)

    def _pruned(self, blocks: list[FeatureMatrix]) -> list[FeatureMatrix]:
        frequencies = np.concatenate([block.frequencies() for block in blocks])
        rows = 1 if isinstance(self.min_frequency, Integral) else blocks[0].matrix.shape[0]
        kept = frequencies >= self.min_frequency * rows
        if self.max_features is not None:
            kept[np.argsort(-frequencies, kind="stable")[self.max_features :]] = False
        parts = np.split(kept, np.cumsum([len(block.keys) for block in blocks])[:-1])
        return [block.where(part) for block, part in zip(blocks, parts, strict=True)]

    def _joined(self, matrices: list[sparse.csr_array]) -> Any:
        matrix = sparse.csr_matrix(sparse.hstack(matrices, format="csr", dtype=np.float32))
        if self.binary:
            matrix.data[:] = 1
        return matrix if self.sparse_output else matrix.toarray()


class SemanticFeatures(_QueryFeatures):
    """Features of entities, which are given as names or IRIs.

    Args:
        base: The store, or its path.
        queries: Names of stored queries, or paths of `.rq` files.
        query_folders: More folders of queries, after `$KB_QUERIES`.
        binary: Write 1 for every value other than 0.
        min_frequency: Keep features that this many rows of `fit` have. A float is a share.
        max_features: Keep only this many, the most frequent.
        exclude: Predicates, roles or relations that no query sees.
        domain: Entities outside these classes get no features.
        range: Features that name a node outside these classes are dropped.
        on_unknown: An unknown name is an "error", or with "warn" a row of zeros.
        sparse_output: False gives an array, which `set_output` needs for pandas and polars.

    >>> features = SemanticFeatures(sample, "country").fit(["Jane Austen", "Victor Hugo"])
    >>> features.get_feature_names_out().tolist()
    ['country: France', 'country: United Kingdom']
    """

    _columns = ("entity",)

    def __init__(
        self,
        base: KnowledgeBase | PathLike,
        queries: Sequence[PathLike] | PathLike = ("neighbours", "hypernyms"),
        *,
        query_folders: Sequence[PathLike] = (),
        binary: bool = False,
        min_frequency: int | float = 1,
        max_features: int | None = None,
        exclude: Sequence[str] = (),
        domain: Sequence[str] = (),
        range: Sequence[str] = (),
        on_unknown: Literal["error", "warn"] = "error",
        sparse_output: bool = True,
    ) -> None:
        self.base = base
        self.queries = queries
        self.query_folders = query_folders
        self.binary = binary
        self.min_frequency = min_frequency
        self.max_features = max_features
        self.exclude = exclude
        self.domain = domain
        self.range = range
        self.on_unknown = on_unknown
        self.sparse_output = sparse_output

    def _queries(self) -> list[FeatureQuery]:
        limits = {"domain": listed(self.domain), "range": listed(self.range)}
        given = {key: ", ".join(classes) for key, classes in limits.items() if classes}
        return [replace(one, metadata={**one.metadata, **given}) for one in super()._queries()]


class PathFeatures(_QueryFeatures):
    """Features of (entity, target) pairs. The options are those of `SemanticFeatures`.

    To predict whether pairs are facts of a relation, give it as `relation`: no pair then sees its
    own fact, in any form. Without it, `fit` objects if many pairs are facts; False allows that.

    >>> paths = PathFeatures(sample, "paths1", relation="profession")
    >>> paths.fit_transform([("Marie Curie", "Physicist")]).nnz
    0
    """

    _columns = ("entity", "target")

    def __init__(
        self,
        base: KnowledgeBase | PathLike,
        queries: Sequence[PathLike] | PathLike = ("paths1", "paths2", "paths3"),
        *,
        relation: str | Literal[False] | None = None,
        query_folders: Sequence[PathLike] = (),
        binary: bool = False,
        min_frequency: int | float = 1,
        max_features: int | None = None,
        exclude: Sequence[str] = (),
        on_unknown: Literal["error", "warn"] = "error",
        sparse_output: bool = True,
    ) -> None:
        self.base = base
        self.queries = queries
        self.relation = relation
        self.query_folders = query_folders
        self.binary = binary
        self.min_frequency = min_frequency
        self.max_features = max_features
        self.exclude = exclude
        self.on_unknown = on_unknown
        self.sparse_output = sparse_output

    def _among(self, revision: Revision) -> list[np.ndarray | None]:
        if not self.relation:
            return super()._among(revision)
        return [
            None,
            np.unique(revision.relations.stored_pairs(revision.relations.get(self.relation))[:, 1]),
        ]

    def _judged(self, revision: Revision) -> Relation | None:
        return revision.relations.get(self.relation) if self.relation else None

    def _check_order(self, revision: Revision, nodes: np.ndarray, *, is_fitting: bool) -> None:
        """Columns without names can be swapped too. It shows in which nodes each holds."""
        snapshot = revision.snapshot
        if is_fitting:
            self.seen_ = [
                snapshot.iris(np.unique(column[column >= 0])[:_NODES_REMEMBERED])
                for column in nodes.T
            ]
        if relation := self._judged(revision):
            ends = list(revision.relations.graph_pairs(relation).T)
        else:
            ends = list(map(snapshot.ids, getattr(self, "seen_", [(), ()])))
        swapped, straight = (
            sum(np.isin(*own).sum() for own in zip(nodes.T, order, strict=True))
            for order in (ends[::-1], ends)
        )
        if 2 * swapped > len(nodes) and swapped > 10 * straight:
            raise InputError("The columns look swapped. Give the entity first, then the target.")

    def _check_for_leak(self, revision: Revision, nodes: np.ndarray, y: Any) -> None:
        known = (nodes >= 0).all(axis=1)
        if self.relation is not None or not known.any():
            return
        query = QueryLibrary().get(QUERIES / "paths1.rq")
        edges = extract(revision, query, *nodes[known].T, without=self._excluded(revision))
        for column in np.flatnonzero(edges.frequencies() >= _LEAKING_SHARE * known.sum()):
            is_linked = edges.matrix[:, [column]].toarray()[:, 0] > 0
            name = revision.profile.shorten(edges.keys[column].split("\t")[1][1:-1])
            problem = (
                f"{is_linked.sum():,} of {known.sum():,} pairs are themselves facts of {name}, and "
                f'their features show it. To predict such facts, give relation="{name}". '
                "To keep them in view, give relation=False."
            )
            if y is None or np.ndim(y) != 1:
                warnings.warn(problem, KbWarning, stacklevel=2)
            elif len(classes := set(np.asarray(y)[known][is_linked])) == 1:
                others = np.asarray(y)[known][~is_linked] == classes.pop()
                if len(others) and others.mean() < 0.5:
                    raise InputError(f"The features would give the label away: {problem}")


def _predicates(revision: Revision, name: str) -> list[str]:
    """What a predicate's IRI or prefixed name, a role or a relation's name stands for."""
    profile, known = revision.profile, revision.snapshot.predicate_numbers
    iri = profile.expand(str(name))
    if iri in known:
        return list(revision.relations.named(iri).stating)
    if iri.startswith(ROLE) and iri.removeprefix(ROLE) in profile.roles:
        steps = [step for path in profile.roles[iri.removeprefix(ROLE)] for step, _ in path]
        return [one for step in steps for one in revision.relations.named(step).stating]
    for relation in revision.relations.type_like():
        if relation.name == name:
            return list(relation.stating)
    ending = name.rpartition(":")[2]
    close = [one for one in known if one.endswith(ending)] or get_close_matches(iri, known)
    hint = f"Did you mean {profile.shorten(close[0])}?" if close else "Give its full IRI."
    raise InputError(f'The store has no predicate "{name}" to exclude. {hint}')

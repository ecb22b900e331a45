"""`--method best`: how its evidence is gathered and judged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from kb.base import PathLike
from kb.store.manifest import Kind, Scope
from kb.text.descriptions import description_corpus
from triplescore.best import default, support
from triplescore.best.combiner import Combiner
from triplescore.best.company import fit_company, holders_of, naming_rate
from triplescore.best.decoding import LEVELS, decode
from triplescore.best.description_clues import description_clues
from triplescore.best.embeddings import SentenceModel, embedding_similarity
from triplescore.best.features import EMBEDDING_FEATURES, FEATURES, combiner_features
from triplescore.best.prominence import fit_prominence, prominence
from triplescore.best.signals import design, scorer_signals
from triplescore.best.text_clues import topic_similarity, trigger_counts
from triplescore.candidates import Candidates
from triplescore.labels import loaded_scores
from triplescore.method import Columns, Evidence, Labelled, Method
from triplescore.scorers.base import Scorer
from triplescore.scorers.path_ranking import PathRanking
from triplescore.scorers.scoring_queries import refuse_slow_queries, scoring_queries
from triplescore.scorers.semantic import SemanticForests
from triplescore.scorers.word_classification import (
    DescriptionClassification,
    HolderClassification,
    WordClassification,
)
from triplescore.scorers.word_counting import WordCounting
from triplescore.scorers.word_mle import WordMLE
from triplescore.task import Task

_TEXT_SCORERS = (
    WordClassification,
    WordCounting,
    WordMLE,
    HolderClassification,
    DescriptionClassification,
)


class Best(Method[Combiner]):
    name = "best"

    def __init__(
        self,
        task: Task,
        *,
        allow_slow: bool = False,
        embeddings: bool | PathLike = False,
        without_query: str | None = None,
    ) -> None:
        self.queries = [query for query in scoring_queries(task) if query.name != without_query]
        if not allow_slow:
            refuse_slow_queries(task, self.queries)
        scorers: list[Scorer] = [kind(task, held_out=True) for kind in _TEXT_SCORERS]
        for kind, is_pair in ((PathRanking, True), (SemanticForests, False)):
            own = tuple(query for query in self.queries if query.is_pair == is_pair)
            scorers.append(kind(task, True, own))
        super().__init__(task, scorers)
        self.sentence_model = None
        if embeddings:
            self.sentence_model = SentenceModel(None if embeddings is True else Path(embeddings))
        self.expected_weights = FEATURES | (EMBEDDING_FEATURES if embeddings else {})

    def clues(self, candidates: Candidates) -> Columns:
        task, corpus = self.task, self.task.state.corpus
        rows = corpus.rows(candidates.entities)
        descriptions = description_corpus(task.state)
        return description_clues(task, candidates) | {
            "words": np.append(np.diff(corpus.counts.indptr), 0)[rows],
            "trigger_count": trigger_counts(task, candidates),
            "text_topic": topic_similarity(task, corpus, Scope.CORPUS, candidates),
            "description_topic": topic_similarity(task, descriptions, Scope.GRAPH, candidates),
        }

    @cached_property
    def _scorer_keys(self) -> list[object]:
        return [scorer.key for scorer in self.scorers]

    @cached_property
    def _company(self) -> Columns:
        task, raw = self.task, self.stored_columns
        return task.arrays("best/company", None, lambda: fit_company(task, raw))

    @cached_property
    def _prominence(self) -> Columns:
        task, raw = self.task, self.stored_columns
        return task.arrays(
            "best/prominence",
            self._scorer_keys,
            lambda: fit_prominence(task.stored, raw, task.random("prominence")),
        )

    @cached_property
    def _support(self) -> Columns:
        task, raw = self.task, self.stored_columns
        return task.arrays(
            "best/support",
            self._scorer_keys,
            lambda: support.fit_support(task, self._company, raw, self.observe),
        )

    def complete(self, evidence: Evidence) -> Evidence:
        """Add what follows from the raw evidence: `features`, and the chance that it is `true`."""
        candidates, raw = evidence.candidates, dict(evidence.columns)
        if self.sentence_model and "embedding" not in raw:
            raw["embedding"] = embedding_similarity(self.task, self.sentence_model, candidates)
        signals = scorer_signals(raw, candidates)
        features = combiner_features(
            raw,
            candidates,
            prominence(self._prominence, candidates, signals),
            holders_of(self._company, candidates.types),
            naming_rate(self._company, candidates.types),
        )
        raw["features"] = design(features, list(self.expected_weights))
        raw["true"] = support.chance_of_truth(
            self._support, self._company, candidates, raw, evidence.is_stored
        )
        return replace(evidence, columns=raw)

    def fit_default(self, labelled: Sequence[Labelled]) -> Combiner:
        """A combiner for any relation, from the labels of several."""
        matrix = np.concatenate([_asked_features(part) for part in labelled])
        scores = np.concatenate([part.scores for part in labelled])
        return Combiner.fit(self.expected_weights, matrix, scores)

    def default_saw(self, entities: np.ndarray) -> np.ndarray:
        return default.was_fitted_on(self.task.state.names.labels(entities))

    def fit(self, labelled: Labelled, start: Combiner | None = None) -> Combiner:
        start = start or default.default_combiner(with_embeddings=bool(self.sentence_model))
        types = labelled.evidence.candidates.types[labelled.evidence.asked]
        return start.refine(_asked_features(labelled), labelled.scores, types)

    @cached_property
    def fitted(self) -> Combiner:
        shipped = default.default_combiner(with_embeddings=bool(self.sentence_model))

        def refine() -> Columns:
            refined = self.fit(self.labelled(loaded_scores(self.task)))
            return {
                name: getattr(refined, name) for name in ("weights", "cuts", "types", "offsets")
            }

        labels = [source.digest for source in self.task.state.manifest.of_kind(Kind.LABELS)]
        model = self.sentence_model and self.sentence_model.key
        key = (self._scorer_keys, labels, shipped.to_json(), model)
        return replace(shipped, **self.task.arrays("best/combiner", key, refine))  # type: ignore[arg-type]

    def distribution(self, evidence: Evidence, fit: Combiner) -> np.ndarray:
        return _distributions(evidence, fit)[1]

    def judge(self, evidence: Evidence, fit: Combiner) -> Columns:
        raw, (if_true, distribution) = evidence.columns, _distributions(evidence, fit)
        expected = (distribution * LEVELS).sum(axis=1)
        # The path forest answers even where there is no path, from how often that means "false".
        informed = [s.name for s in self.scorers if not isinstance(s, PathRanking)]
        has_evidence = ~np.isnan([raw[name] for name in informed]).all(axis=0)
        return {
            "score": decode(if_true, raw["true"], evidence.candidates),
            "expected": expected,
            "spread": np.sqrt((distribution * (LEVELS - expected[:, None]) ** 2).sum(axis=1)),
            "has_evidence": has_evidence
            | raw["described"]
            | raw["in_qualifier"]
            | (raw["words"] > 0),
        }

    def variants(self, scores: pl.DataFrame) -> Iterator[tuple[str, Labelled]]:
        """The labelled evidence with one scorer, one kind of clue or one query file left out."""
        whole = self.labelled(scores)
        raw = whole.evidence.columns
        silenced = {scorer.title: [scorer.name] for scorer in self.scorers}
        silenced["trigger words"] = [
            *("named_at", "named_in_first", "hinted", "hinted_in_first"),
            *("any_named_in_first", "in_qualifier", "trigger_count"),
        ]
        silenced["topics"] = ["text_topic", "description_topic"]
        if self.sentence_model:
            silenced["embeddings"] = ["embedding"]

        def changed(columns: Columns) -> Labelled:
            evidence = replace(whole.evidence, columns=raw | columns)
            return Labelled(self.complete(evidence), whole.scores)

        for title, names in silenced.items():
            blank = {
                n: np.full_like(raw[n], np.nan if raw[n].dtype.kind == "f" else 0) for n in names
            }
            yield f"best - {title}", changed(blank)
        for query in self.queries:
            other = Best(self.task, allow_slow=True, without_query=query.name)
            retrained = [
                s for s, own in zip(other.scorers, self.scorers, strict=True) if s.key != own.key
            ]
            columns = {scorer.name: scorer.score(whole.evidence.candidates) for scorer in retrained}
            yield f"best - {query.name}.rq", changed(columns)


def _distributions(evidence: Evidence, fit: Combiner) -> tuple[np.ndarray, np.ndarray]:
    """Over 0-7: if the pair is true, and with the chance that it is not."""
    if_true = fit.distribution(evidence.columns["features"], evidence.candidates.types)
    true = evidence.columns["true"][:, None]
    return if_true, true * if_true + (1 - true) * (LEVELS == 0)


def _asked_features(labelled: Labelled) -> np.ndarray:
    return labelled.evidence.columns["features"][labelled.evidence.asked]

"""`--method best`: how its evidence is gathered and judged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb import PathLike
from kb.store import Arrays, Kind, Scope
from kb.text import corpus_of, description_corpus
from triplescore.best import shipped
from triplescore.best.combiner import Combiner
from triplescore.best.decoding import LEVELS, decode
from triplescore.best.description_clues import description_clues
from triplescore.best.embeddings import SentenceModel, embedding_similarity
from triplescore.best.inputs import TOPICS, combiner_inputs, inputs_of, signals_of
from triplescore.best.prominence import fit_prominence, prominence
from triplescore.best.text_clues import topic_similarity, trigger_counts
from triplescore.best.truth import chance_of_truth, fit_truth
from triplescore.best.type_statistics import count_types, holders_of, naming_rate
from triplescore.candidates import Candidates
from triplescore.evidence import Evidence, Observations, Reason, ScoredEvidence, Verdict
from triplescore.human_scores import loaded_scores
from triplescore.method import Method
from triplescore.scorers import find_scorers
from triplescore.scorers.signals import design
from triplescore.scoring_queries import refuse_slow_queries, scoring_queries
from triplescore.task import Task
from triplescore.triggers import KINDS, lexicon_key

_REASONS_SHOWN = 6


class Best(Method[Combiner]):
    name = "best"
    trigger_kinds = KINDS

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
        kinds = find_scorers(self.name)
        super().__init__(task, [kind(task, True, tuple(self.queries)) for kind in kinds])
        self.sentence_model = None
        if embeddings:
            self.sentence_model = SentenceModel(None if embeddings is True else Path(embeddings))
        self.inputs = inputs_of(self.scorers, bool(embeddings))
        self.expected_weights = {name: weight for name, weight, _ in self.inputs}
        self._classifiers = [scorer.name for scorer in self.scorers if scorer.is_probability]
        self._key = lexicon_key(), [(scorer.name, scorer.key) for scorer in self.scorers]
        default = shipped.default_combiner(with_embeddings=bool(embeddings))
        self._default = default.covering(self.expected_weights)

    def clues(self, candidates: Candidates) -> Observations:
        task, corpus = self.task, corpus_of(self.task.revision)
        rows = corpus.rows(candidates.entities)
        descriptions = description_corpus(task.revision)
        return description_clues(task, candidates) | {
            "words": np.append(np.diff(corpus.counts.indptr), 0)[rows],
            "trigger_count": trigger_counts(task, candidates),
            "text_topic": topic_similarity(task, corpus, Scope.CORPUS, candidates),
            "description_topic": topic_similarity(task, descriptions, Scope.GRAPH, candidates),
        }

    def _model(self, name: str, fit: Callable[[Observations], Arrays]) -> Arrays:
        observed = self.stored_observations
        return self.task.arrays(f"best/{name}", self._key, lambda: fit(observed))

    @cached_property
    def _statistics(self) -> Arrays:
        return self._model("type-statistics", partial(count_types, self.task))

    @cached_property
    def _prominence(self) -> Arrays:
        stored, random = self.task.stored, self.task.random("prominence")
        return self._model(
            "prominence", partial(fit_prominence, self.scorers, stored, random=random)
        )

    @cached_property
    def _truth(self) -> Arrays:
        fit = partial(fit_truth, self.task, self._classifiers, self._statistics)
        return self._model("truth", partial(fit, observe=self.observe))

    def complete(self, evidence: Evidence) -> Evidence:
        """Add what follows from the raw evidence: `features`, and the chance that it is `true`."""
        candidates, raw = evidence.candidates, dict(evidence.observed)
        if self.sentence_model and "embedding" not in raw:
            raw["embedding"] = embedding_similarity(self.task, self.sentence_model, candidates)
        inputs = combiner_inputs(
            self.scorers,
            raw,
            candidates,
            prominence(self._prominence, candidates, signals_of(self.scorers, raw, candidates)),
            holders_of(self._statistics, candidates.types),
            naming_rate(self._statistics, candidates.types),
        )
        raw["features"] = design(inputs, list(self.expected_weights))
        raw["true"] = chance_of_truth(
            self._truth, self._classifiers, self._statistics, candidates, raw, evidence.is_stored
        )
        return replace(evidence, observed=raw)

    def fit_default(self, scored: Sequence[ScoredEvidence]) -> Combiner:
        """A combiner for any relation, from the human scores of several."""
        matrix = np.concatenate([_asked_features(part) for part in scored])
        scores = np.concatenate([part.scores for part in scored])
        return Combiner.fit(self.expected_weights, matrix, scores)

    def default_saw(self, entities: np.ndarray) -> np.ndarray:
        return shipped.was_fitted_on(self.task.revision.names.labels(entities))

    def fit(self, scored: ScoredEvidence, start: Combiner | None = None) -> Combiner:
        types = scored.evidence.candidates.types[scored.evidence.asked]
        return (start or self._default).refine(_asked_features(scored), scored.scores, types)

    @cached_property
    def fitted(self) -> Combiner:
        def refine() -> Arrays:
            refined = self.fit(self.scored(loaded_scores(self.task)))
            return {
                name: getattr(refined, name) for name in ("weights", "cuts", "types", "offsets")
            }

        human = self.task.revision.sources.digests(Kind.HUMAN_SCORES)
        model = self.sentence_model and self.sentence_model.key
        key = (self._key, human, self._default.to_json(), model)
        return replace(self._default, **self.task.arrays("best/combiner", key, refine))  # type: ignore[arg-type]

    def judge(self, evidence: Evidence, fit: Combiner) -> Verdict:
        raw, (if_true, distribution) = evidence.observed, _distributions(evidence, fit)
        expected = (distribution * LEVELS).sum(axis=1)
        spread = np.sqrt((distribution * (LEVELS - expected[:, None]) ** 2).sum(axis=1))
        answers = [~np.isnan(raw[s.name]) for s in self.scorers if not s.always_answers]
        has_evidence = np.any(
            [*answers, raw["described"], raw["in_qualifier"], raw["words"]], axis=0
        )
        score = decode(if_true, raw["true"], evidence.candidates)
        return Verdict(score, expected, spread, has_evidence)

    def breakdown(self, evidence: Evidence) -> dict[str, Any]:
        combiner, (row,) = self.fitted, evidence.asked
        weights: Counter[str] = Counter()
        parts = combiner.contributions(evidence.observed["features"][row])
        for (_, _, reason), weight in zip(self.inputs, parts.tolist(), strict=True):
            weights.update({reason: weight})
        offset = combiner.offsets_of(evidence.candidates.types[evidence.asked]).item()
        weights.update({"human scores of this type": offset})
        strongest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:_REASONS_SHOWN]
        return {
            "distribution": _distributions(evidence, combiner)[1][row].tolist(),
            "chance_true": float(evidence.observed["true"][row]),
            "reasons": [Reason(*item) for item in strongest if item[1]],
        }

    def variants(self, scores: pl.DataFrame) -> Iterator[tuple[str, ScoredEvidence]]:
        """The scored evidence with one scorer, one kind of clue or one query file left out."""
        whole = self.scored(scores)
        raw = whole.evidence.observed
        silenced = {scorer.title: [scorer.name] for scorer in self.scorers}
        silenced["trigger words"] = [
            *("named_at", "named_in_first", "hinted", "hinted_in_first"),
            *("any_named_in_first", "in_qualifier", "trigger_count"),
        ]
        silenced["topics"] = list(TOPICS)
        if self.sentence_model:
            silenced["embeddings"] = ["embedding"]

        def changed(columns: Observations) -> ScoredEvidence:
            evidence = replace(whole.evidence, observed=raw | columns)
            return ScoredEvidence(self.complete(evidence), whole.scores)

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
    if_true = fit.distribution(evidence.observed["features"], evidence.candidates.types)
    true = evidence.observed["true"][:, None]
    return if_true, true * if_true + (1 - true) * (LEVELS == 0)


def _asked_features(scored: ScoredEvidence) -> np.ndarray:
    return scored.evidence.observed["features"][scored.evidence.asked]

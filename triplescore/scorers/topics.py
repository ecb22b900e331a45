"""How close an entity's text is to the texts that use a type's name.

With so few topics it sees fields, not types: a rapper's text is close to "record producer".
"""

from __future__ import annotations

import numpy as np

from kb.arrays import positions
from kb.store import Scope
from kb.text import Corpus, description_corpus
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import words
from triplescore.scorers.base import Scorer
from triplescore.task import MODEL_VERSION
from triplescore.triggers import lexicon_key, triggers_of

TOPICS = 32
_TOPIC_WORDS = 20_000
_TOPIC_TEXTS = 30_000


class Topics(Scorer):
    name = "topics"
    position = 4
    gist = "What is written about {name} suits"

    @property
    def key(self) -> object:
        return lexicon_key()

    def observe(self, candidates: Candidates) -> Observations:
        described = self._similarity(
            description_corpus(self.task.revision), Scope.GRAPH, candidates
        )
        return {
            self.name: described,
            "text_topic": self._similarity(self.corpus, Scope.CORPUS, candidates),
        }

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        lead = candidates.above_mean(observed["text_topic"])
        return super().signals(observed, candidates) | {"text_topic": lead}

    def answers(self, observed: Observations) -> np.ndarray:
        return super().answers(observed) | ~np.isnan(observed["text_topic"])

    def _similarity(self, corpus: Corpus, scope: Scope, candidates: Candidates) -> np.ndarray:
        task = self.task
        similarity = np.full(len(candidates), np.nan)
        rows, by_type = corpus.rows(candidates.entities), candidates.by_type()
        if (rows < 0).all():
            return similarity
        key = MODEL_VERSION, task.seed
        model = task.revision.cache.arrays(
            scope, "topics", key, lambda: _fit_topics(corpus, task.lots(corpus.entities, "topics"))
        )
        labels = task.revision.names.labels([type for type, _ in by_type])
        names = [[t.phrase for t in triggers_of(label) if t.kind == "name"] for label in labels]
        for (_, own), columns in zip(
            by_type, words.columns_of(corpus, names, whole=False), strict=True
        ):
            known = positions(model["columns"], columns)
            if (known >= 0).any():
                own = own[rows[own] >= 0]
                direction = _unit_rows(model["words"][known[known >= 0]].sum(axis=0))
                similarity[own] = (model["texts"][rows[own]] * direction).sum(axis=1)
        return similarity


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _fit_topics(corpus: Corpus, lots: np.ndarray) -> dict[str, np.ndarray]:
    """Latent semantic analysis. A word's vector is the sum of those of the texts that use it."""
    from sklearn.utils.extmath import randomized_svd

    everyone = np.arange(len(corpus.entities))
    sample = corpus.counts[np.sort(np.argsort(lots, kind="stable")[:_TOPIC_TEXTS])]
    frequency = np.bincount(sample.indices, minlength=sample.shape[1])
    columns = words.most_frequent(frequency, _TOPIC_WORDS)
    idf = words.smooth_idf(frequency[columns], sample.shape[0])
    weighted = words.tf_idf(sample[:, columns], idf, damped=True).astype(np.float32)
    del sample
    basis = randomized_svd(weighted, min(TOPICS, *weighted.shape), n_iter=3, random_state=0)[2].T
    centre = _unit_rows(weighted @ basis).mean(axis=0)
    texts = np.zeros((len(everyone), basis.shape[1]), dtype=np.float32)
    word_vectors = np.zeros_like(basis)
    for block, counts in words.blocks(corpus, everyone):
        weighted = words.tf_idf(counts[:, columns], idf, damped=True).astype(np.float32)
        texts[block] = _unit_rows(_unit_rows(weighted @ basis) - centre)
        word_vectors += weighted.T @ texts[block]
    return {"columns": columns, "texts": texts, "words": word_vectors}

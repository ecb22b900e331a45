"""How close an entity's text is to the texts that use a type's name.

With so few topics it sees fields, not types: a rapper's text is close to "record producer".
"""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from kb import once, one_blas_thread
from kb.arrays import column_counts, commonest, moved_columns
from kb.io import digest, digest_of_arrays
from kb.store import Arrays
from kb.text import Corpus, description_corpus
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import words
from triplescore.scorers.base import Scorer
from triplescore.task import MODEL_VERSION
from triplescore.triggers import lexicon_key, triggers_of

TOPICS = 32
_SPARE_DIRECTIONS, _ROUNDS = 10, 4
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
        described = description_corpus(self.task.revision)
        return {
            self.name: self._similarity("descriptions", described, candidates),
            "text_topic": self._similarity("texts", self.corpus, candidates),
        }

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        lead = candidates.above_mean(observed["text_topic"])
        return super().signals(observed, candidates) | {"text_topic": lead}

    def answers(self, observed: Observations) -> np.ndarray:
        return super().answers(observed) | ~np.isnan(observed["text_topic"])

    @once
    def _models(self) -> dict[str, Arrays]:
        return {}

    def _model(self, name: str, corpus: Corpus) -> Arrays:
        """With the `places` of the corpus's columns among its words."""
        task = self.task

        def fit() -> Arrays:
            with one_blas_thread():
                return _fit_topics(corpus, task.sample(corpus.entities, _TOPIC_TEXTS, "topics"))

        def basis() -> str:
            return digest(corpus.basis, digest_of_arrays(task.fingerprints(corpus.entities)))

        def shared() -> Arrays:
            """They depend on the text alone, so one fit serves all relations and most changes."""
            key = MODEL_VERSION, task.seed
            return task.revision.cache.arrays(self.scope, f"topics-of-{name}", key, fit, basis)

        if name not in self._models:
            model = self.trained(name, shared)
            spelt = pl.Series(model["spellings"].tobytes().decode().split("\n"))
            columns, places = (
                corpus.columns_of(spelt),
                np.full(corpus.counts.shape[1], -1, np.int32),
            )
            places[columns[columns >= 0]] = np.flatnonzero(columns >= 0)
            self._models[name] = model | {"places": places}
        return self._models[name]

    def _similarity(self, name: str, corpus: Corpus, candidates: Candidates) -> np.ndarray:
        similarity = np.full(len(candidates), np.nan)
        rows = corpus.rows(candidates.entities)
        if not len(known := np.flatnonzero(rows >= 0)):
            return similarity
        model = self._model(name, corpus)
        types, of_type = np.unique(candidates.types[known], return_inverse=True)
        labels = self.task.revision.names.labels(types)
        names = [[t.phrase for t in triggers_of(label) if t.kind == "name"] for label in labels]
        directions = np.full((len(types), model["basis"].shape[1]), np.nan, np.float32)
        for at, columns in enumerate(words.columns_of(corpus, names, whole=False)):
            if (places := model["places"][columns]).max(initial=-1) >= 0:
                directions[at] = _unit_rows(model["words"][places[places >= 0]].sum(axis=0))
        rows, of_text = np.unique(rows[known], return_inverse=True)
        texts = np.empty((len(rows), directions.shape[1]), np.float32)
        for block, counts in words.blocks(corpus, rows):
            counts = moved_columns(counts, model["places"], len(model["idf"]))
            weighted = words.tf_idf(counts, model["idf"], damped=True)
            texts[block] = _unit_rows(_unit_rows(weighted @ model["basis"]) - model["centre"])
        similarity[known] = np.einsum("ij,ij->i", texts[of_text], directions[of_type])
        return similarity


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _main_directions(rows: sparse.csr_array) -> np.ndarray:
    """A randomised SVD. Importing scikit-learn's takes longer than running this."""
    from scipy import linalg

    size = rows.shape[1], min(TOPICS + _SPARE_DIRECTIONS, *rows.shape)
    span = np.random.default_rng(0).standard_normal(size, np.float32)
    for _ in range(_ROUNDS):
        span = linalg.qr(rows.T @ (rows @ span), mode="economic")[0]
    texts = rows @ span
    return span @ linalg.eigh(texts.T @ texts)[1][:, ::-1][:, :TOPICS]


def _fit_topics(corpus: Corpus, entities: np.ndarray) -> Arrays:
    """Latent semantic analysis. A word's vector is the sum of those of the texts that use it."""
    sample = corpus.counts_of(corpus.rows(entities))
    frequency = column_counts(sample)
    columns = commonest(frequency, _TOPIC_WORDS)
    idf = words.smooth_idf(frequency[columns], sample.shape[0]).astype(np.float32)
    weighted = words.tf_idf(sample[:, columns].astype(np.float32), idf, damped=True)
    del sample
    basis = _main_directions(weighted)
    texts = _unit_rows(weighted @ basis)
    centre = texts.mean(axis=0)
    return {
        "spellings": np.frombuffer("\n".join(corpus.spell(columns)).encode(), np.uint8),
        "idf": idf,
        "basis": np.ascontiguousarray(basis),
        "centre": centre,
        "words": weighted.T @ _unit_rows(texts - centre),
    }

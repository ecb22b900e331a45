"""How much an entity's text uses a type's words, and how close it is to texts that do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from kb.arrays import positions
from kb.store import Scope
from kb.text import WORD, Corpus, corpus_of
from triplescore.candidates import Candidates
from triplescore.scorers import words
from triplescore.task import MODEL_VERSION, Task
from triplescore.triggers import triggers_of

TOPICS = 32
_TOPIC_WORDS = 20_000
_TOPIC_TEXTS = 30_000


def _columns_of(
    corpus: Corpus, phrases: Sequence[Sequence[str]], *, whole: bool
) -> list[np.ndarray]:
    """For each list, the corpus columns of its one-word phrases, or unless `whole` of all words."""
    flat = pl.DataFrame({"phrase": phrases}, schema={"phrase": pl.List(pl.String)}).with_row_index()
    word = pl.col("phrase").str.to_lowercase()
    flat = flat.explode("phrase").select(
        "index", word=word if whole else word.str.extract_all(WORD)
    )
    flat = (flat if whole else flat.explode("word")).drop_nulls()
    found = flat.with_columns(column=corpus.columns_of(flat["word"])).filter(pl.col("column") >= 0)
    by_list = dict(found.group_by("index").agg(pl.col("column").unique().sort()).rows())
    return [np.array(by_list.get(index, []), dtype=np.int32) for index in range(len(phrases))]


def trigger_counts(task: Task, candidates: Candidates) -> np.ndarray:
    """How many of the words in the entity's associated text are trigger words of the type."""
    corpus, by_type = corpus_of(task.revision), candidates.by_type()
    rows = corpus.rows(candidates.entities)
    counts = np.full(len(candidates), np.nan)
    if (rows < 0).all():
        return counts
    labels = task.revision.names.labels([type for type, _ in by_type])
    phrases = [[trigger.phrase for trigger in triggers_of(label)] for label in labels]
    for (_, own), columns in zip(by_type, _columns_of(corpus, phrases, whole=True), strict=True):
        own = own[rows[own] >= 0]
        for block, text in words.blocks(corpus, rows[own]):
            counts[own[block]] = text[:, columns].sum(axis=1)
    return counts


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _fit_topics(corpus: Corpus, seed: int) -> dict[str, np.ndarray]:
    """Latent semantic analysis. A word's vector is the sum of those of the texts that use it."""
    from sklearn.utils.extmath import randomized_svd

    everyone = np.arange(len(corpus.entities))
    sample = corpus.counts[
        np.sort(np.random.default_rng(seed).permutation(everyone)[:_TOPIC_TEXTS])
    ]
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


def topic_similarity(
    task: Task, corpus: Corpus, scope: Scope, candidates: Candidates
) -> np.ndarray:
    """The cosine between the entity's text and texts that use the type's name.

    With so few topics it sees fields, not types: a rapper's text is close to "record producer".
    """
    similarity = np.full(len(candidates), np.nan)
    rows, by_type = corpus.rows(candidates.entities), candidates.by_type()
    if (rows < 0).all():
        return similarity
    key = MODEL_VERSION, task.seed
    model = task.revision.cache.arrays(scope, "topics", key, lambda: _fit_topics(corpus, task.seed))
    labels = task.revision.names.labels([type for type, _ in by_type])
    names = [[t.phrase for t in triggers_of(label) if t.kind == "name"] for label in labels]
    for (_, own), columns in zip(by_type, _columns_of(corpus, names, whole=False), strict=True):
        known = positions(model["columns"], columns)
        if (known >= 0).any():
            own = own[rows[own] >= 0]
            direction = _unit_rows(model["words"][known[known >= 0]].sum(axis=0))
            similarity[own] = (model["texts"][rows[own]] * direction).sum(axis=1)
    return similarity

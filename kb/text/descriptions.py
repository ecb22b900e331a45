"""Descriptions as a corpus of their own."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

from kb.parallel import spread
from kb.revision import Revision, per_revision
from kb.store.manifest import Scope
from kb.text.corpus import Corpus, write_corpus
from kb.text.tokens import join, tokenise

_BATCH_TEXTS = 20_000


@per_revision
def description_corpus(revision: Revision) -> Corpus:
    def build(folder: Path) -> None:
        table = revision.names.description_table
        texts = table.select(entity=pl.col("node").cast(pl.String), text="description").collect()
        total = join(spread(tokenise, texts.iter_slices(_BATCH_TEXTS), "Splitting words"))
        write_corpus(folder, total, total.names.cast(pl.Int32).to_numpy(), np.zeros(1, dtype=int))

    return Corpus(revision.cache.folder(Scope.GRAPH, "description-corpus", None, build), [])

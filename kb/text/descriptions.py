"""Descriptions as a corpus of their own."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

from kb.io.files import digest_of_arrays
from kb.parallel import spread
from kb.revision import Revision, per_revision
from kb.store.manifest import Scope
from kb.text.corpus import Corpus, write_corpus
from kb.text.tokens import join, tokenise

_BATCH_TEXTS = 20_000


@per_revision
def description_corpus(revision: Revision) -> Corpus:
    texts = revision.names.description_table.select(text="description")

    def build(folder: Path) -> None:
        rows = texts.with_columns(entity=pl.row_index().cast(pl.String)).collect()
        with revision.cache.workspace() as scratch:
            total = join(
                spread(tokenise, rows.iter_slices(_BATCH_TEXTS), "Splitting words"), scratch
            )
            write_corpus(folder, total, total.names.cast(pl.Int32).to_numpy(), np.zeros(1, int))

    def basis() -> str:
        return digest_of_arrays(texts.select(pl.col("text").hash()).collect().to_series())

    folder = revision.cache.folder(Scope.GRAPH, "description-corpus", None, build, basis)
    return Corpus(folder, [], revision.names.described)

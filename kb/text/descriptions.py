"""Descriptions as a corpus of their own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.parallel import spread
from kb.store.manifest import Scope
from kb.text.corpus import Corpus, write_corpus
from kb.text.tokens import join, tokenise

if TYPE_CHECKING:
    from kb.state import State

_BATCH_TEXTS = 20_000


def description_corpus(state: State) -> Corpus:
    def build(folder: Path) -> None:
        table = state.names.description_table
        texts = table.select(entity=pl.col("node").cast(pl.String), text="description").collect()
        total = join(spread(tokenise, texts.iter_slices(_BATCH_TEXTS), "Splitting words"))
        write_corpus(folder, total, total.names.cast(pl.Int32).to_numpy(), np.zeros(1, dtype=int))

    return Corpus(state.cache.folder(Scope.GRAPH, "description-corpus", None, build), [])

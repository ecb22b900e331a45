"""Where an entity's description names its candidate types."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from kb.arrays import positions
from triplescore.candidates import Candidates
from triplescore.task import Task
from triplescore.triggers.matching import find_triggers
from triplescore.triggers.sentences import SentenceSplitter


def is_described(task: Task, entities: np.ndarray) -> np.ndarray:
    return positions(task.revision.names.described, entities) >= 0


def first_sentence_ends(texts: Sequence[str]) -> np.ndarray:
    return np.array(list(map(SentenceSplitter().first_sentence_end, texts)), dtype=np.int64)


def find_types(task: Task, texts: Sequence[str], types: np.ndarray) -> pl.DataFrame:
    """The true matches of all of the task's types and of `types`, with `type` as a node."""
    known = pl.Series(np.union1d(task.types, types), dtype=pl.Int32)
    found = find_triggers(texts, task.revision.names.labels(known)).filter(nested=False)
    return found.with_columns(type=known.gather(found["type"]))


def find_mentions(task: Task, candidates: Candidates) -> pl.DataFrame:
    """Each trigger word in the descriptions: `entity`, `start`, `end`, `kind`, `in_first`.

    `row` is the candidate that it speaks for, or null if it names some other type of the task.
    """
    entities = np.unique(candidates.entities)
    texts = [text or "" for text in task.revision.names.descriptions(entities)]
    found = find_types(task, texts, candidates.types)
    ends = pl.Series(first_sentence_ends(texts)).gather(found["text"])
    found = found.with_columns(
        entity=pl.Series(entities).gather(found["text"]),
        in_first=pl.col("start") < ends,
        is_known=pl.col("type").is_in(pl.Series(task.types).implode()),
    )
    rows = pl.DataFrame({"entity": candidates.entities, "type": candidates.types})
    rows = rows.with_row_index("row").cast({"type": pl.Int32})
    return found.join(rows, on=["entity", "type"], how="left").sort("row", "start")

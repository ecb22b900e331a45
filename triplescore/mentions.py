"""Where an entity's description names its candidate types."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kb.arrays import positions
from kb.state import State
from kb.store.manifest import Scope
from triplescore.candidates import Candidates
from triplescore.task import Task
from triplescore.triggers import SentenceSplitter, find_triggers


def is_described(task: Task, entities: np.ndarray) -> np.ndarray:
    return positions(task.state.names.described, entities) >= 0


def _splitter(state: State) -> SentenceSplitter:
    def build(folder: Path) -> None:
        texts = state.names.description_table.select("description").collect().to_series()
        (folder / "punkt.json").write_text(
            SentenceSplitter.train(texts.to_list()).to_json(), "utf-8"
        )

    folder = state.cache.folder(Scope.GRAPH, "sentence-splitter", None, build)
    return SentenceSplitter.from_json((folder / "punkt.json").read_text("utf-8"))


def first_sentence_ends(task: Task, entities: np.ndarray) -> np.ndarray:
    """Where the first sentence of each entity's description ends; 0 without a description."""

    def find(nodes: np.ndarray) -> np.ndarray:
        texts = task.state.names.descriptions(nodes)
        if not any(texts):
            return np.zeros(len(texts), dtype=np.int64)
        splitter = _splitter(task.state)
        return np.array([splitter.first_sentence_end(text) if text else 0 for text in texts])

    kept = task.arrays("first-sentences", None, lambda: {"ends": find(task.entities)}, Scope.GRAPH)
    rows = positions(task.entities, entities)
    ends = kept["ends"][rows]
    ends[rows < 0] = find(entities[rows < 0])
    return ends


def find_types(task: Task, texts: Sequence[str], types: np.ndarray) -> pl.DataFrame:
    """`find_triggers` for all of the task's types and for `types`, with `type` as a node.

    A type from outside the task is matched on its own, so that it changes no other's matches.
    """
    names = task.state.names
    labels = names.labels(task.types)
    found = find_triggers(texts, labels)
    parts = [found.with_columns(type=pl.Series(task.types).gather(found["type"]).cast(pl.Int32))]
    outside = np.setdiff1d(types, task.types)
    for type, label in zip(outside, names.labels(outside), strict=True):
        found = find_triggers(texts, [*labels, label]).filter(pl.col("type") == len(labels))
        parts.append(found.with_columns(type=pl.lit(int(type), pl.Int32)))
    return pl.concat(parts)


def find_mentions(task: Task, candidates: Candidates) -> pl.DataFrame:
    """Each trigger word in the descriptions: `entity`, `start`, `end`, `kind`, `in_first`.

    `row` is the candidate that it speaks for, or null if it names some other type of the task.
    """
    entities = np.unique(candidates.entities)
    texts = [text or "" for text in task.state.names.descriptions(entities)]
    found = find_types(task, texts, candidates.types)
    ends = pl.Series(first_sentence_ends(task, entities)).gather(found["text"])
    found = found.with_columns(
        entity=pl.Series(entities).gather(found["text"]),
        in_first=pl.col("start") < ends,
        is_known=pl.col("type").is_in(pl.Series(task.types).implode()),
    )
    rows = pl.DataFrame({"entity": candidates.entities, "type": candidates.types})
    rows = rows.with_row_index("row").cast({"type": pl.Int32})
    return found.join(rows, on=["entity", "type"], how="left").sort("row", "start")

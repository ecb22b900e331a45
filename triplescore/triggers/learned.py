"""Trigger words that the store's own descriptions teach, such as "President" for Politician.

They are sought in a description's opening: its first sentence, up to the first type that it names.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from kb.store import Arrays
from kb.text import split_words
from triplescore.candidates import Candidates
from triplescore.task import Task
from triplescore.triggers.mentions import first_sentence_ends

# A word stands for a type if, of the openings that use it, at least this many and this share are
# about the type's holders, and that share is this many times the usual one.
_LEAST_AGREEING, _LEAST_SHARE, _LEAST_LIFT = 10, 0.6, 4
_SAMPLE = 60_000


def _opening_words(task: Task, entities: np.ndarray, named: pl.DataFrame) -> pl.DataFrame:
    """Each `word` of each `entity`'s `opening`, but for numbers and the entity's own name."""
    names = task.revision.names
    texts = [text or "" for text in names.descriptions(entities)]
    rows = pl.DataFrame(
        [entities, texts, first_sentence_ends(texts), names.labels(entities)],
        {"entity": pl.Int32, "opening": pl.String, "end": pl.Int64, "word": pl.String},
        orient="col",
    ).join(named.group_by("entity").agg(pl.min("start")), on="entity", how="left")
    opening = pl.col("opening").str.head(pl.min_horizontal("start", "end"))
    words = split_words(rows.select("entity", opening, word=opening)).unique(["entity", "word"])
    words = words.join(
        split_words(rows.select("entity", "word")), on=["entity", "word"], how="anti"
    )
    return words.filter(~pl.col("word").str.contains(r"\d"))


def _pairs(candidates: Candidates) -> pl.DataFrame:
    return pl.DataFrame({"entity": candidates.entities, "type": candidates.types}).cast(pl.Int32)


def learn_triggers(task: Task, named: pl.DataFrame) -> Arrays:
    """`named` has the `entity` and `start` of each place where the lexicon finds a type."""
    described = np.intersect1d(task.entities, task.revision.names.described)
    sample = pl.Series(task.sample(described, _SAMPLE, "triggers"), dtype=pl.Int32)
    words = _opening_words(task, sample.to_numpy(), named)
    words = words.select("entity", "word", cases=pl.len().over("word"))
    held = _pairs(task.stored).filter(pl.col("entity").is_in(sample.implode()))
    held = held.with_columns(usual=pl.len().over("type") / len(sample))
    share = pl.col("agreeing") / pl.col("cases")
    found = (
        words.filter(pl.col("cases") >= _LEAST_AGREEING)
        .join(held, on="entity")
        .group_by("word", "type", "cases", "usual")
        .len("agreeing")
        .filter(
            pl.col("agreeing") >= _LEAST_AGREEING,
            share >= pl.max_horizontal(_LEAST_SHARE, _LEAST_LIFT * pl.col("usual")),
        )
        .sort("word", "agreeing", "type")
        .unique("word", keep="last", maintain_order=True)
    )
    numbers = {name: found[name].to_numpy() for name in ("type", "agreeing", "cases")}
    return numbers | {"word": found["word"].to_numpy().astype(str)}


def find_learned(
    task: Task, learned: Arrays, candidates: Candidates, named: pl.DataFrame
) -> pl.DataFrame:
    """For each `row` of the candidates that has one, the first learned word, as a mention."""
    triggers = pl.DataFrame({name: np.asarray(values) for name, values in learned.items()})
    rows = _pairs(candidates).with_row_index("row").join(triggers, on="type", how="semi")
    words = _opening_words(task, rows["entity"].unique().to_numpy(), named)
    found = words.join(triggers, on="word").join(rows, on=["entity", "type"])
    before = pl.col("opening").str.to_lowercase().str.split(pl.col("word")).list.first()
    found = found.with_columns(start=before.str.len_chars().cast(pl.Int64)).sort(
        "row", "start", "word"
    )
    return found.unique("row", keep="first", maintain_order=True).select(
        "row",
        "entity",
        "start",
        "agreeing",
        "cases",
        end=pl.col("start") + pl.col("word").str.len_chars(),
        kind=pl.lit("learned"),
        in_first=True,
    )

"""How an entity's description, and the qualifier in its name, speak of each candidate type."""

from __future__ import annotations

import numpy as np
import polars as pl

from triplescore.candidates import Candidates, pair_keys
from triplescore.mentions import find_mentions, find_types, is_described
from triplescore.method import Columns
from triplescore.task import Task

# A trigger word of these kinds only hints at the type: "director" for a film director.
HINTING_KINDS = ("broader", "related")
# "German-born" and "of German descent" say where someone came from, not what they are.
_ORIGIN = r"^[- ](born|descent|origin|ancestry|extraction|heritage)\b"


def graded_mentions(task: Task, candidates: Candidates) -> pl.DataFrame:
    """`find_mentions`, with `names` true where the word states the type outright."""
    found = find_mentions(task, candidates)
    texts = task.state.names.descriptions(candidates.entities[found["row"].to_numpy()])
    after = pl.lit(pl.Series(texts, dtype=pl.String)).str.slice(pl.col("end"), 12)
    return found.with_columns(
        names=~pl.col("kind").is_in(HINTING_KINDS) & ~after.str.contains(_ORIGIN)
    )


def description_clues(task: Task, candidates: Candidates) -> Columns:
    found = graded_mentions(task, candidates)
    named = found.filter("names").unique("row", keep="first", maintain_order=True)
    position = np.full(len(candidates), np.nan)
    position[named["row"].to_numpy()] = named["start"].to_numpy()

    def has(mentions: pl.DataFrame) -> np.ndarray:
        return np.isin(np.arange(len(candidates)), mentions["row"].to_numpy())

    return {
        "described": is_described(task, candidates.entities),
        "named_at": position,
        "named_in_first": has(named.filter("in_first")),
        "hinted": has(found),
        "hinted_in_first": has(found.filter("in_first")),
        "in_qualifier": _in_qualifier(task, candidates),
    }


def _in_qualifier(task: Task, candidates: Candidates) -> np.ndarray:
    """Whether the type is what tells the entity from its namesakes, as in "Sam Lee (actor)"."""
    entities = np.unique(candidates.entities)
    labels = pl.Series(task.state.names.labels(entities), dtype=pl.String)
    qualifiers = labels.str.extract(r"\(([^()]+)\)$").fill_null("")
    found = find_types(task, qualifiers.to_list(), candidates.types)
    keys = pair_keys(entities[found["text"].to_numpy()], found["type"].to_numpy())
    return np.isin(pair_keys(candidates.entities, candidates.types), keys)

"""How an entity's description, and the qualifier in its name, speak of each candidate type."""

from __future__ import annotations

import numpy as np
import polars as pl

from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations
from triplescore.task import Task
from triplescore.triggers import PAPER_KINDS
from triplescore.triggers.mentions import find_mentions, find_types, is_described

# "German-born" and "of German descent" say where someone came from, more than what they are.
_ORIGIN = r"^[- ](born|descent|origin|ancestry|extraction|heritage)\b"


def description_clues(task: Task, candidates: Candidates) -> Observations:
    # Other kinds of trigger word only hint at the type: "director" for a film director.
    everything = find_mentions(task, candidates).with_columns(
        names=pl.col("kind").is_in(PAPER_KINDS)
    )
    found = everything.drop_nulls("row")
    named = found.filter("names")
    texts = pl.Series(task.revision.names.descriptions(named["entity"].to_numpy()), dtype=pl.String)
    is_origin = pl.lit(texts).str.slice(pl.col("end"), 12).str.contains(_ORIGIN)
    # An origin counts as named after all else in its description.
    place = pl.col("start") + is_origin * texts.str.len_chars()
    first = named.select("row", place=place).group_by("row").min()
    position = np.full(len(candidates), np.nan)
    position[first["row"].to_numpy()] = first["place"].to_numpy()

    def has(mentions: pl.DataFrame) -> np.ndarray:
        return np.isin(np.arange(len(candidates)), mentions["row"].to_numpy())

    typed = everything.filter("names", "in_first", "is_known")["entity"].to_numpy()
    return {
        "described": is_described(task, candidates.entities),
        "any_named_in_first": np.isin(candidates.entities, typed),
        "named_at": position,
        "named_in_first": has(named.filter("in_first")),
        "hinted": has(found),
        "hinted_in_first": has(found.filter("in_first")),
        "in_qualifier": _in_qualifier(task, candidates),
    }


def _in_qualifier(task: Task, candidates: Candidates) -> np.ndarray:
    """Whether the type is what tells the entity from its namesakes, as in "Sam Lee (actor)"."""
    entities = np.unique(candidates.entities)
    labels = pl.Series(task.revision.names.labels(entities), dtype=pl.String)
    qualifiers = labels.str.extract(r"\(([^()]+)\)$").fill_null("")
    found = find_types(task, qualifiers.to_list(), candidates.types)
    keys = pair_keys(entities[found["text"].to_numpy()], found["type"].to_numpy())
    return np.isin(pair_keys(candidates.entities, candidates.types), keys)

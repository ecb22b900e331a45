"""Write mentions as `wiki-sentences` does: `[Johnny_Depp|Depp]`."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from kb.revision import Revision
from kb.text.tokens import MENTION

_MARK = re.compile(MENTION)


def hide_marks(text: str) -> str:
    """Blank out the marks that a text already has, keeping every other character in place."""
    return _MARK.sub(lambda mark: "|" * len(mark[0]), text) if "|" in text else text


def mark_names(revision: Revision, nodes: np.ndarray) -> list[str]:
    """Each node's name if a load would take that for this very node, else its IRI."""
    names = pl.Series(revision.names.labels(nodes), dtype=pl.String).str.replace_all(" ", "_")
    meant = revision.names.candidates(names)
    is_safe = (meant.list.len() == 1) & (meant.list.first() == pl.Series(nodes))
    is_safe = is_safe.fill_null(False) & ~names.str.contains(r"[\[\]|\s\p{Cc}]")
    unsafe = (~is_safe).arg_true()
    iris = revision.snapshot.iris(nodes[unsafe.to_numpy()])
    return names.scatter(unsafe, pl.Series(iris, dtype=pl.String)).to_list()


def mark_up(revision: Revision, texts: Sequence[str], mentions: pl.DataFrame) -> list[str]:
    """`mentions` has (text, start, end, node) in text order."""
    nodes = np.unique(mentions["node"].to_numpy())
    names = dict(zip(nodes.tolist(), mark_names(revision, nodes), strict=True))
    marked = list(texts)
    pieces: list[str] = []
    done = 0
    is_last = pl.col("text").ne_missing(pl.col("text").shift(-1)).alias("is_last")
    columns = mentions.select("text", "start", "end", "node", is_last)
    for row, start, end, node, last in zip(*(column.to_list() for column in columns), strict=True):
        text = texts[row]
        pieces.append(f"{text[done:start]}[{names[node]}|{text[start:end]}]")
        done = end
        if last:
            marked[row] = "".join(pieces) + text[done:]
            pieces, done = [], 0
    return marked

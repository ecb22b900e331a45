"""Draw predicted against human scores, and each system's measures with their intervals."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb import InputError
from kb.io import replacing
from triplescore.evaluation.metrics import Quality
from triplescore.evaluation.summary import ANSWERED
from triplescore.scale import TOP_SCORE

_BETTER = {"acc": "higher", "asd": "lower", "tau": "lower"}


def check_can_draw(path: Path) -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise InputError("--plot needs an extra: pip install '.[plot]'.") from None
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.absolute().parent.is_dir():
        raise InputError.at(path, None, "give a .png, .svg or .pdf file in a folder that exists.")


def draw(summary: pl.DataFrame, triples: pl.DataFrame, path: Path) -> None:
    check_can_draw(path)
    from matplotlib.figure import Figure

    shown = summary.filter(triples=ANSWERED)
    if shown.is_empty():
        shown = summary.filter(triples="all")
    figure = Figure(figsize=(15, max(4.5, 0.32 * shown["system"].n_unique())), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(1, 2.2), squeeze=False)[0]
    _draw_counts(left.subplots(), triples.filter(system=triples["system"][0]))
    panels = right.subplots(1, 3, sharey=True)
    for axes, measure in zip(panels, Quality._fields, strict=True):
        _draw_measure(axes, shown, measure)
    panels[0].invert_yaxis()
    right.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)


def _draw_counts(axes: Any, triples: pl.DataFrame) -> None:
    counts = np.zeros((TOP_SCORE + 1, TOP_SCORE + 1))
    np.add.at(counts, (triples["predicted"], triples["human"]), 1 / triples["repeat"].n_unique())
    axes.imshow(counts, origin="lower", cmap="Blues")
    for (predicted, human), count in np.ndenumerate(counts):
        if round(count):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(human, predicted, round(count), ha="center", va="center", color=colour)
    axes.set(xlabel="human score", ylabel="predicted score", title=triples["system"][0])


def _draw_measure(axes: Any, rows: pl.DataFrame, measure: str) -> None:
    systems = rows["system"].unique(maintain_order=True).to_list()
    relations = rows.partition_by("relation", maintain_order=True)
    for number, own in enumerate(relations):
        place = np.array([systems.index(system) for system in own["system"]])
        place = place + 0.22 * (number - (len(relations) - 1) / 2)
        axes.hlines(
            place, own[f"{measure}_low"], own[f"{measure}_high"], color=f"C{number}", alpha=0.4
        )
        axes.plot(
            own[measure], place, "o", markersize=4, color=f"C{number}", label=own["relation"][0]
        )
    axes.set_yticks(range(len(systems)), systems, parse_math=False)
    axes.set_xlabel(f"{measure.upper()} ({_BETTER[measure]} is better)")
    axes.grid(axis="x", alpha=0.3)

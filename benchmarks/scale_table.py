"""The table of what was measured."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from benchmarks.timing import duration, gigabytes, markdown

Result = dict[str, Any]
Row = tuple[str, str, str]

# Each comparison's title and its baseline.
RATIOS = {
    "graph_load": ("graph load, with the snapshot", "Oxigraph's bare bulk load"),
    "sentences": ("sentences to matrix", "CountVectorizer, summed by person"),
    "paths_oxigraph": ("path features", "Oxigraph pair by pair"),
    "paths_duckdb": ("path features", "batched joins in DuckDB"),
    "classification": ("word classification", "LogisticRegressionCV with liblinear"),
    "mle": ("word MLE", "a NumPy loop over persons"),
    "whole_load": ("whole load", "bare bulk load plus CountVectorizer"),
}


def _ratio_row(name: str, figures: Result, data: str) -> Row:
    title, baseline = RATIOS[name]
    speedup = figures["baseline"] / figures["ours"]
    ratio = f"{speedup:,.{2 * (speedup < 100)}f}x as fast" if figures["same"] else "results differ"
    measured = f"{duration(figures['ours'])} against {duration(figures['baseline'])}: **{ratio}**"
    return f"{title}, against {baseline}", f"{data}; {figures['note']}", measured


def _cost(run: Result) -> str:
    return f"{duration(run['seconds'])}, peak {gigabytes(run['peak_bytes'])}"


def _warm_rows(result: Result) -> Iterator[Row]:
    figures = result["figures"]
    data = "{}; a median person ({typical:,} edges) / the best connected ({hub:,})"
    data = data.format(result["data"], **figures["degrees"])
    for way in ("command", "python"):
        for name, seconds in figures[way].items():
            title = f"warm `kb {name}`" + " from Python" * (way == "python")
            yield title, data, f"{duration(seconds['typical'])} / {duration(seconds['hub'])}"


def _rows(result: Result) -> Iterator[Row]:
    step, data, figures = result["step"], result["data"], result["figures"]
    if step == "paths":
        yield from (_ratio_row(f"paths_{name}", part, data) for name, part in figures.items())
    elif step in RATIOS:
        yield _ratio_row(step, figures, data)
    elif step in ("end_to_end", "bokchoy"):
        if "load" in figures:
            yield "`kb load`", data, _cost(figures["load"])
        command = "kb score" + " --method bokchoy" * (step == "bokchoy")
        yield f"`{command}`: train, score {figures['pairs']:,} pairs", data, _cost(figures["score"])
    elif step == "warm":
        yield from _warm_rows(result)
    else:
        yield "`kb --help`", "", duration(figures["seconds"])


def table(results: list[Result]) -> str:
    rows = [row for result in results for row in _rows(result)]
    machines = "; ".join(sorted({result["hardware"] for result in results}))
    return (
        f"{markdown(('step', 'data', 'measured'), rows)}\n\n"
        f"Wall-clock times on {machines}. Peak memory is the resident size of the process tree, "
        "mapped files included."
    )

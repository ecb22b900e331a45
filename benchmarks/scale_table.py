"""The targets, and the table that sets each beside what was measured."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from benchmarks.timing import duration, gigabytes, markdown

Result = dict[str, Any]
Row = tuple[str, str, str, str, str]

# Each comparison's title, its baseline, and the least speed-up that meets its target.
RATIOS = {
    "graph_load": ("graph load, with the snapshot", "Oxigraph's bare bulk load", 1 / 1.5),
    "sentences": ("sentences to matrix", "CountVectorizer, summed by person", 5),
    "paths_oxigraph": ("path features", "Oxigraph pair by pair", 20_000),
    "paths_duckdb": ("path features", "batched joins in DuckDB", 2),
    "classification": ("word classification", "LogisticRegressionCV with liblinear", 5),
    "mle": ("word MLE", "a NumPy loop over persons", 10),
    "whole_load": ("whole load", "bare bulk load plus CountVectorizer", 1),
}
FULL_SIZE = (45 * 60, 12e9)
BOKCHOY_ON_REAL_DATA = (10 * 60, 4e9)
MOST_GROWTH = 13
WARM_SECONDS = {"command": 2, "python": 0.1}
HELP_SECONDS = 0.3


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _ratio_row(name: str, figures: Result, data: str) -> Row:
    title, baseline, least = RATIOS[name]
    speedup = figures["baseline"] / figures["ours"]
    if least <= 1:
        ratio, target = f"{1 / speedup:.2f}x its time", f"at most {1 / least:g}x its time"
    else:
        ratio, target = f"{speedup:,.{2 * (speedup < 100)}f}x faster", f"{least:,}x faster"
    measured = f"{duration(figures['ours'])} against {duration(figures['baseline'])}: **{ratio}**"
    verdict = _verdict(speedup >= least) if figures["same"] else "**missed: results differ**"
    return f"{title}, against {baseline}", f"{data}; {figures['note']}", measured, target, verdict


def _cost_row(title: str, data: str, runs: list[Result], limits: tuple[int, float] | None) -> Row:
    seconds, peak = sum(run["seconds"] for run in runs), max(run["peak_bytes"] for run in runs)
    measured = f"{duration(seconds)}, peak {gigabytes(peak)}"
    if not limits:
        return title, data, measured, "", ""
    target = f"{limits[0] // 60} min, {limits[1] / 1e9:g} GB"
    return title, data, measured, target, _verdict(seconds <= limits[0] and 0 < peak <= limits[1])


def _warm_rows(result: Result) -> Iterator[Row]:
    figures = result["figures"]
    data = "{}; a median person ({typical:,} edges) / the best connected ({hub:,})"
    data = data.format(result["data"], **figures["degrees"])
    for way, limit in WARM_SECONDS.items():
        for name, seconds in figures[way].items():
            title = f"warm `kb {name}`" + " from Python" * (way == "python")
            measured = f"{duration(seconds['typical'])} / {duration(seconds['hub'])}"
            verdicts = " / ".join(_verdict(seconds[who] <= limit) for who in ("typical", "hub"))
            judged = (duration(limit), verdicts) if result["scale"] == 1 else ("", "")
            yield title, data, measured, *judged


def _rows(result: Result) -> Iterator[Row]:
    step, data, figures = result["step"], result["data"], result["figures"]
    if step == "paths":
        yield from (_ratio_row(f"paths_{name}", part, data) for name, part in figures.items())
    elif step in RATIOS:
        yield _ratio_row(step, figures, data)
    elif step == "end_to_end":
        load, score = figures["load"], figures["score"]
        yield _cost_row("`kb load`", data, [load], None)
        yield _cost_row(f"`kb score`: train, score {figures['pairs']:,} pairs", data, [score], None)
        limits = FULL_SIZE if result["scale"] == 1 else None
        yield _cost_row("load, train, score every pair", data, [load, score], limits)
    elif step == "bokchoy":
        title = f"`kb score --method bokchoy`: train, score {figures['pairs']:,} pairs"
        limits = None if result["scale"] else BOKCHOY_ON_REAL_DATA
        yield _cost_row(title, data, [figures["score"]], limits)
    elif step == "warm":
        yield from _warm_rows(result)
    else:
        seconds = figures["seconds"]
        verdict = _verdict(seconds <= HELP_SECONDS)
        yield "`kb --help`", "", duration(seconds), duration(HELP_SECONDS), verdict


def _growth_row(results: list[Result]) -> Row:
    totals = {
        result["scale"]: sum(result["figures"][part]["seconds"] for part in ("load", "score"))
        for result in results
        if result["step"] == "end_to_end"
    }
    measured, verdict = "not measured", ""
    if 0.1 in totals and 1 in totals:
        growth = totals[1] / totals[0.1]
        measured, verdict = f"time grows {growth:.1f}x", _verdict(growth <= MOST_GROWTH)
    return "1/10 to full size", "synthetic", measured, f"at most {MOST_GROWTH}x", verdict


def table(results: list[Result]) -> str:
    rows = [row for result in results for row in _rows(result)]
    if any(result["scale"] for result in results):
        rows.append(_growth_row(results))
    machines = "; ".join(sorted({result["hardware"] for result in results}))
    return (
        f"{markdown(('step', 'data', 'measured', 'target', 'verdict'), rows)}\n\n"
        f"Wall-clock times on {machines}. Peak memory is the resident size of the process tree, "
        "mapped files included."
    )

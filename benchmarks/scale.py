"""Measure kb against its baselines at several sizes, and print the table as Markdown.

Data, stores and results are kept in the work folder. The table has every result found there, so
steps can be run one at a time; `--steps` with no step only prints it.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

from benchmarks import scale_commands, scale_ratios
from benchmarks.scale_table import table
from benchmarks.timing import hardware
from benchmarks.workload import Workload
from kb.io.reporting import notify

RATIO_STEPS = {
    "graph_load": scale_ratios.graph_load,
    "sentences": scale_ratios.sentences,
    "paths": scale_ratios.paths,
    "classification": scale_ratios.classification,
    "mle": scale_ratios.mle,
    "whole_load": scale_ratios.whole_load,
}
SCALED_STEPS = {
    "bokchoy": scale_commands.bokchoy,
    "end_to_end": scale_commands.end_to_end,
    "warm": scale_commands.warm,
}
STEPS = RATIO_STEPS | SCALED_STEPS | {"help": scale_commands.usage}
FOR_REAL_DATA = ("whole_load", "bokchoy")


def measure(step: str, workload: Workload) -> None:
    notify(f"{step}: {workload.title}")
    workload.home.mkdir(parents=True, exist_ok=True)
    result = {
        "step": step,
        "data": workload.title,
        "scale": workload.scale,
        "hardware": hardware(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "load_average": os.getloadavg()[0],
    }
    # A process of its own, so that no step inherits another's heap or caches.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        result["figures"] = pool.submit(STEPS[step], workload).result()
    (workload.home / f"{step}.json").write_text(json.dumps(result, indent=1))


def _workloads(step: str, options: argparse.Namespace) -> list[Workload]:
    work = options.work.resolve()
    if step == "help":
        return [Workload(work / "help")]
    if options.data:
        return [Workload(work / f"real-{options.data.resolve().name}", real=options.data.resolve())]
    scales = sorted(options.scales) if step in SCALED_STEPS else [options.ratio_scale]
    return [Workload(work / f"synthetic-{scale:g}", scale) for scale in scales]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.01, 0.1, 1])
    parser.add_argument("--ratio-scale", type=float, default=0.1, help="for the baselines")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="real data, in place of scales")
    parser.add_argument(
        "--steps",
        nargs="*",
        choices=STEPS,
        help=f"default: all, but {' and '.join(FOR_REAL_DATA)} only with --data",
    )
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder.")
    usual = [step for step in STEPS if options.data or step not in FOR_REAL_DATA]
    for step in usual if options.steps is None else options.steps:
        for workload in _workloads(step, options):
            measure(step, workload)
    paths = [path for step in STEPS for path in sorted(options.work.glob(f"*/{step}.json"))]
    if not paths:
        sys.exit(f"{options.work} holds no results. Leave out --steps to measure everything.")
    print(table([json.loads(path.read_text()) for path in paths]))


if __name__ == "__main__":
    main()

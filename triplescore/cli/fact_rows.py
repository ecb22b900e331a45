"""Write rows of entity, relation, value and probability."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from triplescore.cli.output import write_table

if TYPE_CHECKING:
    import polars as pl


def write_facts(facts: pl.DataFrame, output: Path | None, format: str) -> None:
    import polars as pl

    # Significant digits, since small probabilities are ranked too.
    write_table(
        facts.with_columns(pl.col("probability").round_sig_figs(6)), output, format, header=False
    )

from __future__ import annotations

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kb import InputError
from kb.io import notify
from triplescore.cli.options import Output, Queries, Store, open_base
from triplescore.cli.output import FORMATS, choose_format, open_output, write_table

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from scipy import sparse

_MAX_TABLE_CELLS = 200_000_000


def features(
    entities: Annotated[
        Path, typer.Argument(help="Names or IRIs, one a row; for pair queries, two columns.")
    ],
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    query: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|FILE.rq...", help="Default: neighbours and hypernyms."),
    ] = None,
    output: Output = None,
    format: Annotated[
        str | None, typer.Option(help="npz, csv, tsv, parquet, json, jsonl or table.")
    ] = None,
    binary: Annotated[bool, typer.Option("--binary", help="Write 1 for every value.")] = False,
    min_frequency: Annotated[int, typer.Option(min=1, help="Drop features of fewer rows.")] = 1,
    max_features: Annotated[int | None, typer.Option(min=1, help="Keep the commonest.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PREDICATE", help="Hide it from every query.")
    ] = None,
    relation: Annotated[
        str | None, typer.Option(help="For pairs: hide each pair's own fact of this relation.")
    ] = None,
    queries: Queries = None,
    store: Store = None,
) -> None:
    """Write a row of features for each entity or pair in a file."""
    from kb import PathFeatures, SemanticFeatures
    from kb.io import read_table
    from kb.query import QueryLibrary

    format = choose_format(format, output, (*FORMATS, "npz"))
    if more and not query:
        raise InputError(f"Give one file of entities. If {more[0]} is a query, put --query first.")
    names = [*query, *(more or ())] if query else ["neighbours", "hypernyms"]
    is_pair = any(found.is_pair for found in map(QueryLibrary(queries).get, names))
    if relation and not is_pair:
        raise InputError("--relation is for pair queries. To hide a relation, use --exclude.")
    table = read_table(entities, ["entity", "type"] if is_pair else ["entity"])
    rows, base = table.drop("line"), open_base(store)
    options: dict[str, Any] = {
        "query_folders": queries or (),
        "binary": binary,
        "min_frequency": min_frequency,
        "max_features": max_features,
        "exclude": exclude or (),
    }
    transformer = (
        PathFeatures(base, names, relation=relation, **options)
        if is_pair
        else SemanticFeatures(base, names, **options)
    )
    nodes = transformer.resolve(rows, where=lambda row: f"{entities}, line {table['line'][row]}")
    iris = [base.revision.snapshot.iris(column) for column in nodes.T]
    with warnings.catch_warnings(record=True) as caught:
        matrix = transformer.fit_transform(list(zip(*iris, strict=True)))
    for warning in caught:
        notify(re.sub(r'relation="(.*)"\..*', r"--relation \1.", str(warning.message)))
    _write(rows, matrix, transformer.get_feature_names_out(), output, format)
    notify(f"{matrix.shape[0]:,} rows, {matrix.shape[1]:,} features.")


def _write(
    rows: pl.DataFrame,
    matrix: sparse.csr_matrix,
    names: np.ndarray,
    output: Path | None,
    format: str,
) -> None:
    import numpy as np
    import polars as pl

    if format == "npz":
        # The layout of scipy.sparse.save_npz, with the names of rows and columns beside it.
        parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
        parts |= {column.name: np.array(column.to_list(), dtype=str) for column in rows}
        with open_output(output) as file:
            np.savez_compressed(file, format=b"csr", feature_names=names.astype(str), **parts)
        return
    if matrix.shape[0] * matrix.shape[1] > _MAX_TABLE_CELLS:
        raise InputError(
            f"{matrix.shape[0]:,} rows by {matrix.shape[1]:,} features are too many for a table. "
            "Write a sparse file with -o FILE.npz, or prune with --min-frequency or --max-features."
        )
    is_whole = (matrix.data % 1 == 0).all() and np.abs(matrix.data).max(initial=0) < 2**31
    cells = (matrix.astype(np.int32) if is_whole else matrix).toarray(order="F")
    columns = [pl.Series(name, cells[:, at]) for at, name in enumerate(names)]
    write_table(rows.hstack(columns), output, format)

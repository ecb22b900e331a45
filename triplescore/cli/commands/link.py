from pathlib import Path
from typing import Annotated

import typer

from kb.io import notify
from triplescore.cli.options import Output, Store, open_base
from triplescore.cli.output import open_output


def link(
    files: Annotated[
        list[Path], typer.Argument(help="UTF-8 text, a sentence a line. - is standard input.")
    ],
    output: Output = None,
    ignore_case: Annotated[
        bool, typer.Option("--ignore-case", help="Also find names in the wrong case.")
    ] = False,
    min_share: Annotated[
        float,
        typer.Option(help="How often a form from loaded sentences must have meant the entity."),
    ] = 0.5,
    memory: Annotated[
        int, typer.Option(min=0, help="For how many lines a surname means the full name before it.")
    ] = 20,
    store: Store = None,
) -> None:
    """Mark the entities in plain text, in the format of wiki-sentences."""
    from contextlib import nullcontext

    from kb.io import check_output, compressing
    from kb.link import EntityLinker, link_files

    if output:
        check_output(output)
    linker = EntityLinker(
        open_base(store), ignore_case=ignore_case, min_share=min_share, memory=memory
    )
    paths = [Path("/dev/stdin") if str(path) == "-" else path for path in files]
    with (
        open_output(output) as file,
        compressing(output, file) if output else nullcontext(file) as stream,
    ):
        lines, marked = link_files(linker, paths, stream)
    notify(f"Marked entities in {marked:,} of {lines:,} lines.")

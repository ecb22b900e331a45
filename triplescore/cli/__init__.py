"""The `kb` command. Each file in `commands/` adds itself, and imports heavy code only when run."""

from __future__ import annotations

import os
import pkgutil
import sys
from importlib import import_module

import typer

from kb.errors import KbError
from triplescore.cli import commands


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Load a knowledge graph, make features from it, and score how well types fit.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    try:
        make_app()(prog_name="kb")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KbError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}.")

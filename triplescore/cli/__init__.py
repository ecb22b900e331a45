"""The `kb` command. Each file in `commands/` is found, and imports heavy code only when run."""

from __future__ import annotations

import ctypes
import gc
import os
import pkgutil
import signal
import sys
import threading
import time
import warnings
from importlib import import_module

import typer

from kb import KbError
from kb.io import notify
from triplescore.cli import commands
from triplescore.cli.output import printable

_SECONDS_TO_TIDY = 1.0
_OUT_OF_MEMORY = b"Error: out of memory. The store is as it was. Free some, or take less at once.\n"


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
        command = getattr(import_module(f"{commands.__name__}.{module.name}"), module.name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command()(command)
    return app


def _bound_interrupts() -> None:
    """End soon after Ctrl-C, even inside a native call that Python cannot interrupt.

    That is safe, since a store survives being killed at any moment.
    """
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)

    def watch() -> None:
        while os.read(heard, 1)[0] != signal.SIGINT:
            pass
        time.sleep(_SECONDS_TO_TIDY)
        if os.isatty(2):
            os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
        os._exit(130)

    threading.Thread(target=watch, daemon=True).start()


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _on_abort(_: int) -> None:
    """Rust aborts when it is refused memory, and Python's own handlers would run too late."""
    os.write(2, _OUT_OF_MEMORY)
    os._exit(1)


def _drop_pending_output() -> None:
    """Python would try to write it again on its way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    notify(printable(str(message)))


def main() -> None:
    # At the default rate, collections during imports cost a tenth of a short command.
    gc.set_threshold(100_000)
    _bound_interrupts()
    os.environ["RUST_BACKTRACE"] = "0"
    ctypes.CDLL(None).signal(signal.SIGABRT, _on_abort)
    warnings.showwarning = _show_warning
    try:
        make_app()(prog_name="kb")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        _drop_pending_output()
    except KbError as error:
        sys.exit("Error: " + "\n".join(map(printable, str(error).split("\n"))))
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY.decode().strip())
    except OSError as error:
        _drop_pending_output()
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}.")
    finally:
        gc.freeze()  # on its way out, Python would go through every object several times

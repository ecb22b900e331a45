"""Errors that users can mend. The command line prints them without a traceback."""

from __future__ import annotations

from os import PathLike


class KbError(Exception):
    """The message names the cause and what to do next."""


class KbWarning(UserWarning):
    """The result is given, but may not be what was meant."""


class InputError(KbError, ValueError):
    """A file, a name or an option cannot be used as given."""

    @classmethod
    def at(cls, file: str | PathLike[str], line: int | None, problem: str) -> InputError:
        return cls(f"{file}, line {line}: {problem}" if line else f"{file}: {problem}")


class UnknownNameError(InputError):
    """A name matches no node, or more than one."""

    name: str | None = None
    """The first such name."""


class QueryError(InputError):
    """A query is malformed, refused or failed."""


class StoreError(KbError):
    """The store is missing, busy, damaged or of a newer format."""

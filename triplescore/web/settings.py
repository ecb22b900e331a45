"""What a server may be told, and the bounds on what it may be asked."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kb import InputError

MAX_URL_BYTES = 64 << 10
MAX_BODY_BYTES = 2 << 20
MAX_ANSWER_BYTES = 64 << 20
MAX_NAME_CHARACTERS = 2_000
MAX_QUERY_CHARACTERS = 100_000
MAX_PAIRS = 10_000
MAX_NODES = 1_000
QUERIES_AT_ONCE = 4
MODEL_CALLS_AT_ONCE = 3


@dataclass(frozen=True)
class Settings:
    """`scoring` holds options of `TripleScorer`. No `relations` means all that are type-like."""

    relations: Sequence[str] = ()
    scoring: Mapping[str, Any] = field(default_factory=dict)
    timeout: float = 30.0
    max_rows: int = 100_000
    origins: Sequence[str] = ()
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 86_400:
            raise InputError("Give --timeout a number of seconds above 0, and at most a day.")
        if self.token is not None and not re.fullmatch(r"[\w.~+/=-]+", self.token, re.ASCII):
            raise InputError("A token is letters, digits and . _ ~ + / = -. Make one with uuidgen.")
        for origin in self.origins:
            if not re.fullmatch(r"https?://[\w.\[\]:-]+", origin):
                raise InputError(f'"{origin}" is not an origin. Write it like https://example.org.')

"""A query as it is written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kb.io.files import digest
from kb.query.syntax.tokens import Token, prologue
from kb.resources import QUERIES


@dataclass(frozen=True)
class Use:
    """A stored query that stands in place of a comment, asked of `subject`."""

    query: FeatureQuery
    subject: str


@dataclass(frozen=True, eq=False)
class FeatureQuery:
    """A query as written. `uses` is keyed by the position of each `#+ use:` comment in `tokens`."""

    name: str
    path: Path | None
    text: str = field(repr=False)
    tokens: list[Token] = field(repr=False)
    metadata: Mapping[str, str]
    uses: Mapping[int, Use] = field(repr=False)

    @property
    def origin(self) -> str:
        return str(self.path or self.name)

    @property
    def has_classes(self) -> bool:
        """Whether it is narrowed to a domain or a range."""
        return bool(self.metadata.get("domain") or self.metadata.get("range"))

    @property
    def shipped(self) -> bool:
        return self.path is not None and self.path.parent.resolve() == QUERIES.resolve()

    @cached_property
    def digest(self) -> str:
        return digest(self.text, [use.query.digest for use in self.uses.values()])

    @cached_property
    def key(self) -> object:
        """All that the query's features depend on, beyond the store. Caches go by this."""
        # Relative IRIs resolve against the file's address, and domains.rq defines the domains.
        iris = [token.text for token in self.tokens if token.kind == "iri"]
        address = self.path and not all(":" in iri for iri in iris) and str(self.path.absolute())
        is_restricted = {"domain", "range"} & self.metadata.keys()
        domains = is_restricted and (QUERIES / "domains.rq").read_text("utf-8")
        return self.name, self.digest, self.shipped, address or None, domains or None

    @cached_property
    def size(self) -> int:
        return len(self.text) + sum(use.query.size for use in self.uses.values())

    @cached_property
    def depth(self) -> int:
        return max((use.query.depth + 1 for use in self.uses.values()), default=0)

    @cached_property
    def variables(self) -> frozenset[str]:
        names = {token.variable for token in self.tokens} - {""}
        for use in self.uses.values():
            names |= (use.query.variables - {"entity"}) | {use.subject}
        return frozenset(names)

    @cached_property
    def parameters(self) -> list[str]:
        """Those of entity and target that need a value: it, or a query that it uses, writes $."""
        own = {token.text[1:] for token in self.tokens if token.text in ("$entity", "$target")}
        for use in self.uses.values():
            own |= set(use.query.parameters) - ({"entity"} if use.subject != "entity" else set())
        return sorted(own)

    @property
    def is_pair(self) -> bool:
        return "target" in self.variables

    @property
    def form(self) -> str:
        """The query's first keyword, such as SELECT."""
        start = prologue(self.tokens)[1]
        return self.tokens[start].symbol if start < len(self.tokens) else ""

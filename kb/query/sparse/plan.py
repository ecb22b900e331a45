"""What the planner makes of a query: a chain of hops that starts at the entity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# ["step", iri, backwards], or an operator ("/", "|", "*", "+" or "?") followed by its operands.
PropertyPath = list[Any]


@dataclass(frozen=True)
class Arm:
    """One triple pattern. `variable` takes its predicate, and `constants` are its BINDs."""

    backwards: bool
    predicate: str | None
    variable: str | None
    constants: dict[str, str]

    def term(self, variable: str, predicate: str) -> str:
        """What an edge with this predicate binds the variable to; empty if to nothing."""
        return f"<{predicate}>" if variable == self.variable else self.constants.get(variable, "")


@dataclass(frozen=True)
class Hop:
    """The way to the next node, `node`: an arm for each direction, or else a property path.

    The predicate must be in each list of `among`, and not in `excluded`.
    """

    node: str
    arms: list[Arm]
    path: PropertyPath | None
    among: list[list[str]]
    excluded: list[str]
    # What filters rule out for the node: "literal", "triple" (a triple term) or "blank".
    never: list[str]

    @property
    def variables(self) -> set[str]:
        """Those that the arms bind, other than the node."""
        return {name for arm in self.arms for name in (arm.variable, *arm.constants) if name}


@dataclass(frozen=True)
class Plan:
    """Node 0 is the entity, and hop `i` leads to node `i + 1`.

    `key` lists the variables that name a feature; `different` the pairs of nodes that must differ.
    """

    hops: list[Hop]
    key: list[str]
    different: list[list[int]]
    counted: bool

    @property
    def is_pair(self) -> bool:
        return self.hops[-1].node == "target"

    @property
    def key_nodes(self) -> list[int]:
        return [number for number, hop in enumerate(self.hops, 1) if hop.node in self.key]

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Plan:
        hops = [Hop(**hop | {"arms": [Arm(**arm) for arm in hop["arms"]]}) for hop in plan["hops"]]
        return cls(hops, plan["key"], plan["different"], plan["counted"])

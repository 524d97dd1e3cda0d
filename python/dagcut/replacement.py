"""What a create property can answer when it is offered a subgraph."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

from dagcut import _checks
from dagcut._native import Node
from dagcut.errors import UsageError
from dagcut.types import Array, Attributes


@dataclass(frozen=True, eq=False)
class Feed:
    """Where one input of a replacement comes from.

    `Feed(port)` is the subgraph's input at that position, and `Feed(name=, weight=)` a new weight.
    With all three, the weight replaces that input. `Feed()` is an optional input left out.
    """

    port: int | None = None
    name: str = ""
    weight: "Array | None" = None

    def __post_init__(self) -> None:
        if self.port is not None:
            _checks.integer("port", self.port)
        _checks.expect("name", self.name, str)
        if self.weight is not None:
            import numpy as np

            _checks.expect("weight", self.weight, np.ndarray)


def as_feeds(feeds: object) -> list[Feed]:
    return [
        feed if isinstance(feed, Feed) else Feed(feed) for feed in _checks.items("inputs", feeds)
    ]


@dataclass(frozen=True)
class Replacement:
    """The node that takes a subgraph's place: a fused node, unless `op` names an ordinary one."""

    op: str | None = None
    _: KW_ONLY
    domain: str = ""
    version: int = 0
    """Of the domain. By default, the one that the model has."""
    name: str = ""
    """By default, the backend's name and the subgraph's id."""
    attributes: Attributes = field(default_factory=dict)
    inputs: Sequence[Feed | int | None] | None = None
    """By default, what `prepare_inputs` gave. A number stands for `Feed(number)`."""
    outputs: Sequence[int | None] | None = None
    """For each result, the position of the subgraph's output that it gives."""

    def __post_init__(self) -> None:
        _checks.expect("domain", self.domain, str)
        _checks.integer("version", self.version)
        if self.op is not None:
            _checks.expect("op", self.op, str)
        elif self.domain or self.version:
            raise UsageError("a fused node's domain is its backend's", "give op= as well")
        _checks.expect("name", self.name, str)
        _checks.by_name("attributes", self.attributes)
        if self.inputs is not None:
            object.__setattr__(self, "inputs", as_feeds(self.inputs))
        if self.outputs is not None:
            ports = [
                None if port is None else _checks.integer("each of outputs", port)
                for port in _checks.items("outputs", self.outputs)
            ]
            object.__setattr__(self, "outputs", ports)


@dataclass(frozen=True)
class Decline:
    """Leaves the whole subgraph on the host."""

    reason: str = ""

    def __post_init__(self) -> None:
        _checks.expect("reason", self.reason, str)


@dataclass(frozen=True)
class Evict:
    """Sends some members to the host, each with its unit. The rest is grouped and offered again."""

    nodes: Sequence[Node]
    reason: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", _checks.list_of("nodes", self.nodes, Node))
        _checks.expect("reason", self.reason, str)


Decision: TypeAlias = Replacement | Decline | Evict


def check_decision(answer: object) -> None:
    if not isinstance(answer, Decision):
        raise _checks.wrong_type("the result of create", "a Replacement, Decline or Evict", answer)

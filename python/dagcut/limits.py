"""What subgraphs must satisfy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dagcut import _checks
from dagcut.errors import UsageError
from dagcut.types import Type


@dataclass(frozen=True, kw_only=True)
class Limits:
    """No limit breaks a unit or makes a cycle. A node with bodies counts as one node."""

    min_nodes: int = 0
    """Smaller subgraphs stay on the host."""
    max_nodes: int | None = None
    """Larger subgraphs are split."""
    max_weight_bytes: int | None = None
    max_subgraphs: int | None = None
    """Only the largest are kept."""
    boundary_type: Callable[[Type], object] | None = None
    """Whether a value of this type may enter or leave a subgraph. Weights always may."""
    equal_devices: bool = False
    """Nodes on different devices never share a subgraph."""
    pin: str | Iterable[str] = ()
    """Nodes that stay on the host, by the name of the node or of one of its outputs."""

    def __post_init__(self) -> None:
        _checks.integer("min_nodes", self.min_nodes)
        for name, least in (("max_nodes", 1), ("max_weight_bytes", 0), ("max_subgraphs", 0)):
            if (most := getattr(self, name)) is not None:
                _checks.integer(name, most, least)
        if self.max_nodes is not None and self.min_nodes > self.max_nodes:
            raise UsageError("min_nodes is more than max_nodes, so no subgraph could be made")
        if self.boundary_type is not None:
            _checks.function("boundary_type", self.boundary_type)
        object.__setattr__(self, "pin", _checks.names("pin", self.pin))

"""What one call may do besides computing its result. Where that is not known, the worst."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from torch.fx import Node
from torch.fx.node import map_arg


@dataclass(frozen=True)
class Parameter:
    """Where a call holds an argument."""

    name: str
    position: int | None = None
    default: object = field(default=None, compare=False)

    def value_in(self, node: Node) -> Any:
        if self.position is not None and self.position < len(node.args):
            return node.args[self.position]
        # A schema's `self` is called `input` in torch's functions.
        fallback = node.kwargs.get("input") if self.name == "self" else self.default
        return node.kwargs.get(self.name, fallback)

    def nodes_in(self, node: Node) -> list[Node]:
        if self is EVERY:
            return node.all_input_nodes
        found: list[Node] = []
        map_arg(self.value_in(node), found.append)
        return found


class OffIfNone(Parameter):
    def value_in(self, node: Node) -> bool:
        return super().value_in(node) is not None


FIRST = Parameter("self", 0)
OUT = Parameter("out")
EVERY = Parameter("*")


class Returns(Enum):
    TENSOR = "one value"
    TUPLE = "a tuple or list of tensors"
    EITHER = "one or the other, by its arguments"
    ANYTHING = "perhaps nested tuples"


@dataclass(frozen=True)
class Behaviour:
    writes: tuple[Parameter, ...] = ()
    aliases: tuple[Parameter, ...] = ()
    """The arguments that the result may share memory with."""
    writes_state: bool = False
    """It is a module that may change its own parameters or buffers."""
    random: bool = False
    impure: bool = False
    """It may be seen from outside, as a print or a failed check is."""
    barrier: bool = False
    """It may change how all later calls run, as entering autocast does."""
    returns: Returns = Returns.TENSOR

    inplace: Parameter | None = None
    """If this argument is true, it writes and returns its first."""
    switches: tuple[Parameter, ...] = ()
    """If one of these is False or 0, it neither writes nor draws random numbers."""
    is_known: bool = True

    @property
    def has_effects(self) -> bool:
        return bool(self.writes) or self.writes_state or self.random or self.impure or self.barrier

    def in_call(self, node: Node) -> "Behaviour":
        """Takes into account the arguments that turn effects on or off."""
        actual = self
        if any(switch.value_in(node) in (False, 0.0) for switch in self.switches):
            actual = replace(actual, writes=(), random=False)
        if self.inplace is not None and self.inplace.value_in(node):
            actual = actual.writing(FIRST)
        return actual if node.kwargs.get("out") is None else actual.writing(OUT)

    def writing(self, parameter: Parameter) -> "Behaviour":
        return replace(self, writes=(*self.writes, parameter), aliases=(*self.aliases, parameter))

    def __or__(self, other: "Behaviour") -> "Behaviour":
        """What a call may do that is one or the other."""
        return Behaviour(
            writes=(*dict.fromkeys(self.writes + other.writes),),
            aliases=(*dict.fromkeys(self.aliases + other.aliases),),
            writes_state=self.writes_state or other.writes_state,
            random=self.random or other.random,
            impure=self.impure or other.impure,
            barrier=self.barrier or other.barrier,
            returns=self.returns if self.returns is other.returns else Returns.EITHER,
            switches=self.switches if self.switches == other.switches else (),
            is_known=self.is_known and other.is_known,
        )


PURE = Behaviour()
VIEW = Behaviour(aliases=(EVERY,), returns=Returns.ANYTHING)
UNKNOWN = replace(
    VIEW, writes=(EVERY,), writes_state=True, random=True, impure=True, is_known=False
)

"""Selectors choose the nodes that a property rewrites."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias, cast

from dagcut import _checks
from dagcut._native import Node


class Selector(ABC):
    """Chooses one region of a graph, and may keep state while it does.

    Each free node, in topological order, is offered to `select` on a fresh selector. From an
    accepted seed the region grows breadth first, a node's producers before its consumers. Then
    `filter` trims it, and its connected parts become candidates. If a candidate must be split to
    avoid a cycle, selection runs again inside each piece.
    """

    @abstractmethod
    def select(self, seed: Node, /) -> bool:
        """Whether a region starts here."""

    def select_input(self, member: Node, producer: Node, /) -> bool:
        return False

    def select_output(self, member: Node, consumer: Node, /) -> bool:
        return False

    def filter(self, region: list[Node], /) -> Iterable[Node]:
        """The nodes to keep. The others, which may include the seed, stay free."""
        return region

    def reset(self) -> None:  # noqa: B027
        """Restores the state after `select`, so that the region can grow again."""


class NodeSelector(Selector):
    """Judges each node alone. One serves a whole graph, and only `select` is called."""


Select: TypeAlias = Callable[[Node], object] | type[Selector] | partial[Selector] | NodeSelector
"""A test for one node, a Selector class, a `partial` of such a class, or a NodeSelector."""


class _NodesWhere(NodeSelector):
    def __init__(self, accepts: Callable[[Node], object]) -> None:
        self._accepts = accepts

    def select(self, seed: Node, /) -> bool:
        return bool(self._accepts(seed))


def makes_selectors(select: object) -> bool:
    maker = select.func if isinstance(select, partial) else select
    return isinstance(maker, type) and issubclass(maker, Selector)


def factory_of(select: Select) -> Callable[[], Selector]:
    if makes_selectors(select):
        return cast("Callable[[], Selector]", select)
    if isinstance(select, NodeSelector):
        return lambda: select
    if isinstance(select, Selector):
        name = type(select).__name__
        raise TypeError(f"each seed needs a fresh selector: pass the class {name}, not an instance")
    if not callable(select):
        raise _checks.wrong_type("a selector", "a function or a Selector class", select)
    return partial(_NodesWhere, cast("Callable[[Node], object]", select))

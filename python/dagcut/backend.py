"""Properties, each of which is one rewrite, and backends, which are lists of them."""

import atexit
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

from dagcut import _checks, _native
from dagcut._convert import plain_attribute
from dagcut._native import Graph, Node, Subgraph
from dagcut.errors import ExpiredViewError, UsageError
from dagcut.limits import Limits
from dagcut.replacement import Decision, Feed, Replacement
from dagcut.selector import Select, Selector, factory_of
from dagcut.types import Attributes, AttributeValue, Grouping, TypeRule

Ports: TypeAlias = Literal["per_value", "per_use"]
Change: TypeAlias = tuple[Node, str, "AttributeValue | None"]


@dataclass(frozen=True)
class Candidate:
    """Nodes that one selector chose together, and that selector in its final state."""

    nodes: list[Node]
    selector: Any


class Property:
    """One rewrite of a graph. Use or derive from CreateProperty or AdjustProperty."""

    def __init__(
        self, name: str, selector: Select | None = None, *, attributes: Attributes | None = None
    ) -> None:
        self.name = name
        self.attributes = dict(attributes or {})
        self._factory = None if selector is None else factory_of(selector)

    def make_selector(self) -> Selector:
        """A fresh selector. By default, one of the kind given to the constructor."""
        if self._factory is None:
            raise UsageError(
                f"property {self.name!r} has no selector", "pass one, or override make_selector"
            )
        return self._factory()

    def before_pass(self, graph: Graph, options: dict[str, Any], /) -> None:
        """Gets the graph that this property is about to see, and the caller's options."""

    def after_pass(self, graph: Graph, options: dict[str, Any], /) -> None:
        """Gets the graph that it made."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _check(self) -> None:
        if not isinstance(self, CreateProperty | AdjustProperty):
            raise _checks.wrong_type("a property", "a CreateProperty or an AdjustProperty", self)
        if not hasattr(self, "_factory"):
            raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__")
        _checks.expect("a property's name", self.name, str)
        _checks.by_name("a property's attributes", self.attributes)

    def _checked_selector(self) -> Selector:
        selector: object = self.make_selector()
        if not isinstance(selector, Selector):
            raise _checks.wrong_type("the result of make_selector", "a Selector", selector)
        return selector


class CreateProperty(Property):
    """Replaces each subgraph with one node. As it stands, with a fused one."""

    def __init__(
        self,
        name: str,
        selector: Select | None = None,
        *,
        grouping: Grouping = "each",
        ports: Ports = "per_value",
        limits: Limits | None = None,
        attributes: Attributes | None = None,
    ) -> None:
        super().__init__(name, selector, attributes=attributes)
        self.grouping = grouping
        self.ports = ports
        self.limits = limits or Limits()

    def uses_to_unshare(self, graph: Graph, /) -> Iterable[tuple[Node, int]]:
        """Inputs, as (node, position), that get a private copy of their producer first."""
        return ()

    def prepare_inputs(
        self, subgraph: Subgraph, feeds: list[Feed], /
    ) -> Iterable[Feed | int | None]:
        """Returns `feeds`, which are the subgraph's inputs, reordered, replaced or added to."""
        return feeds

    def create(self, subgraph: Subgraph, /) -> Decision:
        """Called once for each subgraph; again only for what is left after an eviction."""
        return Replacement()

    def _check(self) -> None:
        super()._check()
        _checks.one_of("grouping", self.grouping, get_args(Grouping))
        _checks.one_of("ports", self.ports, get_args(Ports))
        _checks.expect("limits", self.limits, Limits)

    def _checked_uses(self, graph: Graph) -> list[tuple[Node, int]]:
        uses = _checks.items("the result of uses_to_unshare", self.uses_to_unshare(graph))
        return [(node, _checks.integer("a position", at, most=2**32 - 1)) for node, at in uses]


class Edits:
    """Records changes to the attributes of one candidate's nodes, which keep showing the old."""

    def __init__(self) -> None:
        self._changes: list[Change] | None = []

    def set(self, node: Node, name: str, value: AttributeValue) -> None:
        self._record(node, name, plain_attribute(value))

    def remove(self, node: Node, name: str) -> None:
        self._record(node, name, None)

    def _record(self, node: Node, name: str, value: "AttributeValue | None") -> None:
        if self._changes is None:
            raise ExpiredViewError("these edits were committed when adjust returned")
        _checks.expect("node", node, Node)
        self._changes.append((node, _checks.expect("name", name, str), value))


class AdjustProperty(Property, ABC):
    """Changes the attributes of the selected nodes, and makes no new node."""

    @abstractmethod
    def adjust(self, candidate: Candidate, edits: Edits, /) -> None: ...

    def _edits_for(self, candidate: Candidate) -> list[Change]:
        edits = Edits()
        try:
            self.adjust(candidate, edits)
            return edits._changes or []
        finally:
            edits._changes = None


@dataclass
class Backend:
    """A named, ordered list of properties. Each sees the graph that the earlier ones made."""

    name: str
    """Letters, digits, '_' and '-'. Fused nodes are in the domain "dagcut.<name>"."""
    properties: Sequence[Property] = field(default_factory=list)
    _: KW_ONLY
    description: str = ""
    attributes: dict[str, AttributeValue] = field(default_factory=dict)
    operators: Sequence[str] = ()
    """A model's own function of one of these names is not inlined."""
    type_rules: Sequence[TypeRule] = ()

    def _check(self) -> None:
        _checks.expect("a backend's name", self.name, str)
        _checks.expect("description", self.description, str)
        _checks.by_name("a backend's attributes", self.attributes)
        self.properties = _checks.list_of("properties", self.properties, Property)
        self.operators = _checks.list_of("operators", self.operators, str)
        self.type_rules = _checks.list_of("type_rules", self.type_rules, TypeRule)


def register_backend(name: str, factory: Callable[[], Backend]) -> None:
    """Makes `backend=name` mean a new backend from `factory`. Raises Error if the name is taken."""
    _checks.function("factory", factory)
    _native.register_backend(
        _checks.expect("name", name, str),
        lambda: replace(_checks.expect("the factory's result", factory(), Backend), name=name),
    )
    # The registry outlives the interpreter, and would keep the factory's module from finalising.
    atexit.register(_native.unregister_backend, name)


def unregister_backend(name: str) -> bool:
    """Returns whether it was registered."""
    return _native.unregister_backend(_checks.expect("name", name, str))


def backends() -> dict[str, str]:
    """The name and description of each registered backend."""
    return _native.backends()

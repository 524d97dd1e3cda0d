from collections.abc import Callable
from typing import Any, Literal, final

import onnx

from dagcut._request import Request
from dagcut.backend import Backend, Candidate
from dagcut.limits import Limits
from dagcut.replacement import Feed
from dagcut.types import Array, Path, Type

__version__: str
element_types: list[str]

@final
class Node:
    """One operation of a graph.

    A node given to a selector or hook works only during that property's callbacks on that graph.
    At other times all but `id`, `==` and `hash` raise ExpiredViewError.
    """

    @property
    def id(self) -> int:
        """Its place in a topological order of its graph or body."""
    @property
    def name(self) -> str:
        """May be empty, or repeat."""
    @property
    def label(self) -> str:
        """Its name, else its first output's, else "#" and its id."""
    @property
    def op(self) -> str: ...
    @property
    def domain(self) -> str:
        """Empty for a format's standard operators."""
    @property
    def version(self) -> int:
        """Of the domain; 0 where the format has none."""
    @property
    def device(self) -> str: ...
    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of those that the node states."""
    def attribute(self, name: str, default: Any = None) -> Any:
        """The stated value, else the operator's default, else `default`."""
    @property
    def inputs(self) -> list[Value]: ...
    @property
    def outputs(self) -> list[Value]: ...
    @property
    def producers(self) -> list[Node]:
        """One for each edge, captures and order edges included."""
    @property
    def consumers(self) -> list[Node]: ...
    @property
    def bodies(self) -> dict[str, Graph]:
        """By role, such as "then_branch"."""
    @property
    def fused_body(self) -> Graph | None:
        """What a fused node stands for."""
    @property
    def is_free(self) -> bool:
        """Whether the region now growing has this node or could still take it."""
    def refuse(self, reason: str, *, constraint: str = "") -> Literal[False]:
        """Says no, with a reason for `explain`. `constraint` groups the nodes that fail alike."""

@final
class Value:
    """What flows along the edges of a graph. It expires as a Node does."""

    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> Type: ...
    @property
    def is_omitted(self) -> bool:
        """An optional input or output that is left out."""
    @property
    def is_graph_output(self) -> bool: ...
    @property
    def is_weight(self) -> bool:
        """A stored weight, or a constant node's output."""
    @property
    def is_constant(self) -> bool:
        """Computed from weights alone."""
    @property
    def producer(self) -> Node | None: ...
    @property
    def consumers(self) -> list[Node]:
        """One for each use."""
    def array(self) -> Array | None:
        """A copy of a dense weight's numbers, if the model holds them."""

@final
class Subgraph:
    """A subgraph on offer to a property. It expires when the hook returns."""

    @property
    def id(self) -> int: ...
    @property
    def nodes(self) -> list[Node]:
        """In topological order."""
    @property
    def inputs(self) -> list[Value]:
        """The outside values that it reads, weights included, in order of first use."""
    @property
    def outputs(self) -> list[Value]:
        """Its values that are needed outside, in order of production."""
    @property
    def feeds(self) -> list[Feed]:
        """The inputs as `prepare_inputs` left them."""
    @property
    def candidates(self) -> list[Candidate]: ...
    def extract(self) -> Graph:
        """A copy as a graph of its own."""

@final
class Graph:
    """An immutable dataflow graph. Neither it nor its nodes expire."""

    @property
    def name(self) -> str: ...
    @property
    def format(self) -> str: ...
    @property
    def nodes(self) -> list[Node]:
        """A new list, in topological order."""
    @property
    def inputs(self) -> list[Value]: ...
    @property
    def outputs(self) -> list[Value]: ...
    def inline(self) -> Graph:
        """The graph with each fused node replaced by what it stands for."""
    def to_onnx(self, *, load_external_data: bool = True) -> onnx.ModelProto: ...
    def save(self, path: Path) -> None:
        """Writes it in the format that the name calls for."""

# The rest is private to the package.

@final
class Job:
    @property
    def graph(self) -> Graph: ...
    def subgraphs(self) -> list[tuple[int, str, str, list[Node], list[Value], list[Value]]]: ...
    def text(self) -> str: ...
    def json(self) -> str: ...
    def save(self, model: Path | None, plan: Path | None, split: Path | None) -> None: ...

@final
class Explanation:
    def whole(self) -> tuple[str, str]: ...
    def node(self, name: str, /) -> tuple[str, str]: ...
    def apart(self, first: str, second: str, /) -> tuple[str, str]: ...
    def html(self, title: str, /) -> str: ...
    def dot(self, title: str, /) -> str: ...
    def save(self, title: str, path: Path, /) -> None: ...

@final
class EdgeListPlan:
    def size(self) -> int: ...
    def lower_bound(self) -> int: ...
    def members(self, group: int, /) -> list[int]: ...
    def inputs(self, group: int, /) -> list[tuple[int, int]]: ...
    def outputs(self, group: int, /) -> list[tuple[int, int]]: ...
    def order(self) -> list[int]: ...
    def group_of(self, vertex: int, /) -> int | None: ...
    def why_apart(self, a: int, b: int, /) -> tuple[int, list[int], str, str] | None: ...

def plan_edges(
    edges: Array,
    accepted: Array,
    grouping: str,
    unit_members: Array,
    order_edges: Array,
    weights: Array,
    outputs: Array | None,
    sizes: Array | None,
    limits: Limits,
    /,
) -> EdgeListPlan: ...
def partition(request: Request, only_to_explain: bool = False) -> Job: ...
def apply(request: Request, plan: Path, /) -> Graph: ...
def load(request: Request, /) -> Graph: ...
def explain(job: Job, advice: bool) -> Explanation: ...
def report_has_advice(path: Path, /) -> bool: ...
def register_backend(name: str, factory: Callable[[], Backend], /) -> None: ...
def unregister_backend(name: str, /) -> bool: ...
def backends() -> dict[str, str]: ...
def type_text(type: Type, /) -> str: ...
def printable(text: str, /) -> str: ...

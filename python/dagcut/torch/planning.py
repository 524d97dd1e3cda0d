"""Which nodes of a torch.fx graph go together. Planning edits nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node

from dagcut import _checks
from dagcut.edges import ApartCause, EdgePlan
from dagcut.torch._calls import CALLS, CONTROL_FLOW, Calls, NodeTest, bodies_of, fetch
from dagcut.torch._indexed import IndexedGraph
from dagcut.torch._quantised import quantised_units
from dagcut.types import Grouping


class Options(TypedDict, total=False):
    """What `plan`, `partition`, `tag` and `backend` take by keyword."""

    grouping: Grouping
    units: Iterable[Iterable[Node]]
    """Sets that are taken whole or not at all, such as the matches of a pattern."""
    quantised: bool
    """Quantise and dequantise nodes go where their operator goes."""
    pure: NodeTest | None
    """Says of a function or module that dagcut knows nothing of that it has no effects."""
    min_nodes: int
    max_nodes: int | None
    max_weight_bytes: int | None
    max_subgraphs: int | None


@dataclass(frozen=True)
class Subgraph:
    nodes: list[Node]
    """In the graph's order, after the get_attr nodes that move in with them."""
    inputs: list[Node]
    """In order of first use."""
    outputs: list[Node]
    """In order of production."""


@dataclass(frozen=True)
class Apart:
    """Why two nodes are not in one subgraph. The fields are those of `dagcut.Apart`."""

    cause: ApartCause
    path: list[Node]
    reason: str


class Plan:
    """The subgraphs of one graph, in running order. It is valid until that graph is edited."""

    def __init__(self, graph: IndexedGraph, groups: EdgePlan, movable: Collection[Node]) -> None:
        """`movable` are the get_attr nodes that join a subgraph if it has all their readers."""
        self._graph = graph
        self._groups = groups
        self._moved: defaultdict[int, dict[Node, None]] = defaultdict(dict)
        for node in movable:
            homes = set(map(groups.group_of, graph.numbers(node.users)))
            if len(homes) == 1 and (home := homes.pop()) is not None:
                self._moved[home][node] = None
        self.bodies: dict[str, Plan] = {}
        """The plans for the bodies of control flow that stays on the host, by attribute name."""

    def __repr__(self) -> str:
        return f"<Plan: subgraphs {len(self._groups):,}, lower bound {self.lower_bound:,}>"

    @property
    def graph_module(self) -> GraphModule:
        return self._graph.module

    @property
    def lower_bound(self) -> int:
        """No legal grouping of the offloaded nodes has fewer subgraphs."""
        return self._groups.lower_bound

    def members(self) -> list[list[Node]]:
        """The nodes of each subgraph, without the cost of finding its boundary."""
        members = list(map(self._graph.nodes_at, self._groups.groups()))
        for number, attributes in self._moved.items():
            members[number][:0] = attributes
        return members

    @cached_property
    def subgraphs(self) -> list[Subgraph]:
        nodes, groups = self._graph.nodes, self._groups
        subgraphs = []
        for number, members in enumerate(self.members()):
            moved = self._moved.get(number, ())
            inputs = [nodes[at] for at, _ in groups.inputs(number) if nodes[at] not in moved]
            outputs = [nodes[at] for at, _ in groups.outputs(number)]
            subgraphs.append(Subgraph(members, inputs, outputs))
        return subgraphs

    def steps(self) -> list[Node | Subgraph]:
        """The subgraphs and the host's nodes in running order, placeholders first."""
        inside = {node for subgraph in self.subgraphs for node in subgraph.nodes}
        ending_with = {subgraph.nodes[-1]: subgraph for subgraph in self.subgraphs}
        order = self._graph.nodes_at(self._groups.order())
        return [
            *(node for node in self._graph.nodes if node.op == "placeholder"),
            *(
                ending_with.get(node, node)
                for node in order
                if node in ending_with
                or (node not in inside and node.op not in ("placeholder", "output"))
            ),
            *self.graph_module.graph.find_nodes(op="output"),
        ]

    def why_apart(self, a: Node, b: Node) -> Apart | None:
        """None if they share a subgraph. A path may follow the order of effects as well as data."""
        found = self._groups.why_apart(*self._graph.numbers((a, b)))
        if found is None:
            return None
        return Apart(found.cause, self._graph.nodes_at(found.path), found.reason)


def plan(
    program: GraphModule | ExportedProgram, supported: NodeTest, **options: Unpack[Options]
) -> Plan:
    """Groups the nodes that `supported` accepts into as few subgraphs as their order allows."""
    check_arguments(supported, options)
    module = graph_module_of(program)
    graph = IndexedGraph(module, _state_of(program), options.get("pure"))
    supported_whole = _taking_bodies_whole(graph, supported, options.get("pure"))
    result = plan_graph(graph, supported_whole, **options)

    inner_options: Options = {**options, "units": ()}
    for node in graph.calls.higher_order:
        is_on_host = result._groups.group_of(graph.position[node]) is None
        if is_on_host and getattr(node.target, "__name__", "") in CONTROL_FLOW:
            for name, body in bodies_of(module, node).items():
                result.bodies[name] = plan(body, supported, **inner_options)
    return result


def plan_graph(graph: IndexedGraph, supported: NodeTest, **options: Unpack[Options]) -> Plan:
    """`plan` for one graph, whatever the bodies of its nodes hold."""
    follows = dict(graph.projections)
    units = [
        _checks.items("each of units", u) for u in _checks.items("units", options.get("units", ()))
    ]
    refused = set(graph.module.graph.find_nodes(op="call_module", target="_guards_fn"))
    if options.get("quantised"):
        must_precede = defaultdict(list)
        for before, after in graph.effects.order_edges:
            must_precede[before].append(after)
        for unit in quantised_units(graph.nodes, graph.projections):
            if unit.is_interrupted(graph.position, must_precede):
                refused.update(unit.operators)
            follows.update(dict.fromkeys(unit.conversions, unit.operators[0]))
            units.append(unit.operators)

    unasked = refused.union(follows)
    answers = (node.op in CALLS and node not in unasked and supported(node) for node in graph.nodes)
    accepted = np.fromiter(map(bool, answers), bool, len(graph.nodes))
    accepted[graph.numbers(follows)] = accepted[graph.numbers(follows.values())]

    limits = {
        key: value for key, value in options.items() if key not in ("units", "quantised", "pure")
    }
    groups = graph.plan(accepted, [*units, *follows.items()], **limits)
    # State that changes keeps one owner, since `module.to` would give each owner its own copy.
    movable = [
        node
        for node in graph.attributes
        if isinstance(fetch(graph.module, node), GraphModule)
        or (not graph.effects.is_written(node) and supported(node))
    ]
    return Plan(graph, groups, movable)


def check_arguments(supported: NodeTest, options: Options) -> None:
    _checks.function("supported", supported)
    if unknown := options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"there is no option {min(unknown)!r}; the known ones are {known}")
    if options.get("pure") is not None:
        _checks.function("pure", options["pure"])


def graph_module_of(program: GraphModule | ExportedProgram) -> GraphModule:
    module = program.graph_module if isinstance(program, ExportedProgram) else program
    if not isinstance(module, GraphModule):
        wanted = "a GraphModule or an ExportedProgram, from symbolic_trace or export"
        raise _checks.wrong_type("the program", wanted, program)
    return module


def _state_of(program: GraphModule | ExportedProgram) -> set[Node]:
    if not isinstance(program, ExportedProgram):
        return set()
    kinds = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)
    names = {spec.arg.name for spec in program.graph_signature.input_specs if spec.kind in kinds}
    return {node for node in program.graph.find_nodes(op="placeholder") if node.name in names}


def _taking_bodies_whole(
    graph: IndexedGraph, supported: NodeTest, pure: NodeTest | None
) -> NodeTest:
    """A test that accepts a higher-order operator only if it accepts all that is in its bodies."""

    def accepts_bodies(module: GraphModule, node: Node) -> bool:
        for body in bodies_of(module, node).values():
            calls = Calls(body, list(body.graph.nodes), pure)
            projections = calls.projections()
            asked = (each for each in calls.nodes if each.op in CALLS and each not in projections)
            if not all(map(supported, asked)):
                return False
            if not all(accepts_bodies(body, inner) for inner in calls.higher_order):
                return False
        return True

    refused = {node for node in graph.calls.higher_order if not accepts_bodies(graph.module, node)}
    return (lambda node: node not in refused and supported(node)) if refused else supported

"""Units that keep quantise and dequantise nodes with their operator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from torch.fx import Graph, Node

from dagcut.torch._calls import CALLS

_ACTIVATIONS = frozenset({"clamp", "hardtanh", "relu", "relu6"})


def _name(node: Node) -> str:
    """Such as `relu`, for each overload and spelling of it."""
    if node.op not in ("call_function", "call_method"):
        return ""
    target = node.target
    name = target if isinstance(target, str) else getattr(target, "__name__", "")
    return (
        name.removeprefix("aten.")
        .removeprefix("quantized_decomposed.")
        .partition(".")[0]
        .rstrip("_")
    )


def _quantises(node: Node) -> bool:
    return _name(node).startswith(("quantize_per_", "quantize_affine"))


def _dequantises(node: Node) -> bool:
    return _name(node).startswith("dequantize")


def _computes(node: Node) -> bool:
    return node.op in CALLS and not _quantises(node) and not _dequantises(node)


def _only_user(node: Node) -> Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


@dataclass(frozen=True)
class QuantisedUnit:
    conversions: list[Node]
    """The dequantise nodes that only the operator reads, and the quantise node that ends it."""
    operators: list[Node]
    """The operator, and an activation between it and the quantise node."""

    def is_interrupted(
        self, position: Mapping[Node, int], must_precede: Mapping[Node, Iterable[Node]]
    ) -> bool:
        """Whether an effect must happen while it is half done, so that it cannot run as one."""
        members = {*self.conversions, *self.operators}
        end = max(position[member] for member in members)
        later = (node for member in members for node in must_precede.get(member, ()))
        return any(node not in members and position[node] < end for node in later)


def quantised_units(
    nodes: Iterable[Node], projections: Mapping[Node, Node]
) -> Iterator[QuantisedUnit]:
    """No node is in two of them."""
    taken: set[Node] = set()
    for node in nodes:
        if not _computes(node) or node in taken or node in projections:
            continue
        sources = [each for each in node.all_input_nodes if _dequantises(each)]
        if not sources:
            continue
        conversions = [each for each in sources if _only_user(each) is node]
        operators = [node]
        after = _only_user(node)
        if after is not None and _name(after) in _ACTIVATIONS and after.all_input_nodes == [node]:
            activation, after = after, _only_user(after)
            if after is not None and _quantises(after):
                operators.append(activation)
        if after is not None and _quantises(after) and after.all_input_nodes[0] is operators[-1]:
            conversions.append(after)
        taken.update(operators)
        yield QuantisedUnit(conversions, operators)


def duplicate_shared_dequantise(graph: Graph, is_written: Callable[[Node], bool]) -> None:
    """Gives each reader of a dequantise node a copy of its own, unless the result is written to."""
    for node in [each for each in graph.nodes if _dequantises(each) and not is_written(each)]:
        for user in list(node.users)[1:]:
            with graph.inserting_after(node):
                user.replace_input_with(node, graph.node_copy(node))

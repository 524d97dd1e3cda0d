"""The behaviour of each node of a graph."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from torch import nn
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import GraphModule, Node

from dagcut.torch import _catalogue
from dagcut.torch._behaviour import EVERY, PURE, UNKNOWN, VIEW, Behaviour, Returns

NodeTest = Callable[[Node], object]

CALLS = frozenset({"call_function", "call_method", "call_module"})

CONTROL_FLOW = frozenset(
    {"cond", "map_impl", "scan", "while_loop", "wrap_with_autocast", "wrap_with_set_grad_enabled"}
)
"""The higher-order operators that do nothing but call their bodies."""


def fetch(module: nn.Module, node: Node) -> Any:
    """What a get_attr or call_module node names."""
    return reduce(getattr, str(node.target).split("."), module)


def example_of(node: Node) -> object:
    """The value that export or dynamo saw while tracing, or None."""
    meta = node.meta
    return meta.get("val", meta.get("example_value"))


def bodies_of(module: GraphModule, node: Node) -> dict[str, GraphModule]:
    """The graphs that a higher-order operator is given, by their names in `module`."""
    attributes = (each for each in node.all_input_nodes if each.op == "get_attr")
    named = ((str(each.target), fetch(module, each)) for each in attributes)
    return {name: body for name, body in named if isinstance(body, GraphModule)}


class Calls:
    """`pure` vouches for calls that nothing is known of: they only compute their results."""

    def __init__(self, module: GraphModule, nodes: list[Node], pure: NodeTest | None) -> None:
        self._module = module
        self._pure = pure
        self.nodes = nodes
        self.with_effects: dict[Node, Behaviour] = {}
        self.higher_order: list[Node] = []
        self.selections: list[Node] = []
        """Each getitem and getattr."""

        # Most nodes call one of a few functions that have no effects. Hashing an operator runs
        # Python code, so they are remembered by identity.
        harmless: set[int] = set()
        for node in nodes:
            target = node.target
            if id(target) in harmless and "out" not in node.kwargs:
                continue
            behaviour = self.behaviour(node)
            if behaviour.has_effects:
                self.with_effects[node] = behaviour
            if target is operator.getitem or target is getattr:
                self.selections.append(node)
            elif isinstance(target, HigherOrderOperator):
                self.higher_order.append(node)
            elif node.op == "call_function":
                general = _catalogue.of_function(target)
                if not general.has_effects and general.inplace is None:
                    harmless.add(id(target))

    def behaviour(self, node: Node) -> Behaviour:
        if (known := self.with_effects.get(node)) is not None:
            return known
        behaviour = self._in_general(node).in_call(node)
        vouched = not behaviour.is_known and self._pure is not None and self._pure(node)
        return VIEW if vouched else behaviour

    def projections(self) -> dict[Node, Node]:
        """Each node that picks from a tuple, with the node that made the outermost tuple."""
        maker_of: dict[Node, Node] = {}
        is_tuple: dict[Node, bool] = {}
        for node in self.selections:
            source = node.args[0]
            if not isinstance(source, Node) or not _picks_a_fixed_item(node):
                continue
            maker = maker_of.get(source, source)
            if source not in is_tuple:
                is_tuple[source] = self._is_tuple(source, maker)
            if is_tuple[source]:
                maker_of[node] = maker
        return maker_of

    def _is_tuple(self, node: Node, maker: Node) -> bool:
        if (example := example_of(node)) is not None:
            return isinstance(example, tuple | list)
        returns = self.behaviour(maker).returns
        if returns is Returns.TENSOR or (node is not maker and returns is not Returns.ANYTHING):
            return False
        return returns is Returns.TUPLE or all(map(_picks_a_fixed_item, node.users))

    def _in_general(self, node: Node) -> Behaviour:
        target = node.target
        if node.op not in CALLS:
            return PURE
        if node.op == "call_module":
            return self._of_module(fetch(self._module, node))
        if isinstance(target, str):
            return _catalogue.of_method(target)
        if target is getattr:
            return _catalogue.of_attribute(node.args[1])
        if isinstance(target, HigherOrderOperator):
            return self._of_higher_order(node, target.__name__)
        return _catalogue.of_function(target)

    def _of_higher_order(self, node: Node, name: str) -> Behaviour:
        if name in CONTROL_FLOW:
            return _in_turn(map(self._of_module, bodies_of(self._module, node).values()))
        wrapped = node.args[0] if node.args else None
        if name.startswith(("auto_functionalized", "out_dtype")) and isinstance(
            wrapped, OpOverload
        ):
            return _in_turn([replace(_catalogue.of_function(wrapped), writes=())])
        return UNKNOWN

    def _of_module(self, module: nn.Module) -> Behaviour:
        if isinstance(module, GraphModule):
            if module._forward_hooks or module._forward_pre_hooks:
                return UNKNOWN
            inner = Calls(module, list(module.graph.nodes), self._pure)
            return _in_turn(inner.with_effects.values())
        own = _catalogue.of_layer(module)
        if children := list(module.children()):
            return replace(_in_turn([own, *map(self._of_module, children)]), returns=own.returns)
        return own


def _in_turn(parts: Iterable[Behaviour]) -> Behaviour:
    """The behaviour of a call that makes all these calls, on any of its arguments or its state."""
    whole = reduce(operator.or_, parts, PURE)
    return replace(
        whole,
        writes=(EVERY,) if whole.writes else (),
        writes_state=whole.writes_state or bool(whole.writes),
        aliases=(EVERY,),
        returns=Returns.ANYTHING,
        switches=(),
    )


def _picks_a_fixed_item(node: Node) -> bool:
    if node.target is getattr:  # The fields of the tuples that max, sort and topk return.
        return node.args[1] in ("values", "indices")
    return node.target is operator.getitem and isinstance(node.args[1], int)

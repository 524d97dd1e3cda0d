"""A torch.fx graph as the planner takes it: numbered nodes, edges, units and sizes."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.fx import GraphModule, Node

from dagcut.edges import EdgePlan, plan_edges
from dagcut.errors import CycleError, UsageError
from dagcut.torch._calls import Calls, NodeTest, example_of, fetch
from dagcut.torch._effects import Effects


class IndexedGraph:
    """A snapshot of `module`'s graph. `state` are the placeholders that stand for its weights."""

    def __init__(
        self, module: GraphModule, state: Collection[Node] = (), pure: NodeTest | None = None
    ) -> None:
        self.module = module
        self.nodes: list[Node] = list(module.graph.nodes)
        self.position = dict(zip(self.nodes, range(len(self.nodes)), strict=True))
        self.attributes: list[Node] = module.graph.find_nodes(op="get_attr", sort=False)
        self.placeholders: list[Node] = module.graph.find_nodes(op="placeholder", sort=False)
        self.state = [
            node
            for node in self.placeholders
            if node in state or isinstance(example_of(node), torch.nn.Parameter)
        ]
        self.calls = Calls(module, self.nodes, pure)
        self.projections = self.calls.projections()
        self.effects = Effects(module, self.calls, self.projections, set(self.state))

    def numbers(self, nodes: Iterable[Node]) -> list[int]:
        try:
            return list(map(self.position.__getitem__, nodes))
        except KeyError as missing:
            stranger = missing.args[0]
            if not isinstance(stranger, Node):
                raise TypeError(f"expected a Node, not {type(stranger).__name__}") from None
            raise UsageError(f"the node {stranger.name!r} is not in this graph") from None

    def nodes_at(self, numbers: Iterable[int]) -> list[Node]:
        return list(map(self.nodes.__getitem__, numbers))

    def plan(
        self, accepted: ArrayLike, units: Sequence[Iterable[Node]], **options: Any
    ) -> EdgePlan:
        # These loops run in C. `_input_nodes` is `all_input_nodes` without a copy.
        operands = [node._input_nodes for node in self.nodes]
        producers = np.fromiter(map(self.position.__getitem__, chain.from_iterable(operands)), int)
        consumers = np.arange(len(operands)).repeat(np.fromiter(map(len, operands), int))
        order_edges = np.array(self.numbers(chain.from_iterable(self.effects.order_edges)), int)
        try:
            return plan_edges(
                np.column_stack((producers, consumers)),
                accepted,
                units=map(self.numbers, units),
                order_edges=order_edges.reshape(-1, 2),
                weights=self.numbers(self.attributes + self.state),
                outputs=(),  # The output node reads them.
                sizes=self._sizes(),
                **options,
            )
        except CycleError as error:
            names = [node.name for node in self.nodes_at(error.cycle[:10])]
            raise CycleError(
                f"the nodes to be fused form a cycle through {', '.join(names)}",
                "a path of values or effects leaves a set of them and comes back; split that set",
                error.cycle,
            ) from None

    def _sizes(self) -> ArrayLike:
        sizes = np.ones(len(self.nodes), np.uint64)
        for node in [node for node in self.nodes if node.meta]:
            sizes[self.position[node]] = _bytes_of(example_of(node))
        for node in self.attributes:
            sizes[self.position[node]] = _bytes_of(fetch(self.module, node))
        return sizes


def _bytes_of(value: object) -> int:
    """A symbolic dimension counts as 1, so that asking adds no guard."""
    if not isinstance(value, torch.Tensor) or value.is_nested:
        return 1
    return prod(extent for extent in value.shape if type(extent) is int) * value.dtype.itemsize

"""Stands in for torch.fx.passes.infra.partitioner: change that import to this module."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial

import numpy as np
from torch.fx import GraphModule, Node
from torch.fx.node import _get_qualified_name
from torch.fx.passes.infra.partitioner import Partition
from torch.fx.passes.operator_support import OperatorSupportBase

from dagcut import _checks
from dagcut.errors import UsageError
from dagcut.torch._calls import CALLS
from dagcut.torch._indexed import IndexedGraph
from dagcut.torch.fusing import free_names, rewrite
from dagcut.torch.planning import Plan, plan_graph

__all__ = ["CapabilityBasedPartitioner", "Partition"]

_ALWAYS_NON_COMPUTE = ("torch.ops.aten.view", "_operator.getitem")


class CapabilityBasedPartitioner:
    """Has the constructor and methods of torch's class of this name, and takes linear time.

    Unlike torch's, it keeps the order of effects and finds the fewest partitions.
    """

    def __init__(
        self,
        graph_module: GraphModule,
        operator_support: OperatorSupportBase,
        allows_single_node_partition: bool = False,
        non_compute_ops: Sequence[str] | None = None,
        allowed_single_node_partition_ops: Sequence[str] | None = None,
        skip_horizontal_fusion: bool = False,
    ) -> None:
        self.graph_module = _checks.expect("graph_module", graph_module, GraphModule)
        if not hasattr(operator_support, "is_node_supported"):
            raise _checks.wrong_type("operator_support", "an OperatorSupportBase", operator_support)
        self.operator_support = operator_support
        self.allows_single_node_partition = allows_single_node_partition
        self.non_compute_ops = non_compute_ops or []
        self.allowed_single_node_partition_ops = allowed_single_node_partition_ops or []
        self.skip_horizontal_fusion = skip_horizontal_fusion

    def propose_partitions(self) -> list[Partition]:
        """In running order."""
        submodules = dict(self.graph_module.named_modules())
        groups = plan_graph(
            IndexedGraph(self.graph_module),
            partial(self.operator_support.is_node_supported, submodules),
            grouping="connected" if self.skip_horizontal_fusion else "fewest",
        ).members()
        if not self.allows_single_node_partition:
            groups = list(filter(self._test_of_worth(), groups))
        return [Partition(number, nodes) for number, nodes in enumerate(groups)]

    def fuse_partitions(self, partitions: list[Partition], prefix: str = "fused_") -> GraphModule:
        """Rewrites and returns `graph_module`. The partitions may be edited, or the caller's own.

        Raises CycleError, and changes nothing, if they cannot all be fused.
        """
        module = self.graph_module
        graph = IndexedGraph(module)
        names = free_names(module, module.graph, prefix)
        name_of: dict[Node, str] = {}
        units: list[list[Node]] = []
        attributes: list[Node] = []
        for partition in _checks.list_of("partitions", partitions, Partition):
            name = next(names)
            graph.numbers(partition.nodes)
            calls = [node for node in partition.nodes if node.op in CALLS]
            attributes += (node for node in partition.nodes if node.op == "get_attr")
            if shared := [node.name for node in calls if node in name_of]:
                raise UsageError(f"the node {shared[0]!r} is in two partitions")
            name_of.update(dict.fromkeys(calls, name))
            units.append(calls)

        accepted = np.zeros(len(graph.nodes), bool)
        accepted[graph.numbers(name_of)] = True
        plan = Plan(graph, graph.plan(accepted, units, grouping="each"), attributes)
        in_order = [name_of[subgraph.nodes[-1]] for subgraph in plan.subgraphs]
        rewrite(module, plan, in_order, always_return_tuple=False)
        return module

    def remove_bookend_non_compute_ops(self, partitions: list[Partition]) -> None:
        """Drops each of `non_compute_ops` that has only others between it and a boundary."""
        graph = IndexedGraph(self.graph_module)
        earlier: defaultdict[Node, list[Node]] = defaultdict(list)
        later: defaultdict[Node, list[Node]] = defaultdict(list)
        data_edges = ((source, node) for node in graph.nodes for source in node.all_input_nodes)
        for before, after in (*data_edges, *graph.effects.order_edges):
            earlier[after].append(before)
            later[before].append(after)

        name_of = cache(_get_qualified_name)
        for partition in partitions:
            idle = [
                node
                for node in graph.nodes_at(sorted(graph.numbers(partition.nodes)))
                if node.op == "call_function" and name_of(node.target) in self.non_compute_ops
            ]
            _peel(partition, idle, earlier)
            _peel(partition, reversed(idle), later)

    def partition_and_fuse(self, prefix: str = "fused_") -> GraphModule:
        return self.fuse_partitions(self.propose_partitions(), prefix)

    def _test_of_worth(self) -> Callable[[list[Node]], bool]:
        """As in torch, only functions count, and a partition needs a score of two."""
        non_compute = {*_ALWAYS_NON_COMPUTE, *self.non_compute_ops}
        score_of: dict[int, int] = {}

        def is_worth_it(nodes: list[Node]) -> bool:
            score = 0
            for node in nodes:
                if node.op != "call_function" or not callable(target := node.target):
                    continue
                if id(target) not in score_of:
                    name = _get_qualified_name(target)
                    is_enough = name in self.allowed_single_node_partition_ops
                    score_of[id(target)] = (name not in non_compute) + is_enough
                score += score_of[id(target)]
                if score > 1:
                    return True
            return False

        return is_worth_it


def _peel(partition: Partition, idle: Iterable[Node], beside: Mapping[Node, list[Node]]) -> None:
    for node in idle:
        if node in partition.nodes and partition.nodes.keys().isdisjoint(beside[node]):
            partition.remove_node(node)

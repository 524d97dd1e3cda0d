"""The measurements of bench_torch.py. The arguments, if any, are the families to run."""

import gc
import random
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
import workloads
from dagcut.torch import partitioner as ours
from harness import MODEL_LIKE, at_least, at_most, print_table
from torch.fx import Graph, GraphModule, Node
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.passes.infra import partitioner as theirs
from torch.fx.passes.operator_support import OperatorSupportBase

aten = torch.ops.aten
RELU, ADD = aten.relu.default, aten.add.Tensor
OPERATORS = {"Relu": RELU, "Add": ADD, "Sigmoid": aten.sigmoid.default, "Mul": aten.mul.Tensor}


class Support(OperatorSupportBase):
    def is_node_supported(self, submodules: Mapping[str, torch.nn.Module], node: Node) -> bool:
        return node.target is RELU or node.target is ADD


def graph_module(family: str, size: int) -> GraphModule:
    dag = workloads.FAMILIES[family](size, random.Random(0))
    graph = Graph()
    nodes = {-1: graph.placeholder("x")}
    for number, (name, inputs) in enumerate(dag):
        nodes[number] = graph.call_function(OPERATORS[name], tuple(nodes[i] for i in inputs))
    graph.output(tuple(nodes[i] for i in workloads.sinks(dag)))
    return GraphModule({}, graph)


@dataclass(frozen=True)
class Run:
    """Each time includes those before it."""

    subgraphs: int
    proposed: float
    fused: float
    runnable: float


def run(implementation: Any, family: str, size: int, fuses: bool = True) -> Run:
    module = graph_module(family, size)
    gc.collect()
    start = time.process_time()
    partitioner = implementation.CapabilityBasedPartitioner(module, Support(), True)
    partitions = partitioner.propose_partitions()
    proposed = time.process_time()
    if fuses:
        partitioner.fuse_partitions(partitions)
    fused = time.process_time()
    for child in module.children():
        if isinstance(child, _LazyGraphModule):
            child.real_recompile()
    return Run(len(partitions), proposed - start, fused - start, time.process_time() - start)


def best_run(family: str, size: int, repeats: int) -> Run:
    runs = [run(ours, family, size) for _ in range(repeats)]
    times = (min(getattr(each, key) for each in runs) for key in ("proposed", "fused", "runnable"))
    return Run(runs[0].subgraphs, *times)


def row_beside_torch(family: str) -> list[object]:
    peer, own = run(theirs, family, 2000), best_run(family, 2000, repeats=5)
    return [
        family,
        f"{peer.proposed:.1f} s",
        f"{own.proposed * 1e3:.1f} ms",
        at_least(peer.proposed / own.proposed, 1000),
        f"{own.fused * 1e3:.0f} ms",
        at_least(peer.fused / own.fused, 100),
        f"{peer.runnable / own.runnable:,.1f}x",
        at_most(own.subgraphs, peer.subgraphs, ""),
        peer.subgraphs,
    ]


def row_of_growth(family: str) -> list[object]:
    small, large = best_run(family, 10_000, repeats=2), best_run(family, 100_000, repeats=1)
    return [
        family,
        f"{large.proposed:.2f} s",
        at_most(large.proposed / small.proposed / 10, 2),
        f"{large.fused:.1f} s",
        at_most(large.fused / small.fused / 10, 2),
    ]


def main() -> None:
    families = sys.argv[1:] or MODEL_LIKE
    print_table(
        f"Beside torch {torch.__version__}'s partitioner at 2k nodes, in processor time",
        [
            *("Family", "torch proposes", "dagcut proposes", "Speed-up"),
            *("dagcut with fusing", "Speed-up", "Same, with all code generated"),
            *("Subgraphs", "torch's"),
        ],
        [row_beside_torch(family) for family in families],
    )
    print_table(
        "At 100k nodes. Growth is the time a node over that at 10k: 1 is linear, 10 quadratic",
        ["Family", "Proposing", "Growth", "With fusing", "Growth"],
        [row_of_growth(family) for family in families],
    )


if __name__ == "__main__":
    main()

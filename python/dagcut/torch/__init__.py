"""Partitions torch.fx and torch.export graphs. It needs PyTorch, which dagcut itself does not.

>>> fused = dagcut.torch.partition(graph_module, lambda node: node.target in supported_operators)
"""

from dagcut.torch.compiling import backend
from dagcut.torch.fusing import fuse, partition
from dagcut.torch.partitioner import CapabilityBasedPartitioner, Partition
from dagcut.torch.planning import Apart, Options, Plan, Subgraph, plan
from dagcut.torch.tagging import tag

__all__ = [
    "Apart",
    "CapabilityBasedPartitioner",
    "Options",
    "Partition",
    "Plan",
    "Subgraph",
    "backend",
    "fuse",
    "partition",
    "plan",
    "tag",
]

"""Finds the parts of a dataflow graph that a backend can run, and replaces each with one node.

>>> result = dagcut.partition("model.onnx", ops=["Conv", "Relu"])
>>> result.model, result.subgraphs
"""

from dagcut._native import Graph, Node, Subgraph, Value, __version__
from dagcut.backend import (
    AdjustProperty,
    Backend,
    Candidate,
    CreateProperty,
    Edits,
    Property,
    backends,
    register_backend,
    unregister_backend,
)
from dagcut.errors import BackendError, Error, ExpiredViewError, ModelWarning, UsageError
from dagcut.explanation import Answer, Explanation
from dagcut.jobs import apply, explain, load, partition
from dagcut.limits import Limits
from dagcut.replacement import Decision, Decline, Evict, Feed, Replacement
from dagcut.result import Result, SubgraphInfo
from dagcut.selector import NodeSelector, Selector
from dagcut.types import Type, TypeRule

__all__ = [
    "AdjustProperty",
    "Answer",
    "Backend",
    "BackendError",
    "Candidate",
    "CreateProperty",
    "Decision",
    "Decline",
    "Edits",
    "Error",
    "Evict",
    "ExpiredViewError",
    "Explanation",
    "Feed",
    "Graph",
    "Limits",
    "ModelWarning",
    "Node",
    "NodeSelector",
    "Property",
    "Replacement",
    "Result",
    "Selector",
    "Subgraph",
    "SubgraphInfo",
    "Type",
    "TypeRule",
    "UsageError",
    "Value",
    "__version__",
    "apply",
    "backends",
    "explain",
    "load",
    "partition",
    "register_backend",
    "unregister_backend",
]

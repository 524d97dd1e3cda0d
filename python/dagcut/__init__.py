"""Finds the parts of a dataflow graph that a backend can run, and replaces each with one node.

>>> result = dagcut.partition("model.onnx", ops=["Conv", "Relu"])
>>> result.model, result.subgraphs
"""

from importlib import import_module
from typing import TYPE_CHECKING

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
from dagcut.errors import (
    BackendError,
    CycleError,
    Error,
    ExpiredViewError,
    ModelWarning,
    UsageError,
    VertexRangeError,
)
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
    "Apart",
    "Backend",
    "BackendError",
    "Candidate",
    "CreateProperty",
    "CycleError",
    "Decision",
    "Decline",
    "EdgePlan",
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
    "VertexRangeError",
    "__version__",
    "apply",
    "backends",
    "explain",
    "load",
    "partition",
    "plan_edges",
    "register_backend",
    "unregister_backend",
]

if TYPE_CHECKING:
    from dagcut.edges import Apart, EdgePlan, plan_edges
else:

    def __getattr__(name: str) -> object:
        """Imports what needs NumPy, ONNX Runtime or PyTorch only when it is first used."""
        if name in {"edges", "ort", "torch"}:
            return import_module(f"dagcut.{name}")
        if name in {"Apart", "EdgePlan", "plan_edges"}:
            return getattr(import_module("dagcut.edges"), name)
        raise AttributeError(f"module 'dagcut' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

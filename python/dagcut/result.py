"""What `partition` returns."""

from __future__ import annotations

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from dagcut import _native
from dagcut._native import Graph, Node, Value
from dagcut.errors import UsageError
from dagcut.explanation import Answer, Explanation
from dagcut.types import Path

if TYPE_CHECKING:
    import onnx


def abridged(words: list[str], most: int = 6) -> str:
    shown = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1} more"]
    return _native.printable(", ".join(shown))


@dataclass(frozen=True, repr=False)
class SubgraphInfo:
    """A subgraph that was replaced, in the graph that its property saw. It never expires."""

    id: int
    backend: str
    property: str
    nodes: list[Node]
    """In topological order."""
    inputs: list[Value]
    """Weights included, in order of first use."""
    outputs: list[Value]

    def __repr__(self) -> str:
        counts = Counter(node.op for node in self.nodes).most_common()
        operators = abridged([f"{count} {op}" for op, count in counts])
        inputs = abridged([value.name for value in self.inputs if not value.is_weight])
        outputs = abridged([value.name for value in self.outputs])
        return f"<Subgraph {self.id} on {self.backend}: {operators}; ({inputs}) -> ({outputs})>"


class Result:
    """A partitioned model. It prints as the command's summary, and a notebook draws it."""

    def __init__(self, job: _native.Job, title: str, was_in_memory: bool) -> None:
        self._job = job
        self._title = title
        self._was_in_memory = was_in_memory
        self._advising = threading.RLock()  # Advice runs the job's backends, which have state.

    @cached_property
    def model(self) -> onnx.ModelProto:
        """A file's external weights are loaded into it, as `onnx.load` would. `save` loads none."""
        return self.graph.to_onnx(load_external_data=not self._was_in_memory)

    @property
    def graph(self) -> Graph:
        """The same in any format. It can be partitioned again."""
        return self._job.graph

    @cached_property
    def subgraphs(self) -> list[SubgraphInfo]:
        """For each property and each graph or body in turn, in running order."""
        return [SubgraphInfo(*fields) for fields in self._job.subgraphs()]

    @cached_property
    def summary(self) -> Answer:
        """The figures of `dagcut partition --json`, such as `summary["lower_bound"]`."""
        return Answer(self._job.text(), self._job.json())

    def save(
        self, path: Path | None = None, *, plan: Path | None = None, split: Path | None = None
    ) -> None:
        """Writes any of the model, a plan file and the split. All files appear, or none does."""
        if path is None and plan is None and split is None:
            raise UsageError("there is nothing to save", "give a path, plan= or split=")
        self._job.save(path, plan, split)

    def split(self, folder: Path) -> None:
        """Writes each subgraph as a model of its own, as `dagcut partition --split` does."""
        self.save(split=folder)

    def explain(self, *, advice: bool = True) -> Explanation:
        """See `dagcut.explain`. Without advice, no backend is called again."""
        with self._advising:
            return Explanation(_native.explain(self._job, bool(advice)), self._title)

    def report(self, path: Path) -> None:
        """Writes the report as a page or for Graphviz, as the name ends in .html or .dot."""
        self.explain(advice=_native.report_has_advice(path)).report(path)

    def __repr__(self) -> str:
        return repr(self.summary)

    def _repr_html_(self) -> str:
        return self.explain(advice=False)._repr_html_()

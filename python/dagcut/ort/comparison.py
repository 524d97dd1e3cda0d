"""Finds the node at which a backend goes wrong."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Unpack

import numpy as np
import onnxruntime

from dagcut import _checks
from dagcut._native import printable
from dagcut.errors import Error
from dagcut.ort.journal import PlacedNode, Placement
from dagcut.ort.sessions import Model, Running, Session, host_options, onnx_source_of
from dagcut.types import Path


@dataclass(frozen=True)
class Difference:
    """How one output of the model differs from that of ONNX Runtime alone."""

    wrong: int
    """The elements beyond the tolerance. All of them, if the shapes differ."""
    elements: int
    largest: float
    """The largest absolute difference. It is infinite between a number and NaN."""


@dataclass(frozen=True)
class Comparison:
    """True if all outputs match."""

    outputs: dict[str, Difference]
    placement: Placement
    subgraph: int | None = None
    """The first of `placement.subgraphs` whose offloading brings a mismatch."""
    nodes: list[PlacedNode] = field(default_factory=list)
    """The first node in it that does so. Several, if the backend only takes them together."""

    def __bool__(self) -> bool:
        return _match(self.outputs)

    def __str__(self) -> str:
        lines = [
            f"output '{printable(name)}': {one.wrong} of {one.elements} elements are wrong; "
            f"the largest difference is {one.largest:.3g}"
            for name, one in self.outputs.items()
        ]
        if not self:
            nodes = ", ".join(map(str, self.nodes))
            lines.append(f"the mismatch starts in subgraph {self.subgraph}, at {nodes}")
        return "\n".join(lines)


def _match(outputs: Mapping[str, Difference]) -> bool:
    return not any(difference.wrong for difference in outputs.values())


def _difference(actual: Any, expected: Any, rtol: float, atol: float) -> Difference:
    """An output is an array, or a sequence or map of such, or an empty optional."""
    if isinstance(expected, dict) and actual.keys() == expected.keys():
        actual, expected = [actual[key] for key in expected], list(expected.values())
    if isinstance(expected, list) and len(actual) == len(expected):
        parts = [_difference(*pair, rtol, atol) for pair in zip(actual, expected, strict=True)]
        return Difference(
            sum(part.wrong for part in parts),
            sum(part.elements for part in parts),
            max((part.largest for part in parts), default=0.0),
        )
    if isinstance(expected, dict | list) or np.shape(actual) != np.shape(expected):
        count = len(expected) if isinstance(expected, dict | list) else np.size(expected)
        return Difference(max(count, 1), max(count, 1), np.inf)

    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind not in "biuf":
        wrong = np.count_nonzero(actual != expected)
        return Difference(int(wrong), expected.size, np.inf if wrong else 0.0)
    if expected.dtype.kind == "f":
        equal = np.isclose(actual, expected, rtol=0, atol=0, equal_nan=True)
        close = np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    else:
        equal = close = actual == expected
    gaps = np.abs(actual[~equal].astype(np.float64) - expected[~equal])
    largest = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).max(initial=0.0)
    return Difference(int(np.count_nonzero(~close)), expected.size, float(largest))


def compare(
    model: Model,
    backend: Path,
    inputs: Mapping[str, Any],
    *,
    rtol: float = 1e-3,
    atol: float = 1e-4,
    **choice: Unpack[Running],
) -> Comparison:
    """Runs the model with and without the backend, and narrows a mismatch down to a node.

    It offloads fewer and fewer subgraphs, and then nodes, from the start of the model. So a fault
    that needs a fusion is found too. That takes about log2(nodes) more sessions.
    """
    source = onnx_source_of(model)
    reference = onnxruntime.InferenceSession(
        source, host_options(choice), providers=["CPUExecutionProvider"]
    )
    names = [output.name for output in reference.get_outputs()]
    expected = reference.run(names, dict(inputs))
    pins = _checks.names("pin", choice.get("pin", ()))

    def trial(on_host: list[PlacedNode]) -> Comparison:
        session = Session(
            source, backend, choice | {"pin": [*pins, *(node.output for node in on_host)]}
        )
        results = zip(names, session.run(names, dict(inputs)), expected, strict=True)
        outputs = {name: _difference(actual, right, rtol, atol) for name, actual, right in results}
        return Comparison(outputs, session.journal.placement())

    whole = trial([])
    if whole:
        return whole
    nodes = whole.placement.offloaded
    trials = {len(nodes): whole}

    def with_first(count: int) -> Comparison:
        if count not in trials:
            trials[count] = trial(nodes[count:])
        return trials[count]

    if not with_first(0):
        raise Error(
            "the outputs differ even with nothing offloaded",
            "take the random operators out of the model, or raise rtol and atol",
        )
    ends = [0, *accumulate(map(len, whole.placement.subgraphs))]
    subgraph = bisect_left(ends, True, lo=1, key=lambda count: not with_first(count)) - 1
    first_wrong = bisect_left(
        range(ends[subgraph + 1]), True, lo=ends[subgraph], key=lambda count: not with_first(count)
    )
    harmless = {node.output for node in with_first(first_wrong - 1).placement.offloaded}
    suspects = with_first(first_wrong).placement.offloaded
    culprits = [node for node in suspects if node.output not in harmless]
    return Comparison(whole.outputs, whole.placement, subgraph, culprits)

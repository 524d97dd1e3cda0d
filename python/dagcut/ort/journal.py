"""What the provider did in a session, read from the journal that it keeps."""

from __future__ import annotations

import ctypes
import json
import os
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dagcut._native import printable
from dagcut.errors import Error

MFD_CLOEXEC = 1


@dataclass(frozen=True)
class PlacedNode:
    """A node as ONNX Runtime showed it to the provider, after its own first optimisations."""

    name: str
    op: str
    output: str
    """Its first output, which every node has, unlike a name."""
    flops: float
    """An estimate, in which an unknown dimension counts as 1."""
    reason: str = ""
    """Why it is on the host."""

    def __str__(self) -> str:
        return printable(f"'{self.name or self.output}' ({self.op})")


@dataclass(frozen=True)
class Failure:
    """Nodes that the backend accepted and could not compile. Several, if they only fail together.

    It names none if a whole subgraph ran on the host for one set of inputs.
    """

    nodes: tuple[str, ...]
    operators: tuple[str, ...]
    cause: str


@dataclass(frozen=True)
class CacheCounts:
    """How many kernels were compiled, read from the cache's folder, and found in memory."""

    compiled: int = 0
    loaded: int = 0
    shared: int = 0


@dataclass(frozen=True)
class Placement:
    subgraphs: list[list[PlacedNode]]
    """In running order within each graph, and a body's before those around it."""
    host: list[PlacedNode]
    failures: list[Failure]
    cache: CacheCounts

    @property
    def offloaded(self) -> list[PlacedNode]:
        return [node for subgraph in self.subgraphs for node in subgraph]

    @property
    def offloaded_share(self) -> float:
        """The part of the arithmetic that runs on the backend, from 0 to 1."""
        offloaded = sum(node.flops for node in self.offloaded)
        return offloaded and offloaded / (offloaded + sum(node.flops for node in self.host))

    def __str__(self) -> str:
        offloaded = len(self.offloaded)
        lines = [
            f"offloaded: {offloaded} of {offloaded + len(self.host)} nodes, "
            f"{self.offloaded_share:.1%} of the arithmetic",
            f"subgraphs: {len(self.subgraphs)}",
        ]
        reasons = Counter((node.op, node.reason) for node in self.host)
        lines += [f"host: {count} {op}: {reason}" for (op, reason), count in reasons.most_common()]
        lines += [
            f"failed: {', '.join(failure.nodes) or 'a subgraph'}: {failure.cause}"
            for failure in self.failures
        ]
        return "\n".join(map(printable, lines))


class Journal:
    """A file in memory, to which the provider appends."""

    def __init__(self) -> None:
        # conda's Python lacks os.memfd_create.
        descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"dagcut", MFD_CLOEXEC)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, os.close, descriptor)
        self.path = Path(f"/proc/self/fd/{descriptor}")

    def _events(self, kind: str) -> list[dict[str, Any]]:
        # Another thread may be in the middle of the last line.
        events = map(json.loads, self.path.read_bytes().split(b"\n")[:-1])
        return [event for event in events if event.pop("event") == kind]

    def placement(self) -> Placement:
        def nodes_in(event: dict[str, Any]) -> list[PlacedNode]:
            return [PlacedNode(**node) for node in event["nodes"]]

        hosts = {event["graph"]: nodes_in(event) for event in self._events("host")}
        failures = (
            Failure(tuple(event["nodes"]), tuple(event["operators"]), event["cause"])
            for event in self._events("failure")
        )
        return Placement(
            subgraphs=[nodes_in(event) for event in self._events("subgraph")],
            host=[node for nodes in hosts.values() for node in nodes],
            failures=list(dict.fromkeys(failures)),
            cache=CacheCounts(**[{}, *self._events("cache")][-1]),
        )

    @contextmanager
    def raising_own_errors(self) -> Iterator[None]:
        """ONNX Runtime wraps the provider's errors in its own. This unwraps them."""
        try:
            yield
        except Exception as wrapped:
            for event in self._events("error"):
                raise Error(**event) from wrapped
            raise

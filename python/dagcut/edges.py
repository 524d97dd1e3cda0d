"""Planning for a graph given as arrays of edges between numbered vertices, in any order."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dagcut import _checks, _native
from dagcut.errors import Error, UsageError, VertexRangeError
from dagcut.limits import Limits
from dagcut.types import Grouping

ApartCause = Literal["on_host", "detour", "limit", "grouping"]

_LAST_VERTEX = 2**32 - 1


@dataclass(frozen=True)
class Apart:
    """Why two vertices are not in one group."""

    cause: ApartCause
    path: list[int]
    """For on_host, the one that is not offloaded. For detour, a way from one group to the other."""
    reason: str
    """For on_host and limit, why it stays or why their group was split."""


class EdgePlan:
    """Legal groups of vertices, numbered in running order. A result is a (vertex, index) pair."""

    def __init__(self, native: _native.EdgeListPlan) -> None:
        self._native = native

    def __len__(self) -> int:
        return self._native.size()

    def __repr__(self) -> str:
        return f"<EdgePlan: groups {len(self):,}, lower bound {self.lower_bound:,}>"

    @property
    def lower_bound(self) -> int:
        """No legal grouping of the offloaded units has fewer groups."""
        return self._native.lower_bound()

    def groups(self) -> list[list[int]]:
        """The members of each group."""
        return list(map(self._native.members, range(len(self))))

    def members(self, group: int) -> list[int]:
        """Producers first."""
        return self._native.members(_number("group", group))

    def inputs(self, group: int) -> list[tuple[int, int]]:
        """The outside results that the group reads, in order of first use."""
        return self._native.inputs(_number("group", group))

    def outputs(self, group: int) -> list[tuple[int, int]]:
        """Its results that are needed outside, in order of production; if none is, its last."""
        return self._native.outputs(_number("group", group))

    def order(self) -> list[int]:
        """All vertices, producers first, with the members of each group side by side."""
        return self._native.order()

    def group_of(self, vertex: int) -> int | None:
        """None for a vertex on the host."""
        return self._native.group_of(_number("vertex", vertex))

    def why_apart(self, a: int, b: int) -> Apart | None:
        """None if they share a group. Takes time linear in the graph."""
        found = self._native.why_apart(_number("vertex", a), _number("vertex", b))
        if found is None:
            return None
        cause, path, kind, detail = found
        return Apart(get_args(ApartCause)[cause], path, f"{kind}: {detail}" if detail else kind)


def plan_edges(
    edges: ArrayLike,
    accepted: ArrayLike,
    *,
    grouping: Grouping = "fewest",
    units: Iterable[Iterable[int]] = (),
    order_edges: ArrayLike = (),
    weights: ArrayLike = (),
    outputs: ArrayLike | None = None,
    sizes: ArrayLike | None = None,
    min_nodes: int = 0,
    max_nodes: int | None = None,
    max_weight_bytes: int | None = None,
    max_subgraphs: int | None = None,
) -> EdgePlan:
    """Groups the accepted vertices, in linear time and without holding the GIL.

    `edges` has a row (producer, consumer) or (producer, consumer, result index) for each use.
    `accepted` has an entry up to 255 for each vertex: 0 or False keeps it on the host, and vertices
    share a group only if their entries are equal.
    `outputs` lists vertices, or rows (vertex, result index).
    `sizes` gives bytes for each vertex, or a row for each vertex with a column for each result.

    Raises CycleError, or VertexRangeError for a vertex that `accepted` has no entry for.
    """
    _checks.one_of("grouping", grouping, get_args(Grouping))
    limits = Limits(
        min_nodes=min_nodes,
        max_nodes=max_nodes,
        max_weight_bytes=max_weight_bytes,
        max_subgraphs=max_subgraphs,
    )
    classes = _flat("accepted", _integers("accepted", accepted, np.uint8, UsageError, "biu"))
    native = _native.plan_edges(
        _rows("edges", edges, least=2, most=3),
        classes,
        grouping,
        _unit_members(units),
        _rows("order_edges", order_edges, least=2, most=2),
        _flat("weights", _integers("weights", weights, np.uint32)),
        None if outputs is None else _rows("outputs", outputs, least=1, most=2),
        None if sizes is None else _size_table(sizes, len(classes)),
        limits,
    )
    return EdgePlan(native)


def _number(what: str, value: int) -> int:
    if type(value) is not int:
        value = _checks.integer(f"a {what}", value, least=-_checks.LARGEST_INTEGER)
    if not 0 <= value <= _LAST_VERTEX:
        raise VertexRangeError(f"there is no {what} {value}")
    return value


def _integers(
    what: str,
    values: ArrayLike,
    element: type[np.unsignedinteger[Any]],
    out_of_range: type[Error] = VertexRangeError,
    kinds: str = "iu",
) -> NDArray[Any]:
    """A copy, so that no other thread can change it during planning."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UsageError(f"the rows of {what} differ in length") from None
    if array.ndim == 0:
        raise _checks.wrong_type(what, "an array of integers", values)
    if array.size:
        # NumPy holds integers that fit none of its types as objects.
        too_wide = array.dtype == object and all(type(item) is int for item in array.flat)
        if array.dtype.kind not in kinds and not too_wide:
            raise TypeError(f"{what} must hold integers, not {array.dtype.name}")
        most = np.iinfo(element).max
        for extreme in (int(array.min()), int(array.max())):
            if not 0 <= extreme <= most:
                raise out_of_range(f"{what} holds {extreme}, which is not from 0 to {most:,}")
    return array.astype(element, order="C")


def _flat(what: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 1:
        raise UsageError(f"{what} must have one dimension, not the shape {array.shape}")
    return array


def _rows(what: str, values: ArrayLike, least: int, most: int) -> NDArray[np.uint32]:
    """Rows of at least `least` columns, padded with zeros to `most`."""
    given = _integers(what, values, np.uint32)
    rows = np.zeros((len(given), most), np.uint32)
    if len(given):
        table = given[:, np.newaxis] if given.ndim == 1 else given
        if table.ndim != 2 or not least <= table.shape[1] <= most:
            shapes = " or ".join(f"(n, {columns})" for columns in range(least, most + 1))
            raise UsageError(f"{what} must have the shape {shapes}, not {given.shape}")
        rows[:, : table.shape[1]] = table
    return rows


def _unit_members(units: Iterable[Iterable[int]]) -> NDArray[np.uint32]:
    """A row (unit, vertex) for each member."""
    listed = [_checks.items("each of units", unit) for unit in _checks.items("units", units)]
    members = _flat("each of units", _integers("units", [*chain.from_iterable(listed)], np.uint32))
    numbers = np.arange(len(listed), dtype=np.uint32).repeat([*map(len, listed)])
    return np.column_stack((numbers, members))


def _size_table(sizes: ArrayLike, vertex_count: int) -> NDArray[np.uint64]:
    given = _integers("sizes", sizes, np.uint64, UsageError)
    table = given[:, np.newaxis] if given.ndim == 1 else given
    if table.ndim != 2 or len(table) != vertex_count or table.shape[1] == 0:
        raise UsageError(
            f"sizes must have an entry or a row for each vertex, not the shape {given.shape}",
            f"the number of vertices is the length of accepted, {vertex_count:,}",
        )
    return table

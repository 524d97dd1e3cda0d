"""The types of values and attributes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from dagcut import _checks, _native

if TYPE_CHECKING:
    from numpy.typing import NDArray

Path: TypeAlias = str | os.PathLike[str]
Array: TypeAlias = "NDArray[Any]"
AttributeValue: TypeAlias = "bool | int | float | str | Sequence[float] | Sequence[str] | Array"
Attributes: TypeAlias = Mapping[str, AttributeValue]
Grouping: TypeAlias = Literal["each", "connected", "fewest"]

# These two are in the order of the library's enumerations.
Kind: TypeAlias = Literal["unknown", "tensor", "sequence", "map", "optional", "tuple", "opaque"]
Storage: TypeAlias = Literal["dense", "coordinates", "compressed_rows", "row_sparse"]

Dim: TypeAlias = int | str | None
"""A fixed size, a symbol such as "batch", or neither."""


@dataclass(frozen=True)
class Type:
    """What is known of a value: `Type("float32", ("batch", 3, 224, 224))`."""

    element: str = "unknown"
    shape: tuple[Dim, ...] | None = None
    """None if even the rank is unknown."""
    _: KW_ONLY
    kind: Kind = "tensor"
    storage: Storage = "dense"

    def __post_init__(self) -> None:
        _checks.one_of("element", self.element, _native.element_types)
        _checks.one_of("kind", self.kind, get_args(Kind))
        _checks.one_of("storage", self.storage, get_args(Storage))
        if self.shape is not None:
            dims = (
                dim if isinstance(dim, str | None) else _checks.integer("a dimension", dim)
                for dim in _checks.items("shape", self.shape)
            )
            object.__setattr__(self, "shape", tuple(dims))

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def has_static_shape(self) -> bool:
        return self.shape is not None and all(isinstance(dim, int) for dim in self.shape)

    def __str__(self) -> str:
        return _native.type_text(self)


@dataclass(frozen=True)
class TypeRule:
    """Works out a custom operator's output types from its input types and attributes."""

    domain: str
    op: str
    infer: Callable[[list[Type], dict[str, Any]], Iterable[Type]]

    def __post_init__(self) -> None:
        _checks.expect("domain", self.domain, str)
        _checks.expect("op", self.op, str)
        _checks.function("infer", self.infer)

"""The arguments that the jobs share, checked and put in one form for the native module."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypedDict, cast, get_args

from dagcut import _checks
from dagcut._native import Graph
from dagcut.backend import Backend, CreateProperty, Property
from dagcut.errors import Error, UsageError
from dagcut.limits import Limits
from dagcut.selector import Select, Selector, makes_selectors
from dagcut.types import Attributes, Grouping, Path

if TYPE_CHECKING:
    import onnx

Model: TypeAlias = "Path | onnx.ModelProto | bytes | Graph"
BackendLike: TypeAlias = Path | Backend | Property | Select


class Source(TypedDict, total=False):
    """What a model is, and where the rest of it is."""

    format: str | None
    folder: Path
    types: Path | None


class Reading(Source, total=False):
    """How to read a model."""

    dims: Mapping[str, int]
    shapes: Mapping[str, Sequence[int]]
    fold_shapes: bool


class Replaying(Source, total=False):
    """What a plan may need besides its model."""

    backend: BackendLike | Sequence[BackendLike] | None


class Offloading(TypedDict, total=False):
    """How to make subgraphs of what the backends accept."""

    grouping: Grouping | None
    options: Attributes
    min_nodes: int
    max_nodes: int | None
    max_subgraphs: int | None
    max_weight_bytes: int | None
    pin: str | Iterable[str]


class Choice(Reading, Replaying, Offloading, total=False):
    """What to offload, and how."""

    ops: str | Iterable[str] | None
    except_ops: str | Iterable[str] | None
    require_all: bool


def source_of(model: Model) -> str | bytes | Graph:
    if isinstance(model, bytes | Graph):
        return model
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    # Whoever has a ModelProto has imported onnx.
    if "onnx" not in sys.modules or not isinstance(model, sys.modules["onnx"].ModelProto):
        raise _checks.wrong_type("model", "a path, an onnx.ModelProto or a Graph", model)

    from google.protobuf.message import EncodeError

    try:
        serialized: bytes = model.SerializeToString()
    except EncodeError as error:
        raise Error(
            "the model is larger than protobuf's limit of 2 GiB",
            "save it with its weights as external data, and pass the path",
        ) from error
    return serialized


def operators_of(what: str, names: str | Iterable[str] | None) -> list[str] | None:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return None if names is None else _checks.list_of(what, names, str)


def backend_of(backend: BackendLike, name: str) -> str | Backend:
    """`name` is for a backend that has none."""
    if isinstance(backend, str | Backend):
        return backend
    if isinstance(backend, os.PathLike):
        return os.path.join(os.curdir, backend)  # noqa: PTH118  A Path would drop the "./".
    if isinstance(backend, Property):
        return Backend(name, [backend])
    if not callable(backend) and not isinstance(backend, Selector):
        raise _checks.wrong_type("backend", "a name, a path, a Backend or a selector", backend)
    if isinstance(backend, type) and not makes_selectors(backend):
        raise TypeError(f"backend must be an instance of {backend.__name__}, not the class")
    grouping: Grouping = "each" if makes_selectors(backend) else "fewest"
    return Backend(name, [CreateProperty("select", backend, grouping=grouping)])


def backends_of(given: BackendLike | Sequence[BackendLike] | None) -> list[str | Backend]:
    if given is None:
        return []
    if isinstance(given, str | bytes) or not isinstance(given, Sequence):
        return [backend_of(given, "python")]
    return [backend_of(one, f"python{place or ''}") for place, one in enumerate(given)]


def grouping_of(choice: Offloading) -> Grouping | None:
    if (grouping := choice.get("grouping")) is not None:
        _checks.one_of("grouping", grouping, get_args(Grouping))
    return grouping


def limits_of(choice: Offloading) -> Limits:
    return Limits(
        min_nodes=choice.get("min_nodes", 0),
        max_nodes=choice.get("max_nodes"),
        max_subgraphs=choice.get("max_subgraphs"),
        max_weight_bytes=choice.get("max_weight_bytes"),
        pin=choice.get("pin", ()),
    )


class Request:
    def __init__(self, model: Model, given: Source, allowed: type[Source] = Choice) -> None:
        choice = cast("Choice", given)
        _checks.keywords(choice, allowed)

        self.model = source_of(model)
        self.format = choice.get("format")
        if self.format is not None:
            _checks.expect("format", self.format, str)
        self.folder = choice.get("folder", os.curdir)
        self.types = choice.get("types")
        self.dims = {
            name: _checks.integer(f"dims[{name!r}]", size)
            for name, size in _checks.by_name("dims", choice.get("dims", {})).items()
        }
        self.shapes = {
            name: [_checks.integer("a size", size) for size in _checks.items("a shape", sizes)]
            for name, sizes in _checks.by_name("shapes", choice.get("shapes", {})).items()
        }
        self.fold_shapes = choice.get("fold_shapes", False)

        self.ops = operators_of("ops", choice.get("ops"))
        self.except_ops = operators_of("except_ops", choice.get("except_ops"))
        self.backends = backends_of(choice.get("backend"))
        if self.ops is not None and self.except_ops is not None:
            raise UsageError("ops and except_ops exclude each other")
        if allowed is Choice and self.ops is None and self.except_ops is None and not self.backends:
            raise UsageError("nothing says what to offload", "give ops=, except_ops= or backend=")

        self.grouping = grouping_of(choice)
        self.options = _checks.by_name("options", choice.get("options", {}))
        self.limits = limits_of(choice)
        self.require_all = choice.get("require_all", False)

    @property
    def title(self) -> str:
        """For reports."""
        return os.path.basename(self.model) if isinstance(self.model, str) else "model"  # noqa: PTH119

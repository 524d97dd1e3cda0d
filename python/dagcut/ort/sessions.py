"""Sessions with the provider, and models that are compiled ahead of time."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias, Unpack, cast

import onnxruntime

from dagcut import _checks
from dagcut._request import Offloading, source_of
from dagcut.errors import ModelWarning, UsageError
from dagcut.ort.journal import Journal, Placement
from dagcut.ort.provider import append, provider_options
from dagcut.types import Path

if TYPE_CHECKING:
    import onnx

Model: TypeAlias = "Path | onnx.ModelProto | bytes"


class Running(Offloading, total=False):
    """What to offload, and how to set up ONNX Runtime."""

    threads: int
    """For ONNX Runtime, and as the option `threads` for the backend."""
    dims: Mapping[str, int]
    configure: Callable[[onnxruntime.SessionOptions], object]
    """May change the session's options, before the provider is added."""


def onnx_source_of(model: Model) -> str | bytes:
    source = source_of(model)
    if not isinstance(source, str | bytes):
        raise _checks.wrong_type("model", "a path, an onnx.ModelProto or its bytes", model)
    return source


def host_options(choice: Running) -> onnxruntime.SessionOptions:
    _checks.keywords(choice, Running)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _checks.integer("threads", choice.get("threads", 0))
    # Threads that spin between the host's nodes would take the processor from the backend's.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for name, size in _checks.by_name("dims", choice.get("dims", {})).items():
        options.add_free_dimension_override_by_name(name, _checks.integer(f"dims[{name!r}]", size))
    if "configure" in choice:
        choice["configure"](options)
    return options


def _options_with_provider(
    backend: Path, choice: Running, journal: Journal
) -> onnxruntime.SessionOptions:
    options = host_options(choice)
    offloading = {key: value for key, value in choice.items() if key in Offloading.__annotations__}
    own = provider_options(backend, cast("Offloading", offloading))
    if options.intra_op_num_threads > 0:
        own["threads"] = str(options.intra_op_num_threads)
    append(options, own | {"journal": str(journal.path)})
    return options


class Session(onnxruntime.InferenceSession):  # type: ignore[misc]
    def __init__(self, model: Model, backend: Path, choice: Running) -> None:
        self.journal = Journal()
        options = _options_with_provider(backend, choice, self.journal)
        with self.journal.raising_own_errors():
            # With its fallback, ONNX Runtime would answer an error by dropping the provider.
            super().__init__(onnx_source_of(model), options, enable_fallback=False)


def session(model: Model, backend: Path, **choice: Unpack[Running]) -> onnxruntime.InferenceSession:
    """A session in which `backend`, a name or the path of a plugin, runs all that it takes."""
    made = Session(model, backend, choice)
    if pins := _checks.names("pin", choice.get("pin", ())):
        known = {name for node in placement(made).host for name in (node.name, node.output)}
        for pin in sorted(set(pins) - known):
            message = f"there is no node {pin!r} to pin, or ONNX Runtime has optimised it away"
            warnings.warn(message, ModelWarning, stacklevel=2)
    return made


def placement(session: onnxruntime.InferenceSession) -> Placement:
    """Which nodes run where, and why. Runs with new shapes may add failures and kernels."""
    if not isinstance(session, Session):
        raise UsageError("this session did not come from dagcut.ort.session")
    return session.journal.placement()


def compile(model: Model, backend: Path, **choice: Unpack[Running]) -> bytes:
    """An EPContext model, which runs with the same backend, but needs no compiler and no cache.

    Each subgraph must have fixed shapes: give `dims` for the model's symbolic dimensions.
    """
    journal = Journal()
    options = _options_with_provider(backend, choice, journal)
    with journal.raising_own_errors():
        compiler = onnxruntime.ModelCompiler(
            options,
            onnx_source_of(model),
            embed_compiled_data_into_model=True,
            # Higher levels suit only the processor that they run on.
            graph_optimization_level=min(
                options.graph_optimization_level,
                onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
                key=int,
            ),
        )
        return bytes(compiler.compile_to_bytes())

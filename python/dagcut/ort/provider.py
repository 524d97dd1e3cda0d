"""Registers the provider's library with ONNX Runtime, and gives it its options."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from pathlib import Path as FilePath
from typing import Unpack

import onnxruntime

from dagcut import _checks
from dagcut._request import Offloading, backend_of, grouping_of, limits_of
from dagcut.errors import UsageError
from dagcut.types import Path

NAME = "DagcutExecutionProvider"
_registering = threading.Lock()


def library_path() -> FilePath:
    """The provider's shared library, for programs that register it themselves."""
    return FilePath(__file__).parents[1] / "libdagcut-ort.so"


def _devices() -> list[onnxruntime.OrtEpDevice]:
    with _registering:
        if not any(device.ep_name == NAME for device in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(NAME, os.fspath(library_path()))
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]


def _text_of(name: str, value: object) -> str:
    if not isinstance(value, int | float | str):
        raise _checks.wrong_type(f"options[{name!r}]", "a bool, a number or a str", value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def provider_options(backend: Path, choice: Offloading) -> dict[str, str]:
    """The options in the form that the provider reads."""
    _checks.keywords(choice, Offloading)
    name = backend_of(backend, "python")
    if not isinstance(name, str):
        raise UsageError(
            "a backend written in Python cannot run", "give the name or the path of a plugin"
        )
    limits = limits_of(choice)
    given = {
        "backend": name,
        "grouping": grouping_of(choice),
        "min_nodes": limits.min_nodes,
        "max_nodes": limits.max_nodes,
        "max_subgraphs": limits.max_subgraphs,
        "max_weight_bytes": limits.max_weight_bytes,
    }
    options = _checks.by_name("options", choice.get("options", {}))
    return (
        {key: str(value) for key, value in given.items() if value is not None}
        | {f"pin.{number}": pin for number, pin in enumerate(limits.pin)}
        | {f"option.{key}": _text_of(key, value) for key, value in options.items()}
    )


def append(session_options: onnxruntime.SessionOptions, options: Mapping[str, str]) -> None:
    session_options.add_provider_for_devices(_devices(), options)


def add_provider(
    session_options: onnxruntime.SessionOptions, backend: Path, **choice: Unpack[Offloading]
) -> None:
    """Adds the provider to options of your own, after any providers that they have already."""
    append(session_options, provider_options(backend, choice))

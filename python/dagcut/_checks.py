"""Checks on what callers and callbacks hand over, so that the native module can trust it."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypeVar

from dagcut.errors import UsageError

T = TypeVar("T")

LARGEST_INTEGER = 2**63 - 1


def wrong_type(what: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{what} must be {wanted}, not {type(value).__name__}")


def expect(what: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOUaeiou" else "a"
        raise wrong_type(what, f"{article} {kind.__name__}", value)
    return value


def function(what: str, value: object) -> None:
    if not callable(value):
        raise wrong_type(what, "callable", value)


def integer(what: str, value: object, least: int = 0, most: int = LARGEST_INTEGER) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(what, "an integer", value)
    number = int(value)
    if not least <= number <= most:
        bound = f"at least {least}" if number < least else f"at most {most}"
        raise UsageError(f"{what} must be {bound}, not {number}")
    return number


def one_of(what: str, value: object, known: Iterable[str]) -> None:
    if expect(what, value, str) not in known:
        raise UsageError(f"{what} cannot be {value!r}", "choose from " + ", ".join(known))


def items(what: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise wrong_type(what, "a list", values)
    return list(values)


def list_of(what: str, values: object, kind: type[T]) -> list[T]:
    return [expect(f"each of {what}", value, kind) for value in items(what, values)]


def names(what: str, values: object) -> tuple[str, ...]:
    """One name, or several."""
    return tuple(list_of(what, [values] if isinstance(values, str) else values, str))


def keywords(given: Mapping[str, object], allowed: type) -> None:
    """`allowed` is a TypedDict."""
    if unknown := sorted(given.keys() - allowed.__annotations__.keys()):
        known = ", ".join(sorted(allowed.__annotations__))
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; the known are {known}")


def by_name(what: str, mapping: object) -> dict[str, Any]:
    if not isinstance(mapping, Mapping):
        raise wrong_type(what, "a dict", mapping)
    return {expect(f"each key of {what}", key, str): value for key, value in mapping.items()}


def file_name(path: str | os.PathLike[str]) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise UsageError(f"a file's name cannot hold a null character: {os.fspath(path)!r}")
    return name

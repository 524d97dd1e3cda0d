"""What dagcut raises, besides TypeError for an argument of the wrong type."""

from collections.abc import Iterable


class Error(Exception):
    """Bad input or a failed check. `message` names the cause; `help`, if not empty, the way out."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return f"{self.message}\n  help: {self.help}" if self.help else self.message


class UsageError(Error, ValueError):
    """An argument has the right type but an impossible value."""


class CycleError(UsageError):
    """The edges, or the units with them, form a cycle. Each vertex of `cycle` leads to the next."""

    def __init__(self, message: str, help: str = "", cycle: Iterable[int] = ()) -> None:
        super().__init__(message, help)
        self.cycle = list(cycle)


class VertexRangeError(UsageError, IndexError):
    """There is no vertex, or no group, of some number."""


class BackendError(Error):
    """A backend failed, or gave an answer that cannot be applied.

    An exception raised by a Python callback is not wrapped in this: it arrives as itself.
    """


class ExpiredViewError(Error, ReferenceError):
    """A node, value or subgraph was used outside the callbacks that may see it."""


class ModelWarning(UserWarning):
    """Something is amiss, such as a listed operator that does not exist, but the run goes on."""

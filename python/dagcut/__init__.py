"""Finds the parts of a dataflow graph that a backend can run, and replaces each with one node."""

from dagcut._native import __version__
from dagcut.errors import BackendError, Error, ExpiredViewError, UsageError

__all__ = [
    "BackendError",
    "Error",
    "ExpiredViewError",
    "UsageError",
    "__version__",
]

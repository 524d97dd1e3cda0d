"""The command's jobs, as functions. A model is a path, an onnx.ModelProto, its bytes or a Graph."""

from typing import Unpack

from dagcut import _native
from dagcut._native import Graph
from dagcut._request import Choice, Model, Reading, Replaying, Request
from dagcut.explanation import Explanation
from dagcut.result import Result
from dagcut.types import Path


def partition(model: Model, **choice: Unpack[Choice]) -> Result:
    """Replaces the parts of `model` that a backend can run with one node each.

    Say what to offload with `ops=`, `except_ops=` or `backend=`, which takes a name, a backend
    file, a plugin, a Backend, a selector, or a list of those in order of priority. The other
    arguments are named after the command's options. `model` itself is never changed.
    """
    request = Request(model, choice)
    return Result(_native.partition(request), request.title, isinstance(request.model, bytes))


def explain(model: Model, *, advice: bool = True, **choice: Unpack[Choice]) -> Explanation:
    """Why each node went where it did, and what would give fewer subgraphs.

    It takes the arguments of `partition`, but never fails for `require_all`. Advice partitions the
    model again for each operator on the host, so it calls selectors and hooks many times.
    """
    request = Request(model, choice)
    job = _native.partition(request, only_to_explain=True)
    return Explanation(_native.explain(job, bool(advice)), request.title)


def apply(model: Model, plan: Path, **replaying: Unpack[Replaying]) -> Graph:
    """Repeats the run in a plan file. Stages with custom hooks need their `backend=`."""
    return _native.apply(Request(model, replaying, Replaying), plan)


def load(model: Model, **reading: Unpack[Reading]) -> Graph:
    """Reads a model as it is, with its functions left whole."""
    return _native.load(Request(model, reading, Reading))

"""Runs ONNX models in ONNX Runtime, with the parts that a dagcut backend takes on that backend.

>>> session = dagcut.ort.session("model.onnx", backend="onednn")
>>> session.run(None, {"image": image})
"""

from dagcut.ort.comparison import Comparison, Difference, compare
from dagcut.ort.journal import CacheCounts, Failure, PlacedNode, Placement
from dagcut.ort.provider import add_provider, library_path
from dagcut.ort.sessions import compile, placement, session

__all__ = [
    "CacheCounts",
    "Comparison",
    "Difference",
    "Failure",
    "PlacedNode",
    "Placement",
    "add_provider",
    "compare",
    "compile",
    "library_path",
    "placement",
    "session",
]

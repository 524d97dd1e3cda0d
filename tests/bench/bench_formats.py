"""Loading and saving beside Python's json and protobuf, on the same graphs."""

import sys

from harness import COMMAND, at_least, best_of, output_of, print_table, workload

NODES = 1_000_000
FAMILIES = ["residual", "tangle"]
JSON_LOAD = """
import json, sys, time
start = time.perf_counter()
with open(sys.argv[1]) as file:
    value = json.load(file)
print(time.perf_counter() - start)
"""


def compared(ours: float, theirs: float, target: float) -> list[str]:
    return [f"{ours * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", at_least(theirs / ours, target)]


def rows(family: str) -> list[list[str]]:
    symbol, model = workload(family, NODES, ".json"), workload(family, NODES, ".onnx")
    own = model.with_suffix(".dagcut")
    output_of(COMMAND, "convert", model, own)
    python = min(float(output_of(sys.executable, "-c", JSON_LOAD, symbol)) for _ in range(3))
    mxnet, protobuf, dagcut = (best_of(5, "formats", path) for path in (symbol, model, own))
    return [
        [family, "Load MXNet JSON", "json.load", *compared(mxnet["load"], python, 3)],
        [family, "Load .dagcut", "protobuf", *compared(dagcut["load"], protobuf["load"], 5)],
        [family, "Save .dagcut", "protobuf", *compared(dagcut["save"], protobuf["save"], 5)],
    ]


def main() -> None:
    print_table(
        "Files of 1M nodes",
        ["Family", "Task", "Peer", "dagcut", "Peer's time", "Speed-up"],
        [row for family in FAMILIES for row in rows(family)],
    )

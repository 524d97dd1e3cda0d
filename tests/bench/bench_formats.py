"""Loading and saving beside Python's json and protobuf, and how each format's time grows."""

import sys

from harness import (
    COMMAND,
    Figures,
    at_least,
    at_most,
    best_of,
    command_cost,
    duration,
    kept,
    output_of,
    print_table,
    scratch,
    workload,
)

JSON_LOAD = """
import json, os, sys, time
start = time.perf_counter()
with open(sys.argv[1]) as file:
    value = json.load(file)
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""
# Each format's ending here, and whether it can hold fused nodes.
FORMATS = {
    "onnx": (".onnx", True),
    "mxnet": (".json", True),
    "tvm": (".tvm.json", False),
    "tvm-objects": (".objects.json", False),
    "mindspore": (".pipeline.json", True),
    "dagcut": (".dagcut", True),
    "dagcut-json": (".dagcut.json", True),
}


def load_seconds(family: str, nodes: int, seed: int = 0) -> Figures:
    symbol, model = (workload(family, nodes, ending, seed) for ending in (".json", ".onnx"))
    own = kept(f"{model.name}.dagcut", lambda path: output_of(COMMAND, "convert", model, path))
    times = {
        "json.load": min(
            float(output_of(sys.executable, "-c", JSON_LOAD, symbol)) for _ in range(2)
        )
    }
    for name, path in {"mxnet": symbol, "protobuf": model, "dagcut": own}.items():
        times |= {f"{name} {task}": time for task, time in best_of(3, "formats", path).items()}
    return times


def peer_rows(family: str) -> list[list[str]]:
    times = load_seconds(family, 1_000_000)
    tasks = [
        ("Load MXNet JSON", "json.load", times["mxnet load"], times["json.load"], 3),
        ("Load .dagcut", "protobuf", times["dagcut load"], times["protobuf load"], 5),
        ("Save .dagcut", "protobuf", times["dagcut save"], times["protobuf save"], 5),
    ]
    return [
        [family, task, peer, duration(ours), duration(theirs), at_least(theirs / ours, target)]
        for task, peer, ours, theirs, target in tasks
    ]


def growth_row(name: str) -> list[str]:
    ending, holds_fused = FORMATS[name]
    models = [workload("towers", nodes, ending, seed=1) for nodes in (20_000, 200_000)]
    cells = [name]
    host = "sigmoid,elemwise_mul" if name == "mxnet" else "Sigmoid,Mul"
    with scratch() as folder:
        cut = folder / f"cut{ending if holds_fused else '.dagcut'}"
        for command, *rest in (
            ["convert", folder / f"copy{ending}"],
            ["partition", "--except-ops", host, "-o", cut],
        ):
            small, large = (command_cost(3, command, model, *rest) for model in models)
            cells.append(duration(large["seconds"]))
            cells += (at_most(large[key] / small[key], 12) for key in ("seconds", "bytes"))
    return cells


def main() -> None:
    print_table(
        "Files of 1M nodes",
        ["Family", "Task", "Peer", "dagcut", "Peer's time", "Speed-up"],
        [row for family in ("residual", "tangle") for row in peer_rows(family)],
    )
    print_table(
        "Each format at 200k nodes of `towers`, with its growth from 20k",
        ["Format", "convert", "Growth", "Of memory", "partition -o", "Growth", "Of memory"],
        [growth_row(name) for name in FORMATS],
    )

"""The whole `dagcut partition -o` on ONNX, beside peers that only read, infer and perhaps save."""

from pathlib import Path

import models
import onnx
from harness import (
    at_least,
    at_most,
    best_of,
    best_time,
    command_cost,
    duration,
    print_table,
    scratch,
    workload,
)

NODES = 300_000
# Some graphs need more subgraphs than an ONNX model can hold.
CHOICE = ["--except-ops", "Sigmoid,Mul,Softmax,MaxPool", "--max-subgraphs", "10000"]


def dagcut_seconds(model: Path, tries: int) -> float:
    with scratch() as folder:
        return command_cost(tries, "partition", model, *CHOICE, "-o", folder / "out.onnx")[
            "seconds"
        ]


def python_seconds(model: Path, tries: int) -> float:
    with scratch() as folder:
        return best_time(
            tries,
            lambda: onnx.save(
                onnx.shape_inference.infer_shapes(onnx.load(model)), folder / "out.onnx"
            ),
        )


def large_row(name: str, model: Path) -> list[str]:
    ours, theirs = dagcut_seconds(model, 3), python_seconds(model, 2)
    return [name, duration(ours), duration(theirs), at_least(theirs / ours, 2)]


def small_row(model: Path, start_up: float) -> list[object]:
    least = start_up + best_of(9, "libonnx", model)["seconds"]
    ours = dagcut_seconds(model, 9)
    nodes = len(onnx.load(model).graph.node)
    name = model.stem.removeprefix("light_")
    return [name, f"{nodes:,}", duration(ours), duration(least), at_most(ours / least, 2)]


def main() -> None:
    large = {
        **{family: workload(family, NODES, ".onnx") for family in ("residual", "grid", "unet")},
        "ResNet-50, repeated": models.repeated(models.RESNET, "resnet", NODES),
        "MiniLM, repeated": models.repeated(models.minilm(), "minilm", NODES),
    }
    print_table(
        "At 300k nodes, beside Python's onnx",
        ["Model", "dagcut", "Python's onnx", "Speed-up"],
        [large_row(name, model) for name, model in large.items()],
    )
    start_up = command_cost(9, "--version")["seconds"]
    print_table(
        f"Small models, beside libonnx and `dagcut --version`, which takes {duration(start_up)}",
        ["Model", "Nodes", "dagcut", "Start-up and libonnx", "Ratio"],
        [small_row(model, start_up) for model in models.SMALL],
    )

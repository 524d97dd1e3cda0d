"""The whole `dagcut partition -o` beside Python's onnx, which only loads, infers and saves."""

import time
from collections.abc import Callable

import onnx
from harness import BUILD, COMMAND, at_least, output_of, print_table, workload


def best_time(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def row(family: str) -> list[str]:
    model = workload(family, 300_000, ".onnx")
    result = BUILD / "partitioned.onnx"
    # Some families need more subgraphs than an ONNX model can hold.
    choice = ["--ops", "Relu,Add", "--max-subgraphs", "10000"]
    ours = best_time(lambda: output_of(COMMAND, "partition", model, *choice, "-o", result))
    theirs = best_time(
        lambda: onnx.save(onnx.shape_inference.infer_shapes(onnx.load(model)), result)
    )
    return [family, f"{ours:.2f} s", f"{theirs:.2f} s", at_least(theirs / ours, 2)]


def main() -> None:
    print_table(
        "Reading, partitioning and writing an ONNX model of 300k nodes",
        ["Family", "dagcut", "Python's onnx", "Speed-up"],
        [row(family) for family in ("experts", "residual", "grid")],
    )

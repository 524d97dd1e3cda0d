"""Peak memory on models that are nearly all weights. It needs 5 GB of disk for a while."""

import contextlib
import sys
from pathlib import Path

import models
from harness import at_most, best_of, command_cost, print_table, scratch

CHOICE = "--ops=Add"
IN_PYTHON = "import dagcut; dagcut.partition('model.onnx', ops='Add').save('out.onnx')"


def inside_row(field: str, place: str) -> list[str]:
    with scratch() as folder, contextlib.chdir(folder):
        models.with_weights(Path("model.onnx"), 10**9, field, place)
        size = Path("model.onnx").stat().st_size
        costs = [
            command_cost(1, "partition", "model.onnx", CHOICE, "-o", "out.onnx"),
            best_of(1, "measure", sys.executable, "-c", IN_PYTHON),
            command_cost(1, "convert", "model.onnx", "model.dagcut"),
            command_cost(1, "partition", "model.dagcut", CHOICE, "-o", "out.onnx"),
        ]
    return [f"`{field}` of {place}", *(at_most(cost["bytes"] / size, 1.5) for cost in costs)]


def external_rows() -> list[list[str]]:
    lines = [
        "info model.onnx",
        f"explain model.onnx {CHOICE}",
        f"partition model.onnx {CHOICE} -o out.onnx",
        f"partition model.onnx {CHOICE} -o elsewhere/out.onnx",
        f"partition model.onnx {CHOICE} --split parts",
        "convert model.onnx stored/out.dagcut",
    ]
    with scratch() as folder, contextlib.chdir(folder):
        models.with_external_weights(Path("model.onnx"), 8 * 10**9)
        for name in ("elsewhere", "stored"):
            Path(name).mkdir()
        return [
            [
                f"`{line.replace(' ' + CHOICE, '')}`",
                at_most(round(command_cost(1, *line.split())["bytes"] / 1e6), 200, " MB"),
            ]
            for line in lines
        ]


def main() -> None:
    print_table("With 8 GB of external weights", ["Command", "Memory"], external_rows())
    cases = [
        *((field, "initializers") for field in models.FIELDS),
        ("raw_data", "Constant nodes"),
        ("raw_data", "functions"),
    ]
    print_table(
        "With 1 GB of weights inside, as multiples of the file's size",
        ["Weights in", "partition -o", "Same, in Python", "convert", "partition -o, from .dagcut"],
        [inside_row(*case) for case in cases],
    )

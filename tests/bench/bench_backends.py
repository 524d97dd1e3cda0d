"""The shipped backends, on the kinds of model that they are for."""

import json
from pathlib import Path

import models
from harness import COMMAND, at_most, command_cost, duration, output_of, print_table

SIZES = (10_000, 100_000)


def row(name: str, files: list[Path], *choice: str) -> list[str]:
    small, large = (command_cost(3, "partition", file, *choice) for file in files)
    summary = json.loads(output_of(COMMAND, "partition", files[-1], *choice, "--json"))
    return [
        f"`{' '.join(Path(word).name for word in choice)}`",
        name,
        f"{summary['offloaded'] + summary['adjusted']:,}",
        duration(large["seconds"]),
        *(at_most(large[key] / small[key], 12) for key in ("seconds", "bytes")),
    ]


def main() -> None:
    resnet = [models.repeated(models.RESNET, "resnet", nodes) for nodes in SIZES]
    minilm = [models.repeated(models.minilm(), "minilm", nodes) for nodes in SIZES]
    quantised = [models.quantised("towers", nodes) for nodes in SIZES]
    shapes = ("--dim", "batch_size=1", "--dim", "sequence_length=128", "--fold-shapes")
    print_table(
        "`dagcut partition` at 100k nodes, with its growth from 10k",
        ["Choice", "Model", "Nodes taken", "Time", "Growth", "Growth of memory"],
        [
            row("ResNet-50, repeated", resnet, "--backend", "fusion"),
            row("MiniLM, repeated", minilm, "--backend", "fusion"),
            row("MiniLM, repeated", minilm, "--except-ops", "Softmax", *shapes),
            row("ResNet-50, repeated", resnet, "--backend", "in_place"),
            row("towers, quantised", quantised, "--backend", str(models.INT8_NPU)),
        ],
    )

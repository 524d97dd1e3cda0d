"""How each command's time and memory grow, up to 10M nodes in dagcut's binary format."""

import contextlib
import shutil
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from harness import (
    Figures,
    at_most,
    command_cost,
    duration,
    floor,
    megabytes,
    print_table,
    scratch,
    workload,
)
from models import INT8_NPU

SEED = 1
# The nodes, and the tries to take the best of. A virtual machine may have to fetch the memory for
# a first try from its host, which can take longer than the work.
SIZES = {100_000: 5, 1_000_000: 3, 10_000_000: 2}
# The work of these depends on the graph's width: they search for cycles, or for a minimum cut.
SEARCHING = {
    "partition --grouping connected": "partition MODEL OPS --grouping connected",
    "partition --option refine=true": "partition MODEL OPS --option refine=true",
    "partition with costs": "partition MODEL --backend costs.toml",
}
# In order: `apply` and `inline` read what the runs before them wrote.
COMMANDS = {
    "info": "info MODEL",
    "convert": "convert MODEL copy.dagcut",
    "partition": "partition MODEL OPS",
    "partition -o": "partition MODEL OPS -o cut.dagcut",
    "partition --plan": "partition MODEL OPS --plan plan.json",
    "partition --split": "partition MODEL OPS --max-subgraphs 100 --split parts",
    "partition --report": "partition MODEL OPS --report report.html",
    **SEARCHING,
    "explain": "explain MODEL OPS",
    "apply": "apply MODEL plan.json -o copy.dagcut",
    "inline": "inline cut.dagcut -o copy.dagcut",
}
COSTS = """
name = "priced"
ops = ["Relu", "Add"]
[costs]
launch = 1e-6
transfer_rate = 16e6
host = { overhead = 1e-6 }
device = { overhead = 1e-7 }
"""


def costs_at(family: str, nodes: int, tries: int, names: Iterable[str]) -> dict[str, Figures]:
    meanings = {"MODEL": workload(family, nodes, ".dagcut", SEED), "OPS": "--ops=Relu,Add"}
    costs = {}
    with scratch() as folder, contextlib.chdir(folder):
        Path("costs.toml").write_text(COSTS, encoding="utf-8")
        for name in names:
            words = COMMANDS[name].split()
            costs[name] = command_cost(tries, *(meanings.get(word, word) for word in words))
            shutil.rmtree("parts", ignore_errors=True)
    return costs


def growth(figures: list[float]) -> list[float]:
    return [large / small for small, large in pairwise(figures)]


def check_backend_row(backend: str) -> list[str]:
    small, large = (command_cost(2, "check-backend", backend, "--graphs", n) for n in (200, 2000))
    ratios = (at_most(large[key] / small[key], 12) for key in ("seconds", "bytes"))
    return [Path(backend).name, duration(large["seconds"]), *ratios]


def print_growth(family: str, sizes: list[int], names: list[str]) -> None:
    floors = [floor(workload(family, nodes, seed=SEED)).seconds for nodes in sizes]
    allowed = [max(12, 1.25 * step) for step in growth(floors)]
    steps = [f"To {nodes // 10**6}M" for nodes in sizes[1:]]
    rows = [
        [
            "The floor",
            duration(floors[-1]),
            *(f"{x:.1f}x" for x in growth(floors)),
            "",
            *("" for _ in steps),
        ]
    ]
    costs = [costs_at(family, nodes, SIZES[nodes], names) for nodes in sizes]
    for name in names:
        seconds, peaks = ([cost[name][key] for cost in costs] for key in ("seconds", "bytes"))
        times = [duration(seconds[-1]), *map(at_most, growth(seconds), allowed)]
        rows.append([name, *times, megabytes(peaks[-1]), *(at_most(x, 12) for x in growth(peaks))])
    print_table(
        f"`{family}` at {sizes[-1]:,} nodes, with the growth for each step of ten times the nodes",
        ["Command", "Time", *steps, "Memory", *steps],
        rows,
    )


def main() -> None:
    print_growth("unet", list(SIZES), list(COMMANDS))
    print_growth("butterfly", list(SIZES)[:2], list(SEARCHING))
    print_table(
        "check-backend, with its growth from 200 graphs",
        ["Backend", "2,000 graphs", "Time", "Memory"],
        [check_backend_row(backend) for backend in ("fusion", str(INT8_NPU))],
    )

"""How each command's time and memory grow, up to 10M nodes in dagcut's binary format."""

import contextlib
import shutil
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

FAMILY, SEED = "unet", 1
# The nodes, and the tries to take the best of. A virtual machine may have to fetch the memory for
# a first try from its host, which can take longer than the work.
SIZES = {100_000: 5, 1_000_000: 3, 10_000_000: 2}
# In order: `apply` and `inline` read what the runs before them wrote.
COMMANDS = {
    "info": "info MODEL",
    "convert": "convert MODEL copy.dagcut",
    "partition": "partition MODEL OPS",
    "partition -o": "partition MODEL OPS -o cut.dagcut",
    "partition --plan": "partition MODEL OPS --plan plan.json",
    "partition --split": "partition MODEL OPS --max-subgraphs 100 --split parts",
    "partition --report": "partition MODEL OPS --report report.html",
    "partition --grouping connected": "partition MODEL OPS --grouping connected",
    "partition --option refine=true": "partition MODEL OPS --option refine=true",
    "partition with costs": "partition MODEL --backend costs.toml",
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


def costs_at(nodes: int, tries: int) -> dict[str, Figures]:
    meanings = {"MODEL": workload(FAMILY, nodes, ".dagcut", SEED), "OPS": "--ops=Relu,Add"}
    costs = {}
    with scratch() as folder, contextlib.chdir(folder):
        Path("costs.toml").write_text(COSTS, encoding="utf-8")
        for name, line in COMMANDS.items():
            costs[name] = command_cost(tries, *(meanings.get(word, word) for word in line.split()))
            shutil.rmtree("parts", ignore_errors=True)
    return costs


def growth(figures: list[float]) -> list[float]:
    return [large / small for small, large in pairwise(figures)]


def check_backend_row(backend: str) -> list[str]:
    small, large = (command_cost(2, "check-backend", backend, "--graphs", n) for n in (200, 2000))
    ratios = (at_most(large[key] / small[key], 12) for key in ("seconds", "bytes"))
    return [Path(backend).name, duration(large["seconds"]), *ratios]


def main() -> None:
    floors = [floor(workload(FAMILY, nodes, seed=SEED), processes=3).seconds for nodes in SIZES]
    allowed = [max(12, 1.25 * step) for step in growth(floors)]
    rows = [["The floor", duration(floors[-1]), *(f"{x:.1f}x" for x in growth(floors)), "", "", ""]]
    costs = [costs_at(nodes, tries) for nodes, tries in SIZES.items()]
    for name in COMMANDS:
        seconds, sizes = ([cost[name][key] for cost in costs] for key in ("seconds", "bytes"))
        times = [duration(seconds[-1]), *map(at_most, growth(seconds), allowed)]
        rows.append([name, *times, megabytes(sizes[-1]), *(at_most(x, 12) for x in growth(sizes))])
    steps = ("100k to 1M", "1M to 10M")
    print_table(
        f"Each command on `{FAMILY}`, with its growth for ten times the nodes",
        ["Command", "Time at 10M", *steps, "Memory at 10M", *steps],
        rows,
    )
    print_table(
        "check-backend, with its growth from 200 graphs",
        ["Backend", "2,000 graphs", "Time", "Memory"],
        [check_backend_row(backend) for backend in ("fusion", str(INT8_NPU))],
    )

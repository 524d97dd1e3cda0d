"""The same work through the command, C++, C and Python."""

import sys
from collections.abc import Iterable
from pathlib import Path

import dagcut
import numpy as np
from harness import best_of, best_time, command_cost, duration, floor, print_table, workload

OFFLOADED = ("Relu", "Add")
FAMILY, SEED = "towers", 1


class Regions(dagcut.Selector):
    """Grows forwards through offloadable nodes, up to four."""

    def __init__(self) -> None:
        self.size = 1

    def select(self, seed: dagcut.Node, /) -> bool:
        return seed.op in OFFLOADED

    def select_output(self, member: dagcut.Node, consumer: dagcut.Node, /) -> bool:
        self.size += 1
        return self.size <= 4 and consumer.op in OFFLOADED

    def reset(self) -> None:
        self.size = 1


def plan_edges_in_python(path: Path) -> float:
    nodes = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    accepted = np.array([node[0] == "1" for node in nodes])
    edges = np.array([(int(i), to) for to, node in enumerate(nodes) for i in node[2:] if i != "-1"])
    return best_time(5, lambda: dagcut.plan_edges(edges, accepted))


def times_at(nodes: int) -> dict[str, float]:
    edges, model = (workload(FAMILY, nodes, ending, SEED) for ending in (".edges", ".dagcut"))
    graph = dagcut.load(model)
    return {
        "The floor": floor(edges).seconds,
        "A list of edges, in C++": best_of(3, "edge_list", edges, "c++")["seconds"],
        "A list of edges, in C": best_of(3, "edge_list", edges, "c")["seconds"],
        "A list of edges, in Python": plan_edges_in_python(edges),
        "A graph in memory, in C++": best_of(3, "core", edges, 1, "fewest")["whole"],
        "A graph in memory, in Python": best_time(
            3, lambda: dagcut.partition(graph, ops=OFFLOADED)
        ),
        "Same, with a test in Python": best_time(
            2, lambda: dagcut.partition(graph, backend=lambda node: node.op in OFFLOADED)
        ),
        "Same, with a Selector in Python": best_time(
            2, lambda: dagcut.partition(graph, backend=Regions)
        ),
        "A file, by the command": command_cost(3, "partition", model, "--ops=Relu,Add")["seconds"],
        "A file, in Python": best_time(3, lambda: dagcut.partition(model, ops=OFFLOADED)),
    }


def start_up_rows() -> Iterable[list[str]]:
    for name, code in {
        "Python alone": "",
        "The wheel's `dagcut --version`": "import _dagcut_command; _dagcut_command.main()",
        "`import dagcut`": "import dagcut",
    }.items():
        cost = best_of(9, "measure", sys.executable, "-c", code, "--version")
        yield [name, duration(cost["seconds"])]


def main() -> None:
    small, large = times_at(100_000), times_at(1_000_000)
    print_table(
        f"Partitioning `{FAMILY}`",
        ["Input", "100k nodes", "1M nodes", "Floors at 1M"],
        [
            [name, duration(small[name]), duration(time), f"{time / large['The floor']:,.1f}x"]
            for name, time in large.items()
        ],
    )
    print_table("Starting", ["What", "Time"], list(start_up_rows()))

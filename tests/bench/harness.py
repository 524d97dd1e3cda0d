"""What the benchmarks share: workloads, the floor, and tables that mark missed targets."""

import json
import random
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import workloads

BUILD = Path(__file__).resolve().parents[2] / "build"
COMMAND = BUILD / "tools" / "dagcut"
PROGRAMS = BUILD / "tests" / "bench"

MODEL_LIKE = [family.__name__ for family in workloads.MODEL_LIKE]
ALL_FAMILIES = list(workloads.FAMILIES)

Figures = dict[str, float]


def workload(family: str, nodes: int, ending: str = ".edges", seed: int = 0) -> Path:
    """The file for a synthetic graph, which is written once and kept in the build folder."""
    path = BUILD / "workloads" / f"{family}-{nodes}-{seed}{ending}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name("partial-" + path.name)
        dag = workloads.FAMILIES[family](nodes, random.Random(seed))
        workloads.WRITERS[path.suffix](dag, str(partial))
        partial.rename(path)
    return path


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def best_of(processes: int, program: str, *arguments: object) -> Figures:
    """Runs a program that prints a JSON object of numbers, and keeps the least of each."""
    runs = [json.loads(output_of(PROGRAMS / program, *arguments)) for _ in range(processes)]
    return {key: min(run[key] for run in runs) for key in runs[0]}


@dataclass(frozen=True)
class Floor:
    fewest: int
    seconds: float


def floor(edges: Path, repeats: int = 1, processes: int = 5) -> Floor:
    """The least possible work on a workload. With one repeat the time is a cold one."""
    runs = [output_of(PROGRAMS / "floor", edges, repeats).split() for _ in range(processes)]
    return Floor(int(runs[0][1]), min(float(run[2]) for run in runs))


def at_most(figure: float, target: float, unit: str = "x") -> str:
    return _cell(figure, unit, figure <= target)


def at_least(figure: float, target: float, unit: str = "x") -> str:
    return _cell(figure, unit, figure >= target)


def _cell(figure: float, unit: str, met: bool) -> str:
    number = f"{figure:,}" if isinstance(figure, int) else f"{figure:,.1f}"
    return number + unit + ("" if met else " MISS")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)

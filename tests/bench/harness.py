"""What the benchmarks share: workloads, the floor, and tables that mark missed targets."""

import gc
import json
import random
import subprocess
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import workloads

BUILD = Path(__file__).resolve().parents[2] / "build"
COMMAND = BUILD / "tools" / "dagcut"
PROGRAMS = BUILD / "tests" / "bench"

MODEL_LIKE = [family.__name__ for family in workloads.MODEL_LIKE]
LATER = [family.__name__ for family in workloads.LATER]
ALL_FAMILIES = list(workloads.FAMILIES)

Figures = dict[str, float]


def kept(name: str, write: Callable[[Path], object]) -> Path:
    """An input that is written once, and kept in the build folder."""
    path = BUILD / "workloads" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name("partial-" + name)
        write(partial)
        partial.rename(path)
    return path


def workload(family: str, nodes: int, ending: str = ".edges", seed: int = 0) -> Path:
    """The file for a synthetic graph."""

    def write(path: Path) -> None:
        if ending in workloads.WRITERS:
            dag = workloads.FAMILIES[family](nodes, random.Random(seed))
            workloads.WRITERS[ending](dag, str(path))
        else:
            output_of(PROGRAMS / "pack", workload(family, nodes, seed=seed), path)

    return kept(f"{family}-{nodes}-{seed}{ending}", write)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the same disk as the inputs."""
    with TemporaryDirectory(prefix="scratch-", dir=BUILD) as folder:
        yield Path(folder)


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def best_of(processes: int, program: str, *arguments: object) -> Figures:
    """Runs a program that prints a JSON object of numbers, and keeps the least of each."""
    runs = [json.loads(output_of(PROGRAMS / program, *arguments)) for _ in range(processes)]
    return {key: min(run[key] for run in runs) for key in runs[0]}


def command_cost(processes: int, *arguments: object) -> Figures:
    """The `seconds` and peak `bytes` of the dagcut command, from its start to its exit."""
    return best_of(processes, "measure", COMMAND, *arguments)


def best_time(tries: int, work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, setup=gc.enable, number=1, repeat=tries))


@dataclass(frozen=True)
class Floor:
    fewest: int
    seconds: float


@cache
def floor(edges: Path, repeats: int = 1, processes: int = 3) -> Floor:
    """The least possible work on a workload. With one repeat the time is a cold one."""
    runs = [output_of(PROGRAMS / "floor", edges, repeats).split() for _ in range(processes)]
    return Floor(int(runs[0][1]), min(float(run[2]) for run in runs))


def at_most(figure: float, target: float, unit: str = "x") -> str:
    return _cell(figure, unit, figure <= target)


def at_least(figure: float, target: float, unit: str = "x") -> str:
    return _cell(figure, unit, figure >= target)


def _cell(figure: float, unit: str, met: bool) -> str:
    number = f"{figure:,}" if isinstance(figure, int) else f"{figure:,.1f}"
    return number + unit if met else f"**{number}{unit}**"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown, as docs/performance.md has it. A figure in bold misses its target."""
    print(f"\n{title}\n")
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)

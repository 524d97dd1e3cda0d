"""Stateful selectors beside the floor: a chain written in C++, and a file with 50 patterns."""

import json
import random
from pathlib import Path

from harness import BUILD, LATER, MODEL_LIKE, at_most, best_of, floor, print_table, workload

# Only the workloads' own operators, so that no pattern is ruled out by a name that never occurs.
OPERATORS = ["Relu", "Relu", "Add", "Add", "Sigmoid", "Mul", "Relu|Sigmoid", "Add|Mul"]
BRANCHING = [
    ["gate = Sigmoid(x)", "Add(x, gate)"],
    ["left = Relu(x)", "right = Relu(x)", "Add(left, right)"],
    ["left = Relu(x)", "right = Sigmoid(x)", "Mul(left, right)"],
    ["q = Relu(x)", "k = Relu(x)", "s = Add(q, k)", "m = Add?(s, _)", "Relu|Sigmoid(m)"],
    ["w = Relu|Sigmoid(_)", "v = Relu(_)", "mixed = Add(w, v)", "Add?(_, mixed)"],
]


def pattern_file() -> Path:
    rng = random.Random(0)
    patterns = [f"steps = {json.dumps(steps)}" for steps in BRANCHING]
    while len(patterns) < 50:
        chain = rng.choices(OPERATORS, k=rng.randint(2, 5))
        if rng.random() < 0.3:
            chain.append(rng.choice(OPERATORS) + "?")
        if (pattern := f"chain = {json.dumps(chain)}") not in patterns:
            patterns.append(pattern)
    tables = (f'[[pattern]]\nname = "p{i}"\n{pattern}\n' for i, pattern in enumerate(patterns))
    path = BUILD / "fifty_patterns.toml"
    path.write_text('name = "fifty"\ngrouping = "each"\n' + "".join(tables), encoding="utf-8")
    return path


def row(family: str, patterns: Path) -> list[str]:
    edges = workload(family, 1_000_000)
    least = floor(edges).seconds
    cells = [family, f"{least * 1e3:.1f} ms"]
    for backend in ("chain", patterns):
        figures = best_of(3, "selectors", edges, backend)
        cells += [at_most(figures["plan"] / least, 20), f"{figures['offloaded']:,}"]
    return cells


def main() -> None:
    patterns = pattern_file()
    print_table(
        "Planning with stateful selectors, as multiples of the floor, at 1M nodes and cold",
        ["Family", "Floor", "Chain selector", "Its nodes", "50 patterns", "Their nodes"],
        [row(family, patterns) for family in (*MODEL_LIKE, *LATER)],
    )

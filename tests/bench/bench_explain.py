"""Advice, the choice by cost and refining, as multiples of the time of one plan."""

from harness import ALL_FAMILIES, at_most, best_of, print_table, workload


def row(family: str, grouping: str) -> list[object]:
    times = best_of(2, "explain", workload(family, 100_000), grouping)
    plans = {key: time / times["plan"] for key, time in times.items()}
    return [
        family,
        f"{times['plan'] * 1e3:.1f} ms",
        f"{plans['reasons']:.1f}x",
        times["operators"],
        at_most(plans["advice"], 150),
        *(at_most(plans[key], 50) for key in ("estimated", "cheap_transfers", "dear_transfers")),
        f"{plans['refine']:.1f}x",
    ]


def main() -> None:
    for grouping in ("fewest", "connected"):
        print_table(
            f"Times as multiples of one plan, at 100k nodes under {grouping}",
            [
                *("Family", "Plan", "Reasons", "Operators", "Advice"),
                *("Costs, default", "Cheap transfers", "Dear transfers", "Refining"),
            ],
            [row(family, grouping) for family in ALL_FAMILIES],
        )

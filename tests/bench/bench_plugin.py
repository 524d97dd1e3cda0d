"""Selectors in plugins beside the same ones linked in."""

from harness import PROGRAMS, at_most, best_of, print_table, workload

FAMILIES = ["chain", "residual", "training"]
PLUGINS = ["twins_in_c", "twins_in_cpp"]


def row(family: str, selector: str) -> list[str]:
    libraries = [PROGRAMS / f"{name}.so" for name in PLUGINS]
    times = best_of(1, "plugin", workload(family, 1_000_000), selector, 5, *libraries)
    ratios = (
        at_most(times[f"{name} {span}"] / times[f"linked {span}"], 1.5)
        for name in PLUGINS
        for span in ("plan", "whole")
    )
    return [family, selector.replace("_", " "), f"{times['linked plan'] * 1e3:.0f} ms", *ratios]


def main() -> None:
    print_table(
        "Plugins as multiples of the same selector linked in, at 1M nodes",
        [
            *("Family", "Selector", "Plan, linked", "Plan, C", "With rewrite, C"),
            *("Plan, wrapped C++", "With rewrite, wrapped C++"),
        ],
        [row(family, selector) for family in FAMILIES for selector in ("per_node", "stateful")],
    )

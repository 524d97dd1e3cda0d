"""What each limit costs, and that the cost grows no faster than the graph."""

from harness import best_of, floor, print_table, workload

LIMITS = [
    *("none", "min_nodes", "max_nodes", "max_weight_bytes", "max_subgraphs"),
    *("boundary_type", "equal_devices", "pinned"),
]
CASES = [(family, nodes) for family in ("tangle", "unet") for nodes in (100_000, 1_000_000)]


def main() -> None:
    floors = {case: floor(workload(*case)).seconds for case in CASES}

    def cell(limit: str, case: tuple[str, int]) -> str:
        plan = best_of(3, "core", workload(*case), 1, "fewest", limit)["plan"]
        return f"{plan / floors[case]:.1f}x"

    print_table(
        "Planning under each limit, as multiples of the floor on the same graph",
        ["Limit", *(f"{family} {nodes:,}" for family, nodes in CASES)],
        [[limit, *(cell(limit, case) for case in CASES)] for limit in LIMITS],
    )

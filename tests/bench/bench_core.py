"""Planning and rewriting beside the floor, with subgraph counts and memory."""

from harness import ALL_FAMILIES, at_most, best_of, floor, print_table, workload

# The best connected result of any other partitioner, or the target where that is looser.
CONNECTED_TARGETS = {
    ("chain", 1000): 89,
    ("residual", 1000): 99,
    ("training", 1000): 96,
    ("experts", 1000): 5,
    ("grid", 1000): 45,
    ("grid", 3000): 117,
    ("tangle", 300): 40,
}


def speed_row(family: str) -> list[str]:
    large, small = workload(family, 1_000_000), workload(family, 1000)
    cold, warm = floor(large), floor(small, repeats=2000)
    fewest = best_of(3, "core", large, 1, "fewest")
    connected = best_of(3, "core", large, 1, "connected")
    return [
        family,
        f"{cold.seconds * 1e3:.1f} ms",
        at_most(fewest["plan"] / cold.seconds, 4),
        at_most(best_of(3, "core", small, 2000, "fewest")["plan"] / warm.seconds, 6),
        at_most(connected["plan"] / cold.seconds, 10),
        at_most(fewest["whole"] / cold.seconds, 25),
        at_most(connected["whole"] / cold.seconds, 25),
        at_most(fewest["subgraphs"], cold.fewest, ""),
        f"{connected['subgraphs']:,}",
        at_most(fewest["bytes_a_node"], 200, ""),
    ]


def count_row(family: str, nodes: int) -> list[object]:
    edges, target = workload(family, nodes), CONNECTED_TARGETS[family, nodes]
    count = best_of(1, "core", edges, 1, "connected")["subgraphs"]
    return [family, nodes, at_most(count, target, ""), target, floor(edges, processes=1).fewest]


def main() -> None:
    print_table(
        "Times as multiples of the floor, at 1M nodes and cold unless marked",
        [
            *("Family", "Floor", "Plan, fewest", "Same, 1k warm", "Plan, connected"),
            *("With rewrite, fewest", "Same, connected"),
            *("Count, fewest", "Count, connected", "Bytes a node"),
        ],
        [speed_row(family) for family in ALL_FAMILIES],
    )
    print_table(
        "Subgraphs under connected",
        ["Family", "Nodes", "Count", "Target", "Lower bound"],
        [count_row(*case) for case in CONNECTED_TARGETS],
    )

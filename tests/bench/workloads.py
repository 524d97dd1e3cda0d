"""Synthetic graphs with the shapes that make partitioning hard.

    workloads.py FAMILY NODES OUT.onnx|OUT-symbol.json|OUT.edges [--seed N]

Every graph has four operators on float32[4]: Relu and Add are the offloadable
ones, Sigmoid and Mul stay on the host (relu, elemwise_add, sigmoid and
elemwise_mul in MXNet's spelling). Writing ONNX needs the onnx package.
An .edges file is what the C++ benchmarks read.
"""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

# (operator, producer indices), in topological order; -1 is the graph's input.
Dag = list[tuple[str, tuple[int, ...]]]

OFFLOADED = frozenset({"Relu", "Add"})
MXNET_NAMES = {"Relu": "relu", "Add": "elemwise_add", "Sigmoid": "sigmoid", "Mul": "elemwise_mul"}


def emit(dag: Dag, offloaded: bool, *inputs: int) -> int:
    unary, binary = ("Relu", "Add") if offloaded else ("Sigmoid", "Mul")
    dag.append((unary if len(inputs) == 1 else binary, inputs))
    return len(dag) - 1


def chain(n: int, rng: random.Random) -> Dag:
    """One line of nodes: no grouping can form a cycle."""
    dag: Dag = []
    while len(dag) < n:
        emit(dag, rng.random() < 0.9, len(dag) - 1)
    return dag


def residual(n: int, rng: random.Random) -> Dag:
    """Transformer blocks: an offloadable spine with a host node in most branches."""
    dag: Dag = []
    mask = spine = emit(dag, True, -1)
    while len(dag) < n:
        norm = emit(dag, True, spine)
        q, k, v = (emit(dag, True, norm) for _ in range(3))
        scores = emit(dag, True, emit(dag, True, q, k), mask)
        weights = emit(dag, rng.random() < 0.2, scores)
        spine = emit(dag, True, spine, emit(dag, True, weights, v))
    return dag


def training(n: int, rng: random.Random) -> Dag:
    """A forward pass, then a backward pass that reads each activation again."""
    dag = chain(n // 3, rng)
    grad = len(dag) - 1
    for activation in reversed(range(len(dag))):
        grad = emit(dag, rng.random() < 0.9, grad, activation)
        emit(dag, True, grad)
    return dag


def experts(n: int, rng: random.Random) -> Dag:
    """Mixture-of-experts layers: 64 parallel branches, summed."""
    dag: Dag = []
    hidden = emit(dag, True, -1)
    while len(dag) < n:
        total = hidden
        for _ in range(64):
            routed = emit(dag, rng.random() < 0.5, emit(dag, True, hidden))
            total = emit(dag, True, total, emit(dag, True, routed))
        hidden = total
    return dag


def grid(n: int, rng: random.Random) -> Dag:
    """An unrolled stacked RNN: each cell reads the one before it and the one below."""
    dag: Dag = []
    for i in range(n):
        emit(dag, rng.random() < 0.9, i - 1 if i % 32 else -1, max(i - 32, -1))
    return dag


def tangle(n: int, rng: random.Random) -> Dag:
    """Random wiring: mostly nearby producers, one edge in twenty from anywhere."""
    dag: Dag = []
    for i in range(n):
        spans = (i + 1 if rng.random() < 0.05 else min(i + 1, 16) for _ in range(rng.randint(1, 2)))
        inputs = [i - rng.randint(1, span) for span in spans]
        emit(dag, rng.random() < 0.8, *inputs)
    return dag


def fan(n: int, rng: random.Random) -> Dag:
    """One value with half the graph as its readers, and one node that reads them all."""
    dag: Dag = []
    hub = emit(dag, True, -1)
    branches = [emit(dag, True, emit(dag, rng.random() < 0.5, hub)) for _ in range(n // 2 - 1)]
    emit(dag, True, *branches)
    return dag


def islands(n: int, rng: random.Random) -> Dag:
    """Many small components that share only the input."""
    dag: Dag = []
    while len(dag) < n:
        first = last = emit(dag, rng.random() < 0.8, -1)
        for _ in range(rng.randint(0, 4)):
            last = emit(dag, rng.random() < 0.8, first, last)
    return dag


def ladder(n: int, rng: random.Random) -> Dag:
    """A host node beside every second edge: a subgraph for every three nodes."""
    dag: Dag = []
    while len(dag) < n:
        rung = emit(dag, True, len(dag) - 1)
        emit(dag, True, rung, emit(dag, False, rung))
    return dag


def scatter(n: int, rng: random.Random) -> Dag:
    """Every edge from anywhere: no locality at all."""
    dag: Dag = []
    for i in range(n):
        emit(dag, rng.random() < 0.8, rng.randint(-1, i - 1), rng.randint(-1, i - 1))
    return dag


MODEL_LIKE = (chain, residual, training, experts, grid, tangle)
EXTREME = (fan, islands, ladder, scatter)
FAMILIES: dict[str, Callable[[int, random.Random], Dag]] = {
    f.__name__: f for f in (*MODEL_LIKE, *EXTREME)
}


def sinks(dag: Dag) -> list[int]:
    used = {i for _, inputs in dag for i in inputs}
    return [i for i in range(len(dag)) if i not in used]


def write_mxnet(dag: Dag, path: str) -> None:
    nodes: list[dict[str, object]] = [{"op": "null", "name": "x", "inputs": []}]
    nodes += [
        {"op": MXNET_NAMES[op], "name": f"n{i}", "inputs": [[j + 1, 0, 0] for j in inputs]}
        for i, (op, inputs) in enumerate(dag)
    ]
    symbol = {
        "nodes": nodes,
        "arg_nodes": [0],
        "node_row_ptr": list(range(len(nodes) + 1)),
        "heads": [[i + 1, 0, 0] for i in sinks(dag)],
        "attrs": {"mxnet_version": ["int", 10901]},
    }
    with Path(path).open("w", encoding="utf-8") as file:
        json.dump(symbol, file)


def write_onnx(dag: Dag, path: str) -> None:
    import onnx
    from onnx import helper

    def value(i: int) -> str:
        return "x" if i < 0 else f"v{i}"

    def typed(i: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(value(i), onnx.TensorProto.FLOAT, [4])

    model = onnx.ModelProto(ir_version=9, opset_import=[helper.make_opsetid("", 17)])
    model.graph.name = "workload"
    model.graph.input.append(typed(-1))
    for i, (op, inputs) in enumerate(dag):
        model.graph.node.add(op_type=op, name=f"n{i}", input=map(value, inputs), output=[value(i)])
    model.graph.output.extend(typed(i) for i in sinks(dag))
    onnx.save(model, path)


def write_edges(dag: Dag, path: str) -> None:
    """One node a line: 1 if it is offloadable, its number of inputs, their producers."""
    with Path(path).open("w", encoding="utf-8") as file:
        for op, inputs in dag:
            print(int(op in OFFLOADED), len(inputs), *inputs, file=file)


WRITERS = {".onnx": write_onnx, ".json": write_mxnet, ".edges": write_edges}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("nodes", type=int)
    parser.add_argument("out")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    dag = FAMILIES[args.family](args.nodes, random.Random(args.seed))
    WRITERS[Path(args.out).suffix](dag, args.out)


if __name__ == "__main__":
    main()

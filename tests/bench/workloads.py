"""Synthetic graphs with the shapes that make partitioning hard.

    workloads.py FAMILY NODES OUT [--seed N]

Every graph has four operators on float32[4]: Relu and Add are the offloadable
ones, Sigmoid and Mul stay on the host (relu, elemwise_add, sigmoid and
elemwise_mul in MXNet's spelling). Writing ONNX needs the onnx package.
The ending of OUT picks one of WRITERS. An .edges file is what the C++ benchmarks read.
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


def unet(n: int, rng: random.Random) -> Dag:
    """Encoders and decoders of random depth, whose skip connections nest."""
    dag: Dag = []
    while len(dag) < n:
        skips = [emit(dag, rng.random() < 0.9, len(dag) - 1) for _ in range(rng.randint(2, 200))]
        for skip in reversed(skips):
            emit(dag, True, emit(dag, rng.random() < 0.9, len(dag) - 1), skip)
    return dag


def butterfly(n: int, rng: random.Random) -> Dag:
    """Fourier transforms of up to 1,024 points in a row: wide, with a new stride at each stage."""
    dag: Dag = []
    stages = max(1, min(10, n.bit_length() - 5))
    width = 1 << stages
    for i in range(n):
        above, stride = i - width, 1 << (i // width % stages)
        emit(dag, rng.random() < 0.97, max(above, -1), max(above ^ stride, -1))
    return dag


def towers(n: int, rng: random.Random) -> Dag:
    """Sixteen chains, listed in no order, that now and then read one another."""
    dag: Dag = []
    tops = [-1] * 16
    for _ in range(n):
        tower = rng.randrange(len(tops))
        others = [rng.choice(tops)] if rng.random() < 0.1 else []
        tops[tower] = emit(dag, rng.random() < 0.95, tops[tower], *others)
    return dag


MODEL_LIKE = (chain, residual, training, experts, grid, tangle)
EXTREME = (fan, islands, ladder, scatter)
# These came after the planner was written and tuned.
LATER = (unet, butterfly, towers)
FAMILIES: dict[str, Callable[[int, random.Random], Dag]] = {
    f.__name__: f for f in (*MODEL_LIKE, *EXTREME, *LATER)
}


def sinks(dag: Dag) -> list[int]:
    used = {i for _, inputs in dag for i in inputs}
    return [i for i in range(len(dag)) if i not in used]


def write_json(value: object, path: str) -> None:
    Path(path).write_text(json.dumps(value), encoding="utf-8")


def symbol(dag: Dag, fields: Callable[[str, int], dict[str, object]]) -> dict[str, object]:
    """The layout that MXNet and TVM share. `fields` gets an operator and its number of inputs."""
    nodes: list[dict[str, object]] = [{"op": "null", "name": "x", "inputs": []}]
    nodes += [
        {**fields(op, len(inputs)), "name": f"n{i}", "inputs": [[j + 1, 0, 0] for j in inputs]}
        for i, (op, inputs) in enumerate(dag)
    ]
    return {
        "nodes": nodes,
        "arg_nodes": [0],
        "node_row_ptr": list(range(len(nodes) + 1)),
        "heads": [[i + 1, 0, 0] for i in sinks(dag)],
    }


def write_mxnet(dag: Dag, path: str) -> None:
    graph = symbol(dag, lambda op, _: {"op": MXNET_NAMES[op]})
    write_json({**graph, "attrs": {"mxnet_version": ["int", 10901]}}, path)


def write_tvm(dag: Dag, path: str) -> None:
    def call(op: str, inputs: int) -> dict[str, object]:
        counts = {"num_inputs": str(inputs), "num_outputs": "1", "flatten_data": "0"}
        return {"op": "tvm_op", "attrs": {"func_name": op, **counts}}

    values = len(dag) + 1
    columns = {
        "dltype": ["list_str", ["float32"] * values],
        "shape": ["list_shape", [[4]] * values],
        "storage_id": ["list_int", list(range(values))],
    }
    write_json({**symbol(dag, call), "attrs": columns}, path)


def write_tvm_objects(dag: Dag, path: str) -> None:
    """An object for each node, whose type is the operator and whose fields are the inputs."""
    objects: list[dict[str, object]] = [{"type_key": ""}]
    for op, inputs in dag:
        objects.append(
            {"type_key": op, "attrs": {f"a{k}": str(j + 1) for k, j in enumerate(inputs)}}
        )
    write_json({"root": len(dag), "nodes": objects, "b64ndarrays": [], "attrs": {}}, path)


def write_pipeline(dag: Dag, path: str) -> None:
    """A MindSpore pipeline is a tree, so this keeps the operators only: a Zip of Maps of 20."""
    maps = [
        {
            "op_type": "Map",
            "children": [{"op_type": "ImageFolderDataset", "children": []}],
            "input_columns": ["image"],
            "output_columns": [f"column{first}"],
            "operations": [
                {"tensor_op_name": op, "tensor_op_params": None}
                for op, _ in dag[first : first + 20]
            ],
        }
        for first in range(0, len(dag), 20)
    ]
    write_json({"op_type": "Zip", "children": maps}, path)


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


# By ending, longest first.
WRITERS = {
    ".pipeline.json": write_pipeline,
    ".objects.json": write_tvm_objects,
    ".tvm.json": write_tvm,
    ".edges": write_edges,
    ".json": write_mxnet,
    ".onnx": write_onnx,
}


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
    next(write for ending, write in WRITERS.items() if args.out.endswith(ending))(dag, args.out)


if __name__ == "__main__":
    main()

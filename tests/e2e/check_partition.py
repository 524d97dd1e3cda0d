"""Checks a partitioned ONNX model against its original, sharing no code with dagcut.

Always: the result is valid, has the same inputs, outputs, weights and operators, has tight
boundaries, and computes the same values in ONNX Runtime wherever the original runs there.
Given what is accepted: all accepted nodes are fused, no others are, and the grouping holds.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnxruntime as ort
from onnx import GraphProto, ModelProto, NodeProto

Accepts = Callable[[str], bool]


def bodies(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        yield from attribute.graphs
        if attribute.HasField("g"):
            yield attribute.g


def walk(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for body in bodies(node):
            yield from walk(body.node)


def open_bodies(node: NodeProto) -> Iterator[GraphProto]:
    """The bodies that may be partitioned. A custom operator's are its own business."""
    return bodies(node) if node.domain in ("", "ai.onnx") else iter(())


def graphs(model: ModelProto) -> list[GraphProto]:
    found = [model.graph]
    for graph in found:
        found.extend(body for node in graph.node for body in open_bodies(node))
    return found


def given(graph: GraphProto) -> set[str]:
    sparse = (tensor.values for tensor in graph.sparse_initializer)
    return {value.name for value in (*graph.input, *graph.initializer, *sparse)}


def reads(node: NodeProto) -> list[str]:
    """A node's inputs, and the outer values that its bodies capture."""
    names = [name for name in node.input if name]
    for body in bodies(node):
        local = given(body) | {name for inner in body.node for name in inner.output}
        used = [name for inner in body.node for name in reads(inner)]
        names += [name for name in used + [out.name for out in body.output] if name not in local]
    return names


def in_order(graph: GraphProto) -> list[NodeProto]:
    """Producers first: real files do not always list them so."""
    nodes = list(graph.node)
    producer = {name: i for i, node in enumerate(nodes) for name in node.output}
    needs = {
        i: [producer[name] for name in reads(node) if name in producer]
        for i, node in enumerate(nodes)
    }
    return [nodes[i] for i in TopologicalSorter(needs).static_order()]


def is_fused(node: NodeProto) -> bool:
    return node.domain.startswith("dagcut.")


def is_accepted(node: NodeProto, accepts: Accepts) -> bool:
    inner = (n for n in walk([node]) if n.op_type != "Constant")
    return node.op_type != "Constant" and all(accepts(n.op_type) for n in inner)


def fewest_subgraphs(graph: GraphProto, accepts: Accepts) -> int:
    """The most runs of accepted nodes on any one path, summed over the bodies left outside."""
    producers: dict[str, tuple[int, bool]] = {}
    own = nested = 0
    for node in in_order(graph):
        taken = is_accepted(node, accepts)
        sources = (producers[name] for name in reads(node) if name in producers)
        level = max((lvl + (was_taken and not taken) for lvl, was_taken in sources), default=0)
        producers.update((name, (level, taken)) for name in node.output)
        if taken:
            own = max(own, level + 1)
        else:
            nested += sum(fewest_subgraphs(body, accepts) for body in open_bodies(node))
    return own + nested


def is_connected(nodes: Iterable[NodeProto]) -> bool:
    members = [node for node in nodes if node.op_type != "Constant"]
    parent = list(range(len(members)))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = i = parent[parent[i]]
        return i

    producer = {name: i for i, node in enumerate(members) for name in node.output}
    for i, node in enumerate(members):
        for name in reads(node):
            parent[root(producer.get(name, i))] = root(i)
    return len({root(i) for i in range(len(members))}) == 1


def flattened(model: ModelProto, keep: Container[str] = ()) -> ModelProto:
    inline = [(f.domain, f.name) for f in model.functions if f.name not in keep]
    return onnx.inliner.inline_selected_functions(model, inline) if inline else model


def operators(model: ModelProto) -> Counter[tuple[Any, ...]]:
    def key(node: NodeProto) -> tuple[Any, ...]:
        plain = (a for a in node.attribute if not a.HasField("g") and not a.graphs)
        return (node.op_type, *sorted(a.SerializeToString() for a in plain))

    return Counter(key(n) for n in walk(flattened(model).graph.node) if n.op_type != "Constant")


def interface(model: ModelProto) -> list[tuple[str, int]]:
    weights = {tensor.name for tensor in model.graph.initializer}
    values = [*(v for v in model.graph.input if v.name not in weights), *model.graph.output]
    return [(value.name, value.type.tensor_type.elem_type) for value in values]


def weights(path: Path) -> dict[str, bytes]:
    tensors = onnx.load(path).graph.initializer
    return {t.name: t.raw_data or t.SerializeToString() for t in tensors}


def checker_error(path: Path) -> str | None:
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError as error:
        return str(error).splitlines()[0]
    return None


def plain_session(model: Path | ModelProto) -> ort.InferenceSession:
    """One that runs the nodes as they are."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    ort.set_seed(0)
    source = model.SerializeToString() if isinstance(model, ModelProto) else model
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(path: Path) -> list[Any]:
    """Outputs for fixed inputs. Unknown dimensions are 1, and integers are 1."""
    session = plain_session(path)
    declared = {
        v.name: v.type.tensor_type for v in onnx.load(path, load_external_data=False).graph.input
    }
    rng = np.random.default_rng(0)
    feeds = {}
    for value in session.get_inputs():
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared[value.name].elem_type)
        shape = [dim.dim_value or 1 for dim in declared[value.name].shape.dim]
        feeds[value.name] = np.asarray(
            rng.random(shape) if dtype.kind == "f" else np.ones(shape), dtype
        )
    return list(session.run(None, feeds))


def same(a: Any, b: Any, rtol: float = 1e-4) -> bool:
    if isinstance(a, list):
        return len(a) == len(b) and all(same(x, y, rtol) for x, y in zip(a, b, strict=True))
    if isinstance(a, np.ndarray) and a.dtype.kind == "f":
        return a.shape == b.shape and np.allclose(a, b, rtol=rtol, atol=1e-6, equal_nan=True)
    return bool(np.array_equal(a, b))


def content_faults(
    original: Path, result: Path, before: ModelProto, after: ModelProto
) -> Iterator[str]:
    if not checker_error(original) and (error := checker_error(result)):
        yield f"onnx.checker: {error}"
    if interface(before) != interface(after):
        yield "the model's inputs or outputs changed"
    old, new = operators(before), operators(after)
    # A DequantizeLinear that two units share may be duplicated.
    if old - new or any(key[0] != "DequantizeLinear" or key not in old for key in new - old):
        yield "operators were lost, added or changed"
    if not weights(original).items() <= weights(result).items():
        yield "weights were lost or changed"


def boundary_faults(model: ModelProto) -> Iterator[str]:
    functions = {(f.domain, f.name): f for f in model.functions}
    for graph in graphs(model):
        needed = {name for node in graph.node for name in reads(node)} | {
            o.name for o in graph.output
        }
        pending = {name for node in graph.node for name in node.output}
        for node in graph.node:
            if pending.intersection(reads(node)):
                yield f"{node.name or node.op_type} reads a value before it is produced"
            pending.difference_update(node.output)
            if not is_fused(node):
                continue
            function = functions[node.domain, node.op_type]
            if len(set(node.input)) < len(node.input) or "" in node.input:
                yield f"{node.op_type} has a repeated or empty input"
            if set(function.input) - {name for inner in function.node for name in reads(inner)}:
                yield f"{node.op_type} has an input that it never reads"
            # A subgraph of dead nodes still needs an output.
            if needed.intersection(node.output) and not needed.issuperset(node.output):
                yield f"{node.op_type} has an output that nothing reads"


def grouping_faults(
    before: ModelProto, after: ModelProto, accepts: Accepts, grouping: str
) -> Iterator[str]:
    fused = [f for f in after.functions if f.domain.startswith("dagcut.")]
    for function in fused:
        if refused := {n.op_type for n in walk(function.node) if not accepts(n.op_type)} - {
            "Constant"
        }:
            yield f"{function.name} holds {sorted(refused)}, which the backend does not accept"
        if grouping == "connected" and not is_connected(function.node):
            yield f"{function.name} is not connected"
    outside = [node for graph in graphs(after) for node in graph.node if not is_fused(node)]
    local = {(f.domain, f.name) for f in after.functions}
    if left := {
        n.op_type for n in outside if is_accepted(n, accepts) and (n.domain, n.op_type) not in local
    }:
        yield f"accepted operators stayed on the host: {sorted(left)}"
    whole = {node.op_type for function in fused for node in walk(function.node)}
    count, fewest = (
        count_subgraphs(after),
        fewest_subgraphs(flattened(before, whole).graph, accepts),
    )
    if grouping == "fewest" and count != fewest:
        yield f"{count} subgraphs where the fewest possible is {fewest}"


def count_subgraphs(model: ModelProto) -> int:
    return sum(map(is_fused, walk(model.graph.node)))


def check(
    original: Path, result: Path, accepts: Accepts | None, grouping: str
) -> tuple[list[str], str]:
    """Returns the faults found, and a line that says what was checked."""
    before, after = (onnx.load(path, load_external_data=False) for path in (original, result))
    faults = [*content_faults(original, result, before, after), *boundary_faults(after)]
    if accepts:
        faults += grouping_faults(before, after, accepts, grouping)
    summary = f"{count_subgraphs(after)} subgraphs"
    try:
        expected = run(original)
    except Exception:  # ONNX Runtime's errors have no common base class.
        return faults, f"{summary}; not run, as the original does not run here"
    try:
        if not same(expected, run(result)):
            faults.append("the outputs differ in ONNX Runtime")
    except Exception as error:
        faults.append(f"ONNX Runtime runs the original but not the result: {error}")
    return faults, f"{summary}; run in ONNX Runtime"

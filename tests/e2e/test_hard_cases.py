"""The graphs on which partitioners go wrong, written as ONNX and run in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import load, model, run_model, subgraphs

BOTH = pytest.mark.parametrize("grouping", ["fewest", "connected"])


def branch(name, nodes, result):
    return f"{name}_branch = {name}_{result} () => (float[2] {result}) {{ {nodes} }}"


def choose(result, test, then, otherwise):
    return f"{result} = If({test}) <{branch('then', *then)}, {branch('else', *otherwise)}>"


def graph(inputs, outputs, nodes, weights=""):
    def typed(names):
        return ", ".join(name if " " in name else f"float[2] {name}" for name in names.split(", "))

    weights = f"<{weights}>" if weights else ""
    return f"g ({typed(inputs)}) => ({typed(outputs)}) {weights} {{ {nodes} }}"


W = "float[2] w = {3, 4}"
NESTED = choose(
    "r",
    "p",
    (
        choose(
            "m",
            "q",
            (choose("n", "s", ("t = Add(x, w)", "t"), ("e = Neg(x)", "e")), "n"),
            ("f = Neg(x)", "f"),
        ),
        "m",
    ),
    ("g = Neg(x)", "g"),
)

CASES = {
    "input order and a repeated input": (
        graph("x, y", "c", "a = Sub(y, x) b = Mul(a, y) c = Add(b, w)", W),
        "Sub,Mul,Add",
        ["{a, b, c}: (y, x, w) -> (c)"],
    ),
    "an output read inside and outside": (
        graph("x", "b, a, c, d", "a = Relu(x) b = Neg(a) c = Sigmoid(a) d = Tanh(a)"),
        "Relu,Neg",
        ["{a, b}: (x) -> (a, b)"],
    ),
    "an unused result": (
        graph("x", "r", "v, i = TopK(x, k) r = Relu(v)", "int64[1] k = {2}"),
        "TopK,Relu",
        ["{v, r}: (x, k) -> (r)"],
    ),
    "an absent optional input": (
        graph("x", "a", "a = Clip(x, , hi)", "float hi = {0.3}"),
        "Clip",
        ["{a}: (x, hi) -> (a)"],
    ),
    "a sequence on a boundary": (
        graph(
            "x",
            "float[1] b",
            "a = Relu(x) s = SplitToSequence(a) t = SequenceAt(s, i) b = Neg(t)",
            "int64 i = {1}",
        ),
        "Relu,SplitToSequence,Neg",
        ["{a, s}: (x) -> (s)", "{b}: (t) -> (b)"],
    ),
    "around a host node": (
        graph("x", "c", "a = Relu(x) b = Sigmoid(a) c = Add(a, b)"),
        "Relu,Add",
        ["{a}: (x) -> (a)", "{c}: (a, b) -> (c)"],
    ),
    "a cycle through a capture": (
        graph(
            "x, bool p",
            "c",
            f"a = Relu(x) {choose('r', 'p', ('t = Sigmoid(a)', 't'), ('e = Tanh(a)', 'e'))}"
            "c = Add(a, r)",
        ),
        "Relu,Add",
        ["{a}: (x) -> (a)", "{c}: (a, r) -> (c)"],
    ),
    "a shared constant": (
        graph(
            "x", "c", "k = Constant<value_float = 2.0>() a = Add(x, k) b = Sigmoid(a) c = Mul(b, k)"
        ),
        "Constant,Add,Mul",
        ["{a}: (x, k) -> (a)", "{c}: (b, k) -> (c)"],
    ),
    "control flow taken whole": (
        graph(
            "x, bool p",
            "r",
            "a = Sigmoid(x) " + choose("r", "p", ("t = Add(a, w)", "t"), ("e = Neg(a)", "e")),
            W,
        ),
        "If,Add,Neg",
        ["{r}: (p, a, w) -> (r)"],
    ),
    "one declined operator in a body": (
        graph(
            "x, bool p",
            "r",
            choose("r", "p", ("t = Relu(x) u = Sigmoid(t)", "u"), ("e = Neg(x)", "e")),
        ),
        "If,Relu,Neg",
        ["{t}: (x) -> (t)", "{e}: (x) -> (e)"],
    ),
    "the innermost of three levels": (
        graph("x, bool p, bool q, bool s", "r", NESTED, W),
        "Add",
        ["{t}: (x, w) -> (t)"],
    ),
    "three levels taken whole": (
        graph("x, bool p, bool q, bool s", "r", NESTED, W),
        "If,Add,Neg",
        ["{r}: (p, q, s, x, w) -> (r)"],
    ),
    "read only by a body": (
        graph(
            "x, bool p",
            "r",
            "a = Relu(x) b = Neg(a) "
            + choose("r", "p", ("t = Sigmoid(a)", "t"), ("e = Tanh(b)", "e")),
        ),
        "Relu,Neg",
        ["{a, b}: (x) -> (a, b)"],
    ),
}


@BOTH
@pytest.mark.parametrize("case", CASES)
def test_members_and_boundaries(dagcut, save, case, grouping):
    text, operators, expected = CASES[case]
    assert subgraphs(dagcut.offload(save(text), operators, grouping)) == expected
    assert "run in ONNX Runtime" in dagcut.checked


@pytest.mark.parametrize("choice", [("--ops", "Relu,Add"), ("--except-ops", "Sigmoid")])
def test_a_custom_operators_body_is_left_alone(dagcut, save, choice):
    body = "body = b (float[2] s) => (float[2] u) { t = Relu(s) u = Add(t, w) }"
    text = graph("x", "r", f"a = Relu(x) r = vendor.Search<{body}>(a)", W)
    original = model(text, domains=["vendor"])
    result = dagcut.partition(save(original), *choice)
    assert subgraphs(result) == ["{a}: (x) -> (a)"]
    assert load(result).graph.node[1] == original.graph.node[1]


@BOTH
def test_one_name_in_both_branches(dagcut, save, grouping):
    text = graph("x, bool p", "r", choose("r", "p", ("t = Relu(x)", "t"), ("t = Neg(x)", "t")))
    result = dagcut.offload(save(text), "Relu,Neg", grouping)
    assert subgraphs(result) == ["{t}: (x) -> (t)"] * 2
    assert len({function.name for function in load(result).functions}) == 2
    x = np.float32([1, -2])
    assert run_model(result, x=x, p=np.array(True))[0].tolist() == [1, 0]
    assert run_model(result, x=x, p=np.array(False))[0].tolist() == [-1, 2]


def test_a_body_never_redefines_a_name_that_moved_ahead_of_it(dagcut, save):
    branches = choose("r", "p", ("t = Sigmoid(a)", "t"), ("e = Tanh(a)", "e"))
    text = graph("x, bool p", "r, u", f"a = Relu(x) {branches} t = Neg(a) u = Sigmoid(t)")
    result = dagcut.offload(save(text), "Relu,Neg")
    assert subgraphs(result) == ["{a, t}: (x) -> (a, t)"]
    assert run_model(result, x=np.float32([0, -2]), p=np.array(True))[0].tolist() == [0.5, 0.5]


CROSSED = graph(
    "x, y",
    "c, d",
    "a = Relu(x) b = Relu(y) p = Sigmoid(a) q = Sigmoid(b) c = Add(a, q) d = Add(b, p)",
)
JOINT = graph(
    "x",
    "n13",
    """n0 = Relu(x) n1 = Sigmoid(n0) n2 = Add(n0, n1) n3 = Add(n0, n2) n4 = Relu(x)
    n5 = Add(n4, n0) n6 = Add(n5, n3) n7 = Sigmoid(n4) n8 = Add(n7, n5) n9 = Add(n8, n6)
    n10 = Add(n8, n9) n11 = Relu(x) n12 = Add(n11, n8) n13 = Add(n12, n10)""",
)


@BOTH
@pytest.mark.parametrize("text", [CROSSED, JOINT], ids=["crossed", "joint"])
def test_the_same_bytes_in_every_process(dagcut, save, tmp_path, text, grouping):
    original = save(text)
    first = dagcut.offload(original, "Relu,Add", grouping).read_bytes()
    plans = set()
    for _ in range(20):
        flags = ("--ops", "Relu,Add", "--grouping", grouping, "--plan", "plan.json")
        dagcut("partition", original, *flags, "-o", "again.onnx")
        assert (tmp_path / "again.onnx").read_bytes() == first
        plans.add((tmp_path / "plan.json").read_bytes())
    assert len(plans) == 1


def test_over_two_gigabytes(dagcut, save, tmp_path):
    rows, columns = 16384, 24576
    size = 4 * rows * columns
    original = model(
        f"g (float[1, {rows}] x) => (float[1, {rows}] b) {{ a = MatMul(x, w1) b = MatMul(a, w2) }}"
    )
    for name, dims, offset in [("w1", (rows, columns), 0), ("w2", (columns, rows), size)]:
        weight = original.graph.initializer.add(name=name, dims=dims, data_type=1, raw_data=b"")
        onnx.external_data_helper.set_external_data(weight, "w.bin", offset, size)
        weight.ClearField("raw_data")
    path = save(original, "in/model.onnx")
    with (path.parent / "w.bin").open("wb") as file:
        file.seek(size)
        file.write(b"w2's first")
        file.truncate(2 * size)
    (tmp_path / "out").mkdir()

    assert dagcut.peak_memory("partition", path, "--ops", "MatMul", "-o", "out/model.onnx") < 100e6

    result = tmp_path / "out/model.onnx"
    assert subgraphs(result) == ["{a, b}: (x, w1, w2) -> (b)"]
    assert result.stat().st_size < 1e6
    assert load(result).graph.initializer == original.graph.initializer
    onnx.checker.check_model(result)
    copy = tmp_path / "out/w.bin"
    assert copy.stat().st_size == 2 * size
    with copy.open("rb") as file:
        file.seek(size - 1)
        assert file.read(12) == b"\0w2's first\0"

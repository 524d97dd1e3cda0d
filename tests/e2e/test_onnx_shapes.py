"""The types of an ONNX model's values, and what fixing and folding shapes changes."""

import numpy as np
import onnx
import pytest
from check_partition import run, same, walk
from harness import load, model, run_model


def operators(path):
    return [node.op_type for node in walk(load(path).graph.node)]


def output_types(dagcut, path, *flags):
    return [output["type"] for output in dagcut.json("info", path, *flags)["outputs"]]


def test_failed_inference_leaves_types_unknown(dagcut, save):
    text = "g (float[2] x, float[3] y) => (float[] c) { a = Add(x, y) b = Neg(a) c = Relu(b) }"
    result = dagcut("partition", save(text), "--ops", "Neg")
    assert "shape inference failed at node 'a' (Add)" in result.stderr
    assert "2 values of unknown size" in result.stdout


def test_types_flow_through_loops_and_declarations(dagcut, save):
    text = """g (float[3, 5] x, int64 n) => (last, all, after) <float[7] custom> {
        last, all = Loop(n, , x) <body = b (i, go, carried) => (again, next, each) {
            again = Identity(go) next = Neg(carried) each = Relu(x) }>
        custom = vendor.Op(x)
        after = GreaterOrEqual(custom, custom)
    }"""
    path = save(model(text, opset=13, domains=["vendor"]))
    assert output_types(dagcut, path) == ["float32[...]", "float32[?,3,5]", "bool[7]"]


DYNAMIC = """g (float[batch, seq, 8] x, float[batch, seq] mask) => (float[batch, seq, 2, 4] y)
    <int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] axis = {0}, int64[1] heads = {2},
     int64[1] minus = {-1}, float[batch, seq, 8] scaled> {
    shape = Shape(x)
    b = Gather(shape, zero) s = Gather(shape, one) d = Gather(shape, two)
    half = Div(d, two)
    b1 = Unsqueeze(b, axis) s1 = Unsqueeze(s, axis) half1 = Unsqueeze(half, axis)
    target = Concat<axis = 0>(b1, s1, heads, half1)
    wish = Concat<axis = 0>(b1, minus, heads, half1)
    rank = Shape(wish)
    ones = ConstantOfShape<value = int64[1] {1}>(rank)
    negative = Mul(ones, minus)
    open = Equal(wish, negative)
    wide = Where(open, ones, wish)
    scale = Constant<value_float = 2.0>()
    spread = Expand(scale, wide)
    scaled = Relu(x)
    split = Reshape(scaled, target)
    y = Mul(split, spread)
    dead = Neg(mask)
}"""


@pytest.mark.parametrize(
    "flags", [("--dim", "batch=2", "--dim", "seq=3"), ("--shape", "x=2x3x8")], ids=["dim", "shape"]
)
def test_fixed_shapes_are_written_and_inferred_ones_are_not(dagcut, save, tmp_path, flags):
    summary = dagcut.json("partition", save(DYNAMIC), "--ops", "Mul", *flags)
    dagcut("convert", save(DYNAMIC), "out.onnx", *flags)
    assert summary["unknown_sizes"] == 0
    assert load(tmp_path / "out.onnx") == model(DYNAMIC.replace("batch, seq", "2, 3"))


def test_fold_shapes_leaves_only_real_work(dagcut, save, tmp_path):
    original = save(DYNAMIC)
    dagcut("convert", original, "out.onnx", "--shape", "x=2x3x8", "--fold-shapes")
    result = tmp_path / "out.onnx"
    real = [op for op in operators(result) if op != "Constant"]
    assert real == ["Expand", "Relu", "Reshape", "Mul", "Neg"]
    assert operators(result).count("Constant") == 3
    assert not load(result).graph.initializer
    onnx.checker.check_model(result, full_check=True)
    x = np.arange(48, dtype=np.float32).reshape(2, 3, 8)
    assert same(run_model(result, x=x, mask=x[..., 0]), run_model(original, x=x, mask=x[..., 0]))


def test_fold_shapes_keeps_what_depends_on_the_caller(dagcut, save, tmp_path):
    text = """g (float[n, 8] x, int64[1] k = {2}) => (int64[1] y, int64[1] z) {
        rows = Shape<end = 1>(x) columns = Shape<start = -1>(x)
        y = Mul(rows, columns) z = Mul(k, columns) }"""
    dagcut("convert", save(text), "out.onnx", "--fold-shapes")
    assert operators(tmp_path / "out.onnx") == ["Shape", "Constant", "Mul", "Mul"]


@pytest.mark.parametrize(
    "nodes",
    [
        *(f"y = {op}(s, t)" for op in ["Add", "Sub", "Mul", "Min", "Max"]),
        *(f"y = {op}(s, three)" for op in ["Div", "Mod"]),
        *(f"y = {op}(t)" for op in ["Neg", "Abs", "Identity", "Size", "ReduceProd", "Flatten"]),
        *(
            f"c = {op}(s, t) y = Where(c, s, three)"
            for op in ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
        ),
        *(
            f"a = Less(s, t) b = Cast<to = 9>(t) n = Not(b) c = {op}(a, n) y = Cast<to = 7>(c)"
            for op in ["And", "Or"]
        ),
        "narrow = Cast<to = 6>(t) y = Cast<to = 7>(narrow)",
        "y = Gather(s, back)",
        "y = Slice(s, back, far, , back)",
        "y = Slice(s, far, back)",
        "y = Shape<start = -3, end = 9>(x)",
        "n = Size(s) y = Range(three, n, down)",
        "n = Shape(s) y = Expand(three, n)",
    ],
)
def test_folded_values_are_those_of_onnx_runtime(dagcut, save, tmp_path, nodes):
    original = save(
        f"""g (float[2, 7, 5, 1] x) => (int64[] y)
        <int64[4] t = {{2, -3, 9, 0}}, int64 three = {{3}}, int64 down = {{1}},
         int64[1] back = {{-2}}, int64[1] far = {{-99}}> {{ s = Shape(x) {nodes} }}"""
    )
    dagcut("convert", original, "out.onnx", "--fold-shapes")
    assert set(operators(tmp_path / "out.onnx")) == {"Constant"}
    assert same(run(tmp_path / "out.onnx"), run(original))


GROWING = """g (float[N] x) => (float[M] r, int64[3, 1] sizes) <int64 n = {3}> {
    r, sizes = Loop(n, , x) <body = b (int64 i, bool go, float[N] v)
                                   => (bool again, float[K] next, int64[1] s) {
        again = Identity(go) next = Concat<axis = 0>(v, x) s = Shape(v) }> }"""
COMPRESSED = """g (float[N] x) => (float[N] y, int64[1] s) <bool[4] c = {1, 0, 1, 1}> {
    z = Concat<axis = 0>(x, x) y = Compress(z, c) s = Shape(y) }"""


@pytest.mark.parametrize("folding", [[], ["--fold-shapes"]], ids=["fixed", "folded"])
@pytest.mark.parametrize(("text", "sizes"), [(GROWING, [[2], [4], [6]]), (COMPRESSED, [3])])
def test_a_symbol_may_name_another_size_further_in(dagcut, save, tmp_path, text, sizes, folding):
    dagcut("partition", save(text), "--ops", "Concat", "--dim", "N=2", *folding, "-o", "out.onnx")
    assert run_model(tmp_path / "out.onnx", x=np.float32([1, 2]))[1].tolist() == sizes


@pytest.mark.parametrize(
    "text",
    [
        GROWING.replace("[N]", "[2]"),
        "g (float[N] x) => (int64[1] s, float[1] a) { a = Relu(x) s = Shape(a) }",
    ],
    ids=["loop", "stale"],
)
def test_a_declared_size_is_not_folded(dagcut, save, tmp_path, text):
    dagcut("convert", save(text), "out.onnx", "--fold-shapes")
    assert load(tmp_path / "out.onnx") == model(text)


@pytest.mark.parametrize("fused", [False, True], ids=["plain", "fused"])
@pytest.mark.parametrize("stale", ["1", "-1", "1, 1"])
def test_fixing_a_shape_clears_the_sizes_that_it_contradicts(dagcut, save, tmp_path, stale, fused):
    path = save(
        f"g (float[N] x) => (float[{stale}] b) <float[{stale}] a> {{ a = Relu(x) b = Neg(a) }}"
    )
    dagcut("partition", path, "--ops", "Relu,Neg" if fused else "Tanh", "-o", "first.onnx")
    dagcut("convert", "first.onnx", "fixed.onnx", "--shape", "x=2")
    dagcut("inline", "fixed.onnx", "-o", "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)


def test_a_question_mark_is_no_symbol(dagcut, save):
    path = save('g (float["?"] x) => (float["?"] y) { a = Relu(x) y = Neg(a) }')
    assert "no input dimension named '?'" in dagcut.fails("info", path, "--dim", "?=2")
    assert "give --shape" in dagcut("partition", path, "--ops", "Relu").stdout


def test_values_inside_a_fused_node_keep_their_declared_types(dagcut, save):
    text = """g (float[2] x) => (float[2] c) <float[2] a> {
        a = vendor.Op(x) b = Relu(a) c = Neg(b) }"""
    dagcut("partition", save(model(text, domains=["vendor"])), "--ops", "Op,Relu", "-o", "out.onnx")
    assert dagcut.json("partition", "out.onnx", "--ops", "Neg")["unknown_sizes"] == 0


def test_nothing_is_folded_before_constants_could_hold_integers(dagcut, save, tmp_path):
    text = "g (float[2] x) => (float[2] y) { s = Shape(x) y = Reshape(x, s) }"
    original = save(model(text, opset=8, ir_version=3))
    assert "before opset 9" in dagcut("convert", original, "out.onnx", "--fold-shapes").stderr
    assert load(tmp_path / "out.onnx") == load(original)


def test_a_body_stops_reading_what_only_its_folded_nodes_read(dagcut, save):
    original = save("""
        g (float[2] x, bool p) => (int64[1] r) {
            a = Sigmoid(x)
            r = If(p) <then_branch = t () => (int64[1] u) { b = Neg(a) u = Shape(b) },
                       else_branch = e () => (int64[1] v) { v = Shape(x) }>
        }""")
    dagcut("partition", original, "--except-ops", "Sigmoid", "--fold-shapes", "-o", "out.onnx")
    result = dagcut.folder / "out.onnx"
    assert [list(node.input) for node in load(result).graph.node] == [["p"]]
    assert same(run(original), run(result))


def chain(step, length):
    steps = " ".join(f"v{i + 1} = {step.replace('#', f'v{i}')}" for i in range(length))
    return f"{steps} y = Identity(v{length})"


HUGE = "int64[1099511627776] s"


@pytest.mark.parametrize(
    ("inputs", "nodes", "cause"),
    [
        ("float[2,2] a, float[2,2,2] b", 'y = Einsum<equation = "...,...">(a, b)', "ellipses"),
        ("float a", 'y = Einsum<equation = "->z">(a)', "a label of no input"),
        ("float[2] a, int64[1] i", "y = GatherND<batch_dims = -7>(a, i)", "batch_dims"),
        ("float[2] a", "d = Constant<value = float[0] {}>() y = OneHot(a, d, a)", "is empty"),
        ("float[2] a", "y, b, c = Split<num_outputs = 1>(a)", "num_outputs"),
        ("float[2] a", "s = Constant<value_int = 0>() y = SplitToSequence(a, s)", "size 0"),
        ("float[2,2,2,2] a", "y = DepthToSpace<blocksize = 4294967296>(a)", "blocksize"),
        ("float[2,2,2] a", "y = Attention<q_num_heads=1, kv_num_heads=0>(a, a, a)", "positive"),
        (HUGE, "y = ConstantOfShape(s)", "too many dimensions"),
        (f"float a, {HUGE}", "y = Expand(a, s)", "too many dimensions"),
        (f"float a, {HUGE}", "y = Reshape(a, s)", "too many dimensions"),
        (f"float a, {HUGE}", "y = AffineGrid(a, s)", "too many dimensions"),
        (f"float a, {HUGE}", 'y = Resize(a, "", "", s)', "too many dimensions"),
        (
            "float[4611686018427387904, 2] a",
            "s = Constant<value_ints = [4294967297, 4294967295, -1]>() y = Reshape(a, s)",
            "too many elements",
        ),
        ("int64[1,1] v0", chain("Gather(#, #)", 60), "too many dimensions"),
        ("float v0", chain("Optional(#)", 200), "nested too deep"),
        (f"float[{'N' * 5000}] a", "y = Neg(a)", "too long"),
    ],
    ids=lambda text: text[:24],
)
def test_a_node_that_would_break_inference_has_unknown_types(dagcut, save, inputs, nodes, cause):
    original = save(model(f"g ({inputs}) => (y) {{ {nodes} }}", opset=23))
    assert cause in dagcut("info", original).stderr


def test_a_scan_that_claims_a_billion_inputs_costs_no_memory(dagcut, save):
    original = save("""
        g (float[2] a) => (float[2] y) {
            y = Scan<num_scan_inputs = 1000000000,
                     body = b (float p) => (float q) { q = Neg(p) }>(a)
        }""")
    assert dagcut.peak_memory("info", original) < 200 << 20

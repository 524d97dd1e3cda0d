"""What ONNX models keep on their way through dagcut."""

import numpy as np
import onnx
import pytest
from check_partition import run, same
from harness import LIGHT_MODELS, load, model, run_model, subgraphs
from onnx import TensorProto, helper, numpy_helper

CHAIN = "g (float[2] x) => (float[2] c) { a = Relu(x) b = Sigmoid(a) c = Add(a, b) }"
UNKNOWN_FIELD = b"\xc2\x3e\x05later"  # Field 1000.


def annotated_model():
    """Every kind of attribute and weight, with doc strings, metadata and unknown fields."""
    proto = model(
        """g (float[2] x, bool p) => (float[2] r) <float[2] a> {
            [first] a = LeakyRelu<alpha = 0.25>(x)
            b = vendor.Op<i = 1, s = "t", ints = [1, 2], floats = [0.5], strings = ["u"]>(a)
            r = If(p) <then_branch = t () => (float[2] t) { t = Relu(b) },
                       else_branch = e () => (float[2] e) { e = Neg(a) }>
        }""",
        ir_version=10,
        domains=["vendor", "unused"],
    )
    graph = proto.graph
    ramp = np.arange(600)
    graph.initializer.extend(
        [
            numpy_helper.from_array(ramp.astype(np.float32), "raw"),
            numpy_helper.from_array(np.zeros((0, 3), np.float32), "empty"),
            helper.make_tensor("floats", TensorProto.FLOAT, [600], ramp),
            helper.make_tensor("doubles", TensorProto.DOUBLE, [600], ramp),
            helper.make_tensor("few", TensorProto.FLOAT, [4], [1, 2, 3, 4]),
            helper.make_tensor("halves", TensorProto.FLOAT16, [2], [1.5, -2]),
            helper.make_tensor("nibbles", TensorProto.INT4, [3], [1, -2, 3]),
            helper.make_tensor("strings", TensorProto.STRING, [1], [b"text"]),
        ]
    )
    values = helper.make_tensor("sparse", TensorProto.FLOAT, [1], [7])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [2])
    sparse = helper.make_sparse_tensor(values, indices, [5])
    graph.sparse_initializer.append(sparse)
    custom = graph.node[1]
    extra = {
        "tensor": graph.initializer[0],
        "tensors": graph.initializer[:2],
        "sparse": sparse,
        "type": graph.input[0].type,
        "graphs": [attribute.g for attribute in model(BRANCHES).graph.node[0].attribute],
    }
    custom.attribute.extend(helper.make_attribute(name, value) for name, value in extra.items())
    custom.attribute.add(name="zero", type=onnx.AttributeProto.INT)
    custom.attribute.add(name="none", type=onnx.AttributeProto.INTS)
    body = graph.node[2].attribute[0].g
    parts = [proto, graph, body, *graph.node, *graph.input, *graph.value_info, *graph.initializer]
    for part in parts:
        part.metadata_props.add(key="key", value="value")
    for part in [*parts, graph.node[0].attribute[0], graph.node[2].attribute[0]]:
        part.doc_string = "é\n"
        part.MergeFromString(UNKNOWN_FIELD)
    body.node[0].MergeFromString(UNKNOWN_FIELD)
    return proto


BRANCHES = """g (float[2] x, bool p) => (float[2] r) {
    r = If(p) <then_branch = t () => (float[2] u) { u = Relu(x) },
               else_branch = e () => (float[2] v) { v = Neg(x) }> }"""


def test_an_unchanged_model_comes_back_byte_for_byte(dagcut, save, tmp_path):
    original = save(annotated_model())
    dagcut("convert", original, "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == original.read_bytes()


@pytest.mark.parametrize("operators", ["LeakyRelu,Relu,Neg", "LeakyRelu,Op,If,Relu,Neg"])
def test_inline_undoes_partition(dagcut, save, tmp_path, operators):
    dagcut("partition", save(annotated_model()), "--ops", operators, "-o", "fused.onnx")
    dagcut("convert", "fused.onnx", "same.onnx")
    dagcut("inline", "fused.onnx", "-o", "out.onnx")
    assert subgraphs(tmp_path / "fused.onnx")
    assert load(tmp_path / "same.onnx") == load(tmp_path / "fused.onnx")
    assert load(tmp_path / "out.onnx") == annotated_model()


def test_a_second_run_leaves_fused_nodes_as_they_are(dagcut, save, tmp_path):
    original = save(CHAIN)
    dagcut("partition", original, "--ops", "Relu,Add", "-o", "first.onnx")
    dagcut("partition", "first.onnx", "--except-ops", "Relu", "-o", "second.onnx")
    second = tmp_path / "second.onnx"
    assert subgraphs(second) == ["{a}: (x) -> (a)", "{b}: (a) -> (b)", "{c}: (a, b) -> (c)"]
    assert same(run(second), run(original))


def test_unsorted_nodes_come_back_sorted(dagcut, save, tmp_path):
    shuffled = model(CHAIN)
    shuffled.graph.node.reverse()
    dagcut("convert", save(shuffled), "out.onnx")
    assert load(tmp_path / "out.onnx") == model(CHAIN)


def test_the_last_constant_of_a_name_counts_as_in_onnx_runtime(dagcut, save, tmp_path):
    original = save(
        """g (int64[1] x) => (int64[1] y) { y = Add(x, n) n = Neg(k)
        k = Constant<value_int = 1>() k = Constant<value_int = 2>() }"""
    )
    assert "the last counts" in dagcut("convert", original, "out.onnx", "--fold-shapes").stderr
    assert same(run(tmp_path / "out.onnx"), run(original))
    dagcut.offload(original, "Add,Neg")
    assert "run in ONNX Runtime" in dagcut.checked


def test_weights_of_an_old_model_stay_constant(dagcut):
    original = LIGHT_MODELS / "light_squeezenet.onnx"
    result = load(dagcut.offload(original, "Conv,Relu"))
    assert (load(original).ir_version, result.ir_version) == (3, 8)
    assert [value.name for value in result.graph.input] == ["data_0"]


def test_a_weight_that_is_an_input_stays_one(dagcut, save):
    text = "g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Add(x, w) }"
    result = dagcut.offload(save(text), "Add")
    assert run_model(result, x=np.float32([1, 1]), w=np.float32([5, 6]))[0].tolist() == [6, 7]


def test_a_value_captured_twice_in_a_nested_body_is_one_input(dagcut, save):
    text = """g (float[2] x, bool p) => (float[2] r) { r = If(p) <
        then_branch = t () => (float[2] m) { m = If(p) <
            then_branch = t () => (float[2] u) { u = Relu(x) },
            else_branch = e () => (float[2] v) { v = Neg(x) }> },
        else_branch = e () => (float[2] w) { w = Neg(x) }> }"""
    assert subgraphs(dagcut.offload(save(text), "If,Relu,Neg")) == ["{r}: (p, x) -> (r)"]


REUSED_NAMES = """g (float[2] x, bool p) => (float[2] y) {
    r = If(p) <then_branch = a () => (float[2] t) { t = Relu(x) },
               else_branch = b () => (float[2] r) { r = Neg(x) }>
    t = Shape(r) u = Reshape(x, t) y = Add(r, u) }"""


@pytest.mark.parametrize(
    "commands",
    [
        ["partition m.onnx --ops Add -o out.onnx"],
        ["partition m.onnx --ops If,Relu,Neg,Shape -o out.onnx"],
        ["convert m.onnx out.onnx --fold-shapes"],
        ["convert m.onnx m.dagcut --fold-shapes", "convert m.dagcut out.onnx"],
    ],
)
def test_bodies_of_a_changed_model_reuse_no_outer_name(dagcut, save, tmp_path, commands):
    save(REUSED_NAMES, "m.onnx")
    for command in commands:
        dagcut(*command.split())
    result = load(tmp_path / "out.onnx")
    nodes = [*result.graph.node, *(node for f in result.functions for node in f.node)]
    bodies = [a.g for node in nodes if node.op_type == "If" for a in node.attribute]
    assert [body.node[0].output for body in bodies] == [["t_1"], ["r_1"]]
    (y,) = run_model(tmp_path / "out.onnx", x=np.float32([1, -2]), p=np.array(True))
    assert y.tolist() == [2, -2]


def test_bodies_of_an_unchanged_model_keep_their_names(dagcut, save, tmp_path):
    dagcut("convert", save(REUSED_NAMES), "m.dagcut")
    dagcut("partition", "m.dagcut", "--ops", "Tanh", "-o", "out.onnx")
    assert load(tmp_path / "out.onnx") == model(REUSED_NAMES)


def test_the_long_name_of_the_standard_domain_stays_out_of_functions(dagcut, save, tmp_path):
    original = save("g (float[2] x) => (float[2] b) { a = ai.onnx.Relu(x) b = Neg(a) }")
    dagcut("partition", original, "--ops", "Relu", "-o", "out.onnx")
    assert run_model(tmp_path / "out.onnx", x=np.float32([1, -2]))[0].tolist() == [-1, 0]


def test_a_domain_that_is_not_imported_keeps_its_latest_version(dagcut, save, tmp_path):
    original = save(
        """g (float[2] x) => (float[2] y) {
        y = ai.onnx.ml.LabelEncoder<keys_floats = [1.0], values_floats = [5.0]>(x) }"""
    )
    assert not dagcut("convert", original, "same.onnx").stderr
    assert load(tmp_path / "same.onnx") == load(original)
    dagcut("partition", original, "--ops", "LabelEncoder", "-o", "out.onnx")
    assert run_model(tmp_path / "out.onnx", x=np.float32([1, 2]))[0].tolist() == [5, 0]


# Functions

FUNCTIONS = """
g (float[2] x, bool p) => (float[2] y, float[2] z, float[2] w) {
    a = local.Outer<slope = 0.5>(x, p)
    y = local.Leaky(a)
    z, w = local.Pair(y)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Outer <slope> (x, p) => (y) {
    a = Neg(x)
    y = If(p) <then_branch = t () => (float[2] t) { t = local.Leaky<slope: float = @slope>(a) },
               else_branch = e () => (float[2] e) { e = Identity(x) }>
}
<domain: "local", opset_import: ["": 17]>
Leaky <slope: float = 0.125> (x) => (y) { a = LeakyRelu<alpha: float = @slope>(x) y = Identity(a) }
<domain: "local", opset_import: ["": 18]>
Pair (x, limit) => (y, z, unused) { y = Clip(x, , limit) z = Abs(x) unused = Neg(x) }
"""


def test_functions_are_inlined_with_their_attributes_and_defaults(dagcut, save, tmp_path):
    original = save(model(FUNCTIONS, ir_version=9, domains=["local"]))
    dagcut("partition", original, "--ops", "LeakyRelu,Neg", "-o", "out.onnx")
    result = tmp_path / "out.onnx"
    onnx.checker.check_model(result, full_check=True)
    assert {function.domain for function in load(result).functions} == {"dagcut.ops"}
    outputs = run_model(result, x=np.float32([16, -2]), p=np.array(True))
    assert [output.tolist() for output in outputs] == [[-1, 2], [-1, 2], [1, 2]]


@pytest.mark.parametrize("flag", ["--ops", "--except-ops"])
def test_a_listed_function_stays_one_node(dagcut, save, tmp_path, flag):
    original = save(model(FUNCTIONS, ir_version=9, domains=["local"]))
    summary = dagcut.json("partition", original, flag, "Outer", "-o", "out.onnx")
    result = load(tmp_path / "out.onnx")
    assert [f.name for f in result.functions if f.domain == "local"] == ["Outer", "Leaky"]
    assert summary["nodes"] == 6
    assert summary["offloaded"] == (1 if flag == "--ops" else 5)
    assert summary["unknown_sizes"] == 0
    onnx.checker.check_model(result, full_check=True)


def test_a_part_holds_only_the_functions_that_it_calls(dagcut, save, tmp_path):
    original = save(model(FUNCTIONS, ir_version=9, domains=["local"]))
    dagcut("partition", original, "--ops", "Outer", "--split", "parts")
    parts = [load(path) for path in (tmp_path / "parts").glob("*.onnx")]
    assert sorted([f.name for f in part.functions] for part in parts) == [[], ["Outer", "Leaky"]]


def test_a_function_may_pass_its_input_on(dagcut, save, tmp_path):
    text = """g (float[2] x) => (float[2] y, float[2] z) { y, z = local.F(x) }
    <domain: "local", opset_import: ["": 18]> F (a) => (a, b) { b = Neg(a) }"""
    dagcut("partition", save(model(text, domains=["local"])), "--ops", "Neg", "-o", "out.onnx")
    outputs = run_model(tmp_path / "out.onnx", x=np.float32([1, 2]))
    assert [output.tolist() for output in outputs] == [[1, 2], [-1, -2]]


def test_a_function_of_another_opset_is_not_inlined(dagcut, save):
    text = """g (float[2] x) => (float[1] y) { y = local.F(x) }
    <domain: "local", opset_import: ["": 13]> F (a) => (b) { b = ReduceMax<axes = [0]>(a) }"""
    result = dagcut("partition", save(model(text, domains=["local"])), "--ops", "ReduceMax")
    assert "'F' is not inlined" in result.stderr
    assert "0 of 1 node" in result.stdout


# External weights


@pytest.fixture
def external(tmp_path):
    proto = model("g (float[300] x) => (float[300] y) { y = Add(x, w) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.arange(300, dtype=np.float32), "w"))
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()
    path = tmp_path / "in/model.onnx"
    onnx.save(proto, path, save_as_external_data=True, location="w.bin")
    return path


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_weights_are_copied_only_to_another_folder(dagcut, external, tmp_path):
    for output in ("in/a.onnx", "out/a.onnx", "out/b.onnx"):
        dagcut("partition", external, "--ops", "Add", "-o", output)
        assert same(run(tmp_path / output), run(external))
    assert names_in(tmp_path / "in") == ["a.onnx", "model.onnx", "w.bin"]
    assert names_in(tmp_path / "out") == ["a.onnx", "b.onnx", "w.bin"]


def test_a_different_weights_file_is_never_replaced(dagcut, external, tmp_path):
    (tmp_path / "out/w.bin").write_bytes(bytes(1200))
    for _ in range(2):
        dagcut("partition", external, "--ops", "Add", "-o", "out/a.onnx")
    assert names_in(tmp_path / "out") == ["a.onnx", "w-1.bin", "w.bin"]
    assert (tmp_path / "out/w.bin").read_bytes() == bytes(1200)
    assert same(run(tmp_path / "out/a.onnx"), run(external))


def test_the_model_never_replaces_its_own_weights(dagcut, external):
    assert "would be overwritten" in dagcut.fails("convert", external, "in/w.bin")
    assert (external.parent / "w.bin").stat().st_size == 1200


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("gone.bin", "cannot be read"),
        ("short.bin", "shorter than the model says"),
        ("../out/w.bin", "outside the model's folder"),
        ("{tmp}/out/w.bin", "outside the model's folder"),
        ("link.bin", "outside the model's folder"),
    ],
)
def test_a_bad_weights_file_is_refused(dagcut, save, external, tmp_path, location, cause):
    (tmp_path / "out/w.bin").write_bytes(bytes(1200))
    (tmp_path / "in/short.bin").write_bytes(bytes(1199))
    (tmp_path / "in/link.bin").symlink_to("../out/w.bin")
    proto = load(external)
    proto.graph.initializer[0].external_data[0].value = location.format(tmp=tmp_path)
    message = dagcut.fails("partition", save(proto, "in/bad.onnx"), "--ops", "Add")
    assert "bad.onnx: weights file" in message
    assert cause in message
    assert "help: " in message


def test_a_new_function_does_not_take_the_name_of_a_missing_one(dagcut, save):
    text = "g (float x) => (float y) { a = dagcut.ops.ops_0(x) y = Neg(a) }"
    original = save(model(text, domains=["dagcut.ops"]))
    dagcut("partition", original, "--ops", "Neg", "-o", "out.onnx")
    result = load(dagcut.folder / "out.onnx")
    assert [node.op_type for node in result.graph.node] == ["ops_0", result.functions[0].name]
    assert result.functions[0].name != "ops_0"

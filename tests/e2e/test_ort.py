"""The ONNX Runtime provider, beside ONNX Runtime's own CPU provider."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import dagcut
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from harness import BUILD, TOY, model, run_model
from onnx import TensorProto, helper, numpy_helper

# The toy backend takes all of these but Abs and Softmax.
CHAIN = """g (float[{0},3] x) => (float[{0},3] y) {{
    [neg] n = Neg(x)
    [add] a = Add(n, n)
    [abs] p = Abs(a)
    [tanh] t = Tanh(p)
    [sigmoid] s = Sigmoid(t)
    [mul] m = Mul(s, p)
    [softmax] z = Softmax(m)
    [relu] y = Relu(z)
}}"""
FIXED, OPEN = model(CHAIN.format(2)), model(CHAIN.format("N"))


def numbers(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def assert_right(session, original, **inputs):
    expected = run_model(original.SerializeToString(), **inputs)
    for actual, right in zip(session.run(None, inputs), expected, strict=True):
        np.testing.assert_allclose(actual, right, rtol=1e-5, atol=1e-6, strict=True)


def subgraphs(session):
    return [[node.name for node in nodes] for nodes in dagcut.ort.placement(session).subgraphs]


def reasons(session):
    return {node.name: node.reason for node in dagcut.ort.placement(session).host}


def unoptimised(options):
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL


# Sessions


def test_the_backend_runs_what_it_takes_and_onnx_runtime_the_rest():
    session = dagcut.ort.session(FIXED, backend=TOY)
    assert isinstance(session, ort.InferenceSession)
    assert subgraphs(session) == [["neg", "add"], ["tanh", "sigmoid", "mul"], ["relu"]]
    assert reasons(session) == dict.fromkeys(["abs", "softmax"], "operator not listed")
    assert "offloaded: 6 of 8 nodes" in str(dagcut.ort.placement(session))
    assert_right(session, FIXED, x=numbers(2, 3))


def test_it_is_really_the_backend_that_computes():
    session = dagcut.ort.session(FIXED, TOY, options={"wrong": "Relu"})
    x = numbers(2, 3)
    expected = run_model(FIXED.SerializeToString(), x=x)[0]
    np.testing.assert_allclose(session.run(None, {"x": x})[0], expected + 1, rtol=1e-5)


def test_onnx_runtime_agrees_on_the_placement():
    def record(options):
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")

    session = dagcut.ort.session(FIXED, TOY, configure=record)
    assert subgraphs(session) == [
        [node.name for node in group.get_nodes()]
        for group in session.get_provider_graph_assignment_info()
        if group.ep_name == "DagcutExecutionProvider"
    ]


def test_a_model_is_a_path_a_proto_or_bytes_and_may_have_external_weights(tmp_path):
    original = model("g (float[2,64] x) => (float[2,64] y) { [product] y = MatMul(x, w) }")
    original.graph.initializer.append(numpy_helper.from_array(numbers(64, 64) / 8, "w"))
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load_from_string(original.SerializeToString()), path, save_as_external_data=True)
    for source in (path, str(path), original, original.SerializeToString()):
        session = dagcut.ort.session(source, TOY)
        assert subgraphs(session) == [["product"]]
        assert_right(session, original, x=numbers(2, 64))


def test_limits_and_pins_hold():
    assert subgraphs(dagcut.ort.session(FIXED, TOY, min_nodes=3)) == [["tanh", "sigmoid", "mul"]]
    assert len(subgraphs(dagcut.ort.session(FIXED, TOY, max_nodes=1))) == 6
    session = dagcut.ort.session(FIXED, TOY, pin=["sigmoid", "n"])
    assert subgraphs(session) == [["add"], ["tanh"], ["mul"], ["relu"]]
    assert_right(session, FIXED, x=numbers(2, 3))
    with pytest.warns(dagcut.ModelWarning, match="no node 'sigmod' to pin"):
        dagcut.ort.session(FIXED, TOY, pin="sigmod")


@pytest.mark.usefixtures("cache")
def test_open_shapes_compile_on_first_use_and_once():
    session = dagcut.ort.session(OPEN, TOY)
    counts = [dagcut.ort.placement(session).cache.compiled]
    for batch in (2, 5, 2, 0):
        assert_right(session, OPEN, x=numbers(batch, 3))
        counts.append(dagcut.ort.placement(session).cache.compiled)
    assert counts == [0, 3, 6, 6, 6]
    assert dagcut.ort.placement(dagcut.ort.session(OPEN, TOY, dims={"N": 5})).cache.loaded == 3


def test_a_weight_that_can_be_overridden_stays_an_input():
    original = model(
        "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    )
    session = dagcut.ort.session(original, TOY)
    assert len(subgraphs(session)) == 1
    assert_right(session, original, x=numbers(2))
    assert_right(session, original, x=numbers(2), w=np.float32([5, 7]))


def test_the_bodies_of_control_flow_are_partitioned():
    original = model("""g (float[2] x, bool c, int64 rounds) => (float[2] y)
        <float[2] w = {2, 3}> {
        [outer] n = Neg(x)
        [branch] b = If(c) <
            then_branch = t () => (float[2] r) { [then] r = Mul(n, w) },
            else_branch = e () => (float[2] r) { [else] r = Tanh(n) }>
        [loop] l = Loop(rounds, , b) <
            body = l (int64 i, bool go, float[2] v) => (bool on, float[2] r) {
                on = Identity(go)
                [step] r = Add(v, n)
            }>
        [last] y = Add(l, n)
    }""")
    session = dagcut.ort.session(original, TOY)
    assert sorted(subgraphs(session)) == [["else"], ["last"], ["outer"], ["step"], ["then"]]
    assert "control flow" in reasons(session)["branch"]
    for condition in (True, False):
        assert_right(session, original, x=numbers(2), c=np.array(condition), rounds=np.array(3))


def test_a_body_is_partitioned_only_once_onnx_runtime_has_expanded_its_operator():
    original = model("""g (seq(float[2]) x) => (seq(float[2]) y) {
        y = SequenceMap(x) <body = b (float[2] one) => (float[2] r) { r = Neg(one) }>
    }""")
    session = dagcut.ort.session(original, TOY)
    assert [node.op for node in dagcut.ort.placement(session).offloaded] == ["Neg"]
    np.testing.assert_array_equal(session.run(None, {"x": [numbers(2)]}), [[-numbers(2)]])


def test_functions_are_partitioned_once_they_are_inlined():
    original = model(
        """g (float[2] x) => (float[2] y) { [neg] n = Neg(x)  y = own.Twice(n) }
        <domain: "own", opset_import: ["": 18]> Twice (a) => (b) { c = Add(a, a)  b = Abs(c) }""",
        domains=["own"],
    )
    session = dagcut.ort.session(original, TOY)
    placement = dagcut.ort.placement(session)
    assert [[node.op for node in nodes] for nodes in placement.subgraphs] == [["Neg", "Add"]]
    assert [node.op for node in placement.host] == ["Abs"]
    assert_right(session, original, x=numbers(2))


def test_a_stale_declared_shape_gives_onnx_runtimes_result():
    original = model("""g (float[N] x, bool[N] keep) => (float[M] y) <float[2] some> {
        some = Compress(x, keep)
        y = Neg(some)
    }""")
    session = dagcut.ort.session(original, TOY)
    assert len(subgraphs(session)) == 1
    for keep in ([1, 1, 0], [1, 1, 1]):
        assert_right(session, original, x=numbers(3), keep=np.array(keep, bool))


def random_model(seed):
    rng = random.Random(seed)
    values, nodes = ["x", "w"], []
    for number in range(rng.randint(1, 30)):
        op = rng.choice(["Add", "Mul", "Neg", "Relu", "Tanh", "Sigmoid", "Sub", "Abs", "Sin"])
        operands = rng.choices(values[-8:], k=2 if op in ("Add", "Mul", "Sub") else 1)
        nodes.append(helper.make_node(op, operands, [f"v{number}"]))
        values.append(f"v{number}")
    rng.shuffle(nodes)

    def declared(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [4])

    outputs = rng.sample(values[2:], min(len(values) - 2, rng.randint(1, 4)))
    weight = numpy_helper.from_array(numbers(4) / 2, "w")
    graph = helper.make_graph(nodes, "g", [declared("x")], list(map(declared, outputs)), [weight])
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])


@pytest.mark.parametrize("grouping", ["fewest", "connected", "each"])
def test_onnx_runtime_takes_every_partition_of_random_graphs(grouping, capfd):
    for seed in range(60):
        original = random_model(seed)
        session = dagcut.ort.session(original, TOY, grouping=grouping, configure=unoptimised)
        placement = dagcut.ort.placement(session)
        assert len(placement.offloaded) + len(placement.host) == len(original.graph.node)
        assert_right(session, original, x=numbers(4) / 2)
    assert "[E:" not in capfd.readouterr().err


def test_threads_share_a_session():
    session = dagcut.ort.session(OPEN, TOY)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: assert_right(session, OPEN, x=numbers(n % 80, 3)), range(200)))


def test_names_never_reach_the_c_compiler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = '*/ #error "$(touch touched)" `touch touched` \n%s\x1b[0m'
    original = model("g (float[2] x) => (float[2] y) { n = Neg(x)  y = Abs(n) }")
    first, second = original.graph.node
    first.name = first.output[0] = second.input[0] = name
    session = dagcut.ort.session(original, "c_codegen")
    assert subgraphs(session) == [[name, ""]]
    assert_right(session, original, x=numbers(2))
    assert not (tmp_path / "touched").exists()
    assert "\x1b" not in str(dagcut.ort.placement(session).offloaded[0])


def test_two_backends_share_a_session(tmp_path):
    ort.register_execution_provider_library("Second", str(dagcut.ort.library_path()))
    options = ort.SessionOptions()
    dagcut.ort.add_provider(options, TOY)
    devices = [device for device in ort.get_ep_devices() if device.ep_name == "Second"]
    journal = tmp_path / "journal"
    options.add_provider_for_devices(devices, {"backend": "c_codegen", "journal": str(journal)})
    assert_right(ort.InferenceSession(FIXED.SerializeToString(), options), FIXED, x=numbers(2, 3))
    events = map(json.loads, journal.read_text().splitlines())
    taken = [one["nodes"] for one in events if one["event"] == "subgraph"]
    assert [[node["name"] for node in nodes] for nodes in taken] == [["abs"]]


def test_a_cpp_program_registers_the_library(save, cache):
    path = save("g (float[2] x) => (float[2] y) <float[2] w = {2, 3}> { n = Neg(x) y = Mul(n, w) }")
    command = [BUILD / "docs/examples/ort_session", BUILD / "lib/ort/libdagcut-ort.so", path]
    assert subprocess.check_output([*command, "c_codegen"], text=True) == "[-2, -3]\n"
    assert any(cache.iterdir())


# Bad input


@pytest.mark.parametrize(
    ("backend", "message"),
    [("onedn", "no backend.*'onedn'"), ("fusion", "only partitions"), ("./no.so", "no.so")],
)
def test_a_backend_that_cannot_run_is_an_error(backend, message):
    with pytest.raises(dagcut.Error, match=message):
        dagcut.ort.session(FIXED, backend)


def test_wrong_arguments_are_named():
    with pytest.raises(dagcut.UsageError, match="written in Python"):
        dagcut.ort.session(FIXED, lambda node: True)
    with pytest.raises(TypeError, match="'thread'"):
        dagcut.ort.session(FIXED, TOY, thread=2)
    with pytest.raises(dagcut.UsageError, match="did not come from"):
        dagcut.ort.placement(ort.InferenceSession(FIXED.SerializeToString()))
    options = ort.SessionOptions()
    dagcut.ort.add_provider(options, TOY)
    options.add_session_config_entry("ep.dagcutexecutionprovider.min_node", "2")
    with pytest.raises(Exception, match="provider option 'min_node'"):
        ort.InferenceSession(FIXED.SerializeToString(), options, enable_fallback=False)


def test_a_mistyped_option_is_an_error_but_threads_are_for_any_backend():
    with pytest.raises(dagcut.Error, match="precison"):
        dagcut.ort.session(FIXED, "c_codegen", options={"precison": "bf16"})
    assert_right(dagcut.ort.session(FIXED, "c_codegen", threads=1), FIXED, x=numbers(2, 3))


def test_a_failure_to_partition_is_not_swallowed():
    with pytest.raises(dagcut.Error, match="refine"):
        dagcut.ort.session(FIXED, TOY, options={"refine": "perhaps"})


def test_wrong_inputs_are_errors_and_the_session_goes_on():
    original = model("g (float[N] a, float[M] b) => (float[N] y) { y = Add(a, b) }")
    session = dagcut.ort.session(original, TOY)
    for a, message in [
        (numbers(3), "Incompatible dimensions"),
        (numbers(2, 2), "rank"),
        (np.ones(2), "data type"),
    ]:
        with pytest.raises(Exception, match=message):
            session.run(None, {"a": a, "b": numbers(2)})
    assert_right(session, original, a=numbers(2), b=numbers(2))


def test_a_kernel_that_fails_is_an_error():
    session = dagcut.ort.session(FIXED, TOY, options={"fail_to_run": "Tanh"})
    with pytest.raises(Exception, match="backend 'toy'"):
        session.run(None, {"x": numbers(2, 3)})


# Recovery


def test_a_node_that_does_not_compile_stays_on_the_host():
    session = dagcut.ort.session(FIXED, TOY, options={"fail": "Sigmoid"})
    (failure,) = dagcut.ort.placement(session).failures
    assert (failure.nodes, failure.operators) == (("sigmoid",), ("Sigmoid",))
    assert failure.cause in reasons(session)["sigmoid"]
    assert subgraphs(session) == [["neg", "add"], ["tanh"], ["mul"], ["relu"]]
    assert_right(session, FIXED, x=numbers(2, 3))


def test_recovery_also_works_on_first_use():
    session = dagcut.ort.session(OPEN, TOY, options={"fail": "Sigmoid"})
    assert not dagcut.ort.placement(session).failures
    for batch in (2, 4, 2):
        assert_right(session, OPEN, x=numbers(batch, 3))
    assert [failure.nodes for failure in dagcut.ort.placement(session).failures] == [("sigmoid",)]


def test_the_rest_of_a_subgraph_that_fails_on_first_use_still_runs_on_the_backend():
    options = {"fail": "Sigmoid", "wrong": "Tanh"}
    x = numbers(2, 3)
    late, early = (dagcut.ort.session(one, TOY, options=options) for one in (OPEN, FIXED))
    np.testing.assert_array_equal(late.run(None, {"x": x}), early.run(None, {"x": x}))


# compare


@pytest.mark.parametrize("original", [FIXED, OPEN], ids=["fixed", "open"])
@pytest.mark.parametrize(
    ("op", "subgraph"), [("Neg", 0), ("Add", 0), ("Tanh", 1), ("Sigmoid", 1), ("Relu", 2)]
)
def test_compare_names_the_wrong_node(original, op, subgraph):
    result = dagcut.ort.compare(original, TOY, {"x": numbers(2, 3)}, options={"wrong": op})
    assert not result
    assert (result.subgraph, [node.name for node in result.nodes]) == (subgraph, [op.lower()])
    assert f"subgraph {subgraph}, at '{op.lower()}' ({op})" in str(result)


def test_compare_names_the_first_of_several_wrong_nodes():
    chain = " ".join(f"v{i + 1} = {'Neg' if i in (23, 31) else 'Tanh'}(v{i})" for i in range(40))
    original = model(f"g (float[2] v0) => (float[2] v40) {{ {chain} }}")
    result = dagcut.ort.compare(original, TOY, {"v0": numbers(2)}, options={"wrong": "Neg"})
    assert [node.output for node in result.nodes] == ["v24"]


def test_compare_measures_each_output():
    original = model("""g (float[3] x) => (float[3] a, float[3] b, seq(float[3]) c, int64 d) {
        a = Tanh(x)  b = Neg(x)  c = SequenceConstruct(a, b)  d = Size(x)
    }""")
    inputs = {"x": np.float32([1, np.nan, np.inf])}
    assert dagcut.ort.compare(original, TOY, inputs)
    outputs = dagcut.ort.compare(original, TOY, inputs, options={"wrong": "Neg"}).outputs
    assert [(one.wrong, one.elements) for one in outputs.values()] == [
        (0, 3),
        (1, 3),
        (1, 6),
        (0, 1),
    ]
    assert outputs["b"].largest == 1
    assert dagcut.ort.compare(original, TOY, inputs, options={"wrong": "Neg"}, atol=1.5)


def test_compare_does_not_blame_the_backend_for_randomness():
    original = model("""g (float[99] x) => (float[99] y) <float half = {0.5}, bool training = {1}> {
        r = Dropout(x, half, training)  y = Add(r, x)
    }""")
    ort.set_seed(7)  # Each run takes the next seed, and 0 and 1 give the same numbers.
    with pytest.raises(dagcut.Error, match="even with nothing offloaded"):
        dagcut.ort.compare(original, TOY, {"x": numbers(99)})


# Ahead of time

WEIGHTED = model("""g (float[N,3] x) => (float[N,3] y, float[N,3] s) <float[3] b = {1, -2, 3}> {
    a = Add(x, b)  t = Tanh(a)  s = Softmax(t)  m = Mul(s, b)  y = Sub(m, t)
}""")


def test_a_compiled_model_runs_with_no_compiler_and_no_cache(tmp_path, monkeypatch):
    compiled = dagcut.ort.compile(WEIGHTED, "c_codegen", dims={"N": 2})
    operators = [node.op_type for node in onnx.load_from_string(compiled).graph.node]
    assert operators == ["EPContext", "Softmax", "EPContext"]
    for variable in ("CC", "PATH", "DAGCUT_CACHE_DIR", "TMPDIR"):
        monkeypatch.setenv(variable, str(tmp_path / "missing"))
    session = dagcut.ort.session(compiled, "c_codegen")
    assert_right(session, WEIGHTED, x=numbers(2, 3))
    placement = dagcut.ort.placement(session)
    assert [node.op for node in placement.offloaded] == ["EPContext", "EPContext"]
    assert placement.cache == dagcut.ort.CacheCounts()
    assert not (tmp_path / "missing").exists()


def test_compiling_ahead_of_time_needs_fixed_shapes():
    with pytest.raises(dagcut.Error, match="shapes of its inputs are fixed"):
        dagcut.ort.compile(WEIGHTED, "c_codegen")


def test_a_compiled_model_is_refused_if_damaged_or_of_another_version(monkeypatch):
    compiled = dagcut.ort.compile(FIXED, TOY)
    assert_right(dagcut.ort.session(compiled, TOY), FIXED, x=numbers(2, 3))
    with pytest.raises(Exception, match=r"dagcut\.toy"):
        dagcut.ort.session(compiled, "c_codegen")
    damaged = bytearray(compiled)
    damaged[compiled.index(b"DAGRUN") + 60] ^= 1
    with pytest.raises(dagcut.Error, match="checksum"):
        dagcut.ort.session(bytes(damaged), TOY)
    monkeypatch.setenv("TOY_VERSION", "next")
    with pytest.raises(dagcut.Error, match="version is 'next'"):
        dagcut.ort.session(compiled, TOY)

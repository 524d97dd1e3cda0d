"""The example backend that generates C, against ONNX Runtime's own kernels."""

import random
import re
import subprocess

import dagcut.ort as provider
import numpy as np
import onnx
import pytest
from harness import BUILD, ROOT, model, run_model

BLOCKS = """g (float[2,4] x) => (float[2,4] y)
    <float[4] w0 = {1, 2, 3, 4}, float[4] w1 = {-5, 6, -7, 8}, float[4] w2 = {0, 1, 0, -1}> {
    a0 = Mul(x, w0) b0 = Tanh(a0) c0 = Softmax(b0)
    a1 = Mul(c0, w1) b1 = Tanh(a1) c1 = Softmax(b1)
    a2 = Mul(c1, w2) y = Tanh(a2) }"""
COMPILE = ("--backend", "c_codegen", "--compile")
# Where the calls differ from one input and no attribute.
CALLS = {
    **{op: ["(a, b)"] for op in ("Add", "Div", "Mul", "PRelu", "Pow", "Sub")},
    **{op: ["(a)", "(a, b, low)"] for op in ("Max", "Min", "Sum")},
    **{op: ["(a)", "<alpha=0.3>(a)"] for op in ("Elu", "LeakyRelu")},
    "HardSigmoid": ["(a)", "<alpha=0.7, beta=-0.1>(a)"],
    "Clip": ["(a)", "(a, low)", "(a, , high)", "(a, low, high)", "(a, high, low)"],
}


def assert_agrees(source, **inputs):
    # The limit makes several kernels, which are all loaded at once.
    session = provider.session(source, "c_codegen", grouping="fewest", max_nodes=15)
    expected = run_model(source.SerializeToString(), **inputs)
    for output, got, right in zip(
        source.graph.output, session.run(None, inputs), expected, strict=True
    ):
        np.testing.assert_allclose(got, right, 1e-5, 1e-6, strict=True, err_msg=output.name)
    placement = provider.placement(session)
    assert (placement.host, placement.failures) == ([], [])
    return session


def test_every_operator_in_the_manual():
    page = (ROOT / "docs/compiling.md").read_text()
    operators = re.search(r"\| Operators \| (.*) \|", page)[1].split(", ")
    calls = {
        f"{op}{i}": op + call for op in operators for i, call in enumerate(CALLS.get(op, ["(a)"]))
    }
    outputs = ", ".join(f"float[n,n] {name}" for name in calls)
    nodes = " ".join(f"{name} = {call}" for name, call in calls.items())
    source = model(
        f"g (float[n,n] a, float[n] b, float low, float high) => ({outputs}) {{ {nodes} }}"
    )
    b = np.array([-100, -2.5, -1, -1e-3, 0, 0.5, 2, 100], np.float32)
    low, high = np.array(-1.5, np.float32), np.array(0.75, np.float32)
    inputs = {"a": np.repeat(b[:, None], len(b), 1), "b": b, "low": low, "high": high}

    session = assert_agrees(source, **inputs)

    # ONNX Runtime's approximations lose some NaNs.
    with_nans = inputs | {"a": inputs["a"] * np.nan, "b": b + 3}
    assert np.isnan(session.run(None, with_nans)).all()


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_with_broadcasting(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    whole = [2, 3, 1, 0 if seed == 0 else 5]
    shapes = [
        [rng.choice([1, size, size]) for size in whole[rng.randint(0, 4) :]] for _ in range(5)
    ]
    inputs = {f"x{i}": np.array(numbers.normal(size=s), np.float32) for i, s in enumerate(shapes)}
    values, nodes = {name: array.shape for name, array in inputs.items()}, []
    for i in range(12):
        op, count = rng.choice([("Add", 2), ("Sub", 2), ("Mul", 2), ("Max", 3), ("Sin", 1)])
        operands = rng.sample(list(values), count)
        values[f"v{i}"] = np.broadcast_shapes(*map(values.get, operands))
        nodes.append(onnx.helper.make_node(op, operands, [f"v{i}"]))
    ports = [
        onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in values.items()
    ]
    source = model("g () => () {}")
    source.graph.CopyFrom(onnx.helper.make_graph(nodes, "g", ports[:5], ports[5:]))

    assert_agrees(source, **inputs)


def test_blocks_that_differ_only_in_weights_compile_once(cache):
    source, x = model(BLOCKS), np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4)

    session = provider.session(source, "c_codegen")

    (expected,) = run_model(source.SerializeToString(), x=x)
    np.testing.assert_allclose(session.run(None, {"x": x})[0], expected, 1e-5)
    placement = provider.placement(session)
    assert (len(placement.subgraphs), placement.cache.compiled) == (3, 1)


def test_a_cached_kernel_needs_no_compiler_and_no_writable_folder(dagcut, save, cache, monkeypatch):
    dagcut("partition", save(BLOCKS), *COMPILE)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setenv("TMPDIR", "no-such-folder")

    done = dagcut.json("partition", save(BLOCKS), *COMPILE)

    assert done["compilation"] == {"compiled": 0, "loaded": 1, "open": 0, "failures": []}


@pytest.mark.parametrize(
    ("compiler", "cause"),
    [
        ("no-such-compiler", "cannot start the C compiler 'no-such-compiler'"),
        ("true", "the C compiler 'true' failed"),
        ("gcc ; touch made", "the C compiler 'gcc' failed: "),
    ],
)
def test_a_compiler_that_fails_leaves_nothing_behind(
    dagcut, save, cache, monkeypatch, compiler, cause
):
    path = save("g (float[4] x) => (float[4] y) { y = Neg(x) }")
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setenv("TMPDIR", str(path.parent))

    (failure,) = dagcut.json("partition", path, *COMPILE)["compilation"]["failures"]

    assert failure["nodes"] == ["y"]
    assert failure["cause"].startswith(cause)
    assert list(path.parent.iterdir()) == [path]


def test_it_takes_only_what_it_computes(dagcut, save):
    other_types = """g (float[4] x, int64[4] i) => (float[4] p, int64[4] n) <int64 k = {2}> {
        p = Pow(x, k) n = Neg(i) }"""
    old_clip = model("g (float[4] x) => (float[4] y) { y = Clip<min=0.0>(x) }", opset=10)

    for source in (other_types, old_clip):
        assert dagcut.json("partition", save(source), "--backend", "c_codegen")["offloaded"] == 0


def test_an_installed_command_finds_it_wherever_it_is_moved(tmp_path):
    install = ("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--tags=runtime")
    subprocess.run([*install, f"--destdir={tmp_path}"], check=True)
    command = [next(tmp_path.glob("**/bin/dagcut")), "backends"]
    assert re.search(r"c_codegen +runs", subprocess.check_output(command, text=True))

    next(tmp_path.glob("**/libdagcut-c_codegen.so")).unlink()

    listing = subprocess.check_output(command, text=True)
    assert re.search(r"c_codegen +Not available: libdagcut-c_codegen.so", listing)

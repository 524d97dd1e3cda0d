"""The oneDNN backend, run inside ONNX Runtime and compared with its CPU provider."""

import ctypes
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dagcut
import dagcut.ort
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from harness import LIGHT_MODELS, ROOT, model
from onnx import numpy_helper
from operator_cases import FAMILIES, Sketch, batch_norm

sys.path.append(str(ROOT / "tests/bench"))
import real_models

MANUAL = (ROOT / "docs/onednn.md").read_text()
OPERATORS = set(re.findall(r"`([A-Z]\w+)`", MANUAL.split("## Operators")[1].split("\n\n")[2]))
VIEWS = {"Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}

HAS_BF16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
PRECISIONS = [
    "float32",
    pytest.param("bf16", marks=pytest.mark.skipif(not HAS_BF16, reason="the CPU has no bf16")),
]
TOLERANCE = {"float32": 1e-4, "bf16": 5e-2}


def as_written(options):
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3


def on_host(proto):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    as_written(options)
    return ort.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])


def offloaded(proto, precision="float32", threads=1, configure=as_written):
    options = {"precision": precision}
    return dagcut.ort.session(
        proto, "onednn", options=options, threads=threads, configure=configure
    )


def placement(session):
    """The selector must accept only what compiles."""
    placed = dagcut.ort.placement(session)
    assert placed.failures == []
    return placed


def assert_close(results, expected, precision="float32", message=""):
    for got, wanted in zip(results, expected, strict=True):
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        atol = TOLERANCE[precision] * largest
        np.testing.assert_allclose(got, wanted, rtol=0, atol=atol, strict=True, err_msg=message)


def compare(proto, feeds, precision="float32", message="", **choice):
    session = offloaded(proto, precision, **choice)
    assert_close(session.run(None, feeds), on_host(proto).run(None, feeds), precision, message)
    return placement(session)


def ones(*shape):
    return np.ones(shape, np.float32)


# ONNX's own tests


def arrays(folder, kind):
    paths = list(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    paths.sort(key=lambda path: int(path.stem.rpartition("_")[2]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def make_it_work(graph):
    """A subgraph that only changes a shape is declined. Negating twice changes nothing else."""
    inputs = graph.node[0].input
    name, inputs[0] = inputs[0], "restored"
    graph.node.insert(0, onnx.helper.make_node("Neg", [name], ["negated"]))
    graph.node.insert(1, onnx.helper.make_node("Neg", ["negated"], ["restored"]))


@pytest.mark.filterwarnings("ignore::dagcut.ModelWarning")
def test_onnx_node_tests_pass_for_every_accepted_operator():
    passed = []
    for folder in sorted((LIGHT_MODELS.parent / "node").iterdir()):
        proto = onnx.load(folder / "model.onnx")
        op = proto.graph.node[0].op_type
        first = proto.graph.output[0].type.tensor_type.elem_type
        if len(proto.graph.node) > 1 or first != onnx.TensorProto.FLOAT:
            continue
        if op in VIEWS:
            make_it_work(proto.graph)
        result = dagcut.partition(proto, backend="onednn")
        if op in [node.op_type for node in result.model.graph.node] or not result.subgraphs:
            continue
        session = offloaded(proto)
        names = [value.name for value in proto.graph.input]
        results = session.run(None, dict(zip(names, arrays(folder, "input"), strict=True)))
        for got, wanted in zip(results, arrays(folder, "output"), strict=True):
            # ONNX's own tolerance.
            np.testing.assert_allclose(got, wanted, 1e-3, 1e-7, strict=True, err_msg=folder.name)
        assert placement(session).host == [], folder.name
        passed.append(op)
    assert set(passed) == OPERATORS
    assert f"{len(passed)} of ONNX's node tests, for {len(OPERATORS)} operators" in MANUAL


# Random cases


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_random_cases_match_the_cpu_provider(family, precision):
    seeds = range(80) if precision == "float32" else range(100, 130)
    whole = 0
    for seed in seeds:
        sketch = Sketch(seed)
        proto = sketch.model(family(sketch), open_sizes=sketch.chance(0.3))
        threads = 2 if seed % 20 == 0 else 1
        placed = compare(proto, sketch.feeds, precision, f"seed {seed}", threads=threads)
        assert all(node.reason.startswith("constraint failed") for node in placed.host), seed
        whole += not placed.host
    assert whole >= len(seeds) / 2


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("shape", "pads", "threads"),
    [
        ([1, 64, 12, 12], [1, 1, 1, 1], 1),
        ([3, 80, 15, 21], [0, 2, 1, 0], 2),
        ([2, 64, 30, 9], [3, 0, 0, 3], 2),
    ],
)
def test_tiled_convolutions_reach_every_edge(shape, pads, threads, precision):
    s = Sketch(0, opset=18)
    x = s.feed(s.normal(shape))
    plain, rectified = (
        s.add("Conv", x, s.weight(s.normal([128, shape[1], 3, 3], 0.04)), *bias, pads=pads)
        for bias in ([], [s.weight(s.normal(128))])
    )
    assert not compare(
        s.model(plain, s.add("Relu", rectified)), s.feeds, precision, threads=threads
    ).host


@pytest.mark.parametrize("precision", PRECISIONS)
def test_long_attention_is_cut_into_blocks_of_rows(precision):
    s = Sketch(0, opset=18)
    q, k, v = (s.feed(s.normal([1, 1, *size], 0.5)) for size in [(301, 8), (8, 500), (500, 8)])
    scores = s.add("Add", s.add("MatMul", q, k), s.feed(s.normal([301, 500], 4)))
    proto = s.model(s.add("MatMul", s.add("Softmax", scores), v))
    assert not compare(proto, s.feeds, precision, threads=2).host


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Add(e, one)",
        "y = Softmax(e)",
        "y = Where(yes, e, one)",
        "y = MatMul(e, m)",
        "t = Transpose(e)  y = MatMul(t, e)",
        "t = Transpose(e)  y = Gemm(t, e, m)",
        "y = Concat<axis = 0>(e, m, e)",
        "y = ReduceSum(e)",
        "y = ReduceMax<keepdims = 0>(e)",
        "y = LayerNormalization(e, row)",
        "y = Conv(images, kernel)",
        "y = GlobalAveragePool(images)",
        "y = MaxPool<kernel_shape = [2]>(images)",
    ],
)
def test_tensors_may_be_empty(nodes):
    proto = model(f"""
        g (float[n, 2] e, float[n, 1, 2] images) => (float[] y)
        <float one = {{1}}, bool yes = {{1}}, float[2, 2] m = {{1, 2, 3, 4}},
         float[2] row = {{1, 2}}, float[1, 1, 2] kernel = {{1, 2}}> {{ {nodes} }}""")
    assert not compare(proto, {"e": ones(0, 2), "images": ones(0, 1, 2)}).host


EXTREMES = np.array([np.inf, -np.inf, 0, 1e20, -1e20, 100, -100, 20, -20, 1e-10, 2.5, -1], "f")


UNARY = "Abs Clip Elu Exp HardSigmoid HardSwish LeakyRelu Log Mish Neg Reciprocal Relu Round"
UNARY += " Gelu Sigmoid Softplus Sqrt Tanh"
BINARY = ["Add", "Sub", "Mul", "Div", "Max", "Min", "Pow"]


@pytest.mark.parametrize("op", UNARY.split() + BINARY)
def test_infinities_and_nan_are_as_in_onnx_runtime(op):
    s = Sketch(0, opset=22)
    values = np.append(EXTREMES, np.nan)
    inputs = np.meshgrid(values, values) if op in BINARY else [values]
    proto = s.model(s.add(op, *map(s.feed, inputs)))
    session = offloaded(proto)
    (got,), (wanted,) = session.run(None, s.feeds), on_host(proto).run(None, s.feeds)
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-7)
    assert not placement(session).host


def test_the_logarithm_of_a_subnormal_number():
    s = Sketch(0, opset=22)
    tiny = np.float32([1e-42, 1e-39])
    np.testing.assert_allclose(
        offloaded(s.model(s.add("Log", s.feed(tiny)))).run(None, s.feeds)[0],
        np.log(tiny),
        rtol=1e-6,
    )


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_spreads_over_its_row_of_a_softmax(op, axis):
    s = Sketch(0, opset=22)
    x = np.float32([[1, np.nan, 2], [3, 4, 5]])
    proto = s.model(s.add(op, s.feed(x), axis=axis))
    wanted = np.exp(x) / np.exp(x).sum(axis, keepdims=True)
    got = offloaded(proto).run(None, s.feeds)[0]
    np.testing.assert_allclose(got, wanted if op == "Softmax" else np.log(wanted), atol=1e-5)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_nan_that_arises_inside_passes_a_fused_activation_on_any_thread(precision):
    proto = model("""g (float[1,16,64,64] x) => (float[1,16,64,64] y) {
        root = Sqrt(x)  product = Conv(root, w)  y = Relu(product)
    }""")
    proto.graph.initializer.append(numpy_helper.from_array(np.ones((16, 16, 1, 1), "f"), "w"))
    session = offloaded(proto, precision, threads=2)
    for row in (0, 63, None):
        x, wanted = np.ones((1, 16, 64, 64), "f"), np.full((1, 16, 64, 64), 16, "f")
        if row is not None:
            x[0, 3, row, 5], wanted[0, :, row, 5] = -1, np.nan
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], wanted)


def test_nan_in_a_weight_passes_an_activation_that_is_folded():
    proto = model("g (float[2] x) => (float[2] y) { r = Relu(w)  y = Add(x, r) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.float32([np.nan, -1]), "w"))
    np.testing.assert_array_equal(offloaded(proto).run(None, {"x": np.ones(2, "f")}), [[np.nan, 1]])


@pytest.mark.parametrize(("op", "function"), [("ReduceMax", np.max), ("ReduceMin", np.min)])
def test_extremes_keep_infinities_and_nan(op, function):
    s = Sketch(0, opset=13)
    pairs = np.stack(np.meshgrid(*[np.array([np.nan, np.inf, -np.inf, 1], "f")] * 2))
    proto = s.model(s.add(op, s.feed(pairs), axes=[0], keepdims=0))
    np.testing.assert_array_equal(offloaded(proto).run(None, s.feeds)[0], function(pairs, axis=0))


# Selection


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y = Relu(whole)", "input 0 is int32[2], not dense float32"),
        ("y, where = MaxPool<kernel_shape = [2]>(x)  z = Neg(where)", "output 1 is not computed"),
        ("y = AveragePool<kernel_shape = [2], dilations = [2]>(x)", "can be dilated"),
        ("y = MaxPool<kernel_shape = [2], pads = [2, 0]>(x)", "wholly in the padding"),
        ("y = MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>(x)", "before opset 22"),
        ("y = MaxPool<kernel_shape = [2], strides = [1, 1]>(x)", "strides is [1, 1]"),
        ("y = Conv<group = 0>(x, x)", "it has 0 groups"),
        ("y = Dropout(x, , flag)", "it may be in training mode"),
        ("y = Flatten(x)", "it would only copy its inputs"),
        ("y = Shape(x)", "the host needs its result"),
    ],
)
def test_each_refusal_has_a_reason(nodes, reason, save, dagcut):
    text = f"g (float[1, 1, 5] x, int32[2] whole, bool flag) => (y) {{ {nodes} }}"
    assert reason in dagcut("explain", save(model(text, opset=19)), "--backend", "onednn").stdout


@pytest.mark.parametrize(
    "arithmetic",
    [
        "c = Gather(s, one)  columns = Div(c, two)  n = Gather(s, zero)  rows = Mul(n, two)",
        "rows = Slice(s, one, two)  all = Size(r)  less = Sub(all, all)  columns = Sub(less, one)",
        "p = ReduceProd(s)  small = Cast<to = 6>(p)  rows = Cast<to = 7>(small) "
        "odd = Mod(p, two)  columns = Add(odd, one)",
    ],
)
def test_arithmetic_on_shapes_joins_the_subgraph_that_reads_it(arithmetic):
    proto = model(f"""
        g (float[batch, width] x) => (float[] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}> {{
          r = Relu(x)  s = Shape(r)  {arithmetic}
          shape = Concat<axis = 0>(rows, columns)  folded = Reshape(r, shape)  y = Softmax(folded)
        }}""")
    for shape in [(1, 4), (3, 10)]:
        placed = compare(proto, {"x": np.arange(np.prod(shape), dtype="f").reshape(shape)})
        assert (len(placed.subgraphs), placed.host) == (1, [])


# Whole networks


def inception_like():
    s = Sketch(0, opset=13)

    def unit(x, ins, outs, kernel, **attributes):
        weights = s.weight(s.normal([outs, ins, *kernel], (ins * np.prod(kernel)) ** -0.5))
        pads = [size // 2 for size in 2 * kernel]
        return s.add(
            "Relu", batch_norm(s, s.add("Conv", x, weights, pads=pads, **attributes), outs)
        )

    x = unit(s.feed(s.normal([2, 3, 35, 35])), 3, 64, [3, 3], strides=[2, 2])
    for _ in range(2):
        pooled = s.add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
        branches = [
            unit(x, 64, 8, [1, 1]),
            unit(unit(x, 64, 12, [1, 1]), 12, 24, [5, 5]),
            unit(unit(x, 64, 16, [1, 7]), 16, 20, [7, 1]),
            unit(pooled, 64, 12, [1, 1]),
        ]
        x = s.add("Concat", *branches, axis=1)
        x = s.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = s.add("Flatten", s.add("Dropout", s.add("GlobalAveragePool", x)))
    return s.model(s.add("Gemm", x, s.weight(s.normal([64, 10], 0.1))), open_sizes=True), s.feeds


@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_inception_like_network_is_one_subgraph(precision):
    placed = compare(*inception_like(), precision, threads=2)
    assert (len(placed.subgraphs), placed.host) == (1, [])


@pytest.mark.parametrize("name", ["inception_v2", "shufflenet", "squeezenet"])
def test_exported_networks_compile_whole(name):
    proto = onnx.load(LIGHT_MODELS / f"light_{name}.onnx")
    weights = {weight.name for weight in proto.graph.initializer}
    feeds = {i.name: ones(1, 3, 224, 224) for i in proto.graph.input if i.name not in weights}
    assert {node.op for node in compare(proto, feeds).host} <= {"ConstantOfShape"}


@pytest.fixture(scope="module")
def resnet():
    return real_models.resnet50(), [real_models.images(1), real_models.images(2)]


@pytest.fixture(scope="module")
def minilm():
    sizes = [(1, 1), (1, 16), (3, 45), (1, 301)]
    return real_models.minilm(), [real_models.sentences(*size) for size in sizes]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["resnet", "minilm"])
def test_real_models_match_the_cpu_provider(name, precision, request):
    proto, inputs = request.getfixturevalue(name)
    host = on_host(proto)
    expected = [host.run(None, feeds) for feeds in inputs]
    for configure in [as_written, lambda options: None]:
        session = offloaded(proto, precision, threads=2, configure=configure)
        for feeds, wanted in zip(inputs, expected, strict=True):
            assert_close(session.run(None, feeds), wanted, precision)
        placed = placement(session)
        assert placed.offloaded_share >= 0.95
        assert len(placed.subgraphs) == 1


def test_the_command_takes_an_encoder_with_open_sizes_as_one_subgraph(minilm, save, dagcut):
    summary = dagcut.json("partition", save(minilm[0]), "--backend", "onednn")
    assert (summary["subgraphs"], summary["nodes"] - summary["offloaded"]) == (1, 10)


# Threads, memory and options


def test_threads_share_a_session_while_it_compiles_new_shapes(minilm):
    inputs = [real_models.sentences(1 + i % 2, 8 + i % 3) for i in range(24)]
    host, session = on_host(minilm[0]), offloaded(minilm[0], threads=2)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feeds: session.run(None, feeds), inputs))
    for feeds, got in zip(inputs, results, strict=True):
        assert_close(got, host.run(None, feeds))
    assert placement(session).cache.compiled == 6


def resident_bytes():
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_new_shapes_share_the_repacked_weights():
    s = Sketch(0, opset=18)
    weights = s.normal([2048, 2048])
    proto = s.model(s.add("MatMul", s.feed(ones(1, 2048)), s.weight(weights)), open_sizes=True)
    session = offloaded(proto)
    session.run(None, {"x0": ones(32, 2048)})
    before = resident_bytes()
    for rows in range(33, 43):
        session.run(None, {"x0": ones(rows, 2048)})
    assert placement(session).cache.compiled == 11
    assert resident_bytes() - before < 4 * weights.size


RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"


def test_shapes_that_do_not_fit_are_an_error():
    proto = model("g (float[1, c, n] x, float[m, 1, 3] w) => (y) { y = Conv<group = 2>(x, w) }")
    for x, w in [((1, 2, 5), (3, 1, 3)), ((1, 3, 5), (2, 1, 3)), ((1, 2, 1), (2, 1, 3))]:
        with pytest.raises(Exception, match="Conv"):
            offloaded(proto).run(None, {"x": ones(*x), "w": ones(*w)})


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two processors")
@pytest.mark.parametrize("threads", [1, 2])
def test_the_thread_count_is_honoured_and_does_not_leak(threads):
    s = Sketch(0, opset=18)
    session = offloaded(s.model(s.add("Erf", s.feed(ones(100_000)))), threads=threads)
    openmp = ctypes.CDLL("libgomp.so.1")

    def run():
        """OpenMP keeps a team for each thread that calls it."""
        openmp.omp_set_num_threads(5)
        before = set(Path("/proc/self/task").iterdir())
        session.run(None, s.feeds)
        return len(set(Path("/proc/self/task").iterdir()) - before), openmp.omp_get_max_threads()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(run).result() == (threads - 1, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"precision": "half"}, "there is no precision 'half'"), ({"threads": -1}, "on -1 threads")],
)
def test_a_bad_option_is_an_error(options, message):
    with pytest.raises(dagcut.Error, match=message):
        dagcut.ort.session(model(RELU), "onednn", options=options)


def test_an_older_processor_runs_float32_and_refuses_bf16():
    script = """
import test_onednn as t
t.test_tiled_convolutions_reach_every_edge([1, 64, 12, 12], [1] * 4, 1, "float32")
t.test_random_cases_match_the_cpu_provider(t.FAMILIES[-1], "float32")
t.offloaded(t.model(t.RELU), "bf16")
"""
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=Path(__file__).parent, env=older, capture_output=True)
    assert b"bf16 needs a processor with AVX-512 BF16" in done.stderr

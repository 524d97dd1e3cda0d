"""The Python package's jobs and results."""

import ast
import html
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import check_partition
import dagcut as dc
import numpy as np
import onnx
import pytest
from harness import EXECUTABLE, LIGHT_MODELS, ROOT, load, model, run_model

RESNET = LIGHT_MODELS / "light_resnet50.onnx"
AROUND_HOST = """g (float[2] x) => (float[2] c) <float[2] w = {1, 2}> {
  a = Relu(x)  b = Sigmoid(a)  s = Add(a, b)  c = Add(s, w) }"""


def members(result):
    return ["".join(node.label for node in subgraph.nodes) for subgraph in result.subgraphs]


def chain(length):
    result = model("g (float[2] v0) => (float[2] y) { y = Relu(v0) }")
    result.graph.node[0].input[0] = f"v{length}"
    for i in range(length):
        result.graph.node.add(op_type=("Relu", "Neg")[i % 2], input=[f"v{i}"], output=[f"v{i + 1}"])
    return result


@pytest.mark.parametrize("given", [Path, str, load, Path.read_bytes, dc.load])
def test_any_kind_of_model_gives_the_commands_result(given, dagcut):
    expected = dagcut.offload(RESNET, "Conv,Relu,Sum")

    result = dc.partition(given(RESNET), ops=["Conv", "Relu", "Sum"])

    assert result.model == load(expected)
    assert len(result.subgraphs) == result.summary["subgraphs"] == len(result.model.functions)
    assert f"{result}\n" == dagcut("partition", RESNET, "--ops", "Conv,Relu,Sum").stdout


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ({"except_ops": "Sum, Relu"}, "--except-ops Sum,Relu"),
        ({"backend": "fusion", "max_subgraphs": 3}, "--backend fusion --max-subgraphs 3"),
        ({"backend": ["fusion", "in_place"]}, "--backend fusion --backend in_place"),
        ({"backend": ROOT / "docs/examples/npu.toml"}, f"--backend {ROOT}/docs/examples/npu.toml"),
        ({"ops": ["Sum", "Relu"], "grouping": "each"}, "--ops Sum,Relu --grouping each"),
        (
            {"except_ops": [], "min_nodes": 5, "max_nodes": 9, "pin": "r7"},
            "--except-ops , --min-nodes 5 --max-nodes 9 --pin r7",
        ),
    ],
)
def test_arguments_mean_what_the_commands_options_do(arguments, flags, dagcut, tmp_path):
    dagcut("partition", RESNET, *flags.split(), "-o", "command.onnx")

    dc.partition(RESNET, **arguments).save(tmp_path / "python.onnx")

    assert (tmp_path / "python.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()


def test_a_result_lists_its_subgraphs_and_leaves_the_model_alone():
    original = model(AROUND_HOST)

    result = dc.partition(original, ops=["Relu", "Add"])

    assert original == model(AROUND_HOST)
    assert members(result) == ["a", "sc"]
    assert [value.name for value in result.subgraphs[1].inputs] == ["a", "b", "w"]
    assert repr(result.subgraphs[1]) == "<Subgraph 1 on ops: 2 Add; (a, b) -> (c)>"
    assert [node.op for node in result.graph.nodes[2].fused_body.nodes] == ["Add", "Add"]
    assert [node.op for node in result.graph.inline().nodes] == ["Relu", "Sigmoid", "Add", "Add"]


def test_dims_and_shapes_fix_the_inputs():
    symbolic = model("g (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }")

    assert dc.load(symbolic).inputs[0].type == dc.Type("float32", ("N", 3))
    assert str(dc.load(symbolic, shapes={"x": (2, 3)}).inputs[0].type) == "float32[2,3]"
    assert dc.partition(symbolic, ops="Relu", dims={"N": 5}).summary["boundary_bytes"] == 120


def test_a_plan_repeats_the_run(tmp_path):
    result = dc.partition(RESNET, ops="Conv,Relu")
    result.save(plan=tmp_path / "plan.json")

    assert dc.apply(RESNET, tmp_path / "plan.json").to_onnx() == result.model


def test_a_split_is_the_commands(dagcut, save, tmp_path):
    def contents(folder):
        return {file.name: file.read_bytes() for file in (tmp_path / folder).iterdir()}

    path = save(AROUND_HOST)
    dagcut("partition", path, "--ops", "Relu,Add", "--split", "command")

    dc.partition(path, ops="Relu,Add").split(tmp_path / "python")

    assert len(contents("python")) > 2
    assert contents("python") == contents("command")


def test_external_weights_follow_the_result(tmp_path):
    original = model("g (float[300] x) => (float[300] y) { y = Add(x, w) }")
    weight = np.arange(300, dtype=np.float32)
    original.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(original, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")

    from_file = dc.partition(tmp_path / "m.onnx", ops="Add")
    unloaded = dc.partition(load(tmp_path / "m.onnx"), ops="Add", folder=tmp_path)

    assert np.array_equal(run_model(from_file.model.SerializeToString(), x=weight)[0], 2 * weight)
    assert onnx.external_data_helper.uses_external_data(unloaded.model.graph.initializer[0])
    assert np.array_equal(unloaded.subgraphs[0].inputs[1].array(), weight)


def test_a_result_survives_the_overwriting_of_its_file(save, tmp_path):
    original = model("g (float[99999] x) => (float[99999] y) { y = Add(x, w) }")
    original.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(99999, "f"), "w"))
    result = dc.partition(save(original, "m.onnx"), ops="Add")

    (tmp_path / "m.onnx").write_bytes(b"")
    result.save(tmp_path / "out.onnx")

    assert check_partition.check(save(original), tmp_path / "out.onnx", None, "fewest")[0] == []


def test_explain_answers_as_the_command_does(dagcut, save):
    path = save(AROUND_HOST)
    command = ("explain", path, "--ops", "Relu,Add")

    for why in (dc.explain(path, ops="Relu,Add"), dc.partition(path, ops="Relu,Add").explain()):
        assert [(one["op"], one["subgraphs"]) for one in why["advice"]] == [("Sigmoid", 1)]
        assert f"{why}\n" == dagcut(*command).stdout
        assert why.node("b") == dagcut.json(*command, "--node", "b")
        assert why.apart("a", "c") == dagcut.json(*command, "--apart", "a", "c")
    with pytest.raises(dc.Error, match="'nope'"):
        why.node("nope")


def test_reports_are_the_commands_and_a_notebook_frames_one(dagcut, save, tmp_path):
    path = save(AROUND_HOST).name
    result = dc.partition(tmp_path / path, ops="Relu,Add")

    for ending in ("html", "dot"):
        dagcut("partition", path, "--ops", "Relu,Add", "--report", f"command.{ending}")
        result.report(tmp_path / f"python.{ending}")
        assert len({file.read_text() for file in tmp_path.glob(f"*.{ending}")}) == 1
    framed = re.fullmatch(r'<iframe srcdoc="([^"<]*)"[^<]*</iframe>', result._repr_html_())
    assert html.unescape(framed[1]) == result.explain(advice=False).to_html()


def test_names_that_are_not_utf8_come_back_and_print_safely():
    odd = model("g (float[2] x) => (float[2] yyy) { yyy = Relu(x) }").SerializeToString()
    odd = odd.replace(b"yyy", b"\xff\x1b\n")

    (subgraph,) = dc.partition(odd, ops="Relu").subgraphs

    assert subgraph.outputs[0].name == "\udcff\x1b\n"
    assert all(repr(one).isprintable() for one in (subgraph, *subgraph.nodes, *subgraph.outputs))
    assert dc.partition(odd, ops="Relu", pin=subgraph.outputs[0].name).subgraphs == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"model": 3}, TypeError, "model must be a path"),
        ({"model": "missing.onnx"}, dc.Error, "missing.onnx"),
        ({"model": "a\0b"}, dc.UsageError, "null character"),
        ({"model": b"\x08\xff"}, dc.Error, "help: "),
        ({"ops": None}, dc.UsageError, "nothing says what to offload"),
        ({"ops": [1]}, TypeError, "each of ops must be a str, not int"),
        ({"op": "Relu"}, TypeError, "unexpected keyword argument 'op'"),
        ({"except_ops": "Add"}, dc.UsageError, "exclude each other"),
        ({"backend": "nope"}, dc.Error, "fusion"),
        ({"backend": 3}, TypeError, "backend must be a name"),
        ({"grouping": "best"}, ValueError, "choose from each, connected, fewest"),
        ({"max_nodes": 0}, ValueError, "at least 1"),
        ({"max_nodes": 2**70}, ValueError, "at most"),
        ({"min_nodes": 1.5}, TypeError, "must be an integer"),
        ({"dims": {"N": -1}}, ValueError, "at least 0"),
        ({"shapes": {"x": "1x3"}}, TypeError, "must be a list"),
        ({"options": {"a": None}}, TypeError, "an attribute must be"),
        ({"pin": ["nope"]}, dc.Error, "no node 'nope'"),
        ({"require_all": True}, dc.Error, "Sigmoid"),
    ],
)
def test_bad_arguments_raise_typed_errors(arguments, error, message):
    with pytest.raises(error, match=message):
        dc.partition(**{"model": model(AROUND_HOST), "ops": "Relu"} | arguments)


def test_a_misspelt_operator_warns_at_the_callers_line():
    with pytest.warns(dc.ModelWarning, match="nearest name is 'Relu'") as caught:
        dc.partition(model(AROUND_HOST), ops="Rleu")

    assert caught[0].filename == __file__


@pytest.fixture(scope="module")
def long_chain():
    return dc.load(chain(100_000))


def test_other_threads_run_during_a_native_job(long_chain):
    entered, results = threading.Event(), []

    def work():
        entered.set()
        results.append(dc.partition(long_chain, backend=["in_place"] * 10))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only native code can hand over the GIL.
    try:
        worker = threading.Thread(target=work)
        worker.start()
        entered.wait()
        unfinished = not results
    finally:
        sys.setswitchinterval(interval)
    worker.join()

    assert unfinished
    assert results


def test_ctrl_c_stops_a_native_job(long_chain):
    finished = []
    last = dc.CreateProperty("last", finished.append)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for tail in ([], [last]):  # With the GIL released, and held.
            start = time.monotonic()
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            with pytest.raises(KeyboardInterrupt):
                dc.partition(long_chain, backend=["in_place"] * 10_000 + tail)
            assert time.monotonic() - start < 30  # The whole run would take minutes.
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)

    assert not finished


def test_the_package_carries_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "dagcut", "--version"], text=True)

    assert printed == subprocess.check_output([EXECUTABLE, "--version"], text=True)
    assert dc.__version__ in printed


def test_numpy_is_imported_only_when_needed():
    script = """
import sys, _dagcut_command
assert "dagcut" not in sys.modules
import dagcut
assert "numpy" not in sys.modules
assert len(dagcut.plan_edges([(0, 1)], [1, 1])) == 1
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_stubs_list_what_the_native_module_has():
    def declared(body):
        named = (getattr(item, "target", item) for item in body)
        names = {getattr(item, "name", None) or getattr(item, "id", "_") for item in named}
        return {name for name in names if not name.startswith("_")}

    def present(owner):
        return {name for name in vars(owner) if not name.startswith("_")}

    stubs = ast.parse((ROOT / "python/dagcut/_native.pyi").read_text()).body

    assert declared(stubs) == present(dc._native)
    for item in stubs:
        if isinstance(item, ast.ClassDef):
            assert declared(item.body) == present(getattr(dc._native, item.name)), item.name


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    (tmp_path / "resnet50.onnx").write_bytes(RESNET.read_bytes())
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    names = {}

    for block in re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        exec(block, names)

    assert dc.unregister_backend("dsp")
    assert str(dc.partition(RESNET, ops=names["operators"])) in page
    assert len(names["on_dsp"].subgraphs) == 53
    onnx.checker.check_model(names["on_dsp"].model)

"""`dagcut explain`, costs and refining, through the command."""

import json
import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from harness import LIGHT_MODELS, ROOT, corpus_files, model

RESNET = LIGHT_MODELS / "light_resnet50.onnx"

LADDER = """g (float[batch, 4] x) => (float[batch, 4] c) {
    a = Relu(x)  s = Sigmoid(a)  b = Add(a, s)  t = Tanh(b)  e = Erf(t)  c = Add(b, e) }"""


def backend_file(folder, text):
    (folder / "npu.toml").write_text(f'name = "npu"\n{text}', encoding="utf-8")
    return "--backend", "npu.toml"


def test_the_default_answer(dagcut, save):
    assert dagcut("explain", save(LADDER), "--ops", "Relu,Add").stdout == (
        "3 of 6 nodes are offloaded, in 3 subgraphs (lower bound 3).\n"
        "\n"
        "On the host\n"
        "  operator not listed: 3 nodes\n"
        "       1 Erf, 'e'\n"
        "       1 Sigmoid, 's'\n"
        "       1 Tanh, 't'\n"
        "\n"
        "Advice\n"
        "  accept Sigmoid: 3 subgraphs become 2\n"
        "  accept Erf and Tanh together: 3 subgraphs become 2\n"
        "  accept Erf: still 3 subgraphs\n"
        "  accept Tanh: still 3 subgraphs\n"
        "\n"
        "Lower bound\n"
        "  One path enters backend 'ops' 3 times:\n"
        "  ops_0        'a' (Relu)\n"
        "  host         's' (Sigmoid): operator not listed\n"
        "  ops_1        'b' (Add)\n"
        "  host         't' (Tanh): operator not listed\n"
        "  ops_2        'c' (Add)\n"
    )


def test_questions_about_nodes(dagcut, save):
    ask = ("explain", save(LADDER), "--ops", "Relu,Add")

    [node] = dagcut.json(*ask, "--node", "t")["nodes"]
    assert (node["op"], node["place"], node["reason"]) == ("Tanh", "host", "operator not listed")
    assert dagcut.json(*ask, "--node", "c")["nodes"][0]["subgraph"] == "ops_2"
    apart = dagcut.json(*ask, "--apart", "c", "a")
    assert (apart["cause"], [stop["node"] for stop in apart["path"]]) == ("path", list("asbc"))
    assert "are both in subgraph 'ops_0'" in dagcut(*ask, "--apart", "a", "a").stdout
    for misuse in (
        ["a"],
        ["a", "b", "c"],
        ["a", "b", "--apart", "a", "c"],
        ["a", "b", "--node", "a"],
    ):
        dagcut.fails(*ask, "--apart", *misuse, status=2)


def test_unknown_and_ambiguous_names(dagcut, save):
    source = save("""g (float[4] x, bool p) => (float[4] r) {
        stem = Relu(x)
        r = If(p) <then_branch = a () => (float[4] t) { t = Relu(stem) },
                   else_branch = b () => (float[4] t) { t = Neg(stem) }> }""")
    ask = ("explain", source, "--ops", "Relu")

    message = dagcut.fails(*ask, "--node", "stme")
    assert f"{source}: there is no node 'stme'" in message
    assert "the nearest names are 'stem', " in message
    assert [node["place"] for node in dagcut.json(*ask, "--node", "t")["nodes"]] == [
        "subgraph",
        "host",
    ]
    assert "'r/then_branch/t', 'r/else_branch/t'" in dagcut.fails(*ask, "--apart", "stem", "t")
    assert dagcut.json(*ask, "--apart", "stem", "r/then_branch/t")["cause"] == "bodies"


def test_names_stay_text_in_the_terminal_and_in_json(dagcut, save):
    name = '\x1b]0;"owned"\x07\n\u202e</script>'
    awkward = model(LADDER, domains=["custom"])
    node = awkward.graph.node[1]
    node.name, node.op_type, node.domain = name, name, "custom"
    ask = ("explain", save(awkward), "--ops", "Relu,Add")

    texts = [dagcut(*ask, *more).stdout for more in ([], ["--node", name], ["--apart", "a", "b"])]
    texts.append(dagcut.fails(*ask, "--node", name[:-1]))
    for text in texts:
        assert "owned" in text
        assert all(line.isprintable() for line in text.split("\n"))
    assert dagcut.json(*ask)["advice"][0]["op"] == name


@pytest.mark.parametrize(
    "path",
    [RESNET, *corpus_files("onnx/*.onnx"), *corpus_files("mxnet/*.json")],
    ids=lambda path: path.name,
)
def test_advice_equals_partitioning_again(dagcut, path):
    counts = dagcut.json("info", path)["operators"]
    ops = sorted(set(counts) - {"Constant"}, key=lambda op: (-counts[op], op))
    accepted = ops[::2]
    flags = ("--grouping", "connected") if len(path.name) % 3 == 0 else ()

    def choice(*more):
        return path, "--ops", ",".join([*accepted, *more]), *flags

    found = dagcut.json("explain", *choice())
    on_host = set(dagcut.json("partition", *choice())["host_operators"])
    assert {piece["op"] for piece in found["advice"] if piece["nodes"]} == on_host - set(accepted)
    for piece in found["advice"] + found["combinations"][:2]:
        again = dagcut.json("partition", *choice(*piece.get("ops", [piece.get("op")])))
        assert piece["subgraphs"] == again["subgraphs"], piece


WITH_FUNCTION = """g (float[4] x) => (float[4] c) { a = Relu(x)  b = local.Swish(a)  c = Relu(b) }
    <domain: "local", opset_import: ["": 18]>
    Swish (u) => (w) { v = Sigmoid(u)  w = Mul(u, v) }"""


@pytest.mark.parametrize(
    ("flag", "ops", "advice"),
    [
        ("--ops", "Relu,Mul", {"Sigmoid": 1, "Swish": 1}),  # Once listed, it is not inlined.
        ("--except-ops", "Swish,Sigmoid", {"Swish": 2}),  # Once unlisted, it is.
        ("--except-ops", "Swish", {"Swish": 1}),
    ],
)
def test_advice_knows_that_listing_a_function_keeps_it_whole(dagcut, save, flag, ops, advice):
    found = dagcut.json("explain", save(model(WITH_FUNCTION, domains=["local"])), flag, ops)

    assert {piece["op"]: piece["subgraphs"] for piece in found["advice"]} == advice


def test_relaxations_equal_partitioning_again(dagcut, tmp_path):
    choice = backend_file(
        tmp_path,
        'except_ops = ["Softmax"]\n[op.Conv.attributes]\nstrides = [[1, 1]]\n'
        "[op.Gemm.attributes]\ntransB = 0",
    )
    found = dagcut.json("explain", RESNET, *choice)

    strides, transposed = found["relaxations"]
    assert (strides["constraint"], strides["nodes"]) == ("op.Conv.attributes.strides", 7)
    assert transposed["constraint"] == "op.Gemm.attributes.transB"
    assert strides["subgraphs"] < found["subgraphs"]
    assert "strides is [2, 2]" in found["reasons"][0]["detail"]
    for piece in found["relaxations"]:
        again = dagcut.json(
            "partition", RESNET, *choice, "--option", f"relax={piece['constraint']}"
        )
        assert piece["subgraphs"] == again["subgraphs"]


def test_costs_and_refining_reach_the_model_and_the_plan(dagcut, tmp_path):
    choice = backend_file(tmp_path, 'except_ops = ["Sum"]\n[costs]\nlaunch = 2.5e-3')
    run = (*choice, "--option", "refine=true")

    written = dagcut.partition(RESNET, *run, "--plan", "plan.json")
    dagcut("apply", RESNET, "plan.json", "-o", "again.onnx")
    summary = dagcut.json("partition", RESNET, *run)

    assert (tmp_path / "again.onnx").read_bytes() == written.read_bytes()
    assert 0 < summary["subgraphs"] < 17
    assert summary["estimated_seconds"]["after"] < summary["estimated_seconds"]["before"]
    assert "not worth it" in dagcut("explain", RESNET, *choice).stdout


def test_the_manuals_costs_are_the_defaults(dagcut, tmp_path):
    example = (
        (ROOT / "docs/costs.md").read_text(encoding="utf-8").split("```toml\n")[1].split("```")[0]
    )
    (tmp_path / "manual.toml").write_text(example, encoding="utf-8")
    defaults = backend_file(tmp_path, example.split("\n", 1)[1].split("[costs]")[0] + "[costs]")

    assert dagcut.json("explain", RESNET, "--backend", "manual.toml") == dagcut.json(
        "explain", RESNET, *defaults
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("launch = -1", "'costs.launch' must be finite and not negative, but is -1"),
        ("transfer_rate = 0", "'costs.transfer_rate' must be finite and above 0"),
        ("host.flops = inf", "'costs.host.flops' must be finite and above 0"),
        ("device.op.Relu = nan", "'costs.device.op.Relu' must be a number"),
        ('launch = "20us"', "'costs.launch' must be a number"),
        ("lunch = 1", "unknown key 'costs.lunch'"),
    ],
)
def test_bad_costs_are_refused(dagcut, tmp_path, line, complaint):
    choice = backend_file(tmp_path, f'ops = ["Relu"]\n[costs]\n{line}')

    assert f"npu.toml: line 4: {complaint}" in dagcut.fails("partition", RESNET, *choice)


def test_costs_need_sizes(dagcut, save, tmp_path):
    ask = ("partition", save(LADDER), *backend_file(tmp_path, 'ops = ["Relu", "Add"]\n[costs]'))

    message = dagcut.fails(*ask)
    assert "the size of 'x', which is float32[batch,4]" in message
    assert "give --dim batch=N" in message
    assert dagcut.json(*ask, "--dim", "batch=1")["subgraphs"] == 0


def test_one_change_that_cannot_be_priced_leaves_the_other_advice(dagcut, save, tmp_path):
    source = save("g (float[4] x) => (int64[1, n] c) { a = Relu(x)  b = Neg(a)  c = NonZero(b) }")
    found = dagcut.json("explain", source, *backend_file(tmp_path, 'ops = ["Relu"]\n[costs]'))

    assert [piece["op"] for piece in found["advice"]] == ["Neg"]
    assert found["failures"][0].startswith("accept NonZero: ")


@pytest.mark.parametrize("named", [True, False])
def test_host_times_come_from_an_onnx_runtime_profile(dagcut, save, tmp_path, named):
    proto = model(LADDER)
    for node in proto.graph.node if named else ():
        node.name = f"node {node.output[0]}"
    source = save(proto)
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "profile")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(source, options, ["CPUExecutionProvider"])
    for _ in range(3):
        session.run(None, {"x": np.ones((1000, 4), np.float32)})
    profile = Path(session.end_profiling())
    runs = defaultdict(list)
    for event in json.loads(profile.read_text(encoding="utf-8")):
        if event["cat"] == "Node":
            runs[event["name"]].append(event["dur"] / 1e6)
    choice = backend_file(tmp_path, 'ops = ["Relu", "Add"]\n[costs]')
    ask = ("partition", source, *choice, "--dim", "batch=1000", "--option", f"profile={profile}")

    if named:
        before = dagcut.json(*ask)["estimated_seconds"]["before"]
        assert before == pytest.approx(sum(map(statistics.median, runs.values())))
    else:
        assert "the profile names no node of this model" in dagcut.fails(*ask)


@pytest.mark.parametrize(
    "text", ["", "{}", "[]", '[{"cat": "Node", "name": "a_kernel_time", "dur": -1}]', "[1]"]
)
def test_a_bad_profile_is_refused(dagcut, tmp_path, text):
    (tmp_path / "p.json").write_text(text, encoding="utf-8")
    choice = backend_file(tmp_path, 'ops = ["Relu"]\n[costs]')

    assert "p.json: " in dagcut.fails("partition", RESNET, *choice, "--option", "profile=p.json")

"""The command: its output, its flags, and what it does with bad input."""

import random
import subprocess
import sys

import pytest
from harness import EXECUTABLE, ROOT, calling, load, model, subgraphs
from onnx import TensorProto, helper

CHAIN = """g (float[batch, 4] x) => (float[batch, 4] d) <float[4] w = {1, 2, 3, 4}> {
    [first] a = Relu(x) b = Sigmoid(a) c = Add(b, w) d = Relu(c) }"""
OPS = ("--ops", "Relu,Add")


def test_the_summary(dagcut, save):
    result = dagcut("partition", save(CHAIN), *OPS)
    assert not result.stderr
    assert result.stdout.splitlines() == [
        "Offloaded    3 of 4 nodes (75%)",
        "Subgraphs    2 (lower bound 2)",
        "Boundaries   64 B",
        "             or more, with 4 values of unknown size; give --dim batch=N",
        "On the host  1 Sigmoid",
    ]


def test_the_summary_as_json(dagcut, save):
    summary = dagcut.json("partition", "--ops", "Relu, Add,", save(CHAIN), "--dim", "batch=10")
    assert summary.pop("seconds").keys() == {"load", "plan", "rewrite", "save"}
    expected = {"nodes": 4, "offloaded": 3, "subgraphs": 2, "lower_bound": 2, "unknown_sizes": 0}
    assert summary.items() >= expected.items()
    assert summary["boundary_bytes"] == 640
    assert summary["host_operators"] == {"Sigmoid": 1}


def test_info(dagcut, save):
    path = save(CHAIN)
    info = dagcut.json("info", path)
    assert (info["format"], info["nodes"], info["weight_bytes"]) == ("onnx", 4, 16)
    assert info["operators"] == {"Add": 1, "Relu": 2, "Sigmoid": 1}
    assert "Inputs       x: float32[batch,4]\n" in dagcut("info", path).stdout


def test_help_and_version(dagcut):
    assert dagcut("--version").stdout.startswith("dagcut 0.")
    assert "partition" in dagcut("--help").stdout
    assert "--except-ops" in dagcut("partition", "--help").stdout


def test_the_demo(tmp_path):
    command = [sys.executable, ROOT / "scripts/demo.py", EXECUTABLE, tmp_path]
    assert "lower bound" in subprocess.check_output(command, text=True)
    assert subgraphs(tmp_path / "partitioned.onnx")


def test_a_misspelt_operator_gets_the_nearest_name(dagcut, save):
    result = dagcut("partition", save(CHAIN), "--ops", "Rleu,Conv,ai.onnx.ml.Scaler,Add")
    assert result.stderr == "warning: no operator is named 'Rleu'; the nearest name is 'Relu'\n"


def test_names_from_a_model_stay_text(dagcut, save):
    proto = model(CHAIN)
    proto.graph.node[1].op_type = hostile = '\x1b[2J"\n\u202e'
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = hostile
    path = save(proto)
    assert hostile in dagcut.json("info", path)["operators"]
    proto.graph.node[1].input[0] = hostile
    texts = [
        dagcut("info", path).stdout,
        dagcut("partition", path, *OPS).stdout,
        dagcut.fails("info", save(proto)),
        dagcut.fails("info", path, "--" + hostile, status=2),
    ]
    assert not {"\x1b", "\u202e"} & set("".join(texts))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--min-nodes", 2], ["{c, d}: (b, w) -> (d)"]),
        (["--max-subgraphs", 1], ["{c, d}: (b, w) -> (d)"]),
        (["--pin", "first"], ["{c, d}: (b, w) -> (d)"]),
        (["--max-nodes", 1], ["{a}: (x) -> (a)", "{c}: (b, w) -> (c)", "{d}: (c) -> (d)"]),
        (["--max-weight-bytes", 15], ["{a}: (x) -> (a)", "{d}: (c) -> (d)"]),
        (["--max-weight-bytes", "1kB"], ["{a}: (x) -> (a)", "{c, d}: (b, w) -> (d)"]),
    ],
)
def test_limits(dagcut, save, flags, expected):
    assert subgraphs(dagcut.partition(save(CHAIN), *OPS, *flags)) == expected


def test_require_all(dagcut, save):
    path = save(CHAIN)
    assert "Sigmoid" in dagcut.fails("partition", path, *OPS, "--require-all")
    assert "4 of 4" in dagcut("partition", path, "--except-ops", "", "--require-all").stdout


def test_apply_repeats_a_run_with_its_preparation(dagcut, save, tmp_path):
    path = save(CHAIN)
    dagcut("partition", path, *OPS, "--dim", "batch=2", "--plan", "plan.json", "-o", "a.onnx")
    dagcut("apply", path, "plan.json", "-o", "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


# Bad usage


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "subcommand"),
        ("partitoin m.onnx", "partitoin"),
        ("partition m.onnx", "--ops, --except-ops and --backend"),
        ("partition --ops Relu", "MODEL"),
        ("partition m.onnx --ops Relu --except-ops Add", "Exactly one"),
        ("partition m.onnx --ops Relu --grouping best", "fewest"),
        ("partition m.onnx --ops Relu --dim batch", "--dim batch=1"),
        ("partition m.onnx --ops Relu --dim batch=-1", "--dim batch=1"),
        ("partition m.onnx --ops Relu --shape x=1,3", "1x3x224x224"),
        ("partition m.onnx --ops Relu --option =1", "KEY=VALUE"),
        ("partition m.onnx --ops Relu --max-nodes 0", "--max-nodes"),
        ("partition m.onnx --ops Relu --min-nodes 3 --max-nodes 2", "--min-nodes"),
        ("partition m.onnx --ops Relu --max-weight-bytes 99999999999GB", "64MB"),
        ("inline m.onnx", "--output"),
    ],
)
def test_bad_usage(dagcut, arguments, cause):
    assert cause in dagcut.fails(*arguments.split(), status=2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dim bacth=1", "the nearest name is 'batch'"),
        ("--shape y=1x4", "the nearest name is 'x'"),
        ("--shape x=1x5", "float32[batch,4]"),
        ("--shape x=4", "float32[batch,4]"),
        ("--shape x=1x4 --dim batch=2", "--dim"),
        ("-o missing/out.onnx", "cannot write"),
    ],
)
def test_flags_that_do_not_fit(dagcut, save, flags, cause):
    assert cause in dagcut.fails("partition", save(CHAIN), *OPS, *flags.split())


def test_an_unknown_backend(dagcut, save):
    assert "'nope'" in dagcut.fails("partition", save(CHAIN), "--backend", "nope")


# Bad input


def serialized(text, **options):
    return model(text, **options).SerializeToString()


def with_weight(**fields):
    proto = model("g (float[2] x) => (float[2] y) { y = Add(x, w) }")
    proto.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, **fields)
    return proto.SerializeToString()


SIGNATURE = "g (float[2] x) => (float[2] y)"
BAD_FILES = {
    "empty": (b"", "empty"),
    "cut off": (serialized(CHAIN)[:60], "cut off"),
    "cut off after the graph": (serialized(CHAIN)[:-6], "cut off"),
    "a web page": (b"<!DOCTYPE html><title>404</title>", "not a complete ONNX model"),
    "a pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "a cycle": (
        serialized(SIGNATURE + "{ a = Add(x, y) y = Neg(a) }"),
        "has a cycle: node",
    ),
    "never produced": (
        serialized(SIGNATURE + "{ scores_1 = Neg(x) y = Neg(scores) }"),
        "node 'y' (Neg) reads 'scores', which nothing produces\n"
        "  help: the nearest name is 'scores_1'",
    ),
    "an output never produced": (serialized(SIGNATURE + "{ a = Neg(x) }"), "the output 'y'"),
    "produced twice": (serialized(SIGNATURE + "{ y = Neg(x) y = Abs(x) }"), "produced twice"),
    "a short weight": (with_weight(dims=[2], raw_data=b"1234"), "holds 4 bytes"),
    "a negative size": (with_weight(dims=[-2]), "negative"),
    "recursion": (
        calling("y = local.F1(x)", "y = local.F0(x)").SerializeToString(),
        "calls itself",
    ),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_a_way_out(dagcut, tmp_path, case):
    contents, cause = BAD_FILES[case]
    (tmp_path / "bad.onnx").write_bytes(contents)
    (tmp_path / "out.onnx").write_text("older")
    message = dagcut.fails("partition", "bad.onnx", *OPS, "-o", "out.onnx")
    assert message.startswith("error: bad.onnx: ")
    assert cause in message
    assert "\n  help: " in message
    assert (tmp_path / "out.onnx").read_text() == "older"


def test_a_missing_file(dagcut):
    assert "gone.onnx: cannot be read" in dagcut.fails("info", "gone.onnx")


def test_damage_never_crashes(tmp_path):
    rng = random.Random(0)
    statuses = set()
    for _ in range(40):
        damaged = bytearray(serialized(CHAIN))
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        (tmp_path / "m.onnx").write_bytes(damaged)
        command = [EXECUTABLE, "partition", "m.onnx", *OPS, "-o", "out.onnx"]
        statuses.add(subprocess.run(command, cwd=tmp_path, capture_output=True).returncode)
    assert statuses == {0, 1}


def test_a_plan_for_another_model(dagcut, save, tmp_path):
    dagcut("partition", save(CHAIN), *OPS, "--plan", "plan.json")
    other = save(CHAIN.replace("Sigmoid", "Tanh"), "other.onnx")
    message = dagcut.fails("apply", other, "plan.json", "-o", "out.onnx")
    assert all(part in message for part in ["plan.json", "other.onnx", "another", "help: "])
    assert not (tmp_path / "out.onnx").exists()


def test_too_many_functions_matter_only_when_writing(dagcut, save, tmp_path):
    proto = model("g (float[2] v0) => (float[2] v20002) { v1 = Relu(v0) }")
    proto.graph.node.extend(
        helper.make_node("Neg" if i % 2 else "Relu", [f"v{i}"], [f"v{i + 1}"])
        for i in range(1, 20_002)
    )
    path = save(proto)
    assert dagcut.json("partition", path, *OPS)["subgraphs"] == 10_001
    message = dagcut.fails("partition", path, *OPS, "-o", "out.onnx", "--plan", "plan.json")
    assert "out.onnx: the model would have more than 10,000 functions" in message
    assert list(tmp_path.iterdir()) == [path]
    dagcut("partition", path, *OPS, "-o", "out.onnx", "--max-subgraphs", 10_000)
    assert len(load(tmp_path / "out.onnx").functions) == 10_000

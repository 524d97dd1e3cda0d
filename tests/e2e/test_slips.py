"""Slips in a backend file or a command do no silent harm."""

import json
import resource

import numpy as np
import onnx
import pytest
from harness import model

GEMM = """g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
    a = Gemm(x, w)
    y = Relu(a)
}"""


@pytest.fixture
def under(dagcut, save, tmp_path):
    """Partitions GEMM by a backend file, and returns how many nodes it took, and the warnings."""

    def partition(settings):
        (tmp_path / "b.toml").write_text(f'name = "b"\n{settings}')
        result = dagcut("partition", save(GEMM), "--backend", "b.toml", "--json")
        return json.loads(result.stdout)["offloaded"], result.stderr

    return partition


@pytest.mark.parametrize(
    ("default", "own"),
    [
        ("constant_inputs = [0]", "constant_inputs = [1]"),
        ("constant_inputs = [0]", "constant_inputs = false"),
        ("not = { rank = 2 }", "not = false"),
        ("any_of = [{ rank = 3 }]", "any_of = false"),
        ('domain = "x"', "domain = false"),
        ("attributes.transA = 1", "attributes = false"),
        ("attributes.transA = 1", "attributes.transA = { may_be_absent = true }"),
    ],
)
def test_an_operators_key_replaces_the_default(under, default, own):
    settings = f'ops = ["Gemm"]\n[defaults]\n{default}\n'

    assert under(settings) == (0, "")
    assert under(f"{settings}[op.Gemm]\n{own}") == (1, "")


def test_a_table_with_a_domain_lies_over_the_one_without(under):
    settings = 'ops = ["Gemm"]\n[op.Gemm]\nrank = 3\n[op."ai.onnx.Gemm"]\n'

    assert under(settings + "static_shapes = true") == (0, "")
    assert under(settings + "rank = 2") == (1, "")


def test_costs_know_an_operator_by_its_domain_too(under):
    settings = 'ops = ["Gemm"]\n[costs.host.op]\nGemm = 1\n[costs.device.op]\n"ai.onnx.Gemm" = '

    assert (under(settings + "0.5"), under(settings + "2")) == ((1, ""), (0, ""))


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ('except_ops = ["Relu"]\n[op.Gmem]\nrank = 3', "'Gmem'; the nearest name is 'Gemm'"),
        ('ops = ["Gemm"]\n[op."ai.onx.Gemm"]\nrank = 3', "the nearest name is 'ai.onnx.Gemm'"),
        ('ops = ["Gemm"]\n[limits]\npinned = ["y", "z"]', "no node to pin is named 'z'"),
        ('ops = ["Gemm"]\nenable = false', "backend 'b' is skipped"),
    ],
)
def test_what_can_have_no_effect_gets_a_warning(under, settings, warning):
    (line,) = under(settings)[1].splitlines()

    assert warning in line


def test_no_output_replaces_a_weights_file_or_the_model(dagcut, tmp_path):
    source = model(GEMM)
    source.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.eye(2, dtype="f4"), "w"))
    onnx.save(
        source,
        tmp_path / "ops_0.onnx",
        save_as_external_data=True,
        location="w.bin",
        size_threshold=0,
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    for flags in (["--plan", "w.bin"], ["--split", "."]):
        result = dagcut("partition", "ops_0.onnx", "--ops", "Relu", *flags, status=1)
        assert "would overwrite the input" in result.stderr
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_splitting_needs_few_open_files(dagcut, save, tmp_path):
    steps = " ".join(f"v{i + 1} = {'Relu' if i % 2 else 'Neg'}(v{i})" for i in range(60))
    chain = save(f"g (float[2] v0) => (float[2] v60) {{ {steps} }}")

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    dagcut("partition", chain, "--ops", "Relu", "--split", "parts", preexec_fn=few_files)

    assert len(list(tmp_path.glob("parts/*.onnx"))) == 60

"""Backend files, the built-in backends and the guide's examples, on whole models."""

import re
import subprocess
from collections import Counter

import check_partition
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from harness import BUILD, LIGHT_MODELS, ROOT, load, run_model
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

RESNET = LIGHT_MODELS / "light_resnet50.onnx"
INT8_NPU = ROOT / "backends/int8_npu/int8_npu.toml"
EXAMPLES = ROOT / "docs/examples"
TOKENS = 16
FIXED_SHAPES = ("--dim", "batch_size=1", "--dim", f"sequence_length={TOKENS}", "--fold-shapes")


def fused_operators(path):
    """How many subgraphs hold each sequence of operators."""
    return Counter(" ".join(node.op_type for node in f.node) for f in load(path).functions)


def sentence(seed):
    ids = np.random.default_rng(seed).integers(1000, 20000, (1, TOKENS))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def run_unoptimised(path, inputs):
    """ONNX Runtime's own fusions round differently, depending on what they find."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(path, options).run(None, inputs)


@pytest.fixture(scope="module")
def minilm():
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


@pytest.fixture(scope="module")
def quantised_minilm(minilm, tmp_path_factory):
    class Sentences(quantization.CalibrationDataReader):
        samples = map(sentence, range(2))

        def get_next(self):
            return next(self.samples, None)

    path = tmp_path_factory.mktemp("minilm") / "qdq.onnx"
    quantization.quantize_static(onnx.load(minilm), path, Sentences())
    return path


def test_a_pattern_alone_finds_each_convolution_of_resnet(dagcut, tmp_path):
    (tmp_path / "npu.toml").write_text(
        'name = "npu"\ngrouping = "each"\n'
        '[[pattern]]\nname = "conv"\nchain = ["Conv", "BatchNormalization", "Relu?"]\n'
    )
    expected = {"Conv BatchNormalization Relu": 33, "Conv BatchNormalization": 20}

    assert fused_operators(dagcut.partition(RESNET, "--backend", "npu.toml")) == expected
    assert fused_operators(dagcut.partition(RESNET, "--backend", "fusion")) == expected


def test_fusion_finds_every_attention_and_gelu_block_of_minilm(dagcut, minilm):
    result = dagcut.partition(minilm, "--backend", "fusion")

    assert "run in ONNX Runtime" in dagcut.checked
    assert fused_operators(result) == {
        "MatMul Div Add Softmax MatMul": 6,
        "MatMul Add Div Erf Add Mul Mul": 6,
    }


def test_the_int8_npu_takes_every_matmul_of_minilm_whole(dagcut, quantised_minilm, tmp_path):
    result = tmp_path / "npu.onnx"
    dagcut("partition", quantised_minilm, "--backend", INT8_NPU, *FIXED_SHAPES, "-o", result)

    onnx.checker.check_model(result)
    partitioned = load(result)
    assert "MatMul" not in {node.op_type for node in partitioned.graph.node}
    units = Counter()
    for function in partitioned.functions:
        producer = {name: node.op_type for node in function.node for name in node.output}
        for node in (node for node in function.node if node.op_type == "MatMul"):
            readers = [other.op_type for other in function.node if node.output[0] in other.input]
            assert node.output[0] not in function.output
            units[*map(producer.get, node.input), *readers] += 1
    assert units == {("DequantizeLinear", "DequantizeLinear", "QuantizeLinear"): 48}

    before, after = (run_unoptimised(path, sentence(7)) for path in (quantised_minilm, result))
    np.testing.assert_array_equal(before, after)


def test_the_int8_npu_takes_no_matmul_with_dynamic_shapes(dagcut, quantised_minilm):
    result = dagcut.json("partition", quantised_minilm, "--backend", INT8_NPU)

    assert result["host_operators"]["MatMul"] == 48


def test_the_summary_says_when_a_quantised_unit_is_split(dagcut, save):
    model = save("""g (int8[4] x) => (int8[4] y) <float s = {0.5}, int8 z = {0}> {
        d = DequantizeLinear(x, s, z)  t = Tanh(d)  y = QuantizeLinear(t, s, z) }""")

    split = dagcut("partition", model, "--ops", "Tanh").stdout
    whole = dagcut("partition", model, "--ops", "Tanh,QuantizeLinear,DequantizeLinear").stdout

    assert "1 operator" in split
    assert "[[quantised]]" in split
    assert "quantised" not in whole


def test_a_model_marked_for_reuse_is_valid_and_gives_the_same_results(dagcut, tmp_path, save):
    model = save("""g (float[n] x) => (float[n] y) {
        a = Neg(x)  b = Relu(a)  c = Exp(b)  y = Add(b, c) }""")
    result = tmp_path / "marked.onnx"
    dagcut("partition", model, "--backend", "in_place", "-o", result)

    onnx.checker.check_model(result, full_check=True)
    marks = {n.output[0]: a.i for n in load(result).graph.node for a in n.attribute}
    assert marks == {"b": 0, "y": 1}
    x = np.float32([-1, 2])
    np.testing.assert_array_equal(run_model(result, x=x), run_model(model, x=x))


def test_the_built_in_backends_are_listed(dagcut):
    assert {"fusion", "in_place"} <= set(dagcut("backends").stdout.split())


def test_a_bad_backend_file_is_named_with_its_line(dagcut, tmp_path):
    (tmp_path / "npu.toml").write_text('name = "npu"\nops = ["Conv"]\n[op.Conv.atributes]\n')

    message = dagcut.fails("partition", RESNET, "--backend", "npu.toml")

    assert "npu.toml: line 3: unknown key 'op.Conv.atributes'" in message
    assert "the nearest valid name is 'attributes'" in message


def test_the_guides_file_leaves_the_large_kernel_on_the_host(dagcut):
    result = load(dagcut.partition(RESNET, "--backend", EXAMPLES / "npu.toml"))

    host = Counter(node.op_type for node in result.graph.node)
    assert (host["Conv"], host["BatchNormalization"], host["Relu"]) == (1, 1, 0)
    assert len(result.functions) == 2


def test_the_guides_program_runs(tmp_path):
    result = tmp_path / "dsp.onnx"
    subprocess.run([BUILD / "docs/examples/dsp", RESNET, result], check=True)

    assert check_partition.check(RESNET, result, None, "each")[0] == []
    kernels = Counter(node.name.rstrip("0123456789") for node in load(result).graph.node)
    assert (kernels["conv_act_"], kernels["conv_"]) == (33, 20)
    assert fused_operators(result)["Sum Relu"] == 16


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["write-a-backend.md", "plugins.md"])
def test_the_guide_quotes_its_examples_exactly(page):
    sources = [*EXAMPLES.glob("*.*"), ROOT / "tests/runtime/toy.c"]
    examples = " ".join(" ".join(path.read_text().split()) for path in sources)
    blocks = code_blocks(page, "(?:c|cpp|toml)")

    assert blocks
    for block in blocks:
        assert " ".join(block.split()) in examples


def test_the_reference_pages_examples_are_accepted(dagcut, tmp_path):
    header = 'name = "npu"\ngrouping = "fewest"\nops = ["Conv", "Gather"]\n'
    (tmp_path / "npu.toml").write_text(header + "".join(code_blocks("backend-files.md", "toml")))

    assert dagcut.json("partition", RESNET, "--backend", "npu.toml")["offloaded"] > 0

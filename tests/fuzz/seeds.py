"""The inputs from which each target starts, made by the tests' own generators."""

import json
import random
import re
from pathlib import Path

import numpy as np
import onnx
from harness import ROOT, Command, model
from odd_nodes import SCHEMAS, odd_model
from onnx import helper as make
from random_models import OPERATORS, random_backend_file, random_model, tensor
from samples import SAMPLES, dataset, mapped, node, saved, symbol

STORED = ROOT / "tests/formats/stored"
RARE_FIELDS = """
    g (float[N, 3] x, seq(float[2]) s, optional(float[2]) o, map(int64, float[1]) m, string[1] t)
        => (float[N, 3] y) <float[3] w = ["location": "weights.bin", "offset": "4", "length": "12"],
                            string[2] words = {"a", "b"}, float16[1] half = {15360}> {
        size = Shape(x)
        at = Constant<value_ints = [0]>()
        rows = Gather(size, at)
        end = Constant<value_ints = [1]>()
        first = Slice(size, at, end)
        twice = Mul(rows, first)
        once = Div(twice, rows)
        three = Constant<value_int = 3>()
        columns = Unsqueeze(three, at)
        shape = Concat<axis = 0>(once, columns)
        a = Reshape(x, shape)
        b = vendor.Search<inner = i (float[3] u) => (float[3] v) { v = Add(u, w) }>(a, words, half)
        y, all = Scan<num_scan_inputs = 1, body = b (float[3] p, float[3] q)
            => (float[3] r, float[3] z) { r = Add(p, q) z = Neg(r) }>(w, a)
    }"""


def subject():
    """The model on which plans, backend files and patterns are tried."""
    return random_model(38, steps=16)


def onnx_models():
    rare = model(RARE_FIELDS, domains=["vendor"])
    places = tensor([1], np.int64)
    rare.graph.sparse_initializer.append(
        make.make_sparse_tensor(tensor([1], name="e"), places, [3])
    )
    rare.graph.initializer.append(tensor(np.zeros(300), name="large"))
    return [rare, *(random_model(seed, steps=3) for seed in range(12))]


def json_graphs(name):
    body = symbol(node("null", "v"), node("relu", "inner", 0), version=None)
    old_symbol = symbol(
        *(node("null", each, attr={"lr_mult": "0.2"}) for each in ("x", "bn_gamma", "bn_beta")),
        node("BatchNorm", "bn", 0, 1, 2, param={"eps": "0.1"}, attr={"ctx_group": "a"}),
        node("Convolution", "conv", 3, attrs={"kernel": "(3, 3)", "weight_lr_mult": "0"}),
        node("split", "halves", 4, attrs={"num_outputs": "2"}, control_deps=[3]),
        node("sgd_update", "write", [1, 0, 1], [5, 1, 0]),
        node("_foreach", "loop", 6, subgraphs=[body]),
        outputs={"halves": 2},
        version=None,
    )
    branches = (mapped(dataset("MnistDataset"), ["image"], [], op) for op in ("Pad", "Crop"))
    joined = mapped(dataset("Concat", *branches), ["image"], ["a", "b"], "Duplicate", "Fill")
    more = {"mxnet": [old_symbol], "mindspore": [dataset("Project", joined, columns=["a"])]}
    return [SAMPLES[name], *more.get(name, [])]


def unsealed(file):
    """Without header and checksums, which the target adds again."""
    return file[file.index(b"\x1a\n") + 6 : int.from_bytes(file[-8:], "little")]


def make_seeds(folder: Path) -> dict[str, list[bytes]]:
    """By target. It leaves in `folder` the files that the targets and seeds refer to."""
    dagcut, dice = Command(folder), random.Random(0)
    (folder / "weights.bin").write_bytes(bytes(16))
    onnx.save(subject(), folder / "subject.onnx")
    seeds = {name: [] for name in ("onnx", *SAMPLES, "dagcut", "dagcut-json", "records", "plan")}

    def made(path, *command):
        was_written = dagcut(*command, path, status=None).returncode == 0
        return [(folder / path).read_bytes()] if was_written else []

    def add_graph(name, path):
        cut = ("partition", path, "--except-ops", "Sigmoid,sigmoid,Decode,fused_exp", "-o")
        seeds[name] += [(folder / path).read_bytes(), *made(f"cut{path.suffix}", *cut)]
        seeds["dagcut"] += map(unsealed, made("cut.dagcut", *cut))
        seeds["dagcut-json"] += made("cut.dagcut.json", *cut)

    for proto in onnx_models():
        (folder / "seed.onnx").write_bytes(proto.SerializeToString())
        add_graph("onnx", folder / "seed.onnx")
    seeds["onnx"] += [odd_model(seed).SerializeToString() for seed in range(len(SCHEMAS))]
    for name in SAMPLES:
        for graph in json_graphs(name):
            add_graph(name, saved(folder / "seed.json", graph))
    types = [{"node": "a", "output": 0, "shape": ["N", -1, 2], "dtype": "int8", "stype": "csr"}]
    seeds["mxnet"].append(seeds["mxnet"][0] + b"\f" + json.dumps(types).encode())

    backends = [random_backend_file(dice, "npu") for _ in range(12)]
    for text in backends:
        (folder / "seed.toml").write_text(text)
        choice = ("--backend", "seed.toml", "--backend", "in_place", "--option", "training=false")
        seeds["plan"] += made("seed.json", "partition", "subject.onnx", *choice, "--plan")
    header = (
        f'name = "npu"\ngrouping = "each"\nops = {json.dumps([*OPERATORS, "Conv", "Gather"])}\n'
    )
    for page in sorted(ROOT.glob("docs/*.md")):
        for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL):
            text = text.replace("Conv", "LeakyRelu").replace("MatMul", "Tanh")
            backends.append(header + text if text.startswith("[") else text)
    backends += [path.read_text() for path in sorted(ROOT.glob("backends/*/*.toml"))]
    seeds["backend"] = [text.encode() for text in backends]
    seeds["pattern"] = [
        b"Add|Mul|Sub\nact = Relu|Neg|Tanh?\nai.onnx.Abs?",
        b"a = Sigmoid|Relu|Neg(x)\nb = Mul|Add?(a, 0.5)\nAdd|Sub(b, _)",
        b"halves = Split(x, ...)\nConcat(halves.1, halves)",
        b"q = QuantizeLinear(_, 1.25e-1, 128)\nDequantizeLinear(q.0, ...)",
    ]

    dagcut("partition", "subject.onnx", "--ops", "Add,Relu", "--split", "seed-parts")
    seeds["records"] += [path.read_bytes() for path in sorted(folder.glob("seed-parts/*.json"))[:8]]
    seeds["records"] += made("seed.tvm_meta.json", "convert", STORED / "v1.meta")
    for name, ending in ("dagcut", "dagcut"), ("records", "meta"):
        file = (STORED / f"v1.{ending}").read_bytes()
        seeds[name] += [file, unsealed(file)]
    for name, ending in ("dagcut-json", "dagcut"), ("records", "meta"), ("plan", "plan"):
        seeds[name].append((STORED / f"v1.{ending}.json").read_bytes())
    return seeds

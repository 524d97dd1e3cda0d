"""ResNet-50 and MiniLM with their published weights, and inputs for them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Arrays = dict[str, NDArray[Any]]


def float_tensors(safetensors: Path) -> Arrays:
    """The format is the length of a JSON header, the header, and the data that it indexes."""
    content = safetensors.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    data = memoryview(content)[start:]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in json.loads(content[8:start]).items()
        if entry.get("dtype") == "F32"
    }


def resnet50() -> onnx.ModelProto:
    """timm's ResNet-50 v1.5, as an exporter writes it that folds nothing. The batch is open."""
    weights = float_tensors(Path(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")))
    nodes: list[onnx.NodeProto] = []

    def add(op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def convolve(x: str, conv: str, norm: str, stride: int = 1) -> str:
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = add("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        statistics = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", x, *(f"{norm}.{part}" for part in statistics))

    def bottleneck(x: str, name: str, stride: int) -> str:
        y = add("Relu", convolve(x, f"{name}.conv1", f"{name}.bn1"))
        y = add("Relu", convolve(y, f"{name}.conv2", f"{name}.bn2", stride))
        y = convolve(y, f"{name}.conv3", f"{name}.bn3")
        if f"{name}.downsample.0.weight" in weights:
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return add("Relu", add("Add", y, x))

    x = add("Relu", convolve("images", "conv1", "bn1", stride=2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, blocks in enumerate([3, 4, 6, 3], start=1):
        for block in range(blocks):
            x = bottleneck(x, f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1)
    x = add("Flatten", add("GlobalAveragePool", x))
    logits = add("Gemm", x, "fc.weight", "fc.bias", transB=1)

    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def images(batch: int) -> Arrays:
    """Coloured patches under noise, with about the spread of normalised photographs."""
    random = np.random.default_rng(0)
    patches = random.normal(size=(batch, 3, 7, 7)).repeat(32, axis=2).repeat(32, axis=3)
    return {"images": (patches + random.normal(0, 0.3, patches.shape)).astype(np.float32)}


def minilm() -> onnx.ModelProto:
    return onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def sentences(batch: int, tokens: int) -> Arrays:
    """Random words. All sentences but the first end in padding."""
    random = np.random.default_rng(0)
    lengths = np.array([tokens, *random.integers(1, tokens, batch - 1, endpoint=True)])
    mask = (np.arange(tokens) < lengths[:, None]).astype(np.int64)
    words = random.integers(2000, 20000, mask.shape) * mask
    return {"input_ids": words, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}

"""ONNX models that are real, or made of real ones, or mostly weights."""

from pathlib import Path

import numpy as np
import onnx
from harness import BUILD, kept, workload
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
RESNET = LIGHT / "light_resnet50.onnx"
INT8_NPU = BUILD.parent / "backends/int8_npu/int8_npu.toml"
CORPUS = BUILD.parents[1] / "shared/corpus/onnx"
SMALL = [
    RESNET,
    *(LIGHT / f"light_{name}.onnx" for name in ("inception_v1", "shufflenet", "densenet121")),
    *(
        path
        for name in ("bert_qa_tf", "gpt2_past_unsorted")
        for path in CORPUS.glob(f"{name}.onnx")
    ),
]


def minilm() -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def repeated(source: Path, name: str, nodes: int) -> Path:
    """Copies of a model side by side, which share its inputs and weights. Unlike the synthetic
    graphs it has long names, attributes, constants and many types."""

    def write(path: Path) -> None:
        model = onnx.load(source)
        graph = model.graph
        shared = {"", *(value.name for value in (*graph.input, *graph.initializer))}
        originals, outputs = list(graph.node), list(graph.output)
        for copy in range(1, round(nodes / len(originals))):
            for original in originals:
                node = graph.node.add()
                node.CopyFrom(original)
                node.name = node.name and f"{copy}/{node.name}"
                for values in (node.input, node.output):
                    values[:] = [v if v in shared else f"{copy}/{v}" for v in values]
            for output in outputs:
                graph.output.add(name=f"{copy}/{output.name}", type=output.type)
        onnx.save(model, path)

    return kept(f"{name}-{nodes}.onnx", write)


# How each layer of `with_weights` stores its weight: the field, and the type of the elements.
FIELDS = {
    "raw_data": TensorProto.FLOAT,
    "float_data": TensorProto.FLOAT,
    "int32_data": TensorProto.INT32,
    "int64_data": TensorProto.INT64,
}
PLACES = ("initializers", "Constant nodes", "functions")
LAYERS = 64


def _layers(weights: list[TensorProto], place: str) -> onnx.ModelProto:
    """For each weight, an Add that reads it and an Abs."""
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("layers", 1)]
    model = onnx.ModelProto(ir_version=9, opset_import=opsets)
    graph = model.graph
    graph.name = "weights"
    for i, weight in enumerate(weights):
        nodes = graph.node
        if place == "functions":
            call = graph.node.add(op_type=f"Layer{i}", domain="layers")
            function = model.functions.add(name=call.op_type, domain="layers", opset_import=opsets)
            for holder in (call, function):
                holder.input.append(f"x{i}")
                holder.output.append(f"x{i + 1}")
            nodes = function.node
        if place == "initializers":
            stored = graph.initializer.add()
        else:
            constant = nodes.add(op_type="Constant", output=[f"w{i}"])
            stored = constant.attribute.add(name="value", type=onnx.AttributeProto.TENSOR).t
        stored.CopyFrom(weight)
        stored.name = f"w{i}"  # So no two are equal, even in their attributes.
        nodes.add(op_type="Add", input=[f"x{i}", f"w{i}"], output=[f"sum{i}"])
        nodes.add(op_type="Abs", input=[f"sum{i}"], output=[f"x{i + 1}"])
    for values, i in ((graph.input, 0), (graph.output, len(weights))):
        values.append(helper.make_tensor_value_info(f"x{i}", weight.data_type, weight.dims))
    return model


def with_weights(path: Path, size: int, field: str, place: str) -> None:
    """A model of about `size` bytes."""
    element = helper.tensor_dtype_to_np_dtype(FIELDS[field])
    # An integer field takes seven bits a byte, so these take as much room there as in memory.
    least = 2 ** (7 * element.itemsize - 1)
    numbers = np.random.default_rng(0).integers(
        least, 2 * least, size // LAYERS // element.itemsize
    )
    first = helper.make_tensor(
        "", FIELDS[field], numbers.shape, numbers.astype(element), raw=field == "raw_data"
    )
    onnx.save(_layers([first] * LAYERS, place), path)


def with_external_weights(path: Path, size: int) -> None:
    """Its weights file has data at the start of each weight and holes elsewhere, to spare disks."""
    each = size // LAYERS
    weights = []
    with path.with_suffix(".bin").open("wb") as file:
        file.truncate(size)
        for i in range(LAYERS):
            file.seek(i * each)
            file.write(np.random.default_rng(i).bytes(each // 16))
            weight = TensorProto(data_type=TensorProto.FLOAT, dims=[each // 4])
            weight.data_location = TensorProto.EXTERNAL
            place = {"location": Path(file.name).name, "offset": i * each, "length": each}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            weights.append(weight)
    onnx.save(_layers(weights, "initializers"), path)


def quantised(family: str, nodes: int) -> Path:
    """A synthetic graph in the QDQ form. A value's readers share one DequantizeLinear."""

    def write(path: Path) -> None:
        model = onnx.load(workload(family, nodes // 3, ".onnx"))
        graph = model.graph
        graph.initializer.append(helper.make_tensor("scale", TensorProto.FLOAT, [], [0.1]))
        graph.initializer.append(helper.make_tensor("zero", TensorProto.INT8, [], [0]))

        def round_off(real: str, rounded: str) -> None:
            for op, source, result in (
                ("QuantizeLinear", real, f"{real}/int8"),
                ("DequantizeLinear", f"{real}/int8", rounded),
            ):
                graph.node.add(op_type=op, input=[source, "scale", "zero"], output=[result])

        originals = list(graph.node)
        del graph.node[:]
        graph.input[0].name = "real"
        round_off("real", "x")
        for node in originals:
            rounded = node.output[0]
            node.output[0] = f"{rounded}/real"
            graph.node.append(node)
            round_off(node.output[0], rounded)
        onnx.save(model, path)

    return kept(f"{family}-{nodes}-quantised.onnx", write)

"""Large weights are in memory once, and come back as they were, however the model stores them."""

import dagcut as dc
import numpy as np
import onnx
import pytest
from harness import model
from onnx import TensorProto, helper, numpy_helper

ADD = "g (float[1] x) => (float[N] y) { y = Add(x, w) }"
IN_FUNCTION = """
    g (float[1] x) => (float[N] y) { y = f.Layer(x) }
    <domain: "f", opset_import: ["": 18]>
    Layer (x) => (y) { w = Constant<value = float[1] {0}>() y = Add(x, w) }
"""


def holding(tensor, place="initializer"):
    if place == "initializer":
        proto = model(ADD)
        proto.graph.initializer.append(tensor)
    else:
        proto = model(IN_FUNCTION, domains=["f"])
        proto.functions[0].node[0].attribute[0].t.CopyFrom(tensor)
    return proto


def random_tensor(element, count, raw=False):
    """Any bits at all. Unless it is raw, onnx puts it in the field for its type."""
    dtype = helper.tensor_dtype_to_np_dtype(element)
    bits = np.random.default_rng(element).bytes(count * dtype.itemsize)
    return helper.make_tensor("w", element, [count], np.frombuffer(bits, dtype), raw)


def weight_of(path):
    (add,) = (node for node in dc.partition(path, ops="Abs").graph.nodes if node.op == "Add")
    return add.inputs[1].array()


@pytest.mark.parametrize("place", ["initializer", "function"])
@pytest.mark.parametrize(
    "element",
    [
        "INT8",
        "UINT8",
        "INT16",
        "UINT16",
        "INT32",
        "UINT32",
        "INT64",
        "UINT64",
        "FLOAT16",
        "BFLOAT16",
    ],
)
def test_integer_fields_keep_their_numbers(dagcut, save, tmp_path, element, place):
    tensor = random_tensor(getattr(TensorProto, element), 20_001)
    assert not tensor.raw_data
    original = save(holding(tensor, place))

    dagcut("convert", original, "stored.dagcut")
    dagcut("convert", "stored.dagcut", "back.onnx")

    assert (tmp_path / "back.onnx").read_bytes() == original.read_bytes()
    for path in (original, tmp_path / "stored.dagcut"):
        assert weight_of(path).tobytes() == numpy_helper.to_array(tensor).tobytes()


@pytest.mark.parametrize(
    ("element", "numbers"),
    [
        (TensorProto.INT8, [200, -1]),  # Too wide for the type.
        (TensorProto.UINT16, [70_000, -1]),
        (TensorProto.INT4, [0xF7, 0x18]),  # Two elements each.
        (TensorProto.BOOL, [0, 1]),
    ],
)
def test_unusual_numbers_come_back(dagcut, save, tmp_path, element, numbers):
    count = 4000 if element == TensorProto.INT4 else 2000
    tensor = TensorProto(name="w", data_type=element, dims=[count], int32_data=numbers * 1000)
    original = save(holding(tensor))

    dagcut("convert", original, "back.onnx")

    assert (tmp_path / "back.onnx").read_bytes() == original.read_bytes()


@pytest.mark.parametrize("element", [TensorProto.FLOAT, TensorProto.INT64])
def test_a_field_may_come_in_several_pieces(tmp_path, element):
    """Protobuf joins them, as it does whole messages."""
    half = helper.make_tensor("w", element, [2000], np.arange(2000))
    half.ClearField("dims")
    pieces = half.SerializeToString() * 2 + TensorProto(dims=[4000]).SerializeToString()
    filler = TensorProto(doc_string="." * (len(pieces) - 3))
    path = tmp_path / "model.onnx"
    path.write_bytes(
        holding(filler).SerializeToString().replace(filler.SerializeToString(), pieces)
    )

    expected = numpy_helper.to_array(onnx.load(path).graph.initializer[0])
    assert weight_of(path).tolist() == expected.tolist() == [*range(2000)] * 2


@pytest.mark.parametrize(
    ("element", "raw", "place"),
    [
        (TensorProto.FLOAT, True, "initializer"),
        (TensorProto.FLOAT, True, "function"),
        (TensorProto.INT64, False, "initializer"),
    ],
)
def test_weights_are_in_memory_once(dagcut, save, element, raw, place):
    flags = ("--ops", "Add", "-o", "out.onnx")
    small = save(holding(random_tensor(element, 1, raw), place))
    count = 48_000_000 // helper.tensor_dtype_to_np_dtype(element).itemsize
    large = save(holding(random_tensor(element, count, raw), place))
    allowed = dagcut.peak_memory("partition", small, *flags) + 1.25 * large.stat().st_size

    assert dagcut.peak_memory("partition", large, *flags) < allowed
    assert dagcut.peak_memory("convert", large, "stored.dagcut") < allowed
    assert dagcut.peak_memory("partition", "stored.dagcut", *flags) < allowed


def test_weights_count_towards_what_functions_expand_to(dagcut, save):
    proto = holding(random_tensor(TensorProto.INT64, 100_000), "function")
    call = proto.graph.node[0]
    proto.graph.node.extend(
        helper.make_node(call.op_type, ["x"], [f"y{i}"], domain="f") for i in range(3000)
    )

    assert "expand to more than" in dagcut.fails("info", save(proto))

"""TVM loads its objects again after they have been through dagcut."""

import json
import unittest
from pathlib import Path

import numpy as np
import tvm
import tvm_ffi
from command import dagcut
from tvm import relax


def module():
    builder = relax.BlockBuilder()
    x = relax.Var("x", relax.TensorType((2, 3), "float32"))
    with builder.function("main", [x]):
        shifted = builder.emit(relax.op.add(x, relax.const(np.arange(3, dtype="float32") / 7)))
        builder.emit_func_output(builder.emit(relax.op.nn.softmax(shifted, axis=1)))
    return builder.get()


def references(node):
    """How many objects this one refers to, by TVM's own reflection."""
    data = node.get("data")
    if node["type"] in ("ffi.Array", "ffi.Map"):
        return len(data)
    if not isinstance(data, dict):
        return 0
    plain = set()
    info = tvm_ffi.core._lookup_or_register_type_info_from_type_key(node["type"])
    while info is not None:
        plain |= {f.name for f in info.fields if f.metadata["type_schema"] == '{"type":"int"}'}
        info = info.parent_type_info
    return sum(type(value) is int and name not in plain for name, value in data.items())


class Objects(unittest.TestCase):
    def test_a_module_survives_partitioning_and_both_own_formats(self):
        original = module()
        Path("in.json").write_text(tvm.ir.save_json(original))
        dagcut("partition", "in.json", "--ops", "ir.Call,ffi.Array", "-o", "cut.dagcut")
        dagcut("convert", "cut.dagcut", "cut.dagcut.json")
        dagcut("inline", "cut.dagcut.json", "-o", "out.json")

        text = Path("out.json").read_text()
        self.assertEqual(json.loads(text), json.loads(Path("in.json").read_text()))
        tvm.ir.assert_structural_equal(tvm.ir.load_json(text), original)

    def test_each_reference_is_an_edge(self):
        text = tvm.ir.save_json(module())
        Path("in.json").write_text(text)
        dagcut("convert", "in.json", "g.dagcut.json")

        graph = json.loads(Path("g.dagcut.json").read_text())["objects"][-1]["value"]["columns"]
        expected = [references(node) for node in json.loads(text)["nodes"]]
        self.assertEqual([len(operands) for operands in graph["operands"]], expected)


unittest.main()

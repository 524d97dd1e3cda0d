"""Small files of the JSON formats, as Python values."""

import json


def saved(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")
    return path


def loaded(path):
    return json.loads(path.read_text(encoding="utf-8"))


def node(op, name, *inputs, **keys):
    """An NNVM node. An input is a node's position, or a whole entry."""
    entries = [[each, 0, 0] if isinstance(each, int) else each for each in inputs]
    return {"op": op, "name": name, "inputs": entries, **keys}


def symbol(*nodes, heads=None, outputs=None, version=10901):
    """`outputs` gives the count for the nodes that have more than one."""
    row_ptr = [0]
    for each in nodes:
        row_ptr.append(row_ptr[-1] + (outputs or {}).get(each["name"], 1))
    return {
        "nodes": list(nodes),
        "arg_nodes": [i for i, each in enumerate(nodes) if each["op"] == "null"],
        "node_row_ptr": row_ptr,
        "heads": heads or [[len(nodes) - 1, 0, 0]],
        **({"attrs": {"mxnet_version": ["int", version]}} if version else {}),
    }


def ladder():
    return symbol(
        node("null", "données", attrs={"__shape__": "(2, 4)", "__dtype__": "0"}),
        node("relu", "a", 0),
        node("sigmoid", "b", 1),
        node("null", "c_weight"),
        node("elemwise_add", "c", 1, 2),
        node("FullyConnected", "d", 4, 3, attrs={"no_bias": "True", "num_hidden": "3"}),
    )


def executor_graph():
    """`late` reuses the storage of `first`, which `second` has read by then."""

    def call(name, function, *inputs):
        counts = {"num_inputs": str(len(inputs)), "num_outputs": "1", "flatten_data": "0"}
        return node("tvm_op", name, *inputs, attrs={"func_name": function, **counts})

    graph = symbol(
        node("null", "x"),
        call("first", "fused_relu", 0),
        call("second", "fused_exp", 1),
        call("late", "fused_relu", 0),
        call("view", "__nop", 3),
        node("null", "p0"),
        call("sum", "fused_add", 2, 4, 5),
    )
    graph["attrs"] = {
        "dltype": ["list_str", ["float32"] * 7],
        "shape": ["list_shape", [[2, 3]] * 7],
        "storage_id": ["list_int", [0, 1, 2, 1, 1, 3, 4]],
        "device_index": ["list_int", [1] * 7],
    }
    return graph


def dataset(op_type, *children, **keys):
    return {"op_type": op_type, "children": list(children), **keys}


def mapped(child, inputs, outputs, *operations):
    listed = [
        {"tensor_op_name": each, "tensor_op_params": None} if isinstance(each, str) else each
        for each in operations
    ]
    return dataset("Map", child, input_columns=inputs, output_columns=outputs, operations=listed)


def pipeline():
    sampler = {"sampler_name": "SequentialSampler", "child_sampler": [{"sampler_name": "Random"}]}
    source = dataset("ImageFolderDataset", sampler=sampler, class_indexing={}, extensions=[])
    resize = {"tensor_op_name": "Resize", "tensor_op_params": {"size": [8], "fill": [1, 0.5]}}
    images = mapped(source, ["image"], ["pixels"], "Decode", resize, "Rescale", "HwcToChw")
    words = mapped(dataset("TextFileDataset"), [], [], "Lookup")
    renamed = dataset("Rename", words, input_columns=["text"], output_columns=["ids"])
    return dataset("Batch", dataset("Zip", mapped(images, ["label"], [], "OneHot"), renamed))


OBJECTS = {
    "root": 1,
    "nodes": [
        {"type_key": ""},
        {"type_key": "relay.Call", "attrs": {"op": "2", "args": "3", "attrs": "5", "span": "0"}},
        {"type_key": "Op", "repr_str": "nn.softmax"},
        {"type_key": "Array", "data": [4, 4]},
        {"type_key": "relay.Constant", "attrs": {"data": "0", "span": "0"}},
        {"type_key": "relay.attrs.SoftmaxAttrs", "attrs": {"axis": "2", "scale": "6"}},
        {"type_key": "IntImm", "attrs": {"dtype": "int32", "span": "0", "value": "3"}},
    ],
    "b64ndarrays": ["AAAA"],
    "attrs": {"tvm_version": "0.8.0"},
}
SAMPLES = {
    "mxnet": ladder(),
    "tvm": executor_graph(),
    "tvm-objects": OBJECTS,
    "mindspore": pipeline(),
}

"""Writes the file for `dagcut --types`: export_mxnet_types.py SYMBOL OUT data=1x3x224x224 ..."""

import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np

symbol_file, types_file, *inputs = sys.argv[1:]
shapes = {
    name: tuple(int(size) for size in shape.split("x"))
    for name, shape in (each.split("=") for each in inputs)
}

internals = mx.sym.load(symbol_file).get_internals()
graph = json.loads(internals.tojson())
_, inferred_shapes, _ = internals.infer_shape(**shapes)
_, inferred_types, _ = internals.infer_type(**dict.fromkeys(shapes, np.float32))
records = [
    {
        "node": graph["nodes"][node]["name"],
        "output": output,
        "shape": shape,
        "dtype": dtype.__name__,
    }
    for (node, output, _), shape, dtype in zip(
        graph["heads"], inferred_shapes, inferred_types, strict=True
    )
]
Path(types_file).write_text(json.dumps(records))

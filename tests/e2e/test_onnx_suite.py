"""The models that the onnx package ships to test runtimes, with their expected outputs."""

import random

import check_partition
import dagcut
import numpy as np
import onnx
import pytest
from harness import LIGHT_MODELS, WHOLE
from onnx import numpy_helper

MODELS = sorted(LIGHT_MODELS.parent.glob("**/*.onnx"))
SMALL = [path for path in MODELS if path.parent != LIGHT_MODELS]
ONCE_FAILED = ("test_mvn", "test_affine_grid_3d_expanded")
SHARE = [path for i, path in enumerate(SMALL) if i % 8 == 0 or path.parent.name in ONCE_FAILED]
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}

pytestmark = pytest.mark.filterwarnings("ignore::dagcut.ModelWarning")


def stored(path, declared):
    message, to_python = READERS[declared.type.WhichOneof("value")]
    return to_python(message.FromString(path.read_bytes()))


def examples(path, graph):
    """Each as the inputs by name, and the outputs."""
    weights = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if path.parent == LIGHT_MODELS:  # Their inputs are not stored: onnx's runner makes them so.
        shape = [dim.dim_value or 1 for dim in inputs[0].type.tensor_type.shape.dim]
        ramp = (np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(np.float32)
        expected = stored(path.with_name(f"{path.stem}_output_0.pb"), graph.output[0])
        yield {inputs[0].name: ramp}, [expected]
    for folder in path.parent.glob("test_data_set_*"):
        yield (
            {each.name: stored(folder / f"input_{i}.pb", each) for i, each in enumerate(inputs)},
            [stored(folder / f"output_{i}.pb", each) for i, each in enumerate(graph.output)],
        )


def require_expected_outputs(model, cases):
    session = check_partition.plain_session(model)
    for inputs, expected in cases:
        assert check_partition.same(session.run(None, inputs), expected, rtol=1e-3)


def operators_of(model):
    return sorted(node.op_type for node in check_partition.walk(model.graph.node))


def test_the_suite_is_there():
    assert len(MODELS) > 1500


@pytest.mark.parametrize(
    "path",
    MODELS if WHOLE else SHARE,
    ids=lambda path: path.stem if path.parent == LIGHT_MODELS else path.parent.name,
)
def test_a_partitioned_model_gives_the_expected_outputs(path):
    original = onnx.load(path)
    operators = sorted(set(operators_of(original)))
    results = [dagcut.partition(path, except_ops=[]).model]
    if len(operators) > 1:
        half = random.Random(0).sample(operators, len(operators) // 2)
        results.append(dagcut.partition(path, ops=half).model)
        results.append(dagcut.partition(path, except_ops=half, fold_shapes=True).model)
    for result in results:
        onnx.checker.check_model(result)
        assert not list(check_partition.boundary_faults(result))
    inlined = dagcut.load(results[0]).inline().to_onnx()
    assert operators_of(inlined) == operators_of(original)

    cases = list(examples(path, original.graph))
    assert cases
    try:
        require_expected_outputs(original, cases)
    except Exception:  # ONNX Runtime's errors have no common base class.
        pytest.skip("partitioned, but ONNX Runtime fails on the original")
    for result in results:
        require_expected_outputs(result, cases)

"""Input beyond each limit is refused at once, in little memory, with the limit in the message."""

import json
import re
import resource

import onnx
import pytest
from harness import ROOT, SANITIZED, Command, calling, model
from samples import dataset, loaded, node, saved, symbol

SOURCE = (ROOT / "include/dagcut/support/limits.hpp").read_text()
LIMITS = {
    name: int(digits.replace("'", ""))
    for name, digits in re.findall(r"std::size_t (\w+) = ([\d']+);", SOURCE)
}
CASES = {}


def beyond(limit):
    """Marks a function that writes such input, and gives the arguments of a command."""

    def register(write):
        CASES[write.__name__] = limit, write
        return write

    return register


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_CPU, (30 if SANITIZED else 3,) * 2)
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)


def onnx_file(folder, proto):
    (folder / "in.onnx").write_bytes(proto.SerializeToString())
    return "partition", "in.onnx", "--ops", "Relu", "-o", "out.onnx"


def json_file(folder, value):
    return "info", saved(folder / "in.json", value)


def text_file(folder, text):
    (folder / "in.json").write_text(text)
    return "info", "in.json"


def backend_file(folder, text, graph="g (float x) => (float y) { y = Relu(x) }"):
    (folder / "npu.toml").write_text(f'name = "npu"\ngrouping = "each"\n{text}')
    onnx_file(folder, model(graph))
    return "partition", "in.onnx", "--backend", "npu.toml"


def pattern(key, steps):
    return f'[[pattern]]\nname = "p"\n{key} = {json.dumps(steps)}\n'


def doubling(levels):
    calls = (f"a = local.F{i}(x) y = local.F{i}(a)" for i in range(1, levels + 1))
    return calling(*calls, "y = Neg(x)")


def field(number, contents):
    """One of a protobuf message, as onnx itself nests no deeper than 100."""
    size, digits = len(contents), []
    while size >= 128:
        size, low = divmod(size, 128)
        digits.append(low + 128)
    return bytes([number * 8 + 2, *digits, size]) + contents


def nested_onnx(folder, depth):
    graph = b""
    for _ in range(depth):
        attribute = field(1, b"then_branch") + field(6, graph)
        graph = field(1, field(4, b"If") + field(5, attribute))
    header = onnx.ModelProto(ir_version=8, opset_import=[{"version": 18}]).SerializeToString()
    (folder / "in.onnx").write_bytes(header + field(7, graph))
    return "info", "in.onnx"


@beyond("body_depth")
def onnx_bodies(folder, most):
    return nested_onnx(folder, most + 1)


@beyond("body_depth")
def onnx_bodies_by_far(folder, most):
    return nested_onnx(folder, 10_000)


@beyond("body_depth")
def mxnet_subgraphs(folder, most):
    graph = symbol(node("null", "x"))
    for _ in range(most + 1):
        graph = symbol(node("null", "x"), node("_foreach", "loop", 0, subgraphs=[graph]))
    return json_file(folder, graph)


@beyond("function_depth")
def calls_in_calls(folder, most):
    return onnx_file(folder, calling(*(f"y = local.F{i + 1}(x)" for i in range(most + 1))))


@beyond("function_nodes")
def calls_that_double(folder, most):
    return onnx_file(folder, doubling(most.bit_length()))


@beyond("function_bytes")
def large_functions(folder, most):
    proto = doubling(12)
    proto.functions[-1].doc_string = "x" * (most >> 11)
    return onnx_file(folder, proto)


@beyond("onnx_functions")
def subgraphs_in_one_model(folder, most):
    steps = " ".join(f"a{i} = Relu(b{i}) b{i + 1} = Neg(a{i})" for i in range(most + 1))
    return onnx_file(folder, model(f"g (float b0) => (float a{most}) {{ {steps} }}"))


@beyond("onnx_file_bytes")
def a_large_onnx_file(folder, most):
    arguments = onnx_file(folder, doubling(1))
    with (folder / "in.onnx").open("r+b") as sparse:
        sparse.truncate(most + 1)
    return arguments


@beyond("json_file_bytes")
def a_large_json_file(folder, most):
    arguments = text_file(folder, "{")
    with (folder / "in.json").open("r+b") as sparse:
        sparse.truncate(most + 1)
    return arguments


@beyond("archive_depth")
def json_arrays(folder, most):
    return text_file(folder, '{"heads": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}")


@beyond("shared_body_items")
def bodies_that_double(folder, most):
    graph = leaf = symbol(node("null", "x"))
    for _ in range(most.bit_length()):
        graph = symbol(node("null", "x"), node("_cond", "both", 0, subgraphs=[graph, leaf]))
    Command(folder)("convert", saved(folder / "in.json", graph), "in.dagcut.json")
    archive = loaded(folder / "in.dagcut.json")
    for each in archive["objects"]:
        if bodies := each["value"].get("columns", {}).get("bodies"):
            bodies[1] = bodies[0]
    return json_file(folder, archive)


@beyond("spare_outputs")
def claimed_outputs(folder, most):
    return json_file(folder, symbol(node("split", "a"), outputs={"a": 2_000_000_000}))


@beyond("pipeline_depth")
def datasets(folder, most):
    opening = '{"op_type": "Batch", "children": ['
    return text_file(folder, opening * most + json.dumps(dataset("MnistDataset")) + "]}" * most)


@beyond("pattern_steps")
def steps(folder, most):
    return backend_file(folder, pattern("chain", [f"s{i} = Relu" for i in range(most + 1)]))


@beyond("optional_steps")
def optional_steps(folder, most):
    chain = ["Neg", *(f"s{i} = Relu?" for i in range(most + 1))]
    return backend_file(folder, pattern("chain", chain))


@beyond("pattern_operands")
def operands(folder, most):
    return backend_file(folder, pattern("steps", [f"Sum({'_, ' * most}_)"]))


@beyond("match_attempts")
def a_pattern_that_nearly_matches_everywhere(folder, most):
    layers = " ".join(f"{side}{i + 1} = Add(a{i}, b{i})" for i in range(40) for side in ("a", "b"))
    chain = ["Relu", *(f"s{i} = Add" for i in range(30))]
    graph = f"g (float a0, float b0) => (float a40) {{ {layers} }}"
    escaping = f"may_escape = {json.dumps([f's{i}' for i in range(30)])}"
    return backend_file(folder, pattern("chain", chain) + escaping, graph)


@beyond("backend_file_bytes")
def a_long_backend_file(folder, most):
    return backend_file(folder, " " * most)


@beyond("backend_file_dots")
def a_dotted_key(folder, most):
    return backend_file(folder, "a." * (most + 1) + "a = 1")


@beyond("backend_file_depth")
def nested_lists(folder, most):
    return backend_file(folder, "ops = " + "[" * (most + 1) + "]" * (most + 1))


@beyond("backend_file_patterns")
def patterns(folder, most):
    return backend_file(folder, pattern("chain", ["Relu"]) * (most + 1))


@pytest.mark.parametrize("case", CASES)
def test_input_beyond_a_limit_is_refused(dagcut, tmp_path, case):
    limit, write = CASES[case]
    message = dagcut.fails(*write(tmp_path, LIMITS[limit]), preexec_fn=cap_memory_and_time)
    assert any(spelling in message for spelling in spellings(LIMITS[limit])), message
    assert "\n  help: " in message
    assert not list(tmp_path.glob("out*"))


def spellings(number):
    return f"{number:,}", f"{number / 1e9:.1f} GB", f"{round(number / 2**30)} GiB"


def test_the_manual_states_each_limit():
    manual = (ROOT / "docs/limits.md").read_text()
    for name, number in LIMITS.items():
        assert f"{number:,}" in manual, name

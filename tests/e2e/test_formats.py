"""What holds for all formats: nothing is lost, and bad files are refused."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import LIGHT_MODELS, corpus_files, load, run_model
from harness import model as parsed
from samples import OBJECTS, SAMPLES, executor_graph, ladder, loaded, node, saved, symbol

JSON_GRAPHS = [path for path in corpus_files("*/*.json") if "tvm_meta" not in path.name]


def through_own_formats(dagcut, original):
    (dagcut.folder / "text").mkdir()
    back = dagcut.folder / f"back{original.suffix}"
    dagcut("convert", original, "g.dagcut")
    dagcut("convert", "g.dagcut", "text/g.dagcut.json")
    dagcut("convert", "text/g.dagcut.json", back)
    return back


def canonical(path):
    """Text, since Python takes 1, 1.0 and True for equal."""
    return json.dumps(loaded(path), sort_keys=True)


@pytest.mark.parametrize("original", JSON_GRAPHS, ids=lambda path: path.stem)
def test_a_json_graph_of_the_corpus_loses_nothing(dagcut, original):
    assert canonical(through_own_formats(dagcut, original)) == canonical(original)


@pytest.mark.parametrize("original", corpus_files("onnx/*.onnx"), ids=lambda path: path.stem)
def test_an_onnx_model_of_the_corpus_loses_nothing(dagcut, original):
    back = through_own_formats(dagcut, original)
    before, after = load(original), load(back)
    if "unsorted" in original.name:
        for model in (before, after):
            model.graph.node.sort(key=lambda node: list(node.output))
    assert after == before
    assert onnx.load(back).graph.initializer == onnx.load(original).graph.initializer


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_known_by_its_keys_and_loses_nothing(dagcut, tmp_path, name):
    original = saved(tmp_path / "model.json", SAMPLES[name])
    assert dagcut.json("info", original)["format"] == name
    assert canonical(through_own_formats(dagcut, original)) == canonical(original)


@pytest.mark.parametrize("name", SAMPLES)
def test_json_as_people_save_it_reads_like_the_clean_file(dagcut, tmp_path, name):
    text = json.dumps(SAMPLES[name], indent="\t", sort_keys=True)
    (tmp_path / "MODEL.JSON").write_text(text, encoding="utf-8-sig", newline="\r\n")
    dagcut("convert", "MODEL.JSON", "clean.json")
    assert loaded(tmp_path / "clean.json") == SAMPLES[name]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_command_works_on_every_format(dagcut, tmp_path, name):
    original = saved(tmp_path / "model.json", SAMPLES[name])
    operators = dagcut.json("info", original)["operators"]
    choice = ("--except-ops", sorted(operators)[-1])
    dagcut("partition", original, *choice, "-o", "a.dagcut", "--plan", "p.json", "--split", "parts")
    dagcut("apply", original, "p.json", "-o", "b.dagcut")
    dagcut("inline", "b.dagcut", "-o", "inlined.json")

    assert (tmp_path / "a.dagcut").read_bytes() == (tmp_path / "b.dagcut").read_bytes()
    assert dagcut.json("info", "inlined.json")["operators"] == operators
    parts = loaded(tmp_path / "parts/manifest.json")["parts"]
    counts = [dagcut.json("info", f"parts/{part['file']}")["nodes"] for part in parts]
    assert sum(counts) == sum(operators.values())


def test_tvm_objects_get_an_edge_for_each_reference(dagcut, tmp_path):
    dagcut("convert", saved(tmp_path / "model.json", OBJECTS), "g.dagcut.json")
    graph = loaded(tmp_path / "g.dagcut.json")["objects"][-1]["value"]["columns"]
    index = [int(name.removeprefix("object")) for name in graph["value_names"]]
    edges = {i: [index[v] for v in read] for i, read in zip(index, graph["operands"], strict=True)}
    assert edges == {0: [], 1: [2, 3, 5, 0], 2: [], 3: [4, 4], 4: [0], 5: [6], 6: [0]}


def test_tvm_functions_are_the_operators_and_storage_is_planned_again(dagcut, tmp_path):
    original = saved(tmp_path / "graph.json", executor_graph())
    summary = dagcut.json("partition", original, "--ops", "fused_relu", "-o", "cut.dagcut")
    assert (summary["offloaded"], summary["boundary_bytes"]) == (2, 3 * 24)

    dagcut("inline", "cut.dagcut", "-o", "back.json")
    back = loaded(tmp_path / "back.json")
    names = [node["name"] for node in back["nodes"]]
    storage = dict(zip(names, back["attrs"]["storage_id"][1], strict=True))
    assert names.index("late") < names.index("second")
    assert storage["view"] == storage["late"]
    assert len(set(storage.values())) == len(storage) - 1
    assert storage["p0"] == 3


def test_a_format_can_be_named(dagcut, tmp_path):
    saved(tmp_path / "model.onnx", ladder())
    dagcut("convert", "model.onnx", "out.bin", "--format", "mxnet", "--to", "dagcut")
    assert dagcut.json("info", "out.bin")["format"] == "mxnet"
    assert "the formats are dagcut, " in dagcut.fails("info", "out.bin", "--format", "caffe")


def test_what_cannot_be_written_says_what_to_write_instead(dagcut, tmp_path):
    mxnet = saved(tmp_path / "symbol.json", ladder())
    for arguments in [
        (mxnet, "out.onnx"),
        (mxnet, "out.json", "--to", "tvm"),
        (LIGHT_MODELS / "light_squeezenet.onnx", "out.json"),
    ]:
        message = dagcut.fails("convert", *arguments)
        assert "does not translate operators" in message
        assert ".dagcut or .dagcut.json instead" in message
    for name in ("tvm", "tvm-objects"):
        model = saved(tmp_path / "model.json", SAMPLES[name])
        message = dagcut.fails("partition", model, "--except-ops", "", "-o", "out.json")
        assert "no way to hold the fused node" in message
    assert not list(tmp_path.glob("out*"))


def mutations(value):
    """Each copy of a JSON value with one part of it removed or replaced."""
    yield from (None, -1, 10**9, "x", [])
    if isinstance(value, dict):
        for key, child in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: changed} for changed in mutations(child))
    elif isinstance(value, list):
        for i, child in enumerate(value):
            yield value[:i] + value[i + 1 :]
            yield from ([*value[:i], changed, *value[i + 1 :]] for changed in mutations(child))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_changed_file_is_read_or_refused_with_its_name(dagcut, tmp_path, name):
    for changed in list(mutations(SAMPLES[name]))[::11]:
        saved(tmp_path / "bad.json", changed)
        result = dagcut("convert", "bad.json", "out.json", status=None)
        assert result.returncode == 0 or result.stderr.startswith("error: bad.json: "), changed


@pytest.mark.parametrize(
    ("name", "before", "after", "message"),
    [
        ("mxnet", "[[1, 0, 0]]", "[[9, 0, 0]]", "nodes[2].inputs[0][0]: node 9 is out of range"),
        ("mxnet", "[[1, 0, 0]]", "[[1, 1, 0]]", "nodes[2].inputs[0][1]: output 1 is out of range"),
        ("mxnet", "[[1, 0, 0]]", "[[4, 0, 0]]", "lies on a cycle of 2 nodes"),
        ("mxnet", '"name": "b", ', "", "nodes[2]: the key 'name' is missing"),
        ("mxnet", '"name": "b"', '"name" "b"', "line 1, column "),
        ("mxnet", "5, 6]", "5, 2000000000]", "6 nodes cannot have"),
        ("mxnet", "10901", "[" * 2000 + "]" * 2000, "nested more than 1,024 deep"),
        ("tvm", "[0, 1, 2, 1, 1, 3, 4]", "[0]", "attrs.storage_id: expected an element for each"),
        ("tvm-objects", "[4, 4]", "[4, 7]", "nodes[3].data[1]: node 7 is out of range"),
        ("tvm-objects", "[4, 4]", "[3]", "nodes[3]: it contains itself"),
        ("tvm-objects", "AAAA", "A!AA", "b64ndarrays[0]: this is not base64"),
        ("mindspore", '"op_type": "Zip", ', "", "children[0]: the key 'op_type' is missing"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused_with_the_place(dagcut, tmp_path, name, before, after, message):
    (tmp_path / "bad.json").write_text(json.dumps(SAMPLES[name]).replace(before, after, 1))
    assert message in dagcut.fails("info", "bad.json")


def test_a_damaged_or_newer_file_of_our_own_is_refused(dagcut, tmp_path):
    dagcut("convert", saved(tmp_path / "model.json", ladder()), "g.dagcut")
    dagcut("convert", "g.dagcut", "g.dagcut.json")
    good = (tmp_path / "g.dagcut").read_bytes()
    for bad, message in [
        (good[:99] + bytes([good[99] ^ 4]) + good[100:], "do not match their checksum"),
        (good[:99] + good[100:], "the file ends here"),
        (good[:11] + b"\x02" + good[12:], "of version 2"),
        (good.replace(b"\r\n", b"\n"), "the magic number is wrong"),
    ]:
        (tmp_path / "bad.dagcut").write_bytes(bad)
        assert message in dagcut.fails("info", "bad.dagcut")
    saved(tmp_path / "new.dagcut.json", loaded(tmp_path / "g.dagcut.json") | {"version": 2})
    assert "upgrade dagcut" in dagcut.fails("info", "new.dagcut.json")


def test_an_archive_whose_names_disagree_gives_no_invalid_model(dagcut, save, tmp_path):
    dagcut("convert", save("g (float x) => (float y) { y = Neg(x) }"), "g.dagcut.json")
    archive = loaded(tmp_path / "g.dagcut.json")
    archive["objects"][-1]["value"]["columns"]["value_names"].reverse()
    message = dagcut.fails("convert", saved(tmp_path / "g.dagcut.json", archive), "out.onnx")
    assert "'y' has the name of another value" in message


def run_parts(folder, **values):
    manifest = loaded(folder / "manifest.json")
    assert sorted(manifest["inputs"]) == sorted(values)
    for part in manifest["parts"]:
        results = run_model(
            folder / part["file"], **{name: values[name] for name in part["inputs"]}
        )
        values.update(zip(part["outputs"], results, strict=True))
    return [values[name] for name in manifest["outputs"]]


BRANCHING = """
    g (float[2] x, bool p) => (float[2] r, float[2] a, float[2] k) <float[2] w = {1, -2}> {
        k = Constant<value = float[2] {3, 4}>()
        a = Add(x, w)
        b = Sigmoid(a)
        c = Mul(b, k)
        r = If(p) <then_branch = t () => (float[2] u) { u = Add(c, w) },
                   else_branch = e () => (float[2] v) { v = Sigmoid(a) }>
    }"""


@pytest.mark.parametrize("external", [False, True])
def test_the_parts_of_a_split_reproduce_the_model(dagcut, save, tmp_path, external):
    original = save(BRANCHING)
    if external:
        model = load(original)
        weight = onnx.numpy_helper.to_array(model.graph.initializer[0])
        model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(weight, "w"))
        onnx.save(model, original, save_as_external_data=True, location="w.bin", size_threshold=0)
    dagcut("partition", original, "--ops", "Add,Mul", "--split", "deep/parts")
    folder = tmp_path / "deep/parts"
    inputs = {"x": np.float32([0.5, -1]), "p": np.array(True)}

    np.testing.assert_array_equal(run_parts(folder, **inputs), run_model(original, **inputs))
    manifest = loaded(folder / "manifest.json")
    assert [part["backend"] for part in manifest["parts"]] == ["ops", None, "ops", None]
    assert [part["inputs"] for part in manifest["nested"]] == [["c"]]
    meta = loaded(folder / manifest["parts"][0]["meta"])
    assert (meta["backend"], meta["arg_types"]) == ("ops", ["float32[2]"])
    assert (folder / "w.bin").exists() == external
    for part in folder.glob("*.onnx"):
        onnx.checker.check_model(part, full_check=True)


@pytest.mark.parametrize("original", corpus_files("onnx/mnist.onnx"), ids=str)
def test_the_parts_of_a_real_model_reproduce_it(dagcut, tmp_path, original):
    dagcut("partition", original, "--ops", "Conv,Add,MatMul", "--split", "parts")
    inputs = {"Input3": np.random.default_rng(0).random((1, 1, 28, 28), np.float32)}
    expected = run_model(original, **inputs)
    np.testing.assert_allclose(run_parts(tmp_path / "parts", **inputs), expected, atol=1e-5)


def test_a_cut_at_a_value_of_unknown_type_is_refused(dagcut, save, tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = vendor.Op(x) y = Relu(a) }"
    original = save(parsed(text, domains=["vendor"]))
    message = dagcut.fails("partition", original, "--ops", "Relu", "--split", "parts")
    assert all(words in message for words in ("'a'", "[[type_rule]]", "--pin"))
    assert not list(tmp_path.glob("parts/*"))


def test_a_captured_value_keeps_its_declared_type_in_a_part(dagcut, save, tmp_path):
    original = save("""
        g (optional(float[2]) o, float[2] x, bool p) => (float[2] r) {
            r = If(p) <else_branch = e () => (float[2] a) { a = Neg(x) },
                       then_branch = t () => (float[2] b) {
                b = If(p) <then_branch = tt () => (float[2] c) { c = OptionalGetElement(o) },
                           else_branch = te () => (float[2] d) { d = Neg(x) }>
            }>
        }""")
    dagcut("partition", original, "--ops", "OptionalGetElement", "--split", "parts")
    (part,) = loaded(tmp_path / "parts/manifest.json")["nested"]
    assert load(tmp_path / "parts" / part["file"]).graph.input[0] == load(original).graph.input[0]


def test_a_split_leaves_no_part_of_an_earlier_one(dagcut, tmp_path):
    command = ("partition", saved(tmp_path / "in.json", ladder()), "--split", "parts")
    dagcut(*command, "--ops", "sigmoid")
    dagcut(*command, "--ops", "sigmoid")
    before = {path: path.read_bytes() for path in tmp_path.glob("parts/*")}
    assert "holds an earlier split" in dagcut.fails(*command, "--except-ops", "")
    assert {path: path.read_bytes() for path in tmp_path.glob("parts/*")} == before
    saved(tmp_path / "parts/manifest.json", {"name": "of something else"})
    assert "not the manifest of a split" in dagcut.fails(*command, "--ops", "sigmoid")


def test_the_manifest_lists_what_counts_as_a_weight(dagcut, save, tmp_path):
    named = symbol(node("null", "x"), node("null", "w_weight"), node("Add", "y", 0, 1))
    default = "g (float x, float w_weight = {1}) => (float y) { y = Add(x, w_weight) }"
    for original in (saved(tmp_path / "in.json", named), save(default)):
        dagcut("partition", original, "--ops", "Add", "--split", original.stem)
        (part,) = loaded(tmp_path / original.stem / "manifest.json")["parts"]
        assert (part["inputs"], part["weights"]) == (["x"], ["w_weight"])


def test_a_part_holds_nothing_of_the_other_parts(dagcut, tmp_path):
    dagcut("partition", saved(tmp_path / "in.json", OBJECTS), "--ops", "Array", "--split", "parts")
    assert "SoftmaxAttrs" not in (tmp_path / "parts/ops_0.dagcut.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_by_name(dagcut, tmp_path, encoding):
    (tmp_path / "in.json").write_text(json.dumps(ladder()), encoding=encoding)
    message = dagcut.fails("info", "in.json")
    assert "the file is UTF-16" in message
    assert "save it as UTF-8" in message


def test_metadata_goes_through_all_three_forms(dagcut, tmp_path):
    kernel = {"name": "", "arg_types": ["handle", "int32"], "launch_param_tags": ["blockIdx.x"]}
    original = {"tvm_version": "0.1.0", "func_info": {"k0": kernel, "k1": kernel | {"name": "k1"}}}
    dagcut("convert", saved(tmp_path / "a.tvm_meta.json", original), "b.meta")
    dagcut("convert", "b.meta", "c.meta.json")
    dagcut("convert", "c.meta.json", "d.tvm_meta.json")
    assert loaded(tmp_path / "d.tvm_meta.json") == original

    dagcut("convert", Path(__file__).parents[1] / "formats/stored/v1.meta", "e.tvm_meta.json")
    assert loaded(tmp_path / "e.tvm_meta.json")["func_info"]["npu_0"]["arg_types"] == ["handle"] * 2
    assert "not a graph" in dagcut.fails("info", "a.tvm_meta.json")

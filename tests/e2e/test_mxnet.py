"""MXNet's symbols. tests/peers has MXNet itself run what dagcut writes."""

import dagcut as api
import pytest
from harness import corpus_files
from samples import ladder, loaded, node, saved, symbol


def partitioned(dagcut, graph, *arguments):
    dagcut("partition", saved(dagcut.folder / "in.json", graph), *arguments, "-o", "out.json")
    return loaded(dagcut.folder / "out.json")


def fused(graph):
    return [each for each in graph["nodes"] if "subgraphs" in each and not is_relay(each)]


def is_relay(each):
    return each["op"] == "_copy" or each["name"].startswith("__dagcut_waiting__")


def real_nodes(graph):
    return [each for each in graph["nodes"] if not is_relay(each)]


def walked(graph):
    """The names of the operators in the order in which MXNet runs them, subgraphs laid open."""
    order, reached = [], set()

    def visit(index):
        each = graph["nodes"][index]
        if index in reached:
            return
        reached.add(index)
        for entry in each["inputs"]:
            visit(entry[0])
        if each["op"] != "null" and not is_relay(each):
            order.extend(walked(each["subgraphs"][0]) if "subgraphs" in each else [each["name"]])

    for head in graph["heads"]:
        visit(head[0])
    return order


def input_names(graph, call):
    return [graph["nodes"][entry[0]]["name"] for entry in call["inputs"]]


def test_every_form_of_a_node_is_written_back(dagcut, tmp_path):
    body = symbol(node("null", "v"), node("relu", "inner", 0), version=None)
    spellings = {"a": "(1,1)", "b": "[2L, 3L]", "c": "true", "d": "1e-5", "e": "007", "f": "()"}
    original = symbol(
        node("null", "x", attr={"lr_mult": "0.2"}, param={}, backward_source_id=-1),
        node("old", "a", 0, param={"k": "1"}, attr={"k": "2", "ctx_group": "gpu"}),
        node("split", "b", [0, 0, 2], attrs=spellings, control_deps=[], subgraphs=[]),
        node("_foreach", "c", [2, 2, 0], attrs={}, subgraphs=[body, body], control_deps=[2, 1, 2]),
        node("null", "unused"),
        heads=[[3, 0, 0], [0, 0, 2], [3, 0, 0]],
        outputs={"b": 4},
    )
    dagcut("convert", saved(tmp_path / "in.json", original), "out.json")
    assert loaded(tmp_path / "out.json") == original


def test_unsorted_nodes_and_stale_row_pointers_are_read(dagcut, tmp_path):
    graph = symbol(node("relu", "a", 1), node("null", "x"), heads=[[0, 0, 0]])
    dagcut("convert", saved(tmp_path / "in.json", graph | {"node_row_ptr": [0, 1]}), "out.json")
    assert loaded(tmp_path / "out.json")["nodes"] == [node("null", "x"), node("relu", "a", 0)]


def test_a_fused_node_takes_its_inputs_in_the_order_of_a_depth_first_walk(dagcut):
    graph = symbol(
        *(node("null", name) for name in "xyz"),
        node("relu", "a", 0),
        node("relu", "b", 1),
        node("add_n", "c", 2, 4, 3),
    )
    result = partitioned(dagcut, graph, "--except-ops", "")
    (call,) = fused(result)
    inner = call["subgraphs"][0]
    assert input_names(result, call) == ["z", "y", "x"]
    assert [inner["nodes"][i]["name"] for i in inner["arg_nodes"]] == ["z", "y", "x"]


def test_a_control_dependency_separates_subgraphs_and_is_kept(dagcut):
    graph = symbol(
        node("null", "x"),
        node("relu", "a", 0),
        node("sigmoid", "b", 0, control_deps=[1]),
        node("relu", "c", 0, control_deps=[2]),
    )
    result = partitioned(dagcut, graph, "--ops", "relu")
    assert [each.get("control_deps") for each in real_nodes(result)] == [None, None, [1], [2]]
    assert len(fused(result)) == 2


def test_a_write_to_a_variable_keeps_its_place(dagcut):
    graph = symbol(
        node("null", "x"),
        node("null", "state"),
        node("relu", "before", 1),
        node("sgd_update", "write", [1, 0, 1], 0),
        node("relu", "after", [1, 0, 1]),
        heads=[[2, 0, 0], [3, 0, 0], [4, 0, 0]],
    )
    result = partitioned(dagcut, graph, "--ops", "relu")
    steps = real_nodes(result)[2:]
    assert [each["op"] for each in steps] == ["_CachedOp", "sgd_update", "_CachedOp"]
    assert [each.get("control_deps") for each in steps] == [None, [2], [3]]


def test_outputs_keep_their_names(dagcut, tmp_path):
    nodes = (node("null", "x"), node("relu", "a", 0), node("tanh", "b", 1), node("exp", "c", 2))
    original = symbol(*nodes, heads=[[2, 0, 0], [3, 0, 0], [1, 0, 0], [2, 0, 0]])
    result = partitioned(dagcut, original, "--ops", "relu,tanh")

    assert [result["nodes"][head[0]]["name"] for head in result["heads"]] == ["b", "c", "a", "b"]
    types = saved(tmp_path / "types.json", [{"node": each["name"]} for each in result["nodes"]])
    assert "_copy" not in dagcut.json("info", "out.json", "--types", types)["operators"]
    dagcut("inline", "out.json", "-o", "back.json")
    assert loaded(tmp_path / "back.json") == original


@pytest.mark.parametrize("operators", ["relu", "relu,tanh", "BatchNorm,relu", "BatchNorm,add_n"])
def test_batch_norms_update_shared_statistics_in_the_same_order(dagcut, tmp_path, operators):
    original = symbol(
        *(node("null", name) for name in ("x", "gamma", "beta", "moving_mean", "moving_var")),
        node("BatchNorm", "first", 0, 1, 2, [3, 0, 1], [4, 0, 1]),
        node("sigmoid", "a", 5),
        node("BatchNorm", "second", 0, 1, 2, [3, 0, 2], [4, 0, 2]),
        node("relu", "b", 7),
        node("relu", "c", 0),
        node("tanh", "d", 6),
        node("add_n", "e", 9, 10, 8),
    )
    result = partitioned(dagcut, original, "--ops", operators)

    assert [name for name in walked(result) if len(name) > 1] == ["first", "second"]
    assert not any("control_deps" in each for each in result["nodes"])
    dagcut("inline", "out.json", "-o", "back.json")
    assert walked(loaded(tmp_path / "back.json")) == walked(original)


def test_a_flag_spelled_as_a_number_is_a_boolean(dagcut, tmp_path):
    layer = node("FullyConnected", "fc", 0, attrs={"no_bias": "1", "num_hidden": "1"})
    model = saved(tmp_path / "in.json", symbol(node("null", "x"), layer))
    (read,) = api.load(model).nodes

    assert [type(read.attribute(name)) for name in layer["attrs"]] == [bool, int]
    dagcut("convert", model, "out.json")
    assert loaded(tmp_path / "out.json") == loaded(model)


def test_a_plan_holds_the_types(dagcut, tmp_path):
    model = saved(tmp_path / "model.json", ladder())
    types = [{"node": name, "shape": [3, 5], "dtype": "float16"} for name in ("données", "a", "b")]
    given = ("--types", saved(tmp_path / "types.json", types))
    first = dagcut.json("partition", model, *given, "--ops", "sigmoid", "--plan", "plan.json")

    for again in ((), given):
        summary = dagcut.json("apply", model, "plan.json", *again, "-o", "out.json")
        assert summary["boundary_bytes"] == first["boundary_bytes"] == 60


def test_an_old_batch_norm_is_upgraded_inside_a_subgraph(dagcut):
    variables = (node("null", name) for name in ("x", "bn_gamma", "bn_beta"))
    norm = node("BatchNorm", "bn", 0, 1, 2, param={"eps": "0.1"}, attr={"ctx_group": "a"})
    result = partitioned(dagcut, symbol(*variables, norm, version=None), "--ops", "BatchNorm")
    (call,) = fused(result)
    assert input_names(result, call)[3:] == ["bn_moving_mean", "bn_moving_var"]
    assert "__ctx_group__" in str(call["subgraphs"][0]["nodes"][-2])


def test_an_attribute_for_an_input_is_restored_by_inlining(dagcut, tmp_path):
    layer = node("FullyConnected", "fc", 0, attrs={"num_hidden": "2", "weight_lr_mult": "0"})
    original = symbol(node("null", "x"), layer)
    (call,) = fused(partitioned(dagcut, original, "--ops", "FullyConnected"))
    assert "weight_lr_mult" not in call["subgraphs"][0]["nodes"][1]["attrs"]
    dagcut("inline", "out.json", "-o", "back.json")
    assert loaded(tmp_path / "back.json") == original


def test_constraints_see_the_defaults_of_attributes(dagcut, tmp_path):
    (tmp_path / "npu.toml").write_text(
        'name = "npu"\nops = ["Convolution"]\n'
        "[op.Convolution.attributes]\nnum_group = 1\ndilate = [[1, 1]]\n"
    )
    graph = symbol(
        node("null", "x"),
        node("Convolution", "plain", 0, attrs={"kernel": "(3, 3)"}),
        node("Convolution", "grouped", 1, attrs={"kernel": "(3, 3)", "num_group": "2"}),
        node("Convolution", "line", 2, attrs={"kernel": "(3,)"}),
    )
    result = partitioned(dagcut, graph, "--backend", "npu.toml")
    assert [each["name"] for each in result["nodes"]] == ["x", "npu_0", "grouped", "line"]
    assert fused(result)[0]["subgraphs"][0]["nodes"][1] == graph["nodes"][1]


def test_writing_many_subgraphs_takes_little_memory(dagcut, tmp_path):
    chain = [node("AB"[i % 2], f"n{i}", i, attrs={"k": str(i)}) for i in range(4000)]
    model = saved(tmp_path / "in.json", symbol(node("null", "x"), *chain))
    assert dagcut.peak_memory("partition", model, "--ops", "A", "-o", "out.json") < 200 << 20


def test_types_come_from_a_file(dagcut, tmp_path):
    model = saved(tmp_path / "model.json", ladder())
    types = [{"node": name, "shape": [2, 4], "dtype": "float16"} for name in "ab"]
    types.append({"node": "d", "output": 0, "shape": ["N", -1], "dtype": "int8", "stype": "csr"})
    arguments = (model, "--types", saved(tmp_path / "types.json", types))

    assert dagcut.json("partition", model, "--ops", "sigmoid")["unknown_sizes"] == 2
    assert dagcut.json("partition", *arguments, "--ops", "sigmoid")["boundary_bytes"] == 32
    info = dagcut.json("info", *arguments)
    assert info["inputs"] == [{"name": "données", "type": "float32[2,4]"}]
    assert info["outputs"] == [{"name": "d_output", "type": "sparse int8[N,?]"}]
    dagcut("convert", model, "model.dagcut")
    assert dagcut.json("info", "model.dagcut", *arguments[1:]) == info

    saved(tmp_path / "types.json", [{"node": "e"}])
    assert "types.json: [0]: the model has no node 'e'" in dagcut.fails("info", *arguments)


@pytest.mark.parametrize("original", corpus_files("mxnet/*.json"), ids=lambda path: path.stem)
def test_a_partitioned_symbol_reads_back_fused(dagcut, original):
    summary = dagcut.json("partition", original, "--except-ops", "Activation", "-o", "cut.json")
    dagcut("inline", "cut.json", "-o", "back.json")
    assert dagcut.json("info", "cut.json")["fused"] == summary["subgraphs"] > 0
    assert (
        dagcut.json("info", "back.json")["operators"] == dagcut.json("info", original)["operators"]
    )

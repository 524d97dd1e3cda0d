"""Boundaries, metadata, control flow, quantised units, tags and bad input."""

import copy
import operator
import pickle
import traceback

import dagcut
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from dagcut.torch import partition, plan, tag
from graphs import accepting, all_but, assert_same, host_steps, name_of, subgraphs
from torch import nn
from torch.export import export
from torch.fx import symbolic_trace


def largest(x):
    return torch.relu(torch.max(x, dim=0)[0])


def around_sigmoid(x):
    a = torch.relu(x)
    return torch.add(a, torch.sigmoid(a))


def nodes_of(module):
    return {node.name: node for node in module.graph.nodes}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("max relu", "{max_1, getitem, relu}: (x) -> (relu)"),
        ("getitem relu", "{relu}: (getitem) -> (relu)"),
    ],
)
def test_b6_getitem_follows_its_producer(names, expected):
    fused = partition(traced := symbolic_trace(largest), accepting(names))

    assert subgraphs(fused) == [expected]
    assert_same(fused, traced, torch.randn(3, 4))


def test_indexing_a_tensor_is_an_operator_like_any_other():
    traced = symbolic_trace(lambda x: torch.relu(x)[0])

    assert subgraphs(partition(traced, accepting("relu"))) == ["{relu}: (x) -> (relu)"]


def test_a_method_that_returns_less_than_its_operator_is_no_tuple():
    def program(x):
        distinct = x.unique_consecutive()
        distinct.t_()
        return distinct[0]

    fused = partition(symbolic_trace(program), accepting("unique_consecutive"))

    assert host_steps(fused) == ["fused_0", "t_", "getitem"]


def test_nested_tuples_stay_with_their_maker():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(2, 2)

        def forward(self, x):
            return self.lstm(x)[1][0]

    fused = partition(symbolic_trace(Recurrent()), accepting("lstm"))

    assert subgraphs(fused) == ["{lstm, getitem, getitem_1}: (x) -> (getitem_1)"]


def test_inputs_outputs_and_metadata_survive_and_the_original_is_untouched():
    def program(x, unused, y, scale=2):
        a = torch.sub(y, x)
        return {"a": a, "rest": [torch.mul(a, scale), x, None]}

    traced = symbolic_trace(program)
    for node in traced.graph.nodes:
        node.meta["origin"] = node.name
    code = traced.code

    fused = partition(traced, lambda node: True)

    assert subgraphs(fused) == ["{sub, mul}: (y, x, scale) -> (sub, mul)"]
    assert fused(torch.tensor(1), None, y=torch.tensor(3)) == {"a": 2, "rest": [4, 1, None]}
    kept = [*fused.graph.nodes, *fused.fused_0.graph.nodes]
    assert all(n.meta["origin"] == n.name for n in kept if n.name not in ("fused_0", "output"))
    assert traced.code == code and traced.graph.owning_module is traced
    assert not list(traced.children())


class Affine(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.shared = nn.Parameter(torch.randn(4))
        self.own = nn.Parameter(torch.randn(4))

    def forward(self, input):
        return torch.sigmoid(self.linear(input) + self.shared) * self.shared * self.own


def test_a_weight_moves_in_only_if_it_is_accepted_and_no_one_else_reads_it():
    traced = symbolic_trace(Affine())

    moved, passed = partition(traced, all_but("sigmoid")), partition(traced, accepting("mul"))

    assert subgraphs(moved)[1] == "{own, mul, mul_1}: (sigmoid, shared) -> (mul_1)"
    assert subgraphs(passed) == ["{mul, mul_1}: (sigmoid, shared, own) -> (mul_1)"]
    assert moved.fused_1.own is traced.own
    assert_same(moved, traced, torch.randn(4))


def test_a_buffer_that_changes_keeps_one_owner():
    module = nn.Module()
    module.register_buffer("count", torch.zeros(1))
    graph = torch.fx.Graph()
    graph.output(graph.call_method("add_", (graph.get_attr("count"), 1)))
    fused = partition(torch.fx.GraphModule(module, graph), lambda node: True).double()

    fused()

    assert fused.count.item() == 1


@pytest.mark.parametrize(
    "again",
    [
        copy.deepcopy,
        lambda module: pickle.loads(pickle.dumps(module)),
        lambda module: export(module, (torch.ones(4),)).module(),
        symbolic_trace,
    ],
)
def test_the_result_is_an_ordinary_module(again):
    traced, x = symbolic_trace(Affine()), torch.randn(4)

    assert torch.equal(again(partition(traced, all_but("sigmoid")))(x), traced(x))


def test_an_exported_program_still_checks_its_inputs():
    model, x = Affine(), torch.randn(4)

    fused = partition(export(model, (x,)), lambda node: True)

    assert torch.equal(fused(x), model(x))
    with pytest.raises((AssertionError, RuntimeError), match=r"size|shape"):
        fused(torch.randn(1))


def test_a_plan_says_why_nodes_are_apart():
    nodes = nodes_of(traced := symbolic_trace(around_sigmoid))

    planned = plan(traced, accepting("relu add"))

    assert planned.lower_bound == 2
    assert planned.why_apart(nodes["relu"], nodes["add"]).path == list(nodes.values())[1:4]
    assert plan(traced, lambda node: True).why_apart(nodes["relu"], nodes["add"]) is None


def test_limits_and_units_reach_the_planner():
    nodes = nodes_of(traced := symbolic_trace(around_sigmoid))
    unit = [nodes["sigmoid"], nodes["add"]]

    assert len(subgraphs(partition(traced, lambda node: True, max_nodes=1))) == 3
    assert host_steps(partition(traced, all_but("add"), units=[unit])) == [
        "fused_0",
        "sigmoid",
        "add",
    ]


def test_a_large_value_is_kept_off_the_boundary():
    class Sides(nn.Module):
        def forward(self, x, wide):
            return x.relu().sigmoid() + x.repeat(99).neg()[:1] * wide.sum(0, keepdim=True)

    planned = plan(export(Sides(), (torch.ones(1), torch.ones(99))), all_but("sigmoid"))

    crossing = [node.meta["val"].numel() for each in planned.subgraphs for node in each.outputs]
    assert len(planned.subgraphs) == 2 and max(crossing) == 1


class Branches(nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x.relu().sigmoid(), lambda x: x.neg(), (x,))


@pytest.fixture(scope="module")
def branches():
    return export(Branches(), (torch.ones(2),))


def test_control_flow_is_taken_whole_or_its_bodies_are_partitioned(branches):
    whole, entered = partition(branches, lambda node: True), partition(branches, all_but("sigmoid"))

    assert host_steps(whole) == ["_guards_fn", "fused_0"]
    assert "cond" in host_steps(entered)
    assert host_steps(entered.true_graph_0) == ["fused_0", "sigmoid"]
    with torch.no_grad():
        for x in (torch.ones(2), -torch.ones(2)):
            assert torch.equal(whole(x), entered(x))
            assert torch.equal(whole(x), x.sigmoid() if x.sum() > 0 else -x)


def test_tags_in_bodies_are_distinct(branches):
    tags = tag(branches, accepting("relu neg sum"))

    assert [[name_of(node) for node in nodes] for nodes in tags.values()] == [
        ["sum"],
        ["relu"],
        ["neg"],
    ]


def test_tags_include_constants_but_not_state_that_changes():
    class Counting(Affine):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.zeros(4))

        def forward(self, x):
            return super().forward(x) * self.count.add_(1)

    writing = export(Counting(), (torch.ones(4),))
    for program in (writing, writing.run_decompositions({})):
        code = program.graph_module.code
        tag(program, lambda node: True, prefix="stale")

        tags = tag(program, all_but("sigmoid"))

        found = {name: node.meta.get("delegation_tag") for name, node in nodes_of(program).items()}
        assert list(tags) == ["tag0", "tag1"]
        assert [found[name] for name in ("p_linear_weight", "p_shared", "linear")] == ["tag0"] * 3
        assert [found[name] for name in ("p_own", "mul")] == ["tag1"] * 2
        assert [found[name] for name in ("x", "b_count", "sigmoid", "output")] == [None] * 4
        assert program.graph_module.code == code


def quantised_graph(program):
    def q(x):
        return torch.ops.quantized_decomposed.quantize_per_tensor(x, 0.1, 0, -128, 127, torch.int8)

    def dq(x):
        return torch.ops.quantized_decomposed.dequantize_per_tensor(
            x, 0.1, 0, -128, 127, torch.int8
        )

    return symbolic_trace(lambda x, w: program(q, dq, x, w))


def members(fused):
    return [
        " ".join(name_of(node).removesuffix("uantize_per_tensor") for node in calls)
        for child in fused.children()
        if (calls := [node for node in child.graph.nodes if node.op.startswith("call_")])
    ]


def int8(*shape):
    return torch.randint(-9, 9, shape, dtype=torch.int8)


def test_quantise_and_dequantise_go_where_their_operator_goes():
    def program(q, dq, x, w):
        weight = dq(w)
        return q(torch.relu(torch.matmul(dq(q(torch.sigmoid(torch.neg(x)))), weight)))

    traced = quantised_graph(program)

    fused = partition(traced, accepting("neg matmul relu"), quantised=True)

    assert members(fused) == ["neg", "deq deq matmul relu q"]
    assert members(partition(traced, all_but("sigmoid matmul"), quantised=True)) == ["neg", "q"]
    assert_same(fused, traced, torch.randn(2, 2), int8(2, 2))


def test_a_shared_dequantise_is_copied_for_each_reader():
    def program(q, dq, x, w):
        shared = dq(w)
        return q(torch.tanh(shared)), q(torch.neg(shared))

    fused = partition(traced := quantised_graph(program), accepting("tanh"), quantised=True)

    assert members(fused) == ["deq tanh q"]
    assert_same(fused, traced, torch.ones(1), int8(4))


def test_a_quantised_unit_that_a_write_interrupts_stays_on_the_host():
    def program(q, dq, x, w):
        early = dq(w)
        return q(torch.add(early, w.neg_()))

    fused = partition(traced := quantised_graph(program), accepting("add"), quantised=True)

    assert members(fused) == []
    assert_same(fused, traced, torch.ones(1), int8(4))


def test_an_exception_in_the_test_of_support_arrives_as_itself():
    def supported(node):
        return operator.truediv(1, 0)

    with pytest.raises(ZeroDivisionError) as caught:
        partition(symbolic_trace(largest), supported)

    assert traceback.extract_tb(caught.tb)[-1].name == "supported"


def test_bad_input_raises_typed_errors():
    nodes = nodes_of(traced := symbolic_trace(around_sigmoid))
    stranger = nodes_of(symbolic_trace(largest))["relu"]
    for error, message, options in [
        (TypeError, "GraphModule", {"program": nn.ReLU()}),
        (TypeError, "callable", {"supported": {"relu"}}),
        (TypeError, "no option 'most_nodes'", {"most_nodes": 3}),
        (TypeError, "Node", {"units": [["relu"]]}),
        (dagcut.UsageError, "not in this graph", {"units": [[stranger]]}),
        (dagcut.UsageError, "grouping", {"grouping": "most"}),
        (dagcut.UsageError, "prefix", {"prefix": "a.b"}),
        (dagcut.CycleError, "sigmoid", {"units": [[nodes["relu"], nodes["add"]]]}),
    ]:
        with pytest.raises(error, match=message):
            dagcut.torch.partition(
                **{"program": traced, "supported": all_but("sigmoid"), **options}
            )

"""The stand-in for torch's CapabilityBasedPartitioner, beside the original."""

import inspect
import random

import dagcut
import pytest
import torch
from dagcut.torch import partitioner as ours
from graphs import accepting, all_but, assert_same, host_steps, subgraphs
from torch.fx import Graph, GraphModule, symbolic_trace
from torch.fx.passes.infra import partitioner as theirs
from torch.fx.passes.operator_support import create_op_support

aten = torch.ops.aten


def partitioner(implementation, module, supported, **options):
    support = create_op_support(
        lambda submodules, node: node.op == "call_function" and supported(node)
    )
    return implementation.CapabilityBasedPartitioner(module, support, **options)


def names(partitions):
    return sorted(sorted(node.name for node in partition.nodes) for partition in partitions)


def test_the_constructor_and_methods_are_torchs():
    def interface(implementation):
        methods = inspect.getmembers(implementation.CapabilityBasedPartitioner, inspect.isfunction)
        return {
            name: [
                (each.name, each.default) for each in inspect.signature(method).parameters.values()
            ]
            for name, method in methods
            if name == "__init__" or not name.startswith("_")
        }

    assert interface(ours) == interface(theirs)


def tangle(seed):
    rng, graph = random.Random(seed), Graph()
    nodes = [graph.placeholder("x")]
    for _ in range(40):
        target = rng.choices([aten.add.Tensor, aten.maximum.default], [3, 1])[0]
        nodes.append(graph.call_function(target, tuple(rng.choices(nodes[-8:], k=2))))
    graph.output(tuple(node for node in nodes if not node.users))
    return GraphModule({}, graph)


@pytest.mark.parametrize("seed", range(10))
def test_there_are_no_more_partitions_than_torchs_and_each_can_fuse_the_others(seed):
    counts = []
    for proposer, fuser in ((ours, theirs), (theirs, ours)):
        module = tangle(seed)
        proposing = partitioner(
            proposer, module, accepting("add"), allows_single_node_partition=True
        )
        partitions = proposing.propose_partitions()
        counts.append(len(partitions))

        assert partitioner(fuser, module, accepting("add")).fuse_partitions(partitions) is module
        assert len(subgraphs(module)) == len(partitions)
        assert_same(module, tangle(seed), torch.randn(4))
    assert counts[0] <= counts[1]


def stages(x):
    a = torch.sigmoid(torch.relu(x))
    b = torch.sigmoid(torch.t(torch.neg(torch.t(torch.abs(torch.t(torch.t(a)))))))
    c = torch.sigmoid(torch.sort(b)[0])
    d = torch.sigmoid(torch.t(torch.cos(c)))
    return torch.sin(d), torch.tan(d)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"allows_single_node_partition": True},
        {"non_compute_ops": ["torch.t"]},
        {"allowed_single_node_partition_ops": ["torch.relu"]},
        {"skip_horizontal_fusion": True, "allows_single_node_partition": True},
    ],
)
def test_options_and_bookends_mean_what_they_do_in_torch(options):
    def outcome(implementation):
        made = partitioner(implementation, symbolic_trace(stages), all_but("sigmoid"), **options)
        partitions = made.propose_partitions()
        proposed = names(partitions)
        made.remove_bookend_non_compute_ops(partitions)
        return proposed, names(partitions)

    assert outcome(ours) == outcome(theirs)


def test_names_follow_the_list_of_partitions_and_bad_lists_change_nothing():
    module = symbolic_trace(lambda x: torch.neg(torch.sigmoid(torch.relu(x))))
    _, relu, _, neg, _ = module.graph.nodes
    made, code = partitioner(ours, module, all_but("sigmoid")), module.code

    with pytest.raises(dagcut.CycleError, match="sigmoid"):
        made.fuse_partitions([ours.Partition(0, [relu, neg])])
    with pytest.raises(dagcut.UsageError, match="in two partitions"):
        made.fuse_partitions([ours.Partition(0, [relu]), ours.Partition(1, [relu])])
    assert module.code == code

    made.fuse_partitions([ours.Partition(0, [neg]), ours.Partition(1, [relu])], prefix="npu")
    assert host_steps(module) == ["npu1", "sigmoid", "npu0"]


def test_an_exported_signature_follows_the_outputs():
    program = torch.export.export(torch.nn.Linear(2, 2), (torch.ones(2),))
    module, signature = program.graph_module, program.graph_signature

    with module._set_replace_hook(signature.get_replace_hook()):
        partitioner(
            ours, module, all_but(""), allows_single_node_partition=True
        ).partition_and_fuse()

    assert signature.user_outputs == ("fused_0",)
    assert [node.name for node in module.graph.nodes][:3] == ["p_weight", "p_bias", "input"]

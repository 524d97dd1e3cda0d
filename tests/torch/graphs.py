"""Builds small graphs, and describes what became of them."""

import copy

import torch
from torch.fx import GraphModule


def name_of(node):
    """`relu` for each spelling of it."""
    return getattr(node.target, "__name__", node.target).partition(".")[0]


def accepting(names):
    return lambda node: name_of(node) in names.split()


def all_but(names):
    return lambda node: name_of(node) not in names.split()


def subgraphs(fused, prefix="fused_"):
    """Each as `{members}: (inputs) -> (outputs)`, in running order."""
    described = []
    for call in fused.graph.find_nodes(op="call_module"):
        if call.target.startswith(prefix):
            graph = fused.get_submodule(call.target).graph
            members = [node for node in graph.nodes if node.op not in ("placeholder", "output")]
            inputs = graph.find_nodes(op="placeholder")
            outputs = graph.output_node().all_input_nodes
            texts = (", ".join(node.name for node in nodes) for nodes in (members, inputs, outputs))
            described.append("{{{}}}: ({}) -> ({})".format(*texts))
    return described


def host_steps(fused):
    return [node.name for node in fused.graph.nodes if node.op.startswith("call_")]


@torch.no_grad()
def observe(module, *inputs):
    """All that a seeded run on copies shows: its results, and its inputs and buffers afterwards."""
    module, inputs = copy.deepcopy((module, inputs))
    torch.manual_seed(0)
    results = module(*inputs)
    buffers = {id(buffer): buffer for buffer in module.buffers()}
    return (
        results,
        inputs,
        sorted(float(buffer.sum()) for buffer in buffers.values()),
        torch.rand(1),
    )


def assert_same(fused, original, *inputs):
    if isinstance(fused, GraphModule):
        fused.graph.lint()
    actual, expected = observe(fused, *inputs), observe(original, *inputs)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)

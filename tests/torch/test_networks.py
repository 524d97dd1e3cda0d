"""Whole networks, exported and compiled, against eager."""

import copy

import pytest
import torch
from dagcut.torch import backend, partition
from graphs import all_but, assert_same, name_of, subgraphs
from networks import Gpt2, resnet18
from torch.export import Dim, export


@pytest.fixture(scope="module")
def resnet():
    return resnet18()


def test_exported_resnet18_gives_eagers_results(resnet):
    x = torch.randn(2, 3, 32, 32)
    program = export(resnet.eval(), (x,))

    fused = partition(program, all_but("add_"))

    assert sum(weight.numel() for weight in resnet.parameters()) == 11_689_512
    assert len(subgraphs(fused)) == 9
    assert torch.equal(fused(x), resnet(x))


def test_traced_resnet18_updates_its_statistics_as_eager_does(resnet):
    fused = partition(torch.fx.symbolic_trace(resnet.train()), all_but("add"))

    assert len(subgraphs(fused)) == 9
    assert_same(fused, resnet, torch.randn(2, 3, 32, 32))


@pytest.mark.parametrize("training", [False, True])
def test_exported_gpt2_gives_eagers_results_at_another_length(training):
    model = Gpt2(layers=2).train(training)
    program = export(model, (torch.randint(100, (2, 8)),), dynamic_shapes=({1: Dim.AUTO},))
    ids = torch.randint(100, (2, 5))

    fused = partition(program, all_but("scaled_dot_product_attention dropout"))

    assert len(subgraphs(fused)) == 7
    torch.manual_seed(1)
    expected = model(ids)
    torch.manual_seed(1)
    torch.testing.assert_close(fused(ids), expected, rtol=0, atol=0)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_training_step_gives_the_same_gradients(dynamic):
    ran = set()

    def compile_subgraph(subgraph, examples):
        def run(*inputs):
            assert [isinstance(x, torch.Tensor) for x in inputs] == [
                isinstance(x, torch.Tensor) for x in examples
            ]
            ran.update(name_of(node) for node in subgraph.graph.nodes if node.op != "placeholder")
            return subgraph(*inputs)

        return run

    def gradients(model, call):
        torch.manual_seed(1)
        call(ids)["logits"].square().mean().backward()
        return [weight.grad for weight in model.parameters()]

    ids, eager = torch.randint(100, (2, 8)), Gpt2(layers=1)
    twin = copy.deepcopy(eager)
    made = backend(all_but("gelu gelu_backward addmm"), compile_subgraph)
    torch.compiler.reset()

    actual = gradients(twin, torch.compile(twin, backend=made, fullgraph=True, dynamic=dynamic))

    torch.testing.assert_close(actual, gradients(eager, eager))
    assert {"native_layer_norm", "native_layer_norm_backward"} <= ran and "gelu" not in ran

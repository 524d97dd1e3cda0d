"""Makes a torch.compile backend from a support test and a compiler of subgraphs."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from torch import nn
from torch.fx import GraphModule

from dagcut import _checks
from dagcut.torch._calls import NodeTest, example_of
from dagcut.torch.fusing import fuse
from dagcut.torch.planning import Options, Plan, check_arguments, plan

Compiler = Callable[[GraphModule, list[Any]], Callable[..., Any]]


def backend(
    supported: NodeTest,
    compile: Compiler,
    *,
    decompositions: Mapping[Any, Callable[..., Any]] | None = None,
    **options: Unpack[Options],
) -> Compiler:
    """For `torch.compile(model, backend=...)`. It partitions the forward and the backward graph.

    `supported` sees ATen operators, after `decompositions`, in graphs that write nothing in place.
    `compile(subgraph, example_inputs)` gets fake tensors, and returns a function that takes the
    subgraph's inputs and returns a tuple of its outputs. All other nodes run eagerly.
    """
    # Importing dynamo takes seconds, which those who only partition need not wait.
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch._aot_autograd.utils import make_boxed_func

    check_arguments(supported, options)
    _checks.function("compile", compile)

    def compile_graph(module: GraphModule, _example_inputs: list[Any]) -> Any:
        planned = plan(module, supported, **options)
        fused = fuse(planned, always_return_tuple=True)
        _compile_subgraphs(planned, fused, compile)
        return make_boxed_func(fused.forward)

    return aot_autograd(fw_compiler=compile_graph, decompositions=decompositions)


class _Compiled(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function
        self.takes_a_list = getattr(function, "_boxed_call", False)

    def forward(self, *inputs: Any) -> Any:
        return self.function(list(inputs)) if self.takes_a_list else self.function(*inputs)


def _compile_subgraphs(planned: Plan, fused: GraphModule, compile: Compiler) -> None:
    originals = dict(planned.graph_module.named_children())
    for name, child in list(fused.named_children()):
        if not isinstance(child, GraphModule):
            continue
        if name in planned.bodies:
            _compile_subgraphs(planned.bodies[name], child, compile)
        elif name not in originals:
            examples = list(map(example_of, child.graph.find_nodes(op="placeholder")))
            compiled = compile(child, examples)
            _checks.function("what compile returns", compiled)
            fused.add_module(name, _Compiled(compiled))

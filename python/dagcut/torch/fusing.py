"""Replaces each subgraph of a plan with a call of a module."""

import copy
import operator
from collections.abc import Callable, Iterator
from itertools import count
from typing import Unpack

from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule, Node
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.node import Argument, Target, map_arg

from dagcut import _checks
from dagcut.errors import UsageError
from dagcut.torch._calls import NodeTest, example_of
from dagcut.torch._indexed import IndexedGraph
from dagcut.torch._quantised import duplicate_shared_dequantise
from dagcut.torch.planning import Options, Plan, Subgraph, check_arguments, graph_module_of, plan


def partition(
    program: GraphModule | ExportedProgram,
    supported: NodeTest,
    *,
    prefix: str = "fused_",
    always_return_tuple: bool = False,
    **options: Unpack[Options],
) -> GraphModule:
    """A new module that calls a submodule `fused_0`, `fused_1`... in place of each subgraph.

    It shares the weights of `program`, which is left as it is. For an ExportedProgram, it is called
    as `program.module()` is.
    """
    check_arguments(supported, options)
    module = program.module() if isinstance(program, ExportedProgram) else graph_module_of(program)
    if options.get("quantised") and "units" not in options:
        module = _with_own_dequantise_nodes(module, options.get("pure"))
    return fuse(plan(module, supported, **options), prefix, always_return_tuple)


def fuse(plan: Plan, prefix: str = "fused_", always_return_tuple: bool = False) -> GraphModule:
    """The second half of `partition`."""
    module = _sharing_state(_checks.expect("plan", plan, Plan).graph_module)
    for name, inner in plan.bodies.items():
        if "." not in name:  # Only the outermost table of submodules is the new module's own.
            module.add_module(name, fuse(inner, prefix, always_return_tuple))
    names = free_names(module, plan.graph_module.graph, prefix)
    rewrite(module, plan, [next(names) for _ in plan.subgraphs], always_return_tuple)
    return module


def free_names(module: GraphModule, graph: Graph, prefix: str) -> Iterator[str]:
    """Each can name both a node and a submodule."""
    if not f"{_checks.expect('prefix', prefix, str)}0".isidentifier() or not prefix.isascii():
        raise UsageError(f"the prefix {prefix!r} cannot start a name", "use letters, digits and _")
    taken = {node.name for node in graph.nodes}.union(dir(module))
    return (name for number in count() if (name := f"{prefix}{number}") not in taken)


def rewrite(module: GraphModule, plan: Plan, names: list[str], always_return_tuple: bool) -> None:
    """Gives `module` the fused graph, and a submodule under each name. All is built beforehand."""
    host = _Copier()
    host.graph._codegen = copy.copy(plan.graph_module.graph._codegen)
    submodules = {}
    next_name = iter(names)
    for step in plan.steps():
        if isinstance(step, Node):
            host.copy(step)
            continue
        name = next(next_name)
        is_tuple = always_return_tuple or len(step.outputs) > 1
        submodules[name] = _submodule(plan, step, name, is_tuple)
        host.call(name, step, is_tuple)

    # An exported program's signature follows names by these. torch calls them with keywords.
    hooks: list[Callable[..., object]] = module._replace_hooks
    for hook in hooks:
        for user in plan.graph_module.graph.find_nodes(op="output"):
            for result in user.all_input_nodes:
                hook(old=result, new=host.copy_of[result].name, user=user)
    module.graph = host.graph
    # Setting the graph would mark these for compiling again, so they come after it.
    for name, submodule in submodules.items():
        module.add_module(name, submodule)


class _Copier:
    """Builds a new graph from the nodes of another, keeping their names and metadata."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.copy_of: dict[Node, Node] = {}

    def copy(self, node: Node) -> None:
        new = self._stand_in(node, node.op, node.target)
        self._connect(new, node.args, node.kwargs)

    def placeholder(self, node: Node) -> None:
        self._stand_in(node, "placeholder", node.name)

    def output(self, results: tuple[Node, ...] | Node) -> None:
        self._connect(self.graph.create_node("output", "output"), (results,), {})

    def call(self, name: str, subgraph: Subgraph, is_tuple: bool) -> None:
        call = self.graph.create_node("call_module", name, name=name)
        self._connect(call, tuple(subgraph.inputs), {})
        if not is_tuple:
            call.meta.update(subgraph.outputs[0].meta)
            self.copy_of[subgraph.outputs[0]] = call
            return
        call.meta["val"] = tuple(map(example_of, subgraph.outputs))
        for index, result in enumerate(subgraph.outputs):
            item = self._stand_in(result, "call_function", operator.getitem)
            item._update_args_kwargs((call, index), {})

    def _stand_in(self, node: Node, op: str, target: Target) -> Node:
        new = self.graph.create_node(op, target, name=node.name, type_expr=node.type)
        if new.name != node.name:  # Export gives names that fx would not, such as `input`.
            new.name = node.name
            self.graph._graph_namespace._rename_object(new, node.name)
        new.meta.update(node.meta)
        self.copy_of[node] = new
        return new

    def _connect(self, new: Node, args: tuple[Argument, ...], kwargs: dict[str, Argument]) -> None:
        """Apart from `create_node`, which would spend most of its time vetting the arguments."""
        copy_of = self.copy_of.__getitem__
        new._update_args_kwargs(map_arg(args, copy_of), map_arg(kwargs, copy_of) if kwargs else {})


def _submodule(plan: Plan, subgraph: Subgraph, name: str, is_tuple: bool) -> GraphModule:
    body = _Copier()
    for node in subgraph.inputs:
        body.placeholder(node)
    for node in subgraph.nodes:
        body.copy(node)
    body.output(tuple(subgraph.outputs) if is_tuple else subgraph.outputs[0])
    # Its Python code is generated when it first runs. One that a backend compiles never needs any.
    module = _LazyGraphModule(plan.graph_module, body.graph, name)
    if not plan._graph.calls.with_effects.keys().isdisjoint(subgraph.nodes):
        vars(module)["_is_impure"] = True  # So that eliminate_dead_code keeps the call.
    return module


def _sharing_state(module: GraphModule) -> GraphModule:
    """A module of the same class, weights, submodules and hooks, which still needs a graph."""
    twin = type(module).__new__(type(module))
    type(twin).__name__ = type(module).__name__
    for key, value in vars(module).items():
        if key not in ("_graph", "forward"):
            vars(twin)[key] = copy.copy(value) if isinstance(value, dict | list | set) else value
    return twin


def _with_own_dequantise_nodes(module: GraphModule, pure: NodeTest | None) -> GraphModule:
    effects = IndexedGraph(module, pure=pure).effects
    copier = _Copier()
    copier.graph._codegen = module.graph._codegen
    for node in module.graph.nodes:
        copier.copy(node)
    written = {new for node, new in copier.copy_of.items() if effects.is_written(node)}
    duplicate_shared_dequantise(copier.graph, written.__contains__)
    twin = _sharing_state(module)
    twin.graph = copier.graph
    return twin

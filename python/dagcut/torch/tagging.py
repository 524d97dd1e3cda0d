"""Writes a plan into the metadata of nodes, as ExecuTorch's partitioners do."""

from collections.abc import Iterator
from typing import Unpack

from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from dagcut import _checks
from dagcut.torch._calls import NodeTest
from dagcut.torch.planning import Options, Plan, plan


def tag(
    program: GraphModule | ExportedProgram,
    supported: NodeTest,
    *,
    key: str = "delegation_tag",
    prefix: str = "tag",
    **options: Unpack[Options],
) -> dict[str, list[Node]]:
    """Sets `node.meta[key]` on the nodes of each subgraph, clears it on others, and lists them.

    A parameter, buffer or constant gets the tag of the first subgraph that reads it, unless the
    program changes it. The graph itself is left as it is.
    """
    _checks.expect("key", key, str)
    _checks.expect("prefix", prefix, str)
    scopes = list(_with_bodies(plan(program, supported, **options)))
    mutated = _mutated_inputs(program) if isinstance(program, ExportedProgram) else set()

    tagged: dict[str, list[Node]] = {}
    for scope in scopes:
        graph = scope._graph
        for node in graph.nodes:
            node.meta.pop(key, None)
        constants = {
            node
            for node in graph.state + graph.attributes
            if node.name not in mutated and not graph.effects.is_written(node)
        }
        for subgraph in scope.subgraphs:
            owned = [node for node in subgraph.inputs if node in constants]
            constants.difference_update(owned)
            tagged[f"{prefix}{len(tagged)}"] = owned + subgraph.nodes
    for name, nodes in tagged.items():
        for node in nodes:
            node.meta[key] = name
    return tagged


def _with_bodies(outer: Plan) -> Iterator[Plan]:
    yield outer
    for body in outer.bodies.values():
        yield from _with_bodies(body)


def _mutated_inputs(program: ExportedProgram) -> set[str]:
    """A functional program changes its state by returning the new values."""
    signature = program.graph_signature
    changed = {*signature.buffers_to_mutate.values(), *signature.parameters_to_mutate.values()}
    return {spec.arg.name for spec in signature.input_specs if spec.target in changed}

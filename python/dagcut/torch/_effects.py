"""The order that a graph's effects need, beyond what its data edges give."""

import operator
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import nn
from torch.fx import GraphModule, Node

from dagcut.torch._behaviour import Behaviour, Returns
from dagcut.torch._calls import CALLS, Calls, example_of, fetch

# Places that are not one node's result.
_ARGUMENTS = "the graph's arguments, any two of which may overlap"
_GENERATOR = "the state of the random number generators"
_WORLD = "what can be seen from outside"
_MODE = "grad mode, autocast and the like"


class Memory:
    """Sets of values that may share memory at any time. A set is named by one of its members."""

    def __init__(self, module: GraphModule, calls: Calls, state: Collection[Node]) -> None:
        self._parent: dict[Hashable, Hashable] = {}
        self.state_of: dict[Node, list[Hashable]] = {}
        """The parameters and buffers that each call of a module reads."""
        outside: list[Hashable] = [_ARGUMENTS]
        sequences: set[Node] = set()
        for node in calls.nodes:
            if node.op in CALLS:
                behaviour = calls.behaviour(node)
                sources = [each for alias in behaviour.aliases for each in alias.nodes_in(node)]
                if _joins_sequences(node, sequences):
                    sources = node.all_input_nodes
                    sequences.add(node)
                elif behaviour.returns is not Returns.TENSOR or _picks_from(node, sequences):
                    sequences.add(node)
                self._unite(node, sources)
                if node.op == "call_module":
                    outside += self._note_state(node, fetch(module, node), behaviour)
            elif node.op == "get_attr":
                self._unite(node, _storages(fetch(module, node)))
                outside.append(node)
            elif node.op == "placeholder":
                self._unite(node, _storages(example_of(node)))
                self._unite(node, [] if node in state else [_ARGUMENTS])
                outside.append(node)
        self.outside = set(map(self.place_of, outside))
        """The sets that outlive a call of the graph."""

    def place_of(self, value: Hashable) -> Hashable:
        parent = self._parent
        while (above := parent.get(value)) is not None:
            parent[value] = parent.get(above, above)
            value = parent[value]
        return value

    def _unite(self, value: Hashable, others: Iterable[Hashable]) -> None:
        for other in others:
            ours, theirs = self.place_of(value), self.place_of(other)
            if ours != theirs:
                self._parent[ours] = theirs

    def _note_state(self, node: Node, called: nn.Module, behaviour: Behaviour) -> list[Hashable]:
        state = self.state_of[node] = _storages(called)
        if behaviour.aliases:
            self._unite(node, state)
        return state


def _storages(value: Any) -> list[Hashable]:
    if isinstance(value, nn.Module):
        tensors = (*value.parameters(), *value.buffers())
        return [id(value), *(storage for tensor in tensors for storage in _storages(tensor))]
    is_tensor = isinstance(value, torch.Tensor) and not nn.parameter.is_lazy(value)
    if is_tensor and torch._C._has_storage(value):
        return [value.untyped_storage()._cdata]
    return [] if value is None else [id(value)]


def _joins_sequences(node: Node, sequences: set[Node]) -> bool:
    """`+` and `*` make a new tensor of tensors, but keep the items of tuples."""
    return node.target in (operator.add, operator.iadd, operator.mul) and any(
        isinstance(each, tuple | list) or (isinstance(each, Node) and each in sequences)
        for each in node.args
    )


def _picks_from(node: Node, sequences: set[Node]) -> bool:
    """Whether it takes a slice of what may be a tuple."""
    if node.target is not operator.getitem:
        return False
    source, key = node.args
    return isinstance(key, slice) and isinstance(source, Node) and source in sequences


class Effects:
    """Orders each write after the earlier uses of its memory, and before the later ones.

    Drawing a random number, an impure call and a change of mode are writes too, each to a place of
    its own. A projection touches no memory. Time and edges are linear in the graph.
    """

    def __init__(
        self,
        module: GraphModule,
        calls: Calls,
        projections: Mapping[Node, Node],
        state: Collection[Node],
    ) -> None:
        self.order_edges: list[tuple[Node, Node]] = []
        self._written: set[Hashable] = set()
        if not calls.with_effects:
            return
        self._memory = Memory(module, calls, state)
        writes = {node: self._writes(node, does) for node, does in calls.with_effects.items()}
        self._written.update(*writes.values())

        last_writer: dict[Hashable, Node] = {}
        readers: defaultdict[Hashable, list[Node]] = defaultdict(list)
        for node in calls.nodes:
            if node.op not in CALLS or node in projections:
                continue
            own = writes.get(node, {})
            earlier: list[Node] = []
            for place in {**dict.fromkeys(self._reads(node, own)), **own}:
                if place not in self._written:
                    continue
                if place in last_writer:
                    earlier.append(last_writer[place])
                if place in own:
                    earlier += readers.pop(place, ())
                    last_writer[place] = node
                else:
                    readers[place].append(node)
            self.order_edges += ((before, node) for before in dict.fromkeys(earlier))

    def is_written(self, node: Node) -> bool:
        """Whether any call may change this node's value."""
        return bool(self._written) and self._memory.place_of(node) in self._written

    def _writes(self, node: Node, does: Behaviour) -> dict[Hashable, None]:
        values: list[Hashable] = [
            each for written in does.writes for each in written.nodes_in(node)
        ]
        if does.writes_state:
            values += self._memory.state_of.get(node, ())
        flags = {_GENERATOR: does.random, _WORLD: does.impure, _MODE: does.barrier}
        values += (place for place, is_written in flags.items() if is_written)
        return dict.fromkeys(map(self._memory.place_of, values))

    def _reads(self, node: Node, writes: Collection[Hashable]) -> Iterator[Hashable]:
        memory = self._memory
        yield _MODE
        yield from map(memory.place_of, node.all_input_nodes)
        yield from map(memory.place_of, memory.state_of.get(node, ()))
        # So that a failed check leaves the caller's tensors as it would have.
        if not memory.outside.isdisjoint(writes):
            yield _WORLD

"""Writes, aliases, random numbers and modes keep their order."""

import operator
import random

import pytest
import torch
from dagcut.torch import CapabilityBasedPartitioner, partition, plan
from graphs import accepting, all_but, assert_same, host_steps, subgraphs
from torch import nn
from torch.fx import Graph, GraphModule, symbolic_trace
from torch.nn import functional

aten = torch.ops.aten


def test_e1_a_write_on_the_host():
    def program(x, y):
        a = torch.relu(x)
        b = torch.sigmoid(a)
        a.add_(y)
        return b, torch.neg(a)

    fused = partition(traced := symbolic_trace(program), accepting("relu neg"))

    assert subgraphs(fused) == ["{relu}: (x) -> (relu)", "{neg}: (relu) -> (neg)"]
    assert host_steps(fused) == ["fused_0", "sigmoid", "add_", "fused_1"]
    assert_same(fused, traced, torch.randn(4), torch.randn(4))


def test_e2_writes_inside_a_subgraph():
    def program(x):
        a = torch.clone(x)
        a.fill_(2)
        b = torch.neg(a)
        a.fill_(3)
        return a, b

    fused = partition(symbolic_trace(program), lambda node: True)

    assert subgraphs(fused) == ["{clone, fill_, neg, fill__1}: (x) -> (clone, neg)"]
    assert [result.tolist() for result in fused(torch.zeros(2))] == [[3, 3], [-2, -2]]


def same_tensor(x):
    return x


def halve(x):
    x.mul_(0.5)


@torch.library.custom_op("dagcut_test::accumulate", mutates_args=["total"])
def accumulate(term: torch.Tensor, total: torch.Tensor) -> None:
    total.add_(term)


@torch.library.custom_op("dagcut_test::count", mutates_args=["total"])
def count(training: bool, total: torch.Tensor) -> None:
    total.add_(1)


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.clip = nn.Hardtanh(inplace=True)
        self.identity = nn.Identity()
        self.dropout = nn.Dropout()
        self.idle_dropout = nn.Dropout().eval()
        self.norm = nn.BatchNorm1d(4)
        self.nested = nn.Sequential(nn.Flatten(), nn.ReLU(inplace=True))
        self.register_buffer("state", torch.randn(4, 4))
        self.register_buffer("mean", torch.zeros(4))
        self.register_buffer("variance", torch.ones(4))


def item(graph, index, source):
    return graph.call_function(operator.getitem, (source, index))


def call(graph, target, *args, **kwargs):
    create = graph.call_method if isinstance(target, str) else graph.call_function
    return create(target, args, kwargs)


def norm(g, target, a, *rest):
    return call(g, target, a, g.get_attr("mean"), g.get_attr("variance"), None, None, *rest)


# Each adds nodes that read `a` and `b`, and gives the one that holds a 4x4 result, if any.
FRESH = [
    lambda g, a, b: call(g, torch.sin, a),
    lambda g, a, b: call(g, operator.add, a, b),
    lambda g, a, b: call(g, aten.sub.Tensor, a, b),
    lambda g, a, b: call(g, "clone", a),
    lambda g, a, b: call(g, torch.roll, a, 1),
    lambda g, a, b: call(g, functional.max_pool1d, a, 1),
    lambda g, a, b: item(g, 0, call(g, torch.sort, a)),
    lambda g, a, b: call(g, torch.add, a, g.get_attr("mean")),
    lambda g, a, b: call(g, torch.add, a, g.get_attr("norm.running_mean")),
]
VIEWS = [
    lambda g, a, b: call(g, "t", a),
    lambda g, a, b: call(g, aten.view.default, a, [4, 4]),
    lambda g, a, b: call(g, torch.reshape, input=a, shape=(4, 4)),
    lambda g, a, b: call(g, getattr, a, "T"),
    lambda g, a, b: call(g, "float", a),
    lambda g, a, b: call(g, "type_as", a, b),
    lambda g, a, b: call(g, "contiguous", a),
    lambda g, a, b: call(g, operator.pos, a),
    lambda g, a, b: call(g, torch.einsum, "ij->ji", a),
    lambda g, a, b: call(g, functional.dropout, a, training=False),
    lambda g, a, b: call(g, aten.dropout.default, a, 0.5, False),
    lambda g, a, b: call(g, aten._unsafe_view.default, call(g, "contiguous", a), [4, 4]),
    lambda g, a, b: call(g, same_tensor, a),
    lambda g, a, b: item(g, slice(None), a),
    lambda g, a, b: item(g, 0, call(g, torch.split, a, 4)),
    lambda g, a, b: item(g, 1, call(g, operator.add, call(g, "split", a, 4), (b,))),
    lambda g, a, b: g.call_module("identity", (a,)),
    lambda g, a, b: g.call_module("idle_dropout", (a,)),
    lambda g, a, b: g.get_attr("state"),
]
WRITES = [
    lambda g, a, b: call(g, "add_", a, 1),
    lambda g, a, b: call(g, torch.neg_, a),
    lambda g, a, b: call(g, aten.mul_.Tensor, a, 0.5),
    lambda g, a, b: call(g, aten.cos_, a),
    lambda g, a, b: call(g, operator.isub, a, 1),
    lambda g, a, b: call(g, torch.cos, call(g, "clone", b), out=a),
    lambda g, a, b: call(g, aten.cos.out, call(g, "clone", b), out=a),
    lambda g, a, b: call(g, functional.relu, a, inplace=True),
    lambda g, a, b: call(g, functional.elu, a, 1.0, True),
    lambda g, a, b: call(g, "t_", a),
    lambda g, a, b: g.call_module("clip", (a,)),
    lambda g, a, b: g.call_module("nested", (a,)),
    lambda g, a, b: g.call_module("norm", (a,)),
    lambda g, a, b: norm(g, functional.batch_norm, a, True),
    lambda g, a, b: call(
        g,
        aten.batch_norm.default,
        a,
        None,
        None,
        g.get_attr("mean"),
        g.get_attr("variance"),
        True,
        0.1,
        1e-5,
        False,
    ),
    lambda g, a, b: call(g, operator.setitem, a, 0, 2.0) and None,
    lambda g, a, b: call(g, torch._foreach_add_, [a, b], 1) and None,
    lambda g, a, b: (
        call(g, torch.ops.dagcut_test.accumulate.default, call(g, "clone", b), a) and None
    ),
    lambda g, a, b: call(g, torch.ops.dagcut_test.count, False, a) and None,
    lambda g, a, b: call(g, halve, a) and None,
]
DRAWS = [
    lambda g, a, b: call(g, torch.rand, 4, 4),
    lambda g, a, b: call(g, aten.randn_like.default, a),
    lambda g, a, b: call(g, "uniform_", a),
    lambda g, a, b: call(g, functional.dropout, a),
    lambda g, a, b: call(g, functional.dropout1d, a),
    lambda g, a, b: call(g, functional.gumbel_softmax, a),
    lambda g, a, b: g.call_module("dropout", (a,)),
]


def module_of(build):
    graph = Graph()
    graph.output(build(graph, graph.placeholder("x"), graph.placeholder("y")))
    return GraphModule(Layers(), graph)


def random_program(rng):
    def build(graph, *values):
        values = list(values)
        for _ in range(rng.randint(4, 16)):
            (kind,) = rng.choices([FRESH, VIEWS, WRITES, DRAWS], [6, 3, 2, 1])
            if result := rng.choice(kind)(graph, rng.choice(values), rng.choice(values)):
                values.append(result)
        return tuple(values)

    return module_of(build)


@pytest.mark.parametrize("grouping", ["fewest", "connected"])
@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_random_programs_match_eager(first_seed, grouping):
    for seed in range(first_seed, first_seed + 50):
        rng = random.Random(seed)
        program = random_program(rng)
        x = torch.randn(4, 4)
        y = rng.choice([torch.randn(4, 4), x, x.t()])

        fused = partition(program, lambda node, rng=rng: rng.random() < 0.6, grouping=grouping)

        assert_same(fused, program, x, y)


def is_ordered(module, first, second):
    """Whether the node named `second` would be kept after `first`, and a host node between them."""
    return len(plan(module, lambda node: node.name in (first, second)).subgraphs) == 2


def between_two_reads(middle):
    """`middle(graph, a, b)` runs between two reads of `a`."""

    def build(graph, x, y):
        a, b = call(graph, "clone", x), call(graph, "clone", y)
        before = call(graph, torch.tan, a)
        middle(graph, a, b)
        return before, call(graph, torch.atan, a)

    return module_of(build)


@pytest.mark.parametrize("step", FRESH + VIEWS + WRITES + DRAWS)
def test_a_write_through_each_spelling_is_ordered_if_eager_shows_it(step):
    def middle(graph, a, b):
        if result := step(graph, a, a):
            call(graph, "fill_", result, 7)

    module = between_two_reads(middle)
    x = torch.randn(4, 4)
    is_changed = not torch.equal(module(x, x)[1], x.atan())

    assert is_ordered(module, "tan", "atan") >= is_changed
    if step in FRESH:
        assert not is_ordered(module, "tan", "atan")


@pytest.mark.parametrize("draw", DRAWS)
def test_each_draw_stays_between_its_neighbours(draw):
    def build(graph, x, y):
        before = call(graph, torch.randn, 1)
        draw(graph, x, y)
        return before, call(graph, torch.randperm, 3)

    assert is_ordered(module_of(build), "randn", "randperm")


def test_functions_whose_operators_hide_their_effects():
    def pool(graph, a, b):
        call(graph, torch.rand, 1)
        call(graph, functional.fractional_max_pool2d, b, 2, 1)
        call(graph, torch.randn, 1)

    def look_up(**options):
        return between_two_reads(lambda g, a, b: call(g, functional.embedding, b, a, **options))

    assert is_ordered(between_two_reads(pool), "rand", "randn")
    assert is_ordered(look_up(max_norm=1.0), "tan", "atan")
    assert not is_ordered(look_up(), "tan", "atan")


def test_dropout_that_is_switched_off_has_no_order():
    def program(x, y):
        return torch.rand_like(x), functional.dropout(y, training=False), torch.randn_like(x)

    assert not is_ordered(symbolic_trace(program), "rand_like", "randn_like")


def test_pure_vouches_for_an_unknown_function():
    module = between_two_reads(lambda graph, a, b: call(graph, same_tensor, a))

    assert is_ordered(module, "tan", "atan")
    assert len(plan(module, accepting("tan atan"), pure=lambda node: True).subgraphs) == 1


def test_nothing_crosses_a_change_of_mode():
    def middle(graph, a, b):
        call(graph, torch._C._set_grad_enabled, False)

    fused = partition(between_two_reads(middle), accepting("tan atan"))
    with torch.enable_grad():
        results = fused(torch.ones(1, requires_grad=True), torch.ones(1))

    assert [result.requires_grad for result in results] == [True, False]


def test_a_failed_check_comes_before_a_write_to_an_input():
    def build(graph, x, y):
        early = call(graph, torch.neg, y)
        call(graph, torch._assert, call(graph, "all", early), "all must be set")
        return call(graph, "add_", x, 1)

    fused, x = partition(module_of(build), accepting("neg add_")), torch.zeros(1)
    with pytest.raises(AssertionError, match="all must be set"):
        fused(x, torch.zeros(1))

    assert x.item() == 0


def test_a_subgraph_that_only_writes_survives_dead_code_elimination_and_a_second_run():
    def program(x):
        before = torch.neg(x)
        x.add_(1)
        return before, torch.abs(x)

    once = partition(traced := symbolic_trace(program), accepting("add_"))
    once.graph.eliminate_dead_code()
    once.recompile()
    twice = partition(once, accepting("neg abs"))

    assert host_steps(twice) == ["fused_1", "fused_0", "fused_2"]
    assert_same(twice, traced, torch.randn(4))


def test_a_tuple_stays_whole_although_a_write_comes_before_its_getitem():
    def program(x):
        parts = x.split(1)
        x.add_(1)
        return parts[0]

    fused = partition(traced := symbolic_trace(program), all_but("add_"))

    assert subgraphs(fused) == ["{split, getitem}: (x) -> (getitem)"]
    assert_same(fused, traced, torch.randn(2))


def test_the_stand_in_for_torchs_class_keeps_the_order_too():
    class Support:
        def is_node_supported(self, submodules, node):
            return rng.random() < 0.6

    for seed in range(50):
        rng = random.Random(seed)
        program = random_program(rng)
        twin = partition(program, lambda node: False)

        CapabilityBasedPartitioner(twin, Support()).partition_and_fuse()

        assert_same(twin, program, torch.randn(4, 4), torch.randn(4, 4))

"""Planning arrays of edges from Python."""

import itertools
import pickle
import random

import dagcut
import numpy as np
import pytest
from dagcut import Apart, CycleError, UsageError, VertexRangeError, plan_edges

X, CONV, SORT, ADD, RELU = range(5)
EDGES = [(X, CONV), (CONV, SORT), (SORT, ADD), (CONV, ADD), (ADD, RELU)]
ACCEPTED = [False, True, False, True, True]


def test_a_plan_has_groups_boundaries_and_an_order():
    plan = plan_edges(EDGES, ACCEPTED)

    assert (plan.groups(), plan.lower_bound) == ([[CONV], [ADD, RELU]], 2)
    assert (plan.inputs(1), plan.outputs(1)) == ([(SORT, 0), (CONV, 0)], [(RELU, 0)])
    assert plan.order() == [X, CONV, SORT, ADD, RELU]
    assert [plan.group_of(vertex) for vertex in np.arange(5)] == [None, 0, None, 1, 1]


def test_a_plan_says_why_vertices_are_apart():
    plan = plan_edges(EDGES, ACCEPTED)

    assert plan.why_apart(ADD, RELU) is None
    assert plan.why_apart(CONV, ADD) == Apart("detour", [CONV, SORT, ADD], "")
    assert plan.why_apart(CONV, SORT) == Apart("on_host", [SORT], "operator not listed")
    assert plan_edges(EDGES, ACCEPTED, max_nodes=1).why_apart(ADD, RELU).cause == "limit"
    assert plan_edges([], [1, 2]).why_apart(0, 1).cause == "grouping"


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({"grouping": "each"}, [[CONV], [ADD], [RELU]]),
        ({"grouping": "each", "units": [(), {ADD, RELU}]}, [[CONV], [ADD, RELU]]),
        ({"units": [(SORT, ADD)]}, [[CONV], [RELU]]),
        ({"min_nodes": 2}, [[ADD, RELU]]),
        ({"max_subgraphs": 1}, [[ADD, RELU]]),
        ({"weights": [X], "sizes": [9, 1, 1, 1, 1], "max_weight_bytes": 8}, [[ADD, RELU]]),
    ],
)
def test_options_shape_the_groups(options, groups):
    assert plan_edges(EDGES, ACCEPTED, **options).groups() == groups


def test_order_edges_split_what_data_edges_would_join():
    assert len(plan_edges([], [1, 0, 1])) == 1
    assert plan_edges([], [1, 0, 1], order_edges=[(2, 1), (1, 0)]).groups() == [[2], [0]]


def test_results_have_indices_and_sizes():
    edges = [(0, 1, 0), (1, 2, 0), (2, 4, 0), (0, 3, 1), (3, 4, 0)]
    accepted = [1, 0, 1, 1, 1]

    early = plan_edges(edges, accepted, sizes=[[1, 99], [1, 1], [1, 1], [1, 1], [1, 1]])
    late = plan_edges(edges, accepted, sizes=[1, 1, 1, 99, 1], outputs=[(4, 2)])

    assert early.groups() == [[0, 3], [2, 4]]
    assert (late.outputs(0), late.outputs(1)) == ([(0, 0), (0, 1)], [(4, 2)])


def test_any_layout_of_array_serves():
    columns = np.array(EDGES, np.int16).T.copy()

    assert plan_edges(columns.T, np.array(ACCEPTED)).groups() == [[CONV], [ADD, RELU]]
    assert plan_edges([], []).order() == []


@pytest.mark.parametrize("seed", range(20))
def test_shuffled_graphs_get_as_few_groups_as_brute_force_finds(seed):
    rng = random.Random(seed)
    vertices = rng.sample(range(6), 6)
    edges = [pair for pair in itertools.combinations(vertices, 2) if rng.random() < 0.4]
    accepted = [rng.random() < 0.6 for _ in vertices]
    legal = (
        order
        for order in itertools.permutations(vertices)
        if all(order.index(a) < order.index(b) for a, b in edges)
    )
    runs = {
        order: sum(key for key, _ in itertools.groupby(order, accepted.__getitem__))
        for order in legal
    }

    plan = plan_edges(edges, accepted)

    assert len(plan) == runs[tuple(plan.order())] == min(runs.values())


def test_a_cycle_is_shown():
    with pytest.raises(CycleError, match="the edges form a cycle") as caught:
        plan_edges([*EDGES, (RELU, ADD)], ACCEPTED)
    assert sorted(pickle.loads(pickle.dumps(caught.value)).cycle) == [ADD, RELU]

    with pytest.raises(CycleError, match="the units form a cycle"):
        plan_edges(EDGES, ACCEPTED, units=[(CONV, ADD)])


@pytest.mark.parametrize("vertex", [5, -1, 2**32, 2**70])
def test_a_vertex_out_of_range_is_refused_wherever_it_is(vertex):
    plan = plan_edges(EDGES, ACCEPTED)
    for call in (
        lambda: plan_edges([(X, vertex)], ACCEPTED),
        lambda: plan_edges(EDGES, ACCEPTED, units=[[vertex]]),
        lambda: plan_edges(EDGES, ACCEPTED, order_edges=[(vertex, X)]),
        lambda: plan_edges(EDGES, ACCEPTED, weights=[vertex]),
        lambda: plan_edges(EDGES, ACCEPTED, outputs=[vertex]),
        lambda: plan.group_of(vertex),
        lambda: plan.why_apart(X, vertex),
        lambda: plan.members(vertex),
    ):
        with pytest.raises(VertexRangeError, match=str(vertex)):
            call()


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"edges": [(0.0, 1.0)]}, TypeError),
        ({"edges": [("0", "1")]}, TypeError),
        ({"edges": None}, TypeError),
        ({"edges": [0, 1]}, UsageError),
        ({"edges": [(0, 1), (1,)]}, UsageError),
        ({"accepted": {1, 2}}, TypeError),
        ({"accepted": [256] * 5}, UsageError),
        ({"accepted": [ACCEPTED]}, UsageError),
        ({"units": [1, 2]}, TypeError),
        ({"weights": ACCEPTED}, TypeError),
        ({"sizes": [1]}, UsageError),
        ({"sizes": [-1] * 5}, UsageError),
        ({"grouping": "most"}, UsageError),
        ({"max_nodes": 0}, UsageError),
        ({"min_nodes": 1.5}, TypeError),
    ],
)
def test_bad_arguments_are_named(arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        dagcut.plan_edges(**{"edges": EDGES, "accepted": ACCEPTED, **arguments})

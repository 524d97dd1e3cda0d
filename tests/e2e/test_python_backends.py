"""Selectors, properties and backends written in Python."""

import gc
import traceback
import weakref
from functools import partial

import dagcut as dc
import numpy as np
import onnx
import pytest
from harness import model, run_model
from test_python import AROUND_HOST, members

X = np.array([-1, 2], np.float32)


def is_not_sigmoid(node):
    return node.op != "Sigmoid"


def hooked(kind=dc.CreateProperty, selector=is_not_sigmoid, **hooks):
    """A property with these functions, which take no `self`, as its hooks."""
    methods = {name: staticmethod(hook) for name, hook in hooks.items()}
    return type("Hooked", (kind,), methods)("hooked", selector)


def run(backend, text=AROUND_HOST, **arguments):
    return dc.partition(model(text), backend=backend, **arguments)


def output_of(proto):
    onnx.checker.check_model(proto, full_check=True)
    return run_model(proto.SerializeToString(), x=X)[0]


class Grower(dc.Selector):
    def __init__(self, log=None):
        self.log = [] if log is None else log

    def select(self, seed):
        self.seed = seed
        return is_not_sigmoid(seed)

    def select_output(self, member, consumer):
        self.log.append(f"{self.seed.label}: {member.label}->{consumer.label}")
        return is_not_sigmoid(consumer)

    def reset(self):
        self.log.append(f"reset {self.seed.label}")


def test_a_function_selects_like_a_list_of_operators_and_is_asked_once_a_node():
    asked = []
    apart = "g (float[2] x) => (float[2] a, float[2] b) { a = Relu(x)  b = Neg(x) }"

    assert members(run(lambda node: asked.append(node.label) or True, apart)) == ["ab"]
    assert asked == ["a", "b"]
    assert members(run(dc.CreateProperty("p", bool), apart)) == ["a", "b"]


def test_a_node_shows_its_operator_attributes_values_and_neighbours():
    text = """g (float[1,1,4] x) => (float[1,1,?] y) <float[1,1,2] w = {3, 4}> {
      c = Conv<strides=[2]>(x, w, "")  y = LeakyRelu<alpha=0.5>(c) }"""

    conv, relu = dc.load(model(text)).nodes
    x, w, bias = conv.inputs

    assert (conv.op, conv.domain, conv.version) == ("Conv", "", 18)
    assert (conv.attributes, relu.attributes) == ({"strides": [2]}, {"alpha": 0.5})
    assert (conv.attribute("group"), conv.attribute("nope", 7)) == (1, 7)
    assert (x.producer, x.array(), x.is_weight, x.consumers) == (None, None, False, [conv])
    assert (w.array().tolist(), w.is_weight, w.is_constant) == ([[[3, 4]]], True, True)
    assert (bias.is_omitted, bias.name, bias.consumers) == (True, "", [])
    assert (conv.consumers, relu.producers, relu.inputs[0].producer) == ([relu], [conv], conv)
    assert relu.outputs[0].is_graph_output
    assert repr(conv.outputs[0]) == "<Value 'c': float32[1,1,2]>"
    assert conv not in (x, None, dc.load(model(text)).nodes[0])


def test_a_stateful_selector_keeps_its_seed_and_is_reset_when_its_region_is_split():
    log, seeds = [], []

    def create(subgraph):
        seeds.extend(candidate.selector.seed.label for candidate in subgraph.candidates)
        return dc.Replacement()

    assert members(run(hooked(selector=partial(Grower, log), create=create))) == ["a", "sc"]
    assert log == ["a: a->b", "a: a->s", "a: s->c", "reset a", "s: s->c"]
    assert seeds == ["a", "s"]


def test_a_filter_drops_nodes():
    class Trimmed(Grower):
        def filter(self, region):
            return (node for node in region if node.op == "Relu")

    assert members(run(Trimmed)) == ["a"]


def test_a_refusal_reaches_the_explanation():
    def accepts(node):
        return is_not_sigmoid(node) or node.refuse("no tables on this chip", constraint="tables")

    assert "no tables on this chip" in str(run(accepts).explain().node("b"))


def test_bodies_are_partitioned_on_their_own():
    text = """g (bool p, float[2] x) => (float[2] r) { r = If(p) <
      then_branch = g1 () => (float[2] u) { t = Relu(x)  u = Sigmoid(t) },
      else_branch = g2 () => (float[2] e) { e = Neg(x) }> }"""

    assert sorted(members(run(is_not_sigmoid, text))) == ["e", "t"]
    assert dc.load(model(text)).nodes[0].bodies["else_branch"].nodes[0].op == "Neg"


def test_create_may_make_an_ordinary_node_with_a_new_weight():
    def create(subgraph):
        if len(subgraph.nodes) == 1:
            return dc.Decline("too small")
        negated = dc.Feed(2, "minus_w", -subgraph.inputs[2].array())
        return dc.Replacement("Sum", name="sum", inputs=[1, 0, negated])

    result = run(hooked(create=create))

    assert [node.op for node in result.graph.nodes] == ["Relu", "Sigmoid", "Sum"]
    assert np.allclose(output_of(result.model), output_of(model(AROUND_HOST)) - [2, 4])
    assert "too small" in str(result.explain(advice=False).node("a"))


def test_prepared_inputs_and_evictions_keep_the_results():
    def create(subgraph):
        assert [feed.port for feed in subgraph.feeds] == [*reversed(range(len(subgraph.inputs)))]
        assert len(subgraph.extract().to_onnx().graph.node) == len(subgraph.nodes)
        last = subgraph.nodes[-1]
        return dc.Evict([last], "last") if last.label == "c" else dc.Replacement()

    result = run(hooked(create=create, prepare_inputs=lambda _, feeds: reversed(feeds)))

    assert members(result) == ["a", "s"]
    assert [value.name for value in result.graph.nodes[2].inputs] == ["b", "a"]
    assert np.array_equal(output_of(result.model), output_of(model(AROUND_HOST)))


def test_a_shared_producer_can_be_copied():
    result = run(hooked(uses_to_unshare=lambda graph: [(graph.nodes[2], 0)]))

    assert result.summary["nodes"] == 5
    assert np.array_equal(output_of(result.model), output_of(model(AROUND_HOST)))


def test_attributes_of_every_type_make_the_round_trip():
    given = {"b": True, "i": np.int8(-3), "f": 0.5, "s": "é", "is": (1, 2), "fs": [1, 2.5]}
    given |= {"ss": ["a"], "t": np.arange(6, dtype=">i2").reshape(2, 3).T}

    def adjust(candidate, edits):
        for name, value in given.items():
            edits.set(candidate.nodes[0], name, value)
        edits.set(candidate.nodes[0], "gone", 1)
        edits.remove(candidate.nodes[0], "gone")

    found = run(hooked(dc.AdjustProperty, adjust=adjust)).graph.nodes[0].attributes

    assert found.pop("t").tolist() == [[0, 3], [1, 4], [2, 5]]
    expected = {"b": True, "i": -3, "f": 0.5, "s": "é", "is": [1, 2], "fs": [1.0, 2.5], "ss": ["a"]}
    assert repr(found) == repr(expected)


def test_hooks_get_the_options_and_may_run_the_pass():
    seen = []

    def note(graph, options):
        seen.append((len(graph.nodes), options, len(dc.partition(graph, ops="Add").subgraphs)))

    run(hooked(before_pass=note, after_pass=note), options={"level": 2})

    assert seen == [(4, {"level": 2}, 1), (3, {"level": 2}, 0)]


def test_a_backends_limits_attributes_and_type_rules_apply():
    text = "g (float[2] x) => (float[2] c) { a = vendor.Cast(x)  b = Abs(a)  c = vendor.Back(b) }"
    limits = dc.Limits(boundary_type=lambda type: type.element == "int8")
    backend = dc.Backend("b", [dc.CreateProperty("p", lambda n: n.op == "Abs", limits=limits)])
    custom = model(text, domains=["vendor"])

    assert members(dc.partition(custom, backend=backend)) == []
    backend.type_rules = [dc.TypeRule("vendor", "Cast", lambda x, _: [dc.Type("int8", x[0].shape)])]
    assert members(dc.partition(custom, backend=backend)) == ["b"]
    backend.attributes["enable"] = False
    with pytest.warns(dc.ModelWarning, match="is skipped"):
        assert members(dc.partition(custom, backend=backend)) == []


def test_a_registered_backend_is_found_by_name():
    def make():
        return dc.Backend("any", [hooked()], description="Mine")

    dc.register_backend("mine", make)

    assert dc.backends()["mine"] == "Mine"
    assert run("mine").graph.nodes[0].domain == "dagcut.mine"
    with pytest.raises(dc.Error, match="mine"):
        dc.register_backend("mine", make)
    assert dc.unregister_backend("mine")
    assert "mine" not in dc.backends()


def ruled(infer):
    return dc.Backend("b", type_rules=[dc.TypeRule("", "Relu", infer)])


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "backend_with",
    [
        lambda fail: fail,
        lambda fail: type("S", (Grower,), {"filter": fail}),
        lambda fail: hooked(make_selector=fail),
        lambda fail: hooked(create=fail),
        lambda fail: hooked(after_pass=fail),
        lambda fail: hooked(dc.AdjustProperty, adjust=fail),
        lambda fail: dc.CreateProperty("p", bool, limits=dc.Limits(boundary_type=fail)),
        ruled,
    ],
)
def test_an_exception_in_a_callback_arrives_with_its_traceback(backend_with, kind):
    error, original = kind("mine"), model(AROUND_HOST)

    def fail(*_):
        raise error

    with pytest.raises(kind) as caught:
        dc.partition(original, backend=backend_with(fail))

    assert caught.value is error
    assert traceback.extract_tb(caught.tb)[-1].name == "fail"
    assert original == model(AROUND_HOST)


FOREIGN = dc.load(model(AROUND_HOST)).nodes[0]


@pytest.mark.parametrize(
    ("backend", "error", "message"),
    [
        (Grower(), TypeError, "pass the class Grower"),
        (dc.CreateProperty("p"), dc.UsageError, "has no selector"),
        (dc.Backend("b", [bool]), TypeError, "must be a Property"),
        (dc.Backend("a b"), dc.Error, "'a b'"),
        (hooked(make_selector=lambda: 1), TypeError, "must be a Selector"),
        (hooked(create=lambda _: None), TypeError, "Replacement, Decline or Evict"),
        (hooked(create=lambda _: dc.Replacement(inputs=[9])), dc.BackendError, "'hooked'.*input 9"),
        (hooked(create=lambda _: dc.Replacement(outputs=[-1])), ValueError, "at least 0"),
        (hooked(create=lambda _: dc.Evict([FOREIGN])), dc.BackendError, "another graph"),
        (hooked(prepare_inputs=lambda *_: None), TypeError, "must be a list"),
        (hooked(uses_to_unshare=lambda g: [(g.nodes[0], 5)]), dc.BackendError, "does not exist"),
        (type("S", (Grower,), {"filter": lambda *_: [1]}), TypeError, "must be a Node"),
        (type("S", (Grower,), {"filter": lambda _, r: r + r}), dc.BackendError, "twice"),
        (ruled(lambda *_: ["int8"]), TypeError, "must be a Type"),
    ],
)
def test_nonsense_from_a_backend_raises_a_typed_error(backend, error, message):
    with pytest.raises(error, match=message):
        run(backend)


@pytest.mark.parametrize("ending", [dc.Replacement, lambda: 1 / 0])
def test_views_kept_after_their_pass_raise(ending):
    kept = []

    def create(subgraph):
        kept.extend([subgraph, subgraph.nodes[0], subgraph.inputs[0]])
        return ending()

    try:
        run(hooked(create=create))
    except ZeroDivisionError:
        assert len(kept) == 3
    subgraph, node, value = kept[:3]

    for view in (subgraph, node, value):
        assert "expired" in repr(view)
        for name, member in vars(type(view)).items():
            if isinstance(member, property) and (view is subgraph or name != "id"):
                with pytest.raises(dc.ExpiredViewError):
                    getattr(view, name)
    for use in (
        subgraph.extract,
        value.array,
        lambda: node.refuse(""),
        lambda: run(lambda _: node.op),
    ):
        with pytest.raises(dc.ExpiredViewError):
            use()


def test_a_run_leaves_no_reference_behind():
    selectors = weakref.WeakSet()

    class Counted(Grower):
        def __init__(self):
            super().__init__()
            selectors.add(self)

    property = hooked(selector=Counted)
    alive = weakref.ref(property)
    run(property)
    del property
    gc.collect()

    assert not selectors
    assert alive() is None

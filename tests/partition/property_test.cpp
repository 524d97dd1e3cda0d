#include "dagcut/partition/property.hpp"

#include <algorithm>
#include <future>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "dagcut/partition/apply.hpp"
#include "dagcut/partition/registry.hpp"

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

DAGCUT_USE_BACKEND(archived);

namespace {

const Tensor packed =
    Tensor::of<std::int8_t>(Type::tensor(ElementType::int8, {2}), std::array<std::int8_t, 2>{1, 2});

using Outputs = std::vector<std::optional<std::size_t>>;

Toy answering(const Decision& decision) {
  Toy toy(all_but("Sigmoid"));
  toy.property.on_create = [decision](const Subgraph& /*subgraph*/) { return decision; };
  return toy;
}

bool has(const Subgraph& subgraph, std::string_view name) {
  return std::ranges::contains(subgraph.nodes(), name, &NodeView::name);
}

/// Numbers each candidate's nodes, and takes away their attribute "old".
struct Numbering final : AdjustProperty {
  using AdjustProperty::AdjustProperty;

  void adjust(const Candidate& candidate, Edits& edits) override {
    for (const auto [number, node] : std::views::enumerate(candidate.nodes)) {
      edits.set(node, "n", std::int64_t{number});
      edits.remove(node, "old");
      CHECK_FALSE(node.attributes().has("n"));
    }
  }
};

}  // namespace

TEST_CASE("a fused node takes a name, attributes, and ports in any order", "[create]") {
  const Graph graph = parse_graph("a = Sub(x, y); b = Neg(a); outputs: a, b");

  const Graph fused = answering(Replacement{.name = "both",
                                            .attributes = {{"tiles", std::int64_t{4}}},
                                            .inputs = {{Feed::input(1), Feed::input(0)}},
                                            .outputs = Outputs{1, 0}})
                          .run(graph)
                          .graph;

  CHECK(print_graph(fused) ==
        "b, a = [a = Sub(x, y); b = Neg(a); outputs: b, a]<tiles=4>(y, x); outputs: a, b");
  CHECK(fused.op(node(fused, "both")).domain == "dagcut.toy");
  CHECK(print_graph(inline_fused(fused)) == print_graph(graph));
}

TEST_CASE("an ordinary node may skip, repeat and add inputs, and have more results", "[create]") {
  const Graph graph =
      parse_graph("c = Conv(x, w1); n = Norm(c, w2, w3); h = Sigmoid(w3); outputs: n");
  const std::vector feeds{Feed::input(0), Feed::new_weight("folded", packed), Feed::nothing(),
                          Feed::input(0)};

  const Partition result =
      answering(Replacement{
                    .op = Operator{"Conv2"}, .inputs = feeds, .outputs = Outputs{std::nullopt, 0}})
          .run(graph);

  CHECK(print_graph(result.graph) ==
        R"("", n = Conv2(x, folded, "", x); h = Sigmoid(w3); outputs: n)");
  CHECK(*result.graph.tensor(value(result.graph, "folded")) == packed);
  CHECK_THROWS(value(result.graph, "w1"));
  CHECK(result.summary.offloaded == 2);
  CHECK(result.summary.host_operators == std::map<std::string, std::size_t>{{"Sigmoid", 1}});
}

TEST_CASE("inputs are prepared before the node is created", "[create]") {
  Toy toy(all_but("Sigmoid"));
  toy.property.on_prepare = [](const Subgraph& subgraph, std::vector<Feed>& feeds) {
    for (const auto [port, input] : std::views::enumerate(subgraph.inputs())) {
      if (input.is_weight()) feeds.at(port) = Feed::replacing(port, "packed", packed);
    }
  };
  toy.property.on_create = [](const Subgraph& subgraph) {
    CHECK(subgraph.feeds().at(1).weight->name == "packed");
    CHECK(print_graph(subgraph.extract()) == "m = MatMul(x, w); outputs: m");
    return Replacement{};
  };

  const Graph fused = toy.run(parse_graph("m = MatMul(x, w); outputs: m")).graph;

  CHECK(print_graph(fused) == "m = [m = MatMul(x, packed); outputs: m](x, packed); outputs: m");
  const Graph body = fused.fused_body(NodeId{0});
  CHECK(*body.tensor(body.inputs()[1]) == packed);
}

TEST_CASE("without deduplication each use has a port of its own", "[create]") {
  Toy toy(all_but("Sigmoid"));
  toy.property.ports = Ports::per_use;
  const auto* text = "a = Add(w, w); b = Mul(a, x); c = Sub(b, x); outputs: c";
  CHECK(toy.cut(text) == Lines{"{a, b, c}: (w, w, x, x) -> (c)"});

  toy.property.on_prepare = [](const Subgraph& /*subgraph*/, std::vector<Feed>& feeds) {
    feeds[1] = Feed::replacing(1, "second", packed);
    std::ranges::reverse(feeds);
  };
  const Graph fused = toy.run(parse_graph(text)).graph;
  CHECK(subgraphs(fused) == Lines{"{a, b, c}: (x, x, second, w) -> (c)"});
  CHECK(print_graph(inline_fused(fused)).starts_with("a = Add(w, second); b = Mul(a, x)"));
}

TEST_CASE("a declined subgraph is left untouched, and its bodies are still partitioned",
          "[create]") {
  Toy toy(all_but("Sigmoid"));
  std::vector<std::uint32_t> ids;
  toy.property.on_create = [&](const Subgraph& subgraph) -> Decision {
    if (has(subgraph, "r")) return Decline{"no control flow"};
    ids.push_back(subgraph.id());
    return Replacement{};
  };

  const Partition result =
      toy.run(parse_graph("r = If(p){t = Neg(x)}; h = Sigmoid(r); b = Relu(h); outputs: b"));

  CHECK(subgraphs(result.graph) == Lines{"{b}: (h) -> (b)", "{t}: (x) -> (t)"});
  CHECK(reason_for(result, "r") == Reason{ReasonKind::declined, "no control flow"});
  CHECK(ids == std::vector<std::uint32_t>{0, 1});
  CHECK(result.summary.lower_bound == 2);
}

TEST_CASE("after an eviction the rest is regrouped, and settled subgraphs are not offered again",
          "[create]") {
  Toy toy(all_but("Sigmoid"), GENERATE(Grouping::each, Grouping::connected, Grouping::fewest));
  Lines offered;
  toy.property.on_create = [&](const Subgraph& subgraph) -> Decision {
    const Graph& graph = subgraph.scope().graph();
    offered.push_back(names(graph, std::views::transform(subgraph.nodes(), &NodeView::id)));
    if (has(subgraph, "g")) return Evict{{node(graph, "g")}, "too slow"};
    return Replacement{};
  };

  const Partition result = toy.run(parse_graph(
      "a = Abs(x); g = Tanh(a); c = Add(a, g); h = Sigmoid(c); z = Neg(h); outputs: z"));

  CHECK(offered == Lines{"a, g, c", "z", "a", "c"});
  CHECK(names(result.graph, result.graph.nodes()) == "toy_1, g, toy_2, h, toy_0");
  CHECK(reason_for(result, "g") == Reason{ReasonKind::evicted, "too slow"});
}

TEST_CASE("a reader can get a producer of its own", "[create]") {
  Toy toy(all_but("Sigmoid"));
  toy.property.on_unshare = [](const GraphView& graph) {
    std::vector<Use> uses;
    for (const NodeView node : graph.nodes()) {
      if (node.is("Tanh")) uses.push_back({node.id(), 0});
    }
    return uses;
  };
  const Graph graph = parse_graph("d = DQ(x); a = Tanh(d); b = Tanh(d); outputs: a, b");

  const Partition result = toy.run(graph);

  CHECK(subgraphs(result.graph) == Lines{"{d, a}: (x) -> (a)", "{d_copy1, b}: (x) -> (b)"});
  CHECK(print_graph(replay(graph, result.stages).graph) == print_graph(result.graph));
  CHECK_THROWS_WITH(toy.cut("d = Random(x); a = Tanh(d)"), ContainsSubstring("may be copied"));
}

TEST_CASE("a nonsensical answer is an error that names the backend", "[create]") {
  const auto [decision, fault] = GENERATE(table<Decision, std::string>({
      {Replacement{.inputs = {{Feed::input(0)}}}, "input 1 of the subgraph 0 times"},
      {Replacement{.inputs = {{Feed::input(2)}}}, "input 2 of a subgraph that has 2"},
      {Replacement{.inputs = {{Feed::input(0), Feed::input(1), Feed::nothing()}}}, "omitted input"},
      {Replacement{.outputs = Outputs{0, 0}}, "output 0 of the subgraph 2 times"},
      {Replacement{.outputs = Outputs{0, std::nullopt}}, "does not give"},
      {Replacement{.op = Operator{}}, "has no name"},
      {Evict{}, "evicted no node"},
      {Evict{{NodeId{1}}}, "not in the subgraph"},
  }));

  CHECK_THROWS_WITH(answering(decision).cut("a = Add(x, y); h = Sigmoid(a)"),
                    ContainsSubstring("backend 'toy'") && ContainsSubstring(fault));
}

TEST_CASE("what a hook throws reaches the caller", "[create]") {
  Toy toy(all_but("Sigmoid"));
  toy.property.on_create = [](const Subgraph&) -> Decision { throw std::out_of_range("no\x1bpe"); };

  try {
    std::ignore = toy.cut("a = Relu(x)");
    FAIL("nothing was thrown");
  } catch (const BackendError& error) {
    CHECK(std::string(error.what()) == R"(backend 'toy', property 'main': no\u{1b}pe)");
    CHECK_THROWS_AS(std::rethrow_exception(error.cause()), std::out_of_range);
  }
}

TEST_CASE("a hook may run the pass, and threads may share a graph", "[create]") {
  const Graph graph = parse_graph("a = Relu(x); b = Neg(a); c = Relu(b); outputs: c");
  const auto run = [&] {
    Toy toy(all_but("Sigmoid"));
    toy.property.on_create = [](const Subgraph& subgraph) {
      const auto inner = partition(subgraph.extract(), make_backend("archived")).summary.subgraphs;
      return Replacement{.name = fmt::format("{} inside", inner)};
    };
    return std::string(toy.run(graph).graph.name(NodeId{0}));
  };

  auto other = std::async(std::launch::async, run);
  CHECK(run() == "2 inside");
  CHECK(other.get() == "2 inside");
}

TEST_CASE("an adjust property edits nodes that need not touch, fused ones too", "[adjust]") {
  Backend backend = accepting("Neg");
  backend.add<Numbering>("number", all_but("Sigmoid"));
  const Graph graph = parse_graph(
      "a = Relu<old=1>(x); h = Sigmoid(a); b = Neg(h); r = If(b){t = Relu(a)}; outputs: r");

  const Partition result = partition(graph, backend);

  CHECK(print_graph(result.graph) ==
        "a = Relu<n=0>(x); h = Sigmoid(a); b = [b = Neg(h); outputs: b]<n=1>(h); "
        "r = If<n=2>(b){t = Relu<n=0>(a); outputs: t}; outputs: r");
  CHECK(result.summary.adjusted == 4);
  CHECK(print_graph(replay(graph, result.stages).graph) == print_graph(result.graph));
}

TEST_CASE("hooks run around each property, with the caller's options", "[backend]") {
  struct Watching final : CreateProperty {
    Watching(const std::string& op, Lines& log)
        : CreateProperty(op, nodes_where([op](NodeView node) { return node.is(op); })), log(log) {}
    void before_pass(const Graph& graph, const Attributes& options) override {
      log.push_back(options.get<std::string>("tag") + ": " + names(graph, graph.nodes()));
    }
    void after_pass(const Graph& graph, const Attributes& /*options*/) override {
      log.push_back(names(graph, graph.nodes()));
    }
    Lines& log;
  };
  Lines log;
  Backend backend{.name = "npu"};
  backend.add<Watching>("Neg", log);
  backend.add<Watching>("Relu", log);

  std::ignore =
      partition(parse_graph("a = Relu(x); b = Neg(a)"), backend, {.options = {{"tag", "t"}}});

  CHECK(log == Lines{"t: a, b", "a, npu_0", "t: a, npu_0", "npu_1, npu_0"});
}

TEST_CASE("attributes decide whether a property runs", "[backend]") {
  const auto [attributes, options, runs] = GENERATE(table<Attributes, Attributes, bool>({
      {{{"enable", false}}, {}, false},
      {{{"device", "npu"}}, {}, true},
      {{{"device", "npu"}}, {{"device", "npu"}}, true},
      {{{"device", "npu"}}, {{"device", "gpu"}}, false},
      {{{"inference_only", true}}, {}, true},
      {{{"inference_only", true}}, {{"training", true}}, false},
  }));
  Backend backend = accepting("all");
  (GENERATE(true, false) ? backend.attributes : backend.property("ops").attributes) = attributes;

  const Partition result = partition(parse_graph("a = Relu(x)"), backend, {.options = options});

  CHECK((result.summary.subgraphs == 1) == runs);
}

TEST_CASE("earlier backends have priority, and their nodes stay as they are", "[backend]") {
  const std::array backends{make_backend("archived"), accepting("all")};

  const Partition result =
      partition(parse_graph("a = Neg(x); b = Relu(a); c = Add(a, b); outputs: c"), backends);

  CHECK(names(result.graph, result.graph.nodes()) == "ops_1, archived_0, ops_2");
  CHECK(result.summary.lower_bound == 3);
  CHECK(result.summary.offloaded == 3);
}

TEST_CASE("the registry refuses unknown and repeated names, and lists the known", "[backend]") {
  register_backend("late", [] { return accepting("all"); });

  CHECK(make_backend("late").name == "late");
  CHECK(make_backend("late").properties != make_backend("late").properties);
  CHECK_THROWS_WITH(
      register_backend("late", [] { return Backend{}; }),
      ContainsSubstring("already is a backend 'late'; the known ones are archived, late"));
  CHECK_THROWS_WITH(register_backend("a b", [] { return Backend{}; }),
                    ContainsSubstring("cannot be"));
  CHECK_THROWS_WITH(make_backend("late").property("x"), ContainsSubstring("properties are 'ops'"));
  CHECK(unregister_backend("late"));
  CHECK_THROWS_WITH(make_backend("late"), ContainsSubstring("the known ones are archived"));
}

TEST_CASE("replaying custom hooks needs their backend", "[plan]") {
  const Graph graph = parse_graph("a = Relu(x); h = Sigmoid(a); b = Add(a, h); outputs: b");
  const Toy toy = answering(Replacement{.op = Operator{"Fast"}});
  const Partition result = toy.run(graph);

  CHECK(print_graph(replay(graph, result.stages, {&toy.backend, 1}).graph) ==
        print_graph(result.graph));
  CHECK_THROWS_WITH(replay(graph, result.stages), ContainsSubstring("hooks of backend 'toy'"));
  const Toy changed = answering(Decline{});
  CHECK_THROWS_WITH(replay(graph, result.stages, {&changed.backend, 1}),
                    ContainsSubstring("no longer accepts subgraph 0"));
}

TEST_CASE("verify finds each way in which a plan can be wrong", "[plan]") {
  const Graph graph =
      parse_graph("a = Relu(x); h = Sigmoid(a); b = Add(a, h); k = Constant(); outputs: b");
  Plan plan = std::get<Plan>(partition(graph, accepting("Relu Add")).stages[0]);
  using Damage = void (*)(Layout&);
  const auto [damage, fault] = GENERATE(table<Damage, std::string>({
      {[](Layout& l) { l.members.items[1] = NodeId{0}; }, "'a' (Relu) is offloaded twice"},
      {[](Layout& l) { l.members.items[1] = NodeId{9}; }, "not an ascending list"},
      {[](Layout& l) { l.members.items[1] = NodeId{3}; }, "constant or fused"},
      {[](Layout& l) { l.members.starts[1] = 7; }, "do not line up"},
      {[](Layout& l) { std::swap(l.order[0], l.order[1]); }, "'h' (Sigmoid) runs before node 'a'"},
      {[](Layout& l) { l.order.pop_back(); }, "never runs"},
      {[](Layout& l) { l.order.emplace_back(SubgraphId{2}); }, "by number"},
      {[](Layout& l) { std::swap(l.inputs.items[1], l.inputs.items[2]); },
       "inputs or outputs of subgraph 1"},
      {[](Layout& l) { l.scope = ScopeId{1}; }, "graph's scopes"},
      {[](Layout& l) {
         l.members.starts = l.inputs.starts = l.outputs.starts = {0, 2};
         l.inputs.items.resize(2);
         l.serials.pop_back();
         l.order.erase(l.order.begin() + 2);
       },
       "form a cycle"},
  }));

  CHECK(verify(parse_graph("a = Relu(x)"), plan) == Lines{"the plan was made for another model"});
  damage(plan.layouts[0]);
  CHECK_THAT(verify(graph, plan).at(0), ContainsSubstring(fault));
  CHECK_THROWS_WITH(dagcut::apply(graph, plan), ContainsSubstring(fault));
}

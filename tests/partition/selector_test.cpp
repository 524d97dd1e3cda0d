#include "dagcut/partition/selector.hpp"

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

/// Grows over all but Sigmoid, writes down each call, and filters as it is told.
struct Greedy final : Selector {
  using Filter = std::function<void(std::vector<NodeView>&)>;

  Greedy(Lines* calls, Filter trim) : calls(calls), trim(std::move(trim)) {}

  bool ask(std::string_view hook, NodeView node) const {
    if (calls != nullptr) calls->push_back(fmt::format("{} {}", hook, node.name()));
    return !node.is("Sigmoid");
  }
  bool select(NodeView seed) override { return ask("seed", seed); }
  bool select_input(NodeView /*member*/, NodeView node) override { return ask("input", node); }
  bool select_output(NodeView /*member*/, NodeView node) override { return ask("output", node); }
  void filter(std::vector<NodeView>& region) override {
    if (trim) trim(region);
  }
  void reset() override {
    if (calls != nullptr) calls->emplace_back("reset");
  }

  Lines* calls;
  Filter trim;
};

SelectorFactory greedy(Lines* calls = nullptr, const Greedy::Filter& trim = {}) {
  return [=] { return std::make_unique<Greedy>(calls, trim); };
}

Greedy::Filter dropping(const std::string& op) {
  return [op](std::vector<NodeView>& region) {
    if (region.size() > 1) std::erase_if(region, [&](NodeView node) { return node.is(op); });
  };
}

/// Takes a Conv with one Add that reads it, or nothing.
struct ConvAdd final : Selector {
  bool select(NodeView seed) override { return seed.is("Conv"); }
  bool select_output(NodeView /*member*/, NodeView node) override {
    return !add && node.is("Add") && (add = node.id());
  }
  void filter(std::vector<NodeView>& region) override {
    if (!add) region.clear();
  }
  void reset() override { add.reset(); }

  std::optional<NodeId> add;
};

const SelectorFactory conv_add = [] { return std::make_unique<ConvAdd>(); };

}  // namespace

TEST_CASE("a region grows breadth first, producers before consumers", "[selector]") {
  Lines calls;

  const Lines cut =
      Toy(greedy(&calls))
          .cut(
              "k = Constant(); a = Relu(x); b = Relu(y); c = Add(a, b); d = Add(a, k); "
              "e = Neg(c); h = Sigmoid(e); outputs: d, h");

  CHECK(calls ==
        Lines{"seed a", "output c", "output d", "input b", "output e", "output h", "seed h"});
  CHECK(cut == Lines{"{a, b, c, d, e}: (x, y, k) -> (d, e)"});
}

TEST_CASE("a selector that judges nodes alone is asked once a node", "[selector]") {
  std::string asked;
  const Toy toy(nodes_where([&](NodeView node) {
    asked += node.name();
    return !node.is("Sigmoid");
  }));

  const Lines cut = toy.cut("a = Relu(x); b = Sigmoid(a); c = Add(a, b); d = Neg(c); e = Neg(y)");

  CHECK(asked == "abcde");
  CHECK(cut == Lines{"{a}: (x) -> (a)", "{c, d}: (a, b) -> (d)", "{e}: (y) -> (e)"});
}

TEST_CASE("what a filter leaves is split into connected parts, and the rest stays free",
          "[selector]") {
  Toy toy(greedy(nullptr, dropping("Tanh")));
  std::vector<Selector*> selectors;
  toy.property.on_create = [&](const Subgraph& subgraph) {
    selectors.push_back(subgraph.candidates().at(0).selector);
    return Replacement{};
  };

  CHECK(toy.cut("a = Relu(x); t = Tanh(a); b = Relu(t); c = Neg(b); outputs: c") ==
        Lines{"{a}: (x) -> (a)", "{t}: (a) -> (t)", "{b, c}: (t) -> (c)"});
  REQUIRE(selectors.size() == 3);
  CHECK(selectors[0] == selectors[2]);
  CHECK(selectors[0] != selectors[1]);
}

TEST_CASE("a filter may drop the seed", "[selector]") {
  const Partition result = Toy(greedy(nullptr, dropping("Tanh")))
                               .run(parse_graph("t = Tanh(x); a = Relu(t); outputs: a"));

  CHECK(subgraphs(result.graph) == Lines{"{a}: (t) -> (a)"});
  CHECK(reason_for(result, "t").kind == ReasonKind::pattern_incomplete);
}

TEST_CASE("a split candidate is selected again: its seed after reset, the rest afresh",
          "[selector]") {
  Lines calls;

  const Lines cut =
      Toy(greedy(&calls)).cut("a = Relu(x); h = Sigmoid(a); c = Add(a, h); d = Neg(c)");

  CHECK(Lines(std::ranges::find(calls, "reset"), calls.end()) ==
        Lines{"reset", "seed c", "output d"});
  CHECK(cut == Lines{"{a}: (x) -> (a)", "{c, d}: (a, h) -> (d)"});
}

TEST_CASE("half a pattern is never fused", "[selector]") {
  const Partition around =
      Toy(conv_add).run(parse_graph("c = Conv(x); h = Sigmoid(c); a = Add(c, h); outputs: a"));
  CHECK(around.summary.subgraphs == 0);
  CHECK(reason_for(around, "c").kind == ReasonKind::cycle);

  CHECK(Toy(conv_add).cut("c = Conv(x); d = Conv(y); p = Sigmoid(c); q = Sigmoid(d); "
                          "a = Add(c, q); b = Add(d, p); outputs: a, b") ==
        Lines{"{d, b}: (y, p) -> (d, b)"});
}

TEST_CASE("groupings merge whole candidates", "[selector]") {
  const auto* text =
      "c = Conv(x); a = Add(c, w); d = Conv(a); b = Add(d, w); e = Conv(y); f = Add(e, w); "
      "g = Conv(f); outputs: b, g";

  CHECK(Toy(conv_add, Grouping::each).cut(text).size() == 3);
  CHECK(Toy(conv_add, Grouping::connected).cut(text) ==
        Lines{"{c, a, d, b}: (x, w) -> (b)", "{e, f}: (y, w) -> (f)"});
  Toy fewest(conv_add, Grouping::fewest);
  fewest.property.on_create = [](const Subgraph& subgraph) {
    CHECK(subgraph.candidates().size() == 3);
    for (const auto& [nodes, selector] : subgraph.candidates()) {
      CHECK(dynamic_cast<ConvAdd&>(*selector).add == nodes.at(1).id());
    }
    return Replacement{};
  };
  CHECK(fewest.cut(text) == Lines{"{c, a, d, b, e, f}: (x, w, y) -> (b, f)"});
}

TEST_CASE("projections follow their tuple whatever a stateful selector says", "[selector]") {
  const auto* text = "t = Max(x); v = getitem(t); r = Relu(v); outputs: r";

  CHECK(Toy(greedy(nullptr, dropping("getitem"))).cut(text) == Lines{"{t, v, r}: (x) -> (r)"});
  CHECK(Toy(greedy(nullptr, dropping("Max"))).cut(text) == Lines{"{r}: (v) -> (r)"});
}

TEST_CASE("a view shows a node's surroundings", "[selector]") {
  const Tensor weights =
      Tensor::of<float>(Type::tensor(ElementType::float32, {1}), std::array{2.F});
  const Graph graph =
      parse_graph(R"(t = Transpose(w); m = Gemm<alpha=0.5>(x, t, ""); r = Relu(m); outputs: m, r)",
                  {}, {{"w", weights}});
  const Mirror mirror(graph);
  const GraphView view(graph, mirror);
  const NodeView gemm = view[node(graph, "m")];

  CHECK(*gemm.attribute("alpha") == AttributeValue(0.5));
  CHECK(gemm.input(1).is_constant());
  CHECK(*gemm.input(1).producer()->input(0).tensor() == weights);
  CHECK(gemm.input(2).is_omitted());
  CHECK(gemm.input(9).consumers().empty());
  CHECK(gemm.output().is_graph_output());
  CHECK(gemm.output().consumers().front().is("Relu"));
  CHECK(to_string(gemm.input(0).type()) == "float32[4]");
}

TEST_CASE("a reason is built only when someone asks", "[selector]") {
  int built = 0;
  const Toy toy(nodes_where([&](NodeView node) {
    return node.refuse([&] { return Reason{ReasonKind::constraint, std::to_string(++built)}; });
  }));
  const Graph graph = parse_graph("a = Relu(x)");

  CHECK(partition(graph, toy.backend).traces.empty());
  CHECK(reason_for(toy.run(graph), "a") == Reason{ReasonKind::constraint, "1"});
}

TEST_CASE("a selector's nonsense is an error that names its backend", "[selector]") {
  const Graph graph = parse_graph("a = Relu(x); h = Sigmoid(a)");
  const auto twice = [](std::vector<NodeView>& region) { region.push_back(region[0]); };
  const auto stranger = [](std::vector<NodeView>& region) { region[0] = region[0].consumers()[0]; };

  CHECK_THROWS_WITH(
      Toy(greedy(nullptr, twice)).run(graph),
      ContainsSubstring("backend 'toy', property 'main': filter returned a node twice"));
  CHECK_THROWS_WITH(Toy(greedy(nullptr, stranger)).run(graph),
                    ContainsSubstring("not in the region"));
  CHECK_THROWS_WITH(Toy(SelectorFactory{}).run(graph), ContainsSubstring("no selector"));
}

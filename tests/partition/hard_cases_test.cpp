// Small graphs on which other partitioners go wrong.

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "dagcut/graph/builder.hpp"
#include "dagcut/partition/apply.hpp"

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;

namespace {

Partition run(const Graph& graph, const Backend& backend, Grouping grouping, Limits limits = {}) {
  Partition result = partition(
      graph, backend, {.grouping = grouping, .limits = std::move(limits), .explain = true});
  CHECK(verify(graph, std::get<Plan>(result.stages.back())).empty());
  CHECK(names(result.graph, result.graph.inputs()) == names(graph, graph.inputs()));
  CHECK(names(result.graph, result.graph.outputs()) == names(graph, graph.outputs()));
  return result;
}

Lines cut(std::string_view text, std::string_view ops, Grouping grouping) {
  return subgraphs(run(parse_graph(text), accepting(ops), grouping).graph);
}

/// For the cases in which the groupings agree.
Lines cut(std::string_view text, std::string_view ops) {
  Lines fewest = cut(text, ops, Grouping::fewest);
  CHECK(cut(text, ops, Grouping::connected) == fewest);
  return fewest;
}

}  // namespace

TEST_CASE("B1: inputs come in order of first use, once each", "[boundaries]") {
  CHECK(cut("a = Sub(y, x); b = Mul(a, y); c = Add(b, w); outputs: c", "all") ==
        Lines{"{a, b, c}: (y, x, w) -> (c)"});
}

TEST_CASE("B2: a value read inside and outside is one output", "[boundaries]") {
  CHECK(cut("a = Relu(x); b = Neg(a); c = Sigmoid(a); d = Tanh(a); outputs: b, a, c, d",
            "Relu Neg") == Lines{"{a, b}: (x) -> (a, b)"});
}

TEST_CASE("B3: an unused result is no output", "[boundaries]") {
  CHECK(cut("v, i = TopK(x, k); r = Relu(v); outputs: r", "all") == Lines{"{v, r}: (x, k) -> (r)"});
}

TEST_CASE("B4: an omitted input is no port, and keeps its position", "[boundaries]") {
  const Graph graph = parse_graph(R"(a = Clip(x, "", hi); outputs: a)");

  CHECK(print_graph(run(graph, accepting("Clip"), Grouping::fewest).graph) ==
        R"(a = [a = Clip(x, "", hi); outputs: a](x, hi); outputs: a)");
}

TEST_CASE("B5: a boundary can be held to tensors, or to known shapes", "[boundaries][limits]") {
  const auto grouping = GENERATE(Grouping::fewest, Grouping::connected);
  const Graph graph = parse_graph(
      "a = Relu(x); s = SplitToSequence(a); t = SequenceAt(s, i); b = Neg(t); outputs: b",
      {{"s", {TypeKind::sequence}}, {"t", {TypeKind::tensor, ElementType::float32}}});
  const auto under = [&](std::function<bool(const Type&)> allowed) {
    return run(graph, all_operators_except({"SequenceAt"}), grouping,
               {.boundary_type = std::move(allowed)});
  };

  CHECK(subgraphs(under({}).graph) == Lines{"{a, s}: (x) -> (s)", "{b}: (t) -> (b)"});
  CHECK(subgraphs(under(&Type::is_tensor).graph) == Lines{"{a}: (x) -> (a)", "{b}: (t) -> (b)"});
  const Partition shaped = under(&Type::has_static_shape);
  CHECK(subgraphs(shaped.graph) == Lines{"{a}: (x) -> (a)"});
  CHECK(reason_for(shaped, "b") ==
        Reason{ReasonKind::boundary_type, "'t' would cross a boundary as float32[...]"});
}

TEST_CASE("B6: a projection follows its tuple", "[boundaries]") {
  const auto* text = "t = max(x); v = getitem(t); r = relu(v); outputs: r";

  CHECK(cut(text, "max relu") == Lines{"{t, v, r}: (x) -> (r)"});
  CHECK(cut(text, "getitem relu") == Lines{"{r}: (v) -> (r)"});
}

TEST_CASE("B7: too small and not listed are different reasons", "[boundaries][limits]") {
  const Graph graph =
      parse_graph("a = Relu(x); b = Sigmoid(a); c = Relu(b); d = Neg(c); outputs: d");

  const Partition result = run(graph, accepting("Relu Neg"),
                               GENERATE(Grouping::fewest, Grouping::connected), {.min_nodes = 2});

  CHECK(subgraphs(result.graph) == Lines{"{c, d}: (b) -> (d)"});
  CHECK(reason_for(result, "a").kind == ReasonKind::too_small);
  CHECK(reason_for(result, "b").kind == ReasonKind::not_listed);
  CHECK(result.summary.lower_bound == 1);
}

TEST_CASE("a subgraph of dead nodes is kept, and gives its last value", "[boundaries]") {
  CHECK(cut(R"(h = Sigmoid(x); a = Relu(h); b, "" = Split(a); outputs: h)", "Relu Split") ==
        Lines{"{a, b}: (h) -> (b)"});
}

TEST_CASE("C1: nodes do not fuse around a host node", "[cycles]") {
  CHECK(cut("a = Relu(x); b = Sigmoid(a); c = Add(a, b); outputs: c", "Relu Add") ==
        Lines{"{a}: (x) -> (a)", "{c}: (a, b) -> (c)"});
}

TEST_CASE("C2: regions that are legal alone may be cyclic together", "[cycles]") {
  const auto* text =
      "a = Relu(x); b = Relu(y); p = Sigmoid(a); q = Sigmoid(b); c = Add(a, q); d = Add(b, p); "
      "outputs: c, d";

  CHECK(cut(text, "Relu Add", Grouping::fewest) ==
        Lines{"{a, b}: (x, y) -> (a, b)", "{c, d}: (a, q, b, p) -> (c, d)"});
  const Lines connected = cut(text, "Relu Add", Grouping::connected);
  CHECK(connected.size() == 3);
  CHECK(std::ranges::count_if(connected, [](const std::string& line) {
          return line.starts_with("{a, c}") || line.starts_with("{b, d}");
        }) == 1);
}

TEST_CASE("C-joint: the graph that MXNet's pass makes cyclic", "[cycles]") {
  const auto* text =
      "0 = Relu(x); 1 = Sigmoid(0); 2 = Add(0, 1); 3 = Add(0, 2); 4 = Relu(x); 5 = Add(4, 0); "
      "6 = Add(5, 3); 7 = Sigmoid(4); 8 = Add(7, 5); 9 = Add(8, 6); 10 = Add(8, 9); 11 = Relu(x); "
      "12 = Add(11, 8); 13 = Add(12, 10); outputs: 13";

  CHECK(cut(text, "Relu Add", Grouping::connected) ==
        Lines{"{0}: (x) -> (0)", "{4}: (x) -> (4)",
              "{2, 3, 5, 6, 8, 9, 10, 11, 12, 13}: (0, 1, 4, 7, x) -> (13)"});
  // 5 and 11 may run in either; these are the fewer bytes.
  CHECK(cut(text, "Relu Add", Grouping::fewest) ==
        Lines{"{0, 4}: (x) -> (0, 4)",
              "{2, 3, 5, 6, 8, 9, 10, 11, 12, 13}: (0, 1, 4, 7, x) -> (13)"});
}

TEST_CASE("C3: a cycle can pass through a capture", "[cycles]") {
  CHECK(cut("a = Relu(x); r = If(p){t = Sigmoid(a)}{e = Tanh(a)}; c = Add(a, r); outputs: c",
            "Relu Add") == Lines{"{a}: (x) -> (a)", "{c}: (a, r) -> (c)"});
}

TEST_CASE("C4: a long ladder needs no deep stack", "[cycles]") {
  constexpr std::uint32_t rungs = 100'000;
  GraphBuilder builder;
  ValueId c = builder.add_input({"x"});
  for (std::uint32_t i = 0; i < rungs; ++i) {
    const ValueId a = add(builder, "Relu", {c});
    c = add(builder, "Add", {a, add(builder, "Sigmoid", {a})});
  }
  builder.add_output(c);
  const Graph graph = std::move(builder).finish();
  Lists<SubgraphId, NodeId> expected;
  for (const NodeId node : graph.nodes()) {
    if (index_of(node) % 3 != 1) expected.items.push_back(node);
    if (index_of(node) % 3 == 0 || node == graph.nodes().back()) expected.close();
  }

  for (const Grouping grouping : {Grouping::fewest, Grouping::connected}) {
    const Partition result = partition(graph, accepting("Relu Add"), {.grouping = grouping});
    CHECK(result.summary.subgraphs == rungs + 1);
    CHECK((std::get<Plan>(result.stages[0]).layouts[0].members == expected));
  }
}

TEST_CASE("C5: the minimum may cut a legal region", "[cycles]") {
  const auto* text =
      "p = Relu(x); h = Sigmoid(p); a = Relu(y); b = Add(a, h); g = Sigmoid(a); q = Relu(g); "
      "outputs: b, q";

  CHECK(cut(text, "Relu Add", Grouping::fewest) ==
        Lines{"{p, a}: (x, y) -> (p, a)", "{b, q}: (a, h, g) -> (b, q)"});
  CHECK(cut(text, "Relu Add", Grouping::connected) ==
        Lines{"{p}: (x) -> (p)", "{a, b}: (y, h) -> (a, b)", "{q}: (g) -> (q)"});
}

TEST_CASE("K1: a shared constant is a weight", "[constants]") {
  CHECK(cut("k = Constant(); a = Add(x, k); b = Sigmoid(a); c = Mul(b, k); outputs: c",
            "Constant Add Mul") == Lines{"{a}: (x, k) -> (a)", "{c}: (b, k) -> (c)"});
  CHECK(cut("a = Add(x, w); b = Sigmoid(a); c = Mul(b, w); outputs: c", "Add Mul") ==
        Lines{"{a}: (x, w) -> (a)", "{c}: (b, w) -> (c)"});
}

TEST_CASE("K2: constants do not connect", "[constants]") {
  const auto* text = "k = Constant(); a = Add(x, k); b = Add(y, k); outputs: a, b";

  CHECK(cut(text, "all", Grouping::fewest) == Lines{"{a, b}: (x, k, y) -> (a, b)"});
  CHECK(cut(text, "all", Grouping::connected) == Lines{"{a}: (x, k) -> (a)", "{b}: (y, k) -> (b)"});
}

TEST_CASE("F1: control flow is taken whole", "[bodies]") {
  CHECK(cut("a = Sigmoid(x); r = If(p){t = Add(a, w)}{e = Neg(a)}; outputs: r", "If Add Neg") ==
        Lines{"{r}: (p, a, w) -> (r)"});
}

TEST_CASE("F2: one refused operator keeps control flow on the host", "[bodies]") {
  CHECK(cut("r = If(p){t = Relu(x); u = Sigmoid(t)}{e = Neg(x)}; outputs: r", "If Relu Neg") ==
        Lines{"{t}: (x) -> (t)", "{e}: (x) -> (e)"});
}

TEST_CASE("F3: captures reach through three levels", "[bodies]") {
  const auto* text =
      "r = If(p){m = If(q){n = If(s){t = Add(x, w)}{e = Neg(x)}}{f = Neg(x)}}{g = Neg(x)}; "
      "outputs: r";

  CHECK(cut(text, "Add") == Lines{"{t}: (x, w) -> (t)"});
  CHECK(cut(text, "all") == Lines{"{r}: (p, q, s, x, w) -> (r)"});
  const Summary summary = run(parse_graph(text), accepting("Neg"), Grouping::fewest).summary;
  CHECK(std::tuple(summary.nodes, summary.offloaded, summary.lower_bound) ==
        std::tuple(7U, 3U, 3U));
}

TEST_CASE("F4: a value that only a body reads is an output", "[bodies]") {
  CHECK(cut("a = Relu(x); b = Neg(a); r = If(p){t = Sigmoid(a)}{e = Tanh(b)}; outputs: r",
            "Relu Neg") == Lines{"{a, b}: (x) -> (a, b)"});
}

TEST_CASE("F5: a custom operator's body is never entered", "[bodies]") {
  const Graph graph =
      parse_graph("a = Relu(x); r = vendor.Search(a){t = Relu(s); u = Add(t, w)}; outputs: r");

  for (const Backend& backend : {accepting("Relu Add"), all_operators_except({"Sigmoid"})}) {
    CHECK(print_graph(run(graph, backend, Grouping::fewest).graph) ==
          "a = [a = Relu(x); outputs: a](x); "
          "r = vendor.Search(a){t = Relu(s); u = Add(t, w); outputs: u}; outputs: r");
  }
  CHECK(subgraphs(run(graph, accepting("Relu Add Search"), Grouping::fewest).graph) ==
        Lines{"{a, r}: (x, s, w) -> (r)"});
}

TEST_CASE("order edges separate what data edges would let fuse", "[effects]") {
  const Graph graph = parse_graph(
      "a = relu(x); b = sigmoid(a); m = add_(a, y); c = neg(a); after: b m; after: m c; outputs: "
      "b, c");

  const Graph fused = run(graph, accepting("relu neg"), Grouping::fewest).graph;

  CHECK(subgraphs(fused) == Lines{"{a}: (x) -> (a)", "{c}: (a) -> (c)"});
  CHECK(names(fused, fused.nodes()) == "ops_0, b, m, ops_1");
  CHECK(std::ranges::equal(inline_fused(fused).order_edges(), graph.order_edges()));
}

TEST_CASE("weights are prepared beside their readers, and results are reduced early",
          "[placement]") {
  const Type large = Type::tensor(ElementType::float32, {1000});
  const Graph graph = parse_graph(
      "e = Expand(w); a = Relu(x); h = Sigmoid(a); m = MatMul(h, e); s = Sum(big); c = Add(m, s); "
      "outputs: c",
      {{"e", large}, {"big", large}});
  const Graph reduced = parse_graph(
      "e = Expand(w); a = Relu(x); h = Sigmoid(a); m = MatMul(h, e); s = Sum(x); c = Add(m, s); "
      "outputs: c",
      {{"e", large}, {"x", large}});

  CHECK(subgraphs(run(graph, all_operators_except({"Sigmoid"}), Grouping::fewest).graph) ==
        Lines{"{a}: (x) -> (a)", "{e, m, s, c}: (w, h, big) -> (c)"});
  CHECK(subgraphs(run(reduced, all_operators_except({"Sigmoid"}), Grouping::fewest).graph) ==
        Lines{"{a, s}: (x) -> (a, s)", "{e, m, c}: (w, h, s) -> (c)"});
}

#include "dagcut/partition/limits.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

Partition under(Limits limits, const Graph& graph) {
  return partition(graph, all_operators_except({"Sigmoid"}),
                   {.limits = std::move(limits), .explain = true});
}

bool is_not_int32(const Type& type) { return type.element != ElementType::int32; }
const Type int32 = Type::tensor(ElementType::int32, {4});

}  // namespace

TEST_CASE("a large subgraph is split evenly, so that no piece is too small", "[limits]") {
  const Partition result =
      under({.min_nodes = 2, .max_nodes = 4},
            parse_graph("a = Neg(x); b = Neg(a); c = Neg(b); d = Neg(c); e = Neg(d); outputs: e"));

  CHECK(subgraphs(result.graph) == Lines{"{a, b, c}: (x) -> (c)", "{d, e}: (c) -> (e)"});
  CHECK(result.traces[0].scopes[ScopeId::top].splits.at(SubgraphId{0}) ==
        Reason{ReasonKind::too_large, "5 nodes, where the most is 4"});
  CHECK(result.summary.lower_bound == 1);
}

TEST_CASE("splitting keeps a node with what prepares its weights", "[limits]") {
  const Graph graph = parse_graph("p = T(w1); q = T(w2); a = Mul(x, p); b = Mul(a, q); outputs: b");

  CHECK(subgraphs(under({.max_nodes = 2}, graph).graph) ==
        Lines{"{p, a}: (w1, x) -> (a)", "{q, b}: (w2, a) -> (b)"});
}

TEST_CASE("a shared weight counts once against the budget", "[limits]") {
  const Graph graph =
      parse_graph("a = Mul(x, w1); b = Mul(a, w1); c = Mul(b, w2); d = Mul(c, wide); outputs: d",
                  {{"wide", Type::tensor(ElementType::float32, {5})}});

  const Partition result = under({.max_weight_bytes = 16}, graph);

  CHECK(subgraphs(result.graph) == Lines{"{a, b}: (x, w1) -> (b)", "{c}: (b, w2) -> (c)"});
  CHECK(reason_for(result, "d").kind == ReasonKind::too_heavy);
}

TEST_CASE("weights in bodies count against the budget", "[limits]") {
  const Graph graph =
      parse_graph("a = Mul(x, w); r = If(a){k = Constant(); t = Add(k, w)}; outputs: r");

  CHECK(under({.max_weight_bytes = 32}, graph).summary.offloaded == 3);
  CHECK(reason_for(under({.max_weight_bytes = 31}, graph), "r").kind == ReasonKind::too_heavy);
}

TEST_CASE("the largest subgraphs are kept, wherever they are", "[limits]") {
  const Graph graph = parse_graph(
      "a = Neg(x); r = If(a){t = Neg(x); u = Neg(t); v = Sigmoid(u)}; b = Neg(r); outputs: b");

  CHECK(subgraphs(under({.max_subgraphs = 1}, graph).graph) == Lines{"{t, u}: (x) -> (u)"});
  const Partition two = under({.max_subgraphs = 2}, graph);
  CHECK(subgraphs(two.graph) == Lines{"{a}: (x) -> (a)", "{t, u}: (x) -> (u)"});
  CHECK(reason_for(two, "b").kind == ReasonKind::too_many);
}

TEST_CASE("the caller's limit on subgraphs is for all backends together", "[limits]") {
  const std::array backends{accepting("Relu"), accepting("Neg")};
  const Graph graph = parse_graph("a = Neg(x); b = Relu(a); c = Neg(b); d = Neg(c); outputs: d");

  CHECK(subgraphs(partition(graph, backends, {.limits = {.max_subgraphs = 2}}).graph) ==
        Lines{"{b}: (a) -> (b)", "{c, d}: (b) -> (d)"});
}

TEST_CASE("a forbidden type stays inside a subgraph, even one that is split", "[limits]") {
  const Graph graph =
      parse_graph("a = Neg(x); m = MatMul(a, w); q = Scale(m); b = Neg(q); outputs: b",
                  {{"m", int32}, {"w", int32}});

  CHECK(subgraphs(under({.max_nodes = 2, .boundary_type = is_not_int32}, graph).graph) ==
        Lines{"{a}: (x) -> (a)", "{m, q}: (a, w) -> (q)", "{b}: (q) -> (b)"});
}

TEST_CASE("a forbidden type cannot wait for the host", "[limits]") {
  const auto cut = [](const std::string& between) {
    const Graph graph =
        parse_graph("m, n = Two(x); h = " + between + "(n); q = Add(m, h); b = Neg(q); outputs: b",
                    {{"m", int32}});
    return subgraphs(under({.boundary_type = is_not_int32}, graph).graph);
  };

  CHECK(cut("Sigmoid") == Lines{"{b}: (q) -> (b)"});
  CHECK(cut("Relu") == Lines{"{m, h, q, b}: (x) -> (b)"});
}

TEST_CASE("devices can be kept apart", "[limits]") {
  const Graph graph =
      parse_graph("a = Neg(x) @gpu0; b = Neg(a) @gpu1; c = Add(a, b) @gpu1; outputs: c");

  CHECK(under({}, graph).summary.subgraphs == 1);
  const Graph apart = under({.equal_devices = true}, graph).graph;
  CHECK(subgraphs(apart) == Lines{"{a}: (x) -> (a)", "{b, c}: (a) -> (c)"});
  CHECK(apart.device(NodeId{1}) == "gpu1");
}

TEST_CASE("a pinned node stays on the host, and so does what holds it", "[limits]") {
  const Graph graph =
      parse_graph("first = Neg(x); r = If(first){t = Neg(x); u = Neg(t)}; outputs: r");

  const Partition result = under({.pinned = {"first", "t"}}, graph);

  CHECK(subgraphs(result.graph) == Lines{"{u}: (t) -> (u)"});
  CHECK(reason_for(result, "first").kind == ReasonKind::pinned);
  CHECK(reason_for(result, "r").kind == ReasonKind::body);
  CHECK_THROWS_WITH(under({.pinned = {"frist"}}, graph), "there is no node 'frist' to pin");
}

TEST_CASE("requiring all fails with the first node left and its reason", "[limits]") {
  const Graph graph = parse_graph("k = Constant(); a = Add(x, k); h = Sigmoid(a)");

  CHECK(partition(graph, accepting("all"), {.require_all = true}).summary.nodes == 2);
  CHECK_THROWS_WITH(partition(graph, accepting("Add"), {.require_all = true}),
                    ContainsSubstring("node 'h' (Sigmoid): operator not listed"));
}

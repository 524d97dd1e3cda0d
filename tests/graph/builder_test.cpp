#include "dagcut/graph/builder.hpp"

#include <array>
#include <limits>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/graph/extract.hpp"
#include "dagcut/graph/fingerprint.hpp"
#include "dagcut/graph/topological_order.hpp"
#include "dagcut/support/limits.hpp"

#include "support/notation.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("a graph gives back what was built", "[graph]") {
  const std::string text = R"(a, "", b = Split<axis=1>(x, "", w); c = Add(a, b); outputs: c, x)";
  const Graph graph = parse_graph(text);

  CHECK(print_graph(graph) == text);
  CHECK(graph.producer(value(graph, "b")) == node(graph, "a"));
  CHECK_FALSE(graph.producer(value(graph, "w")));
  CHECK(names(graph, graph.inputs()) == "x");
}

TEST_CASE("captures follow a node's inputs, at every depth", "[graph]") {
  const Graph graph = parse_graph("r = If(p){m = If(q){t = Add(x, w)}{e = Neg(x)}}{g = Neg(y)}");
  const NodeId outer = node(graph, "r");

  CHECK(names(graph, graph.inputs(outer)) == "p");
  CHECK(names(graph, graph.operands(outer)) == "p, q, x, w, y");
  const Graph& branch = graph.bodies(outer)[0].graph;
  CHECK(branch.is_weight(value(branch, "w")));
}

TEST_CASE("a value is constant if it is computed from weights alone", "[graph]") {
  const Graph graph =
      parse_graph("k = Constant(); t = Add(w, k); r = Random(t); n = Source(); m = Mul(t, x)");

  CHECK(graph.is_weight(value(graph, "k")));
  CHECK(graph.is_constant(value(graph, "t")));
  CHECK_FALSE(graph.is_weight(value(graph, "t")));
  for (const char* name : {"r", "n", "m"}) CHECK_FALSE(graph.is_constant(value(graph, name)));
}

TEST_CASE("side effects are chained, those in bodies too", "[graph]") {
  const Graph graph = parse_graph("a = Print(x); b = Relu(x); c = If(p){t = Print(x)}");

  REQUIRE(graph.order_edges().size() == 1);
  CHECK(graph.order_edges()[0] ==
        OrderEdge{node(graph, "a"), node(graph, "c"), OrderEdge::Kind::effect});
}

TEST_CASE("equal attributes are stored once, and doubles compare by their bits", "[graph]") {
  GraphBuilder builder;
  const double nan = std::numeric_limits<double>::quiet_NaN();

  CHECK(builder.intern(Attributes{{"a", nan}}) == builder.intern(Attributes{{"a", nan}}));
  CHECK(builder.intern(Attributes{{"a", 0.0}}) != builder.intern(Attributes{{"a", -0.0}}));
}

TEST_CASE("a node cannot read a value that is not there yet", "[graph]") {
  GraphBuilder builder;
  const std::array operands{ValueId{0}};
  const NodeSpec spec{.op = builder.intern(Operator{"Relu"}), .name = "a", .operands = operands};

  CHECK_THROWS_WITH(builder.add_node(spec), ContainsSubstring("'a': it reads a value"));
}

TEST_CASE("bodies nest up to the limit and no further", "[graph]") {
  std::string text = "t = Relu(x)";
  for (std::size_t i = 0; i < limits::body_depth; ++i) text.insert(0, "t = If(p){").append("}");

  CHECK(parse_graph(text).data().depth == limits::body_depth);
  CHECK_THROWS_WITH(parse_graph("t = If(p){" + text + "}"), ContainsSubstring("nested more than"));
}

TEST_CASE("a region becomes a graph with its ports in the order given", "[graph]") {
  const Graph graph = parse_graph("a = Relu(x); b = Sub(a, w); c = Mul(b, a); outputs: c");
  const std::array nodes{node(graph, "b"), node(graph, "c")};
  const std::array inputs{value(graph, "w"), value(graph, "a")};
  const std::array outputs{value(graph, "c")};

  const Graph inner = extract(graph, {nodes, inputs, outputs});

  CHECK(print_graph(inner) == "b = Sub(a, w); c = Mul(b, a); outputs: c");
  CHECK(names(inner, inner.inputs()) == "w, a");
  CHECK(inner.is_weight(inner.inputs()[0]));
  CHECK_THROWS_WITH(extract(graph, {nodes, std::span(inputs).first(1), outputs}),
                    ContainsSubstring("no port for 'a'"));
}

TEST_CASE("the fingerprint follows structure, not names", "[graph]") {
  const auto of = [](const char* text) { return fingerprint(parse_graph(text)); };
  const auto base = of("a = Sub<k=1>(x, y); r = If(a){t = Neg(x)}; outputs: r");

  CHECK(base == of("b = Sub<k=1>(p, q); s = If(b){u = Neg(p)}; outputs: s"));
  CHECK(base != of("a = Add<k=1>(x, y); r = If(a){t = Neg(x)}; outputs: r"));
  CHECK(base != of("a = Sub<k=2>(x, y); r = If(a){t = Neg(x)}; outputs: r"));
  CHECK(base != of("a = Sub<k=1>(x, y); r = If(a){t = Neg(y)}; outputs: r"));
  CHECK(base != of("a = Sub<k=1>(x, y); r = If(a){t = Abs(x)}; outputs: r"));
  CHECK(base != of("a = Sub<k=1>(x, y); r = If(a){t = Neg(x)}; outputs: a"));
}

TEST_CASE("the fingerprint covers versions, but no constant's contents and no symbol", "[graph]") {
  const auto with_version = [](std::int64_t version) {
    GraphBuilder builder;
    builder.add_node({.op = builder.intern(Operator{.name = "Softmax", .version = version})});
    return fingerprint(std::move(builder).finish());
  };
  const auto with = [](const std::string& number, const std::string& symbol) {
    const Type type{TypeKind::tensor, ElementType::float32, Shape{{.symbol = symbol}}};
    return fingerprint(
        parse_graph("k = Constant<v=" + number + ">(); a = Add(x, k)", {{"x", type}}));
  };

  CHECK(with_version(12) != with_version(13));
  CHECK(with("1", "N") == with("2", "batch"));
}

TEST_CASE("the fingerprint that stored plans hold never changes", "[graph]") {
  CHECK(fingerprint(parse_graph("k = Constant(); a = Pad<mode=edge, pads=[1,2], v=0.5>(x, w, k); r "
                                "= If(a){t = Neg(x)}; after: k r; outputs: r")) ==
        0x2b6471bcfbf65aaaU);
}

TEST_CASE("sorting moves only the nodes that must move, or shows a cycle", "[graph]") {
  Lists<NodeId, NodeId> producers;
  producers.add({});
  producers.add(std::array{NodeId{3}});
  producers.add({});
  producers.add(std::array{NodeId{0}});
  CHECK(topological_order(producers) == Array<NodeId>{NodeId{0}, NodeId{3}, NodeId{1}, NodeId{2}});

  producers.items.back() = NodeId{1};
  CHECK(topological_order(producers).error().nodes == std::vector{NodeId{3}, NodeId{1}});
}

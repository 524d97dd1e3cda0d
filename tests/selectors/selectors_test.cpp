#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "dagcut/graph/builder.hpp"
#include "dagcut/selectors/compose.hpp"

#include "outcome.hpp"

namespace dagcut::testing {
namespace {

using namespace constraints;
using Integers = std::vector<std::int64_t>;
using Subgraphs = std::vector<std::string>;

/// What `constraint` sees wrong with the graph's last node; empty if it holds.
std::string fault(const Graph& graph, const Constraint& constraint) {
  const Mirror mirror(graph);
  const GraphView view(graph, mirror);
  const NodeView last = view.nodes().back();
  return constraint.holds(last) ? "" : reason_for(last, constraint).detail;
}

std::string fault(std::string_view graph, const Constraint& constraint) {
  return fault(parse_graph(graph), constraint);
}

TEST_CASE("constraints on values name the value that fails", "[constraints]") {
  const Type dynamic{TypeKind::tensor, ElementType::float32, Shape{{.symbol = "batch"}}};
  const Graph graph =
      parse_graph("y = Reshape(x, w, \"\")", {{"x", dynamic},
                                              {"w", Type::tensor(ElementType::int64, {2})},
                                              {"y", Type::tensor(ElementType::float32, {2, 2})}});

  CHECK(fault(graph, on_data(element_types({ElementType::float32}))).empty());
  CHECK(fault(graph, on_input(1, element_types({ElementType::int32}))) == "input 'w' is int64[2]");
  CHECK(fault(graph, on_data(static_shape())) == "input 'x' is float32[batch]");
  CHECK(fault(graph, on_data(rank({.max = 1}))) == "output 'y' is float32[2,2]");
  CHECK(fault(graph, on_output(0, rank({2, 2}))).empty());
  CHECK(fault(graph, on_input(2, constant())).empty());
  CHECK(fault(parse_graph("y = Relu(x)", {{"x", Type{}}}), on_data(rank({}))) ==
        "input 'x' is unknown");
}

TEST_CASE("a value computed from weights alone is constant", "[constraints]") {
  const Constraint weights = on_input(1, constant());

  CHECK(fault("d = DequantizeLinear(w, ws); t = Transpose(d); y = MatMul(x, t)", weights).empty());
  CHECK(fault("k = Constant(); t = ConstantOfShape(k); y = MatMul(x, t)", weights).empty());
  CHECK(fault("t = Random(w); y = MatMul(x, t)", weights) == "input 't' is not constant");
}

TEST_CASE("domain, opset and attributes follow the operator's definition", "[constraints]") {
  GraphBuilder builder;
  const OpId op = builder.intern(
      Operator{.name = "Elu", .version = 13, .defaults = {{"alpha", static_cast<double>(0.1F)}}});
  builder.add_node({.op = op});
  const Graph graph = std::move(builder).finish();

  CHECK(fault(graph, domain({"ai.onnx"})).empty());
  CHECK(fault(graph, domain({"com.microsoft"})) == "domain is ''");
  CHECK(fault(graph, opset({.min = 13})).empty());
  CHECK(fault(graph, opset({.max = 12})) == "opset is 13");
  CHECK(fault(graph, attribute("alpha", {.values = {0.1}})).empty());
  CHECK(fault(graph, attribute("alpha", {.range = Range<double>{.max = 0.1}})).empty());
  CHECK_FALSE(fault(graph, attribute("alpha", {.values = {0.2}})).empty());
  CHECK(fault(graph, attribute("beta", {.values = {0.1}})) == "beta is not set");
  CHECK(fault(graph, attribute("beta", {.values = {0.1}, .may_be_absent = true})).empty());
}

TEST_CASE("a convolution's unstated attributes follow from its filter", "[constraints]") {
  const auto conv = [](const std::string& attributes) {
    return parse_graph("y = Conv" + attributes + "(x, w)",
                       {{"w", Type::tensor(ElementType::float32, {8, 3, 5, 7})}});
  };
  const Constraint unpadded = attribute("pads", {.values = {Integers{0, 0, 0, 0}}});

  CHECK(fault(conv(""), attribute("kernel_shape", {.values = {Integers{3, 3}}})) ==
        "kernel_shape is [5, 7]");
  CHECK(fault(conv(""), attribute("strides", {.values = {Integers{1, 1}}})).empty());
  CHECK(fault(conv(""), unpadded).empty());
  CHECK(fault(conv("<auto_pad=SAME_UPPER>"), unpadded) == "pads is not set");
}

TEST_CASE("an operator's constraints replace the defaults, and can be waived", "[operators]") {
  const Graph graph = parse_graph("a = Relu(x); b = vendor.Neg(x); c = Abs(x); d = Neg(x)");
  const Backend backend =
      backend_of({.operators = {.names = {"Relu", "vendor.Neg", "Abs"},
                                .defaults = {on_data(rank({2, 2}))},
                                .constraints = {{"Relu", {on_data(rank({1, 1}))}},
                                                {"Abs", {{.name = "rank"}, opset({.min = 9})}}}}});

  CHECK(groups(graph, backend) == "{a}");
  CHECK(why(graph, backend, "b") ==
        Reason{ReasonKind::constraint, "input 'x' is float32[4]", "defaults.rank"});
  CHECK(why(graph, backend, "c").constraint == "op.Abs.opset");
  CHECK(why(graph, backend, "d").kind == ReasonKind::not_listed);
  CHECK(groups(graph, backend, {.options = {{"relax", "defaults.rank"}}}) == "{a} {b}");
  CHECK(groups(graph, backend, {.options = {{"relax", "op.Abs.opset"}}}) == "{a} {c}");
  CHECK(groups(graph, backend) == "{a}");
}

TEST_CASE("selectors that judge nodes alone compose into one that does", "[compose]") {
  const auto ab = selectors_for({.operators = {.names = {"A", "B"}}});
  const auto bc = selectors_for({.operators = {.names = {"B", "C"}}});
  const auto* graph = "a = A(x); b = B(x); c = C(x); d = D(x)";

  CHECK(groups(graph, backend_of(all_of({ab, bc}))) == "{b}");
  CHECK(groups(graph, backend_of(any_of({ab, bc}))) == "{a} {b} {c}");
  CHECK(groups(graph, backend_of(none_of({ab, bc}))) == "{d}");
  CHECK(all_of({ab, none_of({bc})})()->judges_nodes_alone());
}

/// Spells out Q and DQ.
Graph quantised(std::string text, const std::map<std::string, Type>& types = {},
                const std::map<std::string, Tensor>& tensors = {}) {
  for (const auto& [brief, full] : {std::pair<std::string, std::string>{" DQ", " DequantizeLinear"},
                                    {" Q", " QuantizeLinear"}}) {
    for (std::size_t at = 0; (at = text.find(brief, at)) != std::string::npos; at += full.size()) {
      text.replace(at, brief.size(), full);
    }
  }
  return parse_graph(text, types, tensors);
}

Repertoire whole_units_of_all_but(std::vector<std::string> names) {
  return {.operators = {.names = std::move(names), .all_but = true}, .quantised = {{}}};
}

TEST_CASE("K3: a weight's DQ stays with its unit", "[quantised][hard]") {
  const Graph graph = quantised(
      "a = Relu(x); h = Sigmoid(a); q = Q(h, ws); d = DQ(q, ws); e = DQ(w, wt); m = MatMul(d, e);"
      "y = Q(m, ws); outputs: y");
  const Backend backend = backend_of(whole_units_of_all_but({"Sigmoid"}),
                                     GENERATE(Grouping::fewest, Grouping::connected));

  CHECK(subgraphs(partition(graph, backend).graph) ==
        Subgraphs{"{a}: (x) -> (a)", "{q, d, e, m, y}: (h, ws, w, wt) -> (y)"});
}

TEST_CASE("K4: a DQ that the host needs too is duplicated", "[quantised][hard]") {
  const Graph graph = quantised(
      "d = DQ(x, ws); a = Tanh(d); p = Q(a, ws); b = Neg(d); q = Q(b, ws); outputs: p, q");
  const Repertoire repertoire{
      .operators = {.names = {"DequantizeLinear", "QuantizeLinear", "Tanh"}}, .quantised = {{}}};
  const Backend backend = backend_of(repertoire, GENERATE(Grouping::fewest, Grouping::connected));

  CHECK(subgraphs(partition(graph, backend).graph) == Subgraphs{"{d_copy1, a, p}: (x, ws) -> (p)"});
  CHECK(why(graph, backend, "q") ==
        Reason{ReasonKind::pattern_incomplete,
               "it stays with Neg 'b': no quantised rule lists the operator"});
  // Selectors alone cannot copy a node, and do not split the unit.
  CHECK(groups(graph, backend_of(selectors_for(repertoire))).empty());
}

TEST_CASE("K5: declining any node of a unit leaves all of it on the host", "[quantised][hard]") {
  struct Evicting final : RepertoireProperty {
    using RepertoireProperty::RepertoireProperty;
    Decision create(const Subgraph& subgraph) override {
      for (const NodeView node : subgraph.nodes()) {
        if (node.name() == unwanted) return Evict{.nodes = {node.id()}};
      }
      return Replacement{};
    }
    std::string unwanted;
  };
  const Graph graph =
      quantised("a = Abs(x); d = DQ(a, ws); g = Tanh(d); q = Q(g, ws); c = Add(a, q); outputs: c");
  const Grouping grouping = GENERATE(Grouping::fewest, Grouping::connected);
  const std::string name = GENERATE("d", "g", "q");
  const Repertoire all = whole_units_of_all_but({});
  const Subgraphs two{"{a}: (x) -> (a)", "{c}: (a, q) -> (c)"};

  Backend backend{.name = "test"};
  auto& property = backend.add<Evicting>("all", all, grouping);
  CHECK(subgraphs(partition(graph, backend).graph) == Subgraphs{"{a, d, g, q, c}: (x, ws) -> (c)"});
  CHECK(subgraphs(partition(graph, backend, {.limits = {.pinned = {name}}}).graph) == two);
  property.unwanted = name;
  CHECK(subgraphs(partition(graph, backend).graph) == two);

  const auto others = nodes_where([&](NodeView node) { return node.name() != name; });
  const Backend declining = backend_of(all_of({selectors_for(all), others}));
  CHECK(subgraphs(partition(graph, declining, {.grouping = grouping}).graph) == two);
}

TEST_CASE("a rule chooses the forms of unit that it takes", "[quantised]") {
  using enum QuantisedForm;
  const Graph graph = quantised(
      "d = DQ(x, ws); e = DQ(w, ws); f = MatMul(d, e); r = Relu(f); q = Q(r, ws);"
      "g = DQ(w, ws); o = MatMul(y, g); p = Q(o, ws);"
      "h = DQ(x, ws); m = MatMul(h, y); n = Q(m, ws);"
      "i = DQ(x, ws); z = MatMul(i, y)");
  const auto taking = [&](QuantisedForm form, std::vector<std::string> followers = {"Relu"}) {
    return groups(graph, backend_of({.quantised = {{.operators = {"MatMul"},
                                                    .followers = std::move(followers),
                                                    .forms = {form}}}}));
  };

  CHECK(taking(full) == "{d, e, f, r, q}");
  CHECK(taking(weight_only) == "{g, o}");
  CHECK(taking(partial) == "{h, m, n}");
  CHECK(taking(partial, {}) == "{d, e, f} {h, m, n}");
}

TEST_CASE("a pattern takes a quantised unit whole or leaves it", "[quantised]") {
  const Graph graph = quantised("d = DQ(x, ws); t = Tanh(d); q = Q(t, ws); a = Abs(q)");
  Repertoire repertoire{.patterns = {Pattern::chain("p", {"Tanh", "QuantizeLinear", "Abs"})},
                        .quantised = {{.operators = {"Tanh"}}}};
  CHECK(groups(graph, backend_of(repertoire)) == "{d, t, q}");

  repertoire.patterns[0] =
      Pattern::chain("p", {"DequantizeLinear", "Tanh", "QuantizeLinear", "Abs"});
  CHECK(groups(graph, backend_of(repertoire)) == "{d, t, q, a}");
}

TEST_CASE("quantisation is constrained by width, axis, blocks and zero point", "[quantised]") {
  const Type nibbles = Type::tensor(ElementType::int4, {8, 2});
  const std::map<std::string, Tensor> tensors{
      {"ws", tensor_of(ElementType::float32, std::vector{0.5F, 0.25F})},
      {"wz", Tensor(Type::tensor(ElementType::int4, {2}), std::string("\xD0"))}};
  const Graph channels = quantised("d = DQ<axis=-1>(w, ws, wz)", {{"w", nibbles}}, tensors);
  const Graph blocks = quantised("d = DQ<axis=0, block_size=4>(w, ws)", {{"w", nibbles}}, tensors);

  CHECK(fault(channels, bits({4})).empty());
  CHECK(fault(channels, bits({8})) == "'w' is int4");
  CHECK(fault(channels, quantised_types({ElementType::uint4})) == "'w' is int4");
  CHECK(fault(channels, granularity({Granularity::per_tensor})) == "'w' is quantised per_channel");
  CHECK(fault(channels, channel_axis({1})).empty());
  CHECK(fault(channels, channel_axis({-2})) == "'w' is quantised along axis 1");
  CHECK(fault(channels, zero_point({0})) == "'w' has the zero point -3");
  CHECK(fault(channels, zero_point({0, -3})).empty());
  CHECK(fault(blocks, zero_point({0})).empty());
  CHECK(fault(blocks, granularity({Granularity::per_block})).empty());
  CHECK(fault(blocks, block_size({32})) == "'w' has blocks of 4");
  CHECK(fault(blocks, constant_scale()).empty());
  CHECK_FALSE(fault(quantised("d = DQ(w, s)"), constant_scale()).empty());
}

TEST_CASE("scales match by value, and a bias has its own constraints", "[quantised]") {
  const Type bytes = Type::tensor(ElementType::int8, {4});
  const auto with_output_scale = [&](float scale) {
    return quantised("d = DQ(x, w1); b = DQ(wb, w3); r = Add(d, b); q = Q(r, w2)",
                     {{"x", bytes}, {"q", bytes}, {"wb", Type::tensor(ElementType::int32, {4})}},
                     {{"w1", scalar(0.5)}, {"w2", scalar(scale)}, {"w3", scalar(9)}});
  };
  const Backend backend = backend_of(
      {.quantised = {{.operators = {"Add"}, .weights = {bits({8})}, .matching_scales = true}}});

  CHECK(groups(with_output_scale(0.5), backend) == "{d, b, r, q}");
  CHECK(why(with_output_scale(0.25), backend, "r") ==
        Reason{ReasonKind::constraint, "'x' and 'q' are quantised differently",
               "quantised.matching_scales"});
  CHECK(groups(with_output_scale(0.25), backend,
               {.options = {{"relax", "quantised.matching_scales"}}}) == "{d, b, r, q}");
}

TEST_CASE("a plan that splits quantised units can be told", "[quantised]") {
  const Graph graph = quantised("d = DQ(x, ws); t = Tanh(d); q = Q(t, ws); outputs: q");
  const auto split_by = [&](std::vector<std::string> names) {
    const Backend backend = backend_of({.operators = {.names = std::move(names)}});
    return count_split_quantised_units(graph, std::get<Plan>(partition(graph, backend).stages[0]));
  };

  CHECK(split_by({"Tanh"}) == 1);
  CHECK(split_by({"QuantizeLinear"}) == 1);
  CHECK(split_by({"Tanh", "QuantizeLinear", "DequantizeLinear"}) == 0);
}

}  // namespace
}  // namespace dagcut::testing

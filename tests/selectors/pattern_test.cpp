#include <map>
#include <random>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/backends/built_in.hpp"
#include "dagcut/selectors/compose.hpp"

#include "outcome.hpp"

namespace dagcut::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Steps = std::vector<std::string>;

Backend chains(const std::vector<Steps>& list, Steps operators = {},
               Grouping grouping = Grouping::each) {
  Repertoire repertoire{.operators = {.names = std::move(operators)}};
  for (const Steps& steps : list) repertoire.patterns.push_back(Pattern::chain("p", steps));
  return backend_of(repertoire, grouping);
}

Backend branching(const Steps& steps) {
  return backend_of({.patterns = {Pattern::branching("p", steps)}});
}

TEST_CASE("a chain has optional steps and alternatives", "[pattern]") {
  const Backend backend = chains({{"Pad?", "Conv", "Norm?", "Relu|Clip?"}});

  CHECK(groups("a = Pad(x); b = Conv(a, w); c = Norm(b); d = Clip(c)", backend) == "{a, b, c, d}");
  CHECK(groups("b = Conv(x, w); d = Relu(b); e = Relu(d)", backend) == "{b, d}");
  CHECK(groups("b = Conv(x, w); d = Relu(b); c = Norm(d)", backend) == "{b, d}");
  CHECK(groups("a = Pad(x); c = Norm(a); d = Relu(c)", backend).empty());
}

TEST_CASE("no inner value escapes unless its step allows it", "[pattern]") {
  const auto graph = parse_graph(GENERATE("a = Conv(x); b = Relu(a); outputs: a, b",
                                          "a = Conv(x); b = Relu(a); c = Neg(a); outputs: b, c",
                                          "a = Conv(x); b = Relu(a); c = If(p){t = Neg(a)}"));
  auto pattern = Pattern::chain("conv", {"Conv", "Relu"});

  CHECK(groups(graph, backend_of({.patterns = {pattern}})).empty());
  CHECK(why(graph, backend_of({.patterns = {pattern}}), "b") ==
        Reason{ReasonKind::pattern_incomplete,
               "pattern 'conv': 'a' is also needed outside the match"});
  CHECK(groups(graph, backend_of({.patterns = {pattern.may_escape("Conv")}})) == "{a, b}");
}

TEST_CASE("the longest match wins, wherever the others start", "[pattern]") {
  const auto* graph = "a = A(x); b = B(a); c = C(b); d = D(c)";

  CHECK(groups(graph, chains({{"A", "B"}, {"B", "C", "D"}})) == "{b, c, d}");
  CHECK(groups(graph, chains({{"A", "B?"}, {"B", "C", "D"}})) == "{a} {b, c, d}");
  CHECK(groups(graph, chains({{"B", "C"}}, {"A", "B", "C", "D"})) == "{a} {b, c} {d}");
  CHECK(groups(graph, chains({{"B", "C"}, {"A", "B"}})) == "{b, c}");
  CHECK(why(parse_graph(graph), chains({{"A", "B"}, {"B", "C", "D"}}), "a").detail ==
        "pattern 'p': 'b' went to another match");
}

TEST_CASE("single operators beside patterns group as they do without them", "[pattern]") {
  const auto* graph = "a = Neg(x); b = Abs(a); c = Conv(b); d = Relu(c); e = Neg(d); f = Abs(y)";
  const Backend backend = chains({{"Conv", "Relu"}}, {"Neg", "Abs"});

  CHECK(groups(graph, backend) == "{a, b} {c, d} {e} {f}");
  CHECK(groups(graph, backend, {.grouping = Grouping::connected}) == "{a, b, c, d, e} {f}");
  CHECK(groups(graph, backend, {.grouping = Grouping::fewest}) == "{a, b, c, d, e, f}");
  CHECK(groups("a = Neg(x); b = Abs(a)", backend, {.limits = {.max_nodes = 1}}) == "{a} {b}");
  // Merging a with b would make a cycle through the match.
  CHECK(groups("a = Neg(x); c = Conv(a); d = Relu(c); b = Abs(a, d)", backend) == "{a} {b} {c, d}");
}

TEST_CASE("a match that would make a cycle gives way to what fits in its pieces", "[pattern]") {
  const auto* graph = "a = A(x); b = B(a); h = Host(b); c = C(b, h); d = D(c)";
  Repertoire repertoire{.patterns = {Pattern::chain("long", {"A", "B", "C", "D"}).may_escape("B")}};
  CHECK(groups(graph, backend_of(repertoire)).empty());

  repertoire.patterns.push_back(Pattern::chain("head", {"A", "B"}));
  CHECK(groups(graph, backend_of(repertoire)) == "{a, b}");

  repertoire.patterns.back() = Pattern::chain("tail", {"C", "D"});
  repertoire.operators.names = {"A"};
  CHECK(groups(graph, backend_of(repertoire)) == "{a} {c, d}");
}

TEST_CASE("one backend serves many graphs, bodies and runs", "[pattern]") {
  const Backend backend = chains({{"A", "B", "C?"}});
  const auto graph = parse_graph("a = A(x); b = B(a); c = C(b); r = If(p){t = A(c); u = B(t)}");

  CHECK(groups(graph, backend, {.limits = {.pinned = {"c"}}}) == "{a, b} {t, u}");
  CHECK(groups(graph, backend, {.limits = {.pinned = {"b"}}}) == "{t, u}");
  CHECK(groups(graph, backend) == "{a, b, c} {t, u}");
}

TEST_CASE("branching patterns share operands, and commute where the operator does", "[pattern]") {
  const Backend silu = branching({"gate = Sigmoid(x)", "Mul|Div(x, gate)"});

  CHECK(groups("s = Sigmoid(x); m = Mul(x, s)", silu) == "{s, m}");
  CHECK(groups("s = Sigmoid(x); m = Mul(s, x)", silu) == "{s, m}");
  CHECK(groups("s = Sigmoid(x); m = Div(s, x)", silu).empty());
  CHECK(groups("s = Sigmoid(x); m = Mul(y, s)", silu).empty());
  CHECK(groups("s = Sigmoid(x); m = Mul(x, s, z)", silu).empty());

  const Backend second = branching({"parts = Split(...)", "Clip(parts.1, _, ...)"});
  CHECK(groups("a, b = Split(x); c = Clip(b)", second) == "{a, c}");
  CHECK(groups("a, b = Split(x); c = Clip(a)", second).empty());

  // Two steps are two nodes.
  const Backend pair = branching({"l = Relu(_)", "r = Relu(_)", "Add(l, r)"});
  CHECK(groups("a = Relu(x); s = Add(a, a)", pair).empty());
  CHECK(groups("a = Relu(x); b = Relu(x); s = Add(a, b)", pair) == "{a, b, s}");
}

TEST_CASE("LayerNorm matches with its exponent, and the backend learns each step", "[pattern]") {
  struct Recorder final : RepertoireProperty {
    using RepertoireProperty::RepertoireProperty;
    Decision create(const Subgraph& subgraph) override {
      const Match match = *match_of(subgraph.candidates().at(0).selector);
      seen = match.name + ':';
      for (const auto& [step, id] : match.steps) {
        seen += fmt::format(" {}={}", step, subgraph.scope()[id].name());
      }
      return Replacement{};
    }
    std::string seen;
  };
  const auto norm = Pattern::branching(
      "norm", {"mean = ReduceMean(x)", "off = Sub(x, mean)", "square = Pow(off, 2)",
               "ReduceMean(square)", "safe = Add(ReduceMean, _)", "root = Sqrt(safe)",
               "unit = Div(off, root)", "scaled = Mul?(unit, _)", "shifted = Add?(scaled, _)"});
  Backend backend{.name = "test"};
  const auto& recorder =
      backend.add<Recorder>("norm", Repertoire{.patterns = {norm}}, Grouping::each);
  const auto* text =
      "a = ReduceMean(x); b = Sub(x, a); c = Pow(b, w2); d = ReduceMean(c); e = Add(we, d);"
      "f = Sqrt(e); g = Div(b, f); h = Add(wb, g); outputs: h";

  CHECK(groups(parse_graph(text, {}, {{"w2", scalar(3)}}), backend).empty());
  CHECK(groups(parse_graph(text, {}, {{"w2", scalar(2)}}), backend) == "{a, b, c, d, e, f, g, h}");
  CHECK(recorder.seen == "norm: ReduceMean=d mean=a off=b root=f safe=e shifted=h square=c unit=g");
}

TEST_CASE("a number matches up to the precision of its type", "[pattern]") {
  const auto matches = [](const Tensor& tensor, const std::string& number) {
    return !groups(parse_graph("a = Div(x, w)", {}, {{"w", tensor}}),
                   branching({"Div(_, " + number + ")"}))
                .empty();
  };
  const auto half = tensor_of(ElementType::float16, std::vector<std::uint16_t>{0x3DA8});

  CHECK(matches(scalar(1.4142135F), "1.4142"));
  CHECK_FALSE(matches(scalar(1.414F), "1.4142136"));
  CHECK(matches(half, "1.4142136"));
  CHECK_FALSE(matches(half, "1.42"));
  CHECK(matches(tensor_of(ElementType::int64, std::vector<std::int64_t>{-2}), "-2"));
  CHECK_FALSE(matches(tensor_of(ElementType::float32, std::vector{2.0F, 2.0F}), "2"));
}

TEST_CASE("a tuple's projections follow a match", "[pattern]") {
  const auto* graph = "a = Neg(x); t = max(a); v = getitem(t); r = Relu(v)";

  CHECK(groups(graph, chains({{"Neg", "max"}})) == "{a, t, v}");
  CHECK(groups(graph, chains({{"max", "getitem", "Relu"}})) == "{t, v, r}");
}

TEST_CASE("a malformed pattern names its step and its fault", "[pattern]") {
  const auto [steps, step, fault] = GENERATE(table<Steps, std::size_t, std::string>({
      {{}, 0, "needs a step that is not optional"},
      {{"A?"}, 0, "needs a step that is not optional"},
      {{"a = A", "B|(a)"}, 1, "expected an operator, but found '(a)'"},
      {{"A(x"}, 0, "expected ')', but found nothing"},
      {{"A*"}, 0, "expected the end of the step"},
      {{"a = A", "a = B(a)"}, 1, "an earlier step is named 'a'"},
      {{"a = A(b)", "b = B(a)"}, 1, "'b' is read before it is defined"},
      {{"gate = A", "B(gaet)"}, 0, "no later step reads step 'gate'"},
      {{"a = A", "B(a.x)"}, 1, "'a.x' is not a name"},
      {Steps(65, "A"), 64, "more than 64 steps"},
  }));
  try {
    (void)Pattern::branching("p", steps);
    FAIL("it was accepted");
  } catch (const PatternError& error) {
    CHECK(error.step() == step);
    CHECK_THAT(error.what(), ContainsSubstring(fault));
  }
}

TEST_CASE("a search that explodes is refused, but not for the sake of a reason", "[pattern]") {
  std::string ladder = "v1 = Add(x, x); v2 = Add(v1, x)";
  for (int i = 3; i < 100; ++i) ladder += fmt::format("; v{} = Add(v{}, v{})", i, i - 1, i - 2);
  Steps steps{"Never"};
  for (int i = 0; i < 40; ++i) steps.push_back(fmt::format("s{} = Add", i));
  auto pattern = Pattern::chain("p", steps);
  CHECK(why(parse_graph(ladder), backend_of({.patterns = {pattern}}), "v99").detail ==
        "the rest of pattern 'p' is not around it");

  for (int i = 0; i < 40; ++i) pattern.may_escape(fmt::format("s{}", i));
  CHECK_THROWS_WITH(groups(ladder, backend_of({.patterns = {pattern}})),
                    ContainsSubstring("more than 1,000,000 attempts"));
}

/// Lists every path that spells a chain, and lays the best first.
std::string groups_by_brute_force(const Graph& graph, std::vector<Steps> patterns) {
  const Mirror mirror(graph);
  std::ranges::stable_sort(patterns, std::greater{}, &Steps::size);
  std::set<NodeId> taken;
  std::set<std::string> found;
  for (const Steps& steps : patterns) {
    for (const NodeId last : graph.nodes()) {
      std::vector<std::vector<NodeId>> paths{{last}};
      for (std::size_t length = 1; length < steps.size(); ++length) {
        for (const auto& path : std::exchange(paths, {})) {
          for (const NodeId before : mirror.producers(path.front())) {
            const auto is_inside = [&](NodeId node) { return std::ranges::contains(path, node); };
            if (!std::ranges::all_of(mirror.consumers(before), is_inside)) continue;
            paths.emplace_back(1, before).append_range(path);
          }
        }
      }
      for (const auto& path : paths) {
        const auto fits = [&](NodeId node, const std::string& op) {
          return graph.op(node).name == op && !taken.contains(node);
        };
        if (!std::ranges::equal(path, steps, fits)) continue;
        taken.insert_range(path);
        found.insert('{' + names(graph, path) + '}');
      }
    }
  }
  return fmt::to_string(fmt::join(found, " "));
}

TEST_CASE("chains tile random graphs as brute force does", "[pattern]") {
  std::mt19937 random(3);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const auto any_operator = [&] { return std::string(1, "AAB"[below(3)]); };
  for (int round = 0; round < 1000; ++round) {
    std::string text = "v0 = A(x)";
    for (int i = 1; i < 30; ++i) {
      text += fmt::format("; v{} = {}(v{}", i, any_operator(), below(6) == 0 ? below(i) : i - 1);
      text += below(5) == 0 ? fmt::format(", v{})", below(i)) : ")";
    }
    std::vector<Steps> patterns(1 + below(5));
    for (Steps& steps : patterns) {
      std::generate_n(std::back_inserter(steps), 1 + below(7), any_operator);
    }
    const Graph graph = parse_graph(text);

    INFO(text << " with " << fmt::format("{}", patterns));
    REQUIRE(groups(graph, chains(patterns)) == groups_by_brute_force(graph, patterns));
  }
}

TEST_CASE("stateful selectors compose, and matches stay whole", "[compose]") {
  const auto pairs = selectors_for({.patterns = {Pattern::chain("p", {"A", "B"})}});
  const auto singles = selectors_for({.operators = {.names = {"A", "B", "C"}}});
  const auto not_d = nodes_where([](NodeView node) { return node.name() != "d"; });
  const auto* graph = "z = C(x); y = C(z); a = A(y); b = B(a); c = A(b); d = B(c)";

  CHECK(groups(graph, backend_of(all_of({pairs, not_d}))) == "{a, b}");
  CHECK(groups(graph, backend_of(all_of({pairs, pairs}))) == "{a, b} {c, d}");
  CHECK(groups(graph, backend_of(any_of({pairs, singles}))) == "{a, b} {c, d} {z, y}");
  CHECK_THROWS_WITH(none_of({pairs}), ContainsSubstring("judge nodes alone"));
}

TEST_CASE("the fusion backend takes each kernel whole", "[backends]") {
  const Backend fusion = make_backend("fusion");

  CHECK(groups("a = Conv(x, w); b = BatchNormalization(a, w); c = Relu(b); d = Relu(c)", fusion) ==
        "{a, b, c}");
  CHECK(groups("a = Conv(x, w); b = Clip(a, y); c = Conv(b, w); d = Relu(c); outputs: c, d",
               fusion) == "{a} {c}");
  CHECK(groups("s = MatMul(q, k); m = Add(y, s); p = Softmax(m); c = MatMul(p, v)", fusion) ==
        "{s, m, p, c}");
  CHECK(groups("s = MatMul(q, k); m = Where(y, s, w); p = Softmax(m); c = MatMul(p, v)", fusion) ==
        "{s, m, p, c}");
  CHECK(groups("s = MatMul(q, k); p = Softmax<axis=1>(s); c = MatMul(p, v)", fusion).empty());

  const Graph gelu = parse_graph(
      "m = MatMul(x, w); b = Add(wb, m); h = Mul(b, w5); d = Div(b, w2); e = Erf(d);"
      "g = Add(e, w1); y = Mul(h, g); outputs: y",
      {}, {{"w5", scalar(0.5)}, {"w2", scalar(1.4142135F)}, {"w1", scalar(1)}});
  const Partition result = partition(gelu, fusion);
  REQUIRE(result.graph.node_count() == 1);
  CHECK(result.graph.name(NodeId{}) == "matmul_gelu_0");
}

TEST_CASE("a plan with matches in several subgraphs replays", "[backends]") {
  const Graph graph = parse_graph("a = Gelu(x); m = MatMul(a, w); b = Gelu(m); outputs: b");
  const Backend fusion = make_backend("fusion");
  const Partition first = partition(graph, fusion);

  const Partition again = replay(graph, first.stages, std::span(&fusion, 1));

  CHECK(first.summary.subgraphs == 2);
  CHECK(print_graph(again.graph) == print_graph(first.graph));
}

TEST_CASE("only an input that nothing else can see is marked for reuse", "[backends]") {
  const Graph graph = parse_graph(
      "a = Relu(x); b = Add(y, a); c = Neg(b); d = Add(b, c); v = Reshape(x); e = Neg(v);"
      "f = Abs<__in_place=0>(e); k = Neg(w); g = Add(k, x); h = Mul(g, x); outputs: d, e, h",
      {{"h", Type::tensor(ElementType::float32, {2, 4})}});

  CHECK(print_graph(partition(graph, make_backend("in_place")).graph) ==
        "a = Relu(x); b = Add<__in_place=1>(y, a); c = Neg(b); d = Add<__in_place=1>(b, c); "
        "v = Reshape(x); e = Neg(v); f = Abs(e); k = Neg(w); g = Add(k, x); h = Mul(g, x); "
        "outputs: d, e, h");
}

}  // namespace
}  // namespace dagcut::testing

#include <algorithm>
#include <array>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/analysis/report.hpp"
#include "dagcut/selectors/repertoire.hpp"

#include "analysis/random_model.hpp"
#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;
using Cause = Separation::Cause;

namespace {

Explanation explained(std::string_view text, const std::vector<Backend>& backends,
                      const PassOptions& options = {}) {
  return explain(parse_graph(text), backends, options);
}

std::string names_on(const Explanation& explanation, const Path& path) {
  Lines names;
  for (const Stop stop : path) {
    const auto* node = std::get_if<NodeIndex>(&stop);
    names.push_back(node ? explanation.name(*node)
                         : explanation.subgraphs[std::get<SubgraphIndex>(stop)].name);
  }
  return fmt::to_string(fmt::join(names, " "));
}

std::pair<Cause, std::string> apart(const Explanation& explanation, const char* a, const char* b) {
  const Separation found =
      why_apart(explanation, find_node(explanation, a), find_node(explanation, b));
  return {found.cause, found.limit ? found.limit->detail : names_on(explanation, found.path)};
}

std::pair<Cause, std::string> because(Cause cause, const char* detail = "") {
  return {cause, detail};
}

Lines counts(const std::vector<Advice::Acceptance>& pieces) {
  Lines lines;
  for (const auto& piece : pieces) {
    lines.push_back(fmt::format("{} {}", fmt::join(piece.operators, "+"), piece.subgraphs));
  }
  return lines;
}

/// Three ways to accept the same operators: a list, a list of exceptions, and code.
Backend backend_of(std::size_t kind, const std::string& name, const Lines& ops) {
  Lines others{"A", "B", "C", "D", "E", "F", "If"};
  std::erase_if(others, [&](const std::string& op) { return std::ranges::contains(ops, op); });
  Backend backend = kind == 0 ? only_operators(ops) : all_operators_except(others);
  if (kind == 2) {
    backend = Toy(nodes_where([ops](NodeView node) {
                return std::ranges::contains(ops, node.op().name);
              })).backend;
  }
  backend.name = name;
  return backend;
}

}  // namespace

TEST_CASE("each piece of advice equals partitioning again", "[advice]") {
  RandomModels random(5);
  std::size_t combinations = 0;
  for (std::size_t round = 0; round < 400; ++round) {
    const Graph graph = random.graph(3 + random.below(30), round % 2 == 0);
    PassOptions options{.grouping = static_cast<Grouping>(std::min(random.below(4), 2UZ))};
    if (random.below(5) == 0) options.limits.min_nodes = 2;
    if (random.below(5) == 0) options.limits.max_nodes = 4;
    if (random.below(5) == 0) options.limits.max_subgraphs = 3;
    if (random.below(5) == 0) options.limits.pinned = {"n1"};
    if (random.below(5) == 0) options.options.set(refine_option, true);
    const bool has_costs = random.below(5) == 0;
    std::map<std::string, Lines> lists{
        {"first", round % 4 == 0 ? Lines{"A", "B", "If"} : Lines{"A", "B"}}};
    if (random.below(3) == 0) lists["second"] = {"C"};
    const auto backends_with = [&](const std::string& taker, const Lines& more) {
      std::vector<Backend> backends;
      for (auto [name, ops] : lists) {
        if (name == taker) ops.append_range(more);
        backends.push_back(backend_of(round % 3, name, ops));
        if (has_costs) backends.back().costs = cost_model({.transfer_rate = 1e11, .launch = 1e-9});
      }
      return backends;
    };
    const auto count_with = [&](const std::string& taker, const Lines& more) {
      return partition(graph, backends_with(taker, more), options).summary.subgraphs;
    };

    const Explanation explanation = explain(graph, backends_with("", {}), options);

    INFO(round << ": " << print_graph(graph));
    std::map<std::string, std::size_t> expected;
    for (const auto& [op, _] : explanation.summary().host_operators) {
      for (const auto& [name, ops] : lists) {
        if (std::ranges::contains(ops, op)) continue;
        const std::size_t count = count_with(name, {op});
        expected[op] = std::min(expected.try_emplace(op, count).first->second, count);
      }
    }
    std::map<std::string, std::size_t> advised;
    for (const auto& piece : explanation.advice->operators)
      advised[piece.operators.at(0)] = piece.subgraphs;
    REQUIRE(advised == expected);
    REQUIRE(
        std::ranges::is_sorted(explanation.advice->operators, {}, &Advice::Acceptance::subgraphs));
    for (const auto& piece : explanation.advice->combinations) {
      REQUIRE(piece.subgraphs == count_with(piece.backend, piece.operators));
      ++combinations;
    }
  }
  CHECK(combinations > 50);
}

TEST_CASE("operators that help only together are named together", "[advice]") {
  const Explanation explanation = explained(
      "a = Relu(x); p = P(a); q = Q(p); b = Relu(q); s = S(b); c = Relu(s);"
      "t = T(c); u = U(c); v = V(c); d = Relu(t, u, v); outputs: d",
      {accepting("Relu")});

  CHECK(counts(explanation.advice->operators) == Lines{"S 3", "P 4", "Q 4", "T 4", "U 4", "V 4"});
  CHECK(counts(explanation.advice->combinations) == Lines{"P+Q 3", "T+U+V 3"});
  CHECK_THAT(to_text(explanation),
             ContainsSubstring("accept P and Q together: 4 subgraphs become 3"));
}

TEST_CASE("a listed operator that fails a constraint gets a relaxation", "[advice]") {
  Repertoire repertoire{.operators = {.names = {"Relu", "Conv"}}};
  repertoire.operators.constraints["Conv"] = {
      constraints::attribute("group", {.values = {std::int64_t{1}}})};
  Backend backend{.name = "npu"};
  backend.add<RepertoireProperty>("npu", repertoire, Grouping::fewest);

  const Explanation explanation =
      explained("a = Relu(x); b = Conv<group=32>(a); c = Relu(b); outputs: c", {backend});

  CHECK(explanation.advice->operators.empty());
  CHECK_THAT(to_text(explanation),
             ContainsSubstring("relax op.Conv.attributes.group: 2 subgraphs become 1") &&
                 ContainsSubstring("1 Conv, 'b': group is 32"));
}

TEST_CASE("hooks are asked in trials, but never about an operator they do not know", "[advice]") {
  struct Single final : Selector {
    bool select(NodeView seed) override { return seed.is("Relu"); }
  };
  const Toy toy([] { return std::make_unique<Single>(); }, Grouping::fewest);
  toy.property.on_create = [](const Subgraph& subgraph) -> Decision {
    for (const NodeView node : subgraph.nodes()) REQUIRE(node.is("Relu"));
    if (subgraph.nodes().front().name() == "c") return Decline{"unlucky"};
    return Replacement{};
  };

  const Explanation explanation = explained(
      "a = Relu(x); p = P(a); b = Relu(p); q = Q(b); c = Relu(q); outputs: c", {toy.backend});

  CHECK(counts(explanation.advice->operators) == Lines{"P 1", "Q 2"});
}

TEST_CASE("accounts follow the user's nodes through several properties and bodies", "[explain]") {
  RandomModels random(6);
  for (std::size_t round = 0; round < 300; ++round) {
    const Graph graph = random.graph(3 + random.below(40), true);
    const std::vector backends{backend_of(0, "first", {"A", "B"}),
                               backend_of(2, "second", {"A", "C", "D", "If"}),
                               backend_of(0, "third", {"E"})};
    const Explanation explanation = explain(partition(
        graph, backends, {.grouping = static_cast<Grouping>(round % 3), .explain = true}));

    INFO(print_graph(graph));
    std::map<std::string, std::string> homes;
    for (const Scope& scope : Scopes(explanation.partition->graph)) {
      for (const NodeId node : scope.graph.nodes()) {
        const std::string name(scope.graph.name(node));
        if (!scope.graph.traits(node).fused) homes[name] = "host";
        if (!scope.graph.traits(node).fused) continue;
        for (const Scope& inside : Scopes(scope.graph.fused_body(node))) {
          for (const NodeId member : inside.graph.nodes())
            homes[label(inside.graph, member)] = name;
        }
      }
    }
    std::map<std::string, std::string> told;
    for (const NodeIndex node : explanation.running_order) {
      const NodeAccount& account = explanation.nodes[node];
      const bool on_host = account.place == Place::host;
      told[explanation.name(node)] =
          on_host ? "host" : explanation.subgraphs[account.subgraph].name;
      if (on_host) REQUIRE(account.refusals.size() == 3);
    }
    REQUIRE(told == homes);
    REQUIRE(explanation.running_order.size() == explanation.summary().nodes);

    std::size_t bound = 0;
    for (const Proof& proof : explanation.proofs) {
      const auto is_own = [&](Stop stop) {
        const auto* node = std::get_if<NodeIndex>(&stop);
        const SubgraphIndex home =
            node ? explanation.nodes[*node].subgraph : std::get<SubgraphIndex>(stop);
        return home != none<SubgraphIndex> && explanation.subgraphs[home].pass == proof.pass;
      };
      std::size_t entries = 0;
      for (bool inside = false; const Stop stop : proof.path) {
        entries += !std::exchange(inside, is_own(stop)) && inside ? 1 : 0;
      }
      REQUIRE(entries == proof.bound);
      bound += proof.bound;
      if (proof.pass != PassIndex{}) continue;
      for (const auto [from, to] : std::views::pairwise(proof.path)) {
        const NodeAccount& reader = explanation.nodes[std::get<NodeIndex>(to)];
        REQUIRE(std::ranges::contains(
            Mirror(explanation.scopes[reader.scope].graph).producers(reader.id),
            explanation.nodes[std::get<NodeIndex>(from)].id));
      }
    }
    REQUIRE(bound == explanation.summary().lower_bound);
  }
}

TEST_CASE("copies and replacements that are taken again are accounted for", "[explain]") {
  Toy first(nodes_where([](NodeView node) { return node.is("Tanh") || node.name() == "d_copy1"; }));
  first.property.on_unshare = [](const GraphView& view) {
    return std::vector{Use{node(view.graph(), "a"), 0}};
  };
  first.property.on_create = [](const Subgraph&) { return Replacement{.op = Operator{"QTanh"}}; };

  const Explanation explanation =
      explained("d = DQ(x); a = Tanh(d); b = Neg(d); c = Add(a, b); outputs: c",
                {first.backend, accepting("QTanh Add")});

  CHECK(to_text(explanation, find_nodes(explanation, "d_copy1")) ==
        "'d_copy1' (DQ) is in subgraph 'ops_1'.\n"
        "  backend 'ops': accepted, in a subgraph of 2 nodes\n");
  CHECK(explanation.subgraphs[SubgraphIndex{0}].within == SubgraphIndex{1});
  CHECK(explanation.nodes[find_node(explanation, "d")].place == Place::host);
  CHECK(apart(explanation, "a", "c") == because(Cause::together));
}

TEST_CASE("two nodes are told what keeps them apart", "[explain]") {
  const char* ladder =
      "a = Relu(x); p = Sigmoid(a); q = Sigmoid(p); h = Tanh(a); b = Add(a, q, h); c = Relu(b);"
      "s = Neg(a); outputs: c, s";
  const Explanation plain = explained(ladder, {accepting("Relu Add")});
  CHECK(apart(plain, "c", "a") == because(Cause::path, "a h b c"));
  CHECK(apart(plain, "b", "c") == because(Cause::together));
  CHECK(apart(plain, "a", "p") == because(Cause::not_offloaded));

  const Explanation small =
      explained(ladder, {accepting("Relu Add")}, {.limits = {.max_nodes = 1}});
  CHECK(apart(small, "b", "c") == because(Cause::limit, "2 nodes, where the most is 1"));

  const Explanation two =
      explained(ladder, {backend_of(0, "dsp", {"Tanh"}), accepting("Relu Add")});
  CHECK(apart(two, "a", "h") == because(Cause::properties));
  CHECK(apart(two, "a", "b") == because(Cause::path, "a dsp_0 b"));

  const char* c5 =
      "p = Relu(x); h = Sigmoid(p); a = Relu(y); b = Add(a, h); g = Sigmoid(a);"
      "q = Relu(g); outputs: b, q";
  CHECK(apart(explained(c5, {accepting("Relu Add")}), "p", "q").first == Cause::subgraph_path);

  const char* twins = "a = Relu(x) @gpu; b = Relu(y) @cpu; outputs: a, b";
  CHECK(apart(explained(twins, {accepting("all")}, {.grouping = Grouping::connected}), "a", "b") ==
        because(Cause::grouping));
  CHECK(apart(explained(twins, {accepting("all")}, {.limits = {.equal_devices = true}}), "a",
              "b") == because(Cause::limit, "'gpu' and 'cpu'"));
  CHECK(apart(explained("r = If(p){t = Relu(x)}{e = Relu(x)}; outputs: r", {accepting("Relu")}),
              "t", "e") == because(Cause::bodies));
}

TEST_CASE("explaining ignores require_all, and needs a run with reasons", "[explain]") {
  const Graph graph = parse_graph("a = Relu(x); b = Neg(a); outputs: b");
  Backend strict = accepting("Relu");
  strict.attributes.set("require_all", true);

  CHECK(explain(graph, std::array{strict}, {.require_all = true}).summary().offloaded == 1);
  CHECK_THROWS_WITH(explain(partition(graph, accepting("Relu"))), ContainsSubstring("no reasons"));
}

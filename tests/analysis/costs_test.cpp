#include "dagcut/analysis/costs.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dagcut/partition/apply.hpp"
#include "dagcut/runtime/export_backend.hpp"
#include "dagcut/runtime/plugin.hpp"

#include "analysis/random_model.hpp"
#include "support/backends.hpp"

using namespace dagcut;
using namespace dagcut::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

struct FixedPrices final : CostModel {
  explicit FixedPrices(Prices all) : all(std::move(all)) {}
  Prices prices(const Query& /*query*/) override { return all; }
  Prices all;
};

/// Whole numbers, so that sums are exact.
Prices random_prices(const Graph& graph, RandomModels& random, double launch) {
  Prices prices{.launch = launch};
  for (std::size_t i = 0; i < graph.node_count(); ++i) {
    prices.host.push_back(static_cast<double>(random.below(20)));
    prices.device.push_back(static_cast<double>(random.below(12)));
  }
  for (std::size_t i = 0; i < graph.value_count(); ++i) {
    prices.transfer.push_back(static_cast<double>(random.below(8)));
  }
  return prices;
}

/// The time of a run, straight from its definition. Node `i` is on the device if bit `i` is set.
double time_of(const Graph& graph, const Prices& prices, unsigned offloaded, std::size_t launches) {
  enum Side : unsigned { host = 1, device = 2 };
  double time = prices.launch * static_cast<double>(launches);
  IdMap<ValueId, unsigned> sides(graph.value_count());
  for (const NodeId node : graph.nodes()) {
    const Side side = (offloaded >> index_of(node) & 1) != 0 ? device : host;
    time += side == device ? prices.device[node] : prices.host[node];
    for (const ValueId value : graph.operands(node)) sides[value] |= side;
    for (const ValueId value : graph.outputs(node)) sides[value] |= side;
  }
  for (const ValueId value : graph.values()) {
    if (graph.is_output(value) || !graph.producer(value)) sides[value] |= host;
    if (sides[value] == (host | device) && !graph.is_weight(value)) time += prices.transfer[value];
  }
  return time;
}

unsigned offloaded_by(const Partition& result) {
  unsigned nodes = 0;
  for (const Layout& layout : std::get<Plan>(result.stages.back()).layouts) {
    for (const NodeId node : layout.members.items) nodes |= 1U << index_of(node);
  }
  return nodes;
}

Backend priced(Backend backend, std::shared_ptr<CostModel> costs) {
  backend.costs = std::move(costs);
  return backend;
}

/// Takes each A with the Bs that read it.
struct PairSelector final : Selector {
  bool select(NodeView seed) override { return !seed.is("F"); }
  bool select_output(NodeView member, NodeView next) override {
    return member.is("A") && next.is("B");
  }
};

Backend slow_at_one_thing() {
  Costs costs{.transfer_rate = 16, .launch = 0.5};
  costs.host.operators = {{"Big", 10}, {"Slow", 1}};
  costs.device.operators = {{"Big", 1}, {"Slow", 50}};
  return priced(accepting("all"), cost_model(costs));
}

PassOptions refining(PassOptions options = {}) {
  options.options.set(refine_option, true);
  return options;
}

Type bytes(std::int64_t count) { return Type::tensor(ElementType::uint8, {count}); }

}  // namespace

TEST_CASE("without a launch cost, the choice by cost equals brute force", "[costs]") {
  RandomModels random(1);
  for (std::size_t round = 0; round < 280; ++round) {
    const Graph graph = random.graph(1 + round % 14);
    const Prices prices = random_prices(graph, random, 0);
    const Backend plain = round % 3 == 0
                              ? Toy([] { return std::make_unique<PairSelector>(); }).backend
                              : accepting("A B C D");
    const Partition all = partition(graph, plain, {.grouping = Grouping::each, .explain = true});
    const Offer& offer = all.traces[0].scopes[ScopeId::top].offer;
    std::map<std::uint32_t, unsigned> by_unit;
    for (const NodeId node : graph.nodes()) {
      if (offer.colours[node] == Colour::host) continue;
      by_unit[offer.units.count > 0 ? index_of(offer.units.set_of[node]) : index_of(node)] |=
          1U << index_of(node);
    }
    std::vector<unsigned> choices{0};
    for (const auto& [_, unit] : by_unit) {
      for (std::size_t i = choices.size(); i-- > 0;) choices.push_back(choices[i] | unit);
    }
    double best = std::numeric_limits<double>::max();
    for (const unsigned choice : choices) best = std::min(best, time_of(graph, prices, choice, 0));

    const Partition result = partition(graph, priced(plain, std::make_shared<FixedPrices>(prices)));
    INFO(print_graph(graph));
    REQUIRE(std::ranges::contains(choices, offloaded_by(result)));
    REQUIRE(time_of(graph, prices, offloaded_by(result), 0) == best);
    REQUIRE(result.summary.estimate->after == best);
    REQUIRE(result.summary.estimate->before == time_of(graph, prices, 0, 0));
  }
}

TEST_CASE("with launch costs, the choice is never worse than everything or nothing", "[costs]") {
  RandomModels random(2);
  std::size_t better_than_both = 0;
  for (std::size_t round = 0; round < 900; ++round) {
    const Graph graph = random.graph(1 + random.below(24));
    const Prices prices = random_prices(graph, random, static_cast<double>(1 + random.below(15)));
    PassOptions options{.grouping = static_cast<Grouping>(round % 3)};
    if (round % 5 == 0) options.limits.min_nodes = 2;
    if (round % 7 == 0) options.limits.max_nodes = 3;
    const Backend plain = accepting("A B C D");
    const auto time = [&](const Partition& result) {
      return time_of(graph, prices, offloaded_by(result), result.summary.subgraphs);
    };
    const double rival =
        std::min(time(partition(graph, plain, options)), time_of(graph, prices, 0, 0));

    const Backend backend = priced(plain, std::make_shared<FixedPrices>(prices));
    const Partition result = partition(graph, backend, options);
    INFO(print_graph(graph));
    REQUIRE(verify(graph, std::get<Plan>(result.stages[0])).empty());
    REQUIRE(time(result) == result.summary.estimate->after);
    REQUIRE(time(result) <= rival);
    better_than_both += time(result) < rival ? 1 : 0;
    options.limits.max_subgraphs = 2;
    REQUIRE(time(partition(graph, backend, options)) <= time_of(graph, prices, 0, 0));
  }
  CHECK(better_than_both > 200);
}

TEST_CASE("what does not pay says why", "[costs]") {
  const Graph graph =
      parse_graph("a = Big(x); s = Slow(a); h = Host(s); b = Small(h); g = Host(b); outputs: g");
  Costs costs{.transfer_rate = 16, .launch = 3};
  costs.host.operators = {{"Big", 100}, {"Slow", 1}, {"Small", 5}, {"Host", 0}};
  costs.device.operators = {{"Big", 10}, {"Slow", 9}, {"Small", 1}};

  const Partition result =
      partition(graph, priced(accepting("Big Slow Small"), cost_model(costs)), {.explain = true});

  CHECK(subgraphs(result.graph) == Lines{"{a}: (x) -> (a)"});
  CHECK(reason_for(result, "s") ==
        Reason{ReasonKind::not_worth_it, "it would lose 8.00 s on the device"});
  CHECK(reason_for(result, "b").detail ==
        "its subgraph would save 2.00 s, and a launch takes 3.00 s");
  CHECK(result.summary.estimate->before == 106);
  CHECK(result.summary.estimate->after == 10 + 2 + 3 + 6);
}

TEST_CASE("a body pays by itself when its owner does not", "[costs]") {
  const Graph graph = parse_graph("r = If(p){t = Big(x)}{e = Slow(x)}; outputs: r");
  const bool as_plugin = GENERATE(false, true);

  const Partition result = partition(
      graph, as_plugin ? open_plugin(c::plugin_for<slow_at_one_thing>()) : slow_at_one_thing());

  CHECK(subgraphs(result.graph) == Lines{"{t}: (x) -> (t)"});
  CHECK(result.summary.estimate->before == 11);
  CHECK(result.summary.estimate->after == 4.5);
}

TEST_CASE("times are estimated from shapes", "[costs]") {
  const auto shaped = [](const std::vector<std::int64_t>& sizes) {
    return Type::tensor(ElementType::float32, sizes);
  };
  const auto flops = [&](const char* text, const Type& x, const Type& w, const Type& y) {
    const Costs costs{.host = {.flops = 1, .memory_rate = 1e30}};
    const Graph graph = parse_graph(text, {{"x", x}, {"w", w}, {"y", y}});
    return partition(graph, priced(accepting("all"), cost_model(costs))).summary.estimate->before;
  };

  CHECK(flops("y = Conv(x, w); outputs: y", shaped({1, 3, 8, 8}), shaped({16, 3, 3, 3}),
              shaped({1, 16, 6, 6})) == 2 * 16 * 36 * 27);
  CHECK(flops("y = MatMul(x, w); outputs: y", shaped({2, 5, 7}), shaped({7, 3}),
              shaped({2, 5, 3})) == 2 * 30 * 7);
  CHECK(flops("y = Gemm<transA=1>(x, w); outputs: y", shaped({7, 5}), shaped({7, 3}),
              shaped({5, 3})) == 2 * 15 * 7);
  CHECK(flops("y = Add(x, w); outputs: y", shaped({1}), shaped({9}), shaped({9})) == 9);
  CHECK(flops("y = Reshape(x, w); outputs: y", shaped({9}), shaped({2}), shaped({3, 3})) == 0);
  CHECK(flops("v = Neg(w); y = Add(x, v); outputs: y", shaped({4}), shaped({4}), shaped({4})) == 4);
}

TEST_CASE("costs that make no sense are refused", "[costs]") {
  const double bad = GENERATE(-1.0, std::numeric_limits<double>::infinity(),
                              std::numeric_limits<double>::quiet_NaN());
  const Graph graph = parse_graph("a = Relu(x); outputs: a");
  Costs computed;
  computed.device.time = [&](NodeView) { return bad; };

  CHECK_THROWS_WITH(cost_model({.launch = bad}), ContainsSubstring("launch is"));
  CHECK_THROWS_WITH(cost_model({.transfer_rate = bad}), ContainsSubstring("transfer_rate is"));
  CHECK_THROWS_WITH(partition(graph, priced(accepting("all"), cost_model(computed))),
                    ContainsSubstring("backend 'ops'") && ContainsSubstring("a device time of"));
  CHECK_THROWS_WITH(
      partition(graph, priced(accepting("all"), std::make_shared<FixedPrices>(Prices{}))),
      ContainsSubstring("0 host times, not 1"));
}

TEST_CASE("refining finds a boundary that is neither the earliest nor the latest", "[refine]") {
  const Graph graph =
      parse_graph("p = A(x); h = Host(p); a = A(p); b = A(a); c = A(b); d = A(c, h); outputs: d",
                  {{"x", bytes(1)},
                   {"p", bytes(50)},
                   {"h", bytes(1)},
                   {"a", bytes(40)},
                   {"b", bytes(2)},
                   {"c", bytes(30)},
                   {"d", bytes(1)}});

  const Partition plain = partition(graph, accepting("A"));
  const Partition refined = partition(graph, accepting("A"), refining());

  CHECK(plain.summary.boundary_bytes == 103);
  CHECK(refined.summary.boundary_bytes == 57);
  CHECK(subgraphs(refined.graph) == Lines{"{p, a, b}: (x) -> (p, b)", "{c, d}: (b, h) -> (d)"});
  CHECK(print_graph(replay(graph, refined.stages).graph) == print_graph(refined.graph));
}

TEST_CASE("between two subgraphs, refining equals brute force", "[refine]") {
  RandomModels random(3);
  for (std::size_t tried = 0; tried < 150;) {
    const Graph graph = random.graph(4 + random.below(9));
    Backend backend = accepting("A B C D E");
    const bool per_use = tried % 3 == 0;
    if (per_use) dynamic_cast<CreateProperty&>(*backend.properties[0]).ports = Ports::per_use;
    const Partition result = partition(graph, backend, refining());
    if (result.summary.subgraphs != 2) continue;
    const unsigned accepted = offloaded_by(result);
    const Mirror mirror(graph);

    // Phases 1 and 3 are the subgraphs; the host runs as early as it can.
    const auto bytes_if = [&](unsigned late) -> std::optional<std::uint64_t> {
      IdMap<NodeId, unsigned> phases(graph.node_count());
      for (const NodeId node : graph.nodes()) {
        unsigned ready = 0;
        for (const NodeId producer : mirror.producers(node))
          ready = std::max(ready, phases[producer]);
        const unsigned bit = 1U << index_of(node);
        phases[node] = (accepted & bit) == 0 ? ready + ready % 2 : (late & bit) != 0 ? 3 : 1;
        if (phases[node] < ready) return std::nullopt;
      }
      std::uint64_t total = 0;
      std::set<unsigned> with_outputs;
      for (const ValueId value : graph.values()) {
        if (graph.is_weight(value)) continue;
        const unsigned home = graph.producer(value) ? phases[*graph.producer(value)] : 0;
        std::multiset<unsigned> away;
        for (const NodeId reader : mirror.readers(value)) away.insert(phases[reader]);
        away.erase(home);
        std::size_t ports = home % 2 == 1 && (!away.empty() || graph.is_output(value)) ? 1 : 0;
        if (ports > 0) with_outputs.insert(home);
        for (const unsigned phase : {1, 3})
          ports += std::min(away.count(phase), per_use ? 99UZ : 1);
        total += ports * size_of(graph.type(value)).bytes;
      }
      return with_outputs.size() == 2 ? total : 0;
    };
    std::uint64_t best = std::numeric_limits<std::uint64_t>::max();
    for (unsigned late = accepted; late != 0; late = (late - 1) & accepted) {
      best = std::min(best, bytes_if(late).value_or(best));
    }
    if (best == 0) continue;  // A subgraph that nothing reads gives a value that no cut counts.
    INFO(print_graph(graph));
    REQUIRE(result.summary.boundary_bytes == best);
    ++tried;
  }
}

TEST_CASE("refining adds no byte and no subgraph, and breaks no rule", "[refine]") {
  RandomModels random(4);
  std::map<Grouping, std::size_t> gains;
  for (std::size_t round = 0; round < 1200; ++round) {
    const Graph graph = random.graph(5 + random.below(60), round % 4 == 0);
    PassOptions options{.grouping = round % 2 == 0 ? Grouping::fewest : Grouping::connected};
    if (round % 5 == 0) options.limits.min_nodes = 3;
    if (round % 7 == 0) options.limits.max_nodes = 6;
    if (round % 11 == 0) options.limits.max_subgraphs = 4;
    std::vector backends{round % 3 == 0
                             ? Toy([] { return std::make_unique<PairSelector>(); }).backend
                             : accepting("A B C D")};
    if (round % 13 == 0) backends.push_back(accepting("E F"));
    const Summary plain = partition(graph, backends, options).summary;
    options.explain = true;
    const Partition result = partition(graph, backends, refining(options));

    INFO(print_graph(graph));
    REQUIRE(result.summary.subgraphs == plain.subgraphs);
    REQUIRE(result.summary.boundary_bytes <= plain.boundary_bytes);
    gains[*options.grouping] += result.summary.boundary_bytes < plain.boundary_bytes ? 1 : 0;
    const Plan& plan = std::get<Plan>(result.stages[0]);
    REQUIRE(verify(graph, plan).empty());
    if (plan.layouts.empty() || plan.layouts[0].scope != ScopeId::top) continue;
    const Mirror mirror(graph);
    const NodeSets& units = result.traces[0].scopes[ScopeId::top].offer.units;
    std::map<SubgraphId, SubgraphId> home_of_unit;
    for (const SubgraphId subgraph : plan.layouts[0].members.keys()) {
      const auto members = plan.layouts[0].members[subgraph];
      REQUIRE(members.size() >= options.limits.min_nodes);
      REQUIRE(members.size() <= options.limits.max_nodes.value_or(graph.node_count()));
      Offer alone{.colours = Colours(graph.node_count())};
      for (const NodeId node : members) {
        alone.colours[node] = Colour::accepted;
        if (units.count == 0) continue;
        REQUIRE(home_of_unit.try_emplace(units.set_of[node], subgraph).first->second == subgraph);
      }
      if (options.grouping != Grouping::connected) continue;
      REQUIRE(group(mirror, alone, Grouping::connected, {}).subgraphs.count == 1);
    }
  }
  CHECK(gains[Grouping::fewest] > 100);
  CHECK(gains[Grouping::connected] > 50);
}

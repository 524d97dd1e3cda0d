// Times advice, the choice by cost and refining on one workload, and prints JSON.
//
//     explain GRAPH.edges fewest|connected

#include <algorithm>
#include <chrono>
#include <ctime>
#include <random>

#include <fmt/format.h>

#include "dagcut/analysis/costs.hpp"
#include "dagcut/analysis/explanation.hpp"
#include "dagcut/backends/op_set.hpp"
#include "dagcut/graph/rewriter.hpp"

#include "workload.hpp"

using namespace dagcut;

namespace {

constexpr std::size_t host_operators = 100;
constexpr int repeats = 3;

/// The same graph, with the host's nodes spread evenly over many operators.
Graph with_many_operators(const Graph& graph) {
  Rewriter rewriter(graph);
  std::size_t count = 0;
  for (const NodeId node : graph.nodes()) {
    NodeSpec spec = rewriter.spec_of(node);
    if (graph.op(node).name != "Relu" && graph.op(node).name != "Add") {
      spec.op = rewriter.builder().intern(Operator{fmt::format("Op{}", count++ % host_operators)});
    }
    rewriter.copy(node, spec);
  }
  return std::move(rewriter).finish();
}

/// Each node gains or loses up to a second, and a transfer takes `transfer` seconds.
std::shared_ptr<CostModel> mixed_costs(const Graph& graph, double transfer) {
  std::mt19937 random(0);
  IdMap<NodeId, double> times(graph.node_count());
  for (double& time : times) time = static_cast<double>(random() % 2000) / 1000;
  Costs costs{.transfer_rate = 16 / transfer, .launch = 1};
  costs.host.time = [times](NodeView node) { return times[node.id()]; };
  costs.device.time = [](NodeView) { return 0.7; };
  return cost_model(std::move(costs));
}

/// For what runs only once, and so would otherwise count the time that other processes take.
double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double plan_seconds(const Graph& graph, const Backend& backend, const PassOptions& options) {
  auto best = std::chrono::duration<double>::max();
  for (int i = 0; i < repeats; ++i) {
    best = std::min(best, partition(graph, backend, options).summary.plan_time);
  }
  return best.count();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const Graph graph = with_many_operators(bench::read_workload(arguments.at(1)));
  const Backend backend = only_operators({"Relu", "Add"});
  const PassOptions options{.grouping = grouping_named(arguments.at(2))};
  fmt::print(R"({{"plan": {}, )", plan_seconds(graph, backend, options));

  PassOptions changed = options;
  changed.explain = true;
  const auto start = processor_seconds();
  const Explanation explanation = explain(partition(graph, backend, changed));
  const auto explained = processor_seconds();
  const Advice advice = advise(explanation, std::span(&backend, 1), options);
  const auto advised = processor_seconds();
  fmt::print(R"("reasons": {}, "advice": {}, "operators": {}, )", explained - start,
             advised - explained, advice.operators.size());

  const auto with_costs = [&](std::shared_ptr<CostModel> costs) {
    Backend priced = backend;
    priced.costs = std::move(costs);
    return plan_seconds(graph, priced, options);
  };
  fmt::print(R"("estimated": {}, "cheap_transfers": {}, "dear_transfers": {}, )",
             with_costs(cost_model()), with_costs(mixed_costs(graph, 0.5)),
             with_costs(mixed_costs(graph, 20)));

  changed = options;
  changed.options.set(refine_option, true);
  fmt::print("\"refine\": {}}}\n", plan_seconds(graph, backend, changed));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

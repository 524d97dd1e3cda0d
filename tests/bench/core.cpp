// Partitions one workload, and prints its figures as JSON.
//
//     core GRAPH.edges REPEATS fewest|connected [LIMIT]
//
// Times are the best of the repeats, so with one repeat they are cold.

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <malloc.h>

#include "dagcut/backends/op_set.hpp"
#include "dagcut/partition/pass.hpp"

#include "workload.hpp"

using namespace dagcut;

namespace {

std::size_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

Limits limit_named(const std::string& name) {
  const std::map<std::string, Limits> limits{
      {"none", {}},
      {"min_nodes", {.min_nodes = 4}},
      {"max_nodes", {.max_nodes = 8}},
      {"max_weight_bytes", {.max_weight_bytes = 64}},
      {"max_subgraphs", {.max_subgraphs = 10}},
      {"boundary_type", {.boundary_type = [](const Type& type) { return !type.is_tensor(); }}},
      {"equal_devices", {.equal_devices = true}},
      {"pinned", {.pinned = {"n1", "n20", "n300"}}},
  };
  return limits.at(name);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const std::size_t heap_at_start = heap_bytes();
  const Graph graph = bench::read_workload(arguments.at(1));
  const Backend backend = only_operators({"Relu", "Add"});
  const PassOptions options{.grouping = grouping_named(arguments.at(3)),
                            .limits = limit_named(argc > 4 ? arguments[4] : "none")};

  Partition result = partition(graph, backend, options);
  auto plan = result.summary.plan_time;
  auto whole = plan + result.summary.rewrite_time;
  for (int repeats = std::stoi(arguments.at(2)); repeats > 1; --repeats) {
    const Summary again = partition(graph, backend, options).summary;
    plan = std::min(plan, again.plan_time);
    whole = std::min(whole, again.plan_time + again.rewrite_time);
  }

  result.graph = {};
  const Mirror mirror(graph);
  const std::size_t names =
      graph.data().node_names.items.capacity() + graph.data().value_names.items.capacity();
  fmt::print(R"({{"subgraphs": {}, "plan": {}, "whole": {}, "bytes_a_node": {}}})"
             "\n",
             result.summary.subgraphs, plan.count(), whole.count(),
             (heap_bytes() - heap_at_start - names) / mirror.node_count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
